//! Models that think, and servers that take only a part of OpenAI's API.

use serde_json::{Value, json};

use super::review::{reply, review, verdict};
use super::{LEAKY, sources};
use crate::support::{Reply, Request, Server};

fn sent(request: &Request, pointer: &str) -> Value {
    request.body.parse::<Value>().unwrap().pointer(pointer).cloned().unwrap_or_default()
}

fn each_sent(server: &Server, pointer: &str) -> Value {
    server.take_requests().iter().map(|request| sent(request, pointer)).collect()
}

fn upheld(request: &Request) -> Reply {
    reply(request, &verdict("upheld"), "stop")
}

fn rejected(message: &str) -> Reply {
    Reply::status(400).json(&json!({"error": {"message": message}}))
}

fn thinking_for(tokens: u64) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match sent(request, "/max_tokens").as_u64() > Some(tokens) {
        true => upheld(request),
        false => reply(request, &Value::Null, "length"),
    }
}

#[test]
fn a_model_has_room_to_think_and_a_reply_that_is_cut_off_names_the_flag_to_raise() {
    let (project, server) = (sources(&[("app.js", LEAKY)]), Server::start(thinking_for(12_000)));
    assert_eq!(review(&project, &server, &[]).exits(0).document["summary"]["upheld"], 3);
    review(&project, &server, &["--budget", "10000"]).exits(3).warns("tokens that were left (raise --budget)");
    server.deploy(thinking_for(20_000));
    review(&project, &server, &[]).exits(3).prints("cut off at 16384 tokens").prints("raise --model-max-tokens");
    review(&project, &server, &["--model-max-tokens", "25000"]).exits(0);
    review(&project, &server, &["--model-max-tokens", "0"]).exits(2).warns("--model-max-tokens");
}

#[test]
fn the_default_limit_shrinks_to_what_a_server_takes_and_the_users_does_not() {
    let server = Server::start(|request| match sent(request, "/max_tokens").as_u64() {
        Some(..=4_096) => upheld(request),
        _ => rejected("max_tokens is above 4096"),
    });
    let project = sources(&[("app.js", LEAKY)]);
    review(&project, &server, &[]).exits(0);
    assert_eq!(each_sent(&server, "/max_tokens"), json!([16_384, 8_192, 4_096, 4_096, 4_096]));
    review(&project, &server, &["--model-max-tokens", "5000"]).exits(3).prints("above 4096; lower --model-max-tokens");
    assert_eq!(each_sent(&server, "/max_tokens"), json!([5_000, 5_000, 5_000]));
}

#[test]
fn a_reasoning_model_behind_another_host_gets_the_limit_under_its_newer_name() {
    let server = Server::start(|request| match sent(request, "/max_tokens") {
        Value::Null => upheld(request),
        _ => rejected("Unsupported parameter max_tokens; use max_completion_tokens"),
    });
    review(&sources(&[("app.js", LEAKY)]), &server, &[]).exits(0);
    assert_eq!(each_sent(&server, "/max_completion_tokens"), json!([null, 16_384, 16_384, 16_384]));
}

#[test]
fn a_server_without_json_schema_is_asked_in_the_strictest_mode_that_it_takes() {
    let project = sources(&[("app.js", LEAKY)]);
    for (accepted, rejection, expected) in [
        (
            json!("json_object"),
            rejected("no such response_format"),
            json!(["json_schema", "json_object", "json_object", "json_object"]),
        ),
        (Value::Null, Reply::status(422).text("invalid"), json!(["json_schema", "json_object", null, null, null])),
    ] {
        let server = Server::start(move |request| match sent(request, "/response_format/type") == accepted {
            true => upheld(request),
            false => rejection.clone(),
        });
        assert_eq!(review(&project, &server, &[]).exits(0).document["summary"]["upheld"], 3);
        assert!(server.requests().iter().all(|request| request.body.contains("JSON object of this schema")));
        assert_eq!(each_sent(&server, "/response_format/type"), expected);
    }
}

#[test]
fn an_answer_that_no_server_held_to_the_schema_is_checked() {
    let project = sources(&[("app.js", LEAKY)]);
    for (answer, cause) in [
        (json!({"safe": true}), "is not the JSON that was asked for"),
        (json!({"action": "verdict", "status": "fine", "reason": "public"}), "no verdict with a reason"),
        (json!({"action": "verdict", "status": "dismissed", "reason": 1}), "no verdict with a reason"),
    ] {
        let server = Server::start(move |request| match sent(request, "/response_format") {
            Value::Null => reply(request, &answer, "stop"),
            _ => rejected("no such response_format"),
        });
        assert_eq!(review(&project, &server, &[]).exits(3).prints(cause).document["summary"]["unverified"], 3);
    }
}
