//! What goes on the wire, and in which order.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{BOB_MARKER, Project, Reply, Request, Server, free_port};

#[test]
fn forced_headers_win_and_others_go_from_request_to_identity_to_target() {
    let (server, project) = scene(correct, |suite| {
        suite["target"]["headers"] =
            json!({"X-A": "target", "X-B": "target", "X-C": "target", "Accept-Encoding": "gzip"});
        suite["identities"]["ann"]["headers"]["x-b"] = json!("identity");
        suite["identities"]["ann"]["headers"]["X-C"] = json!("identity");
        suite["checks"][0]["request"]["headers"] = json!({"X-C": "request", "Cache-Control": "max-age=5"});
    });
    project.run(&[]).exits(0);
    let sent = &server.take_requests()[0];
    let headers = ["x-a", "x-b", "x-c", "accept-encoding", "cache-control", "pragma", "user-agent"]
        .map(|name| sent.header(name).unwrap());
    assert_eq!(
        headers,
        [
            "target",
            "identity",
            "request",
            "identity",
            "no-cache",
            "no-cache",
            concat!("veridor/", env!("CARGO_PKG_VERSION"))
        ]
    );

    project.configure(&edited(&server, |suite| {
        suite["target"]["bypass_cache"] = json!(false);
        suite["target"]["headers"] = json!({"User-Agent": "ours"});
    }));
    project.run(&[]).exits(0);
    let sent = &server.requests()[0];
    assert_eq!(["cache-control", "pragma", "user-agent"].map(|name| sent.header(name)), [None, None, Some("ours")]);
}

#[test]
fn a_cookie_set_for_one_identity_never_goes_out() {
    let (server, project) = scene(
        |request| correct(request).header("Set-Cookie", "session=cookie-5e3d1a9c; Path=/"),
        |suite| {
            (2..20).for_each(|n| add_check(suite, check(&format!("invoice-{n}"), "GET", &format!("/invoices/{n}"))))
        },
    );
    project.never_shows("cookie-5e3d1a9c");
    project.run(&[]).exits(0);
    assert_eq!(server.requests().len(), 19 * 4);
    assert!(server.requests().iter().all(|request| request.header("cookie").is_none()));
}

#[test]
fn values_are_escaped_for_the_body_they_go_into() {
    let awkward = "a \"b\" & c=d\\é";
    for (payload, content_type, body) in [
        (
            json!({"json": {"note": "${NOTE}", "n": 7, "keep": "$${NOTE}"}}),
            Some("application/json"),
            json!({"note": awkward, "n": 7, "keep": "${NOTE}"}).to_string(),
        ),
        (
            json!({"form": {"note": "${NOTE}", "n": 7}}),
            Some("application/x-www-form-urlencoded"),
            "note=a+%22b%22+%26+c%3Dd%5C%C3%A9&n=7".to_owned(),
        ),
        (json!({"body": "<${NOTE}>"}), None, format!("<{awkward}>")),
    ] {
        let (server, project) = scene(correct, |suite| {
            suite["checks"][0]["request"] = payload;
            suite["checks"][0]["request"]["method"] = json!("put");
            suite["checks"][0]["request"]["path"] = json!("/invoices/1");
        });
        project.set_secret("NOTE", awkward);
        project.run(&["--no-prove-liveness"]).exits(0);
        let sent = &server.requests()[0];
        assert_eq!((sent.method.as_str(), sent.header("content-type"), &sent.body), ("PUT", content_type, &body));
    }
}

#[test]
fn basic_credentials_are_encoded_and_their_control_names_no_real_user() {
    let (server, project) = scene(
        |request| match request.header("authorization") {
            Some("Basic Ym9iOnDDpHNzOncwcmQ=") => Reply::status(404),
            _ => correct(request),
        },
        |suite| suite["identities"]["bob"] = json!({"basic": {"username": "bob", "password": "päss:w0rd"}}),
    );
    project.never_shows("päss:w0rd");
    project.never_shows("bob:päss:w0rd");
    project.run(&["--require-complete"]).exits(0);
    let control = server.requests().pop().unwrap();
    let pair = base64::engine::general_purpose::STANDARD
        .decode(&control.header("authorization").unwrap()["Basic ".len()..])
        .unwrap();
    assert!(pair.starts_with(b"veridor-"));
}

#[test]
fn secrets_written_in_the_file_are_sent_but_stored_as_references() {
    let (server, project) = scene(correct, |suite| {
        suite["_note"] = json!("literal-in-a-note");
        suite["target"]["headers"] = json!({"X-Gateway-Key": "literal-gateway"});
        suite["identities"]["bob"] = json!({"headers": {"Authorization": format!("Bearer {}", crate::support::BOB_TOKEN)}, "marker": BOB_MARKER});
        suite["checks"][0]["name"] = json!(format!("planted {BOB_MARKER}"));
        suite["checks"][0]["request"] = json!({"method": "POST", "path": "/invoices/1?author=ann&api_key=literal-query", "json": {
            "note": format!("${}", BOB_MARKER.to_uppercase()), "user": {"password": "literal-json"}, "copy": crate::support::ANN_TOKEN,
        }});
    });
    ["literal-in-a-note", "literal-gateway", "literal-query", "literal-json"]
        .iter()
        .for_each(|secret| project.never_shows(secret));
    server.deploy(bob_gets(invoice()));
    project.run(&["--sarif", "out.sarif"]).exits(1).prints("?author=ann&api_key=${VERIDOR_INVOICE_API_KEY}");

    let sent = &server.requests()[0];
    assert_eq!(
        (sent.path.as_str(), sent.header("x-gateway-key")),
        ("/invoices/1?author=ann&api_key=literal-query", Some("literal-gateway"))
    );
    let body: Value = serde_json::from_str(&sent.body).unwrap();
    assert_eq!(
        body,
        json!({"note": format!("${}", BOB_MARKER.to_uppercase()), "user": {"password": "literal-json"}, "copy": crate::support::ANN_TOKEN})
    );
}

#[test]
fn an_outsiders_delete_is_tried_before_the_owners() {
    let deleted = AtomicBool::new(false);
    let anyone_may_delete = move |request: &Request| match caller(request) {
        Caller::Ann | Caller::Bob if !deleted.swap(true, SeqCst) => Reply::status(204),
        _ => Reply::status(404),
    };
    let (server, project) = scene(anyone_may_delete, |suite| {
        suite["checks"] = json!([{"id": "delete", "request": {"method": "DELETE", "path": "/invoices/1"}, "expect": {
            "ann": {"status": [204]}, "bob": {"status": [404]},
        }}]);
    });
    let outcome = project.run(&[]).exits(1).warns("sending 2 writes: DELETE /invoices/1");
    assert!(outcome.findings().contains(&"bob vulnerable ungraded VERIDOR-AUTHZ-001".to_owned()));
    assert_eq!(traffic(&server), ["DELETE /invoices/1 Bob", "DELETE /invoices/1 Ann"]);
}

#[test]
fn reads_run_side_by_side_and_a_write_alone_in_file_order() {
    let (both_reads, in_flight, overlapped) = (Barrier::new(2), AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let seen = overlapped.clone();
    let handler = move |request: &Request| {
        let others = in_flight.fetch_add(1, SeqCst);
        seen.fetch_or(request.method != "GET" && others > 0, SeqCst);
        if request.path.starts_with("/early") && caller(request) == Caller::Ann {
            both_reads.wait();
        }
        std::thread::sleep(Duration::from_millis(if request.path == "/early/1" { 30 } else { 5 }));
        in_flight.fetch_sub(1, SeqCst);
        correct(request)
    };
    let order = [("GET", "/early/1"), ("GET", "/early/2"), ("PUT", "/write/1"), ("POST", "/write/2"), ("GET", "/late")];
    let (server, project) = scene(handler, |suite| {
        suite["checks"] = order.iter().map(|(method, path)| check(path, method, path)).collect()
    });
    let outcome = project.run(&["--no-prove-liveness"]).exits(0);
    assert!(!overlapped.load(SeqCst));
    let mut paths: Vec<String> = server.requests().into_iter().skip(6).map(|request| request.path).collect();
    paths.dedup();
    assert_eq!(paths, ["/write/1", "/write/2", "/late"]);
    let mut reported = outcome.list("/probes", &["check_id"]);
    reported.dedup();
    assert_eq!(reported, order.map(|(_, path)| path));
}

#[test]
fn a_read_is_retried_with_every_attempt_recorded_and_a_write_never() {
    let (server, project) = scene(bob_gets(Reply::status(503).header("Retry-After", "0")), |suite| {
        add_check(suite, check("edit", "PATCH", "/invoices/1"))
    });
    project.run(&[]).exits(3);
    assert_eq!(
        project.sql("SELECT method, attempt FROM probes WHERE identity = 'bob'"),
        ["GET 1", "GET 2", "GET 3", "GET 4", "GET 5", "GET 6", "GET 7", "GET 8", "PATCH 1"]
    );
    assert_eq!(project.sql("SELECT count(*) FROM probes"), [server.requests().len().to_string()]);
    assert!(!traffic(&server).contains(&"PATCH /invoices/1 Stranger".to_owned()), "a write got a control");
}

#[test]
fn retry_after_is_waited_out() {
    let limited_until = std::sync::OnceLock::new();
    let handler = move |request: &Request| {
        let until = limited_until.get_or_init(|| std::time::Instant::now() + Duration::from_secs(1));
        if std::time::Instant::now() < *until {
            Reply::status(429).header("Retry-After", "1")
        } else {
            correct(request)
        }
    };
    let (_server, project) = scene(handler, unedited);
    project.run(&["--retries", "1", "--require-complete"]).exits(0);
}

#[test]
fn read_only_refuses_a_write_before_anything_is_sent() {
    let (server, project) = scene(correct, |suite| add_check(suite, check("edit", "PATCH", "/invoices/1")));
    project.run(&["--read-only"]).rejects("PATCH /invoices/1");
    assert_eq!(server.requests(), []);
    assert!(!project.path(".veridor").exists());
    assert_eq!(project.run(&["--read-only", "--only", "inv*"]).exits(0).document["partial"], true);
    project.run(&["--only", "invioce"]).rejects("matches no check");
}

#[test]
fn wait_for_target_outlasts_a_slow_start() {
    let port = free_port();
    let project = Project::new(&suite(&format!("http://127.0.0.1:{port}")));
    let running = project.spawn(&["run", "--wait-for-target", "30", "--retries", "0"]);
    crate::support::wait_until("the run starts", || project.path(".veridor/ledger.db").exists());
    let gateway_errors = AtomicUsize::new(0);
    let _server = Server::start_on(port, move |request| {
        if gateway_errors.fetch_add(1, SeqCst) < 2 { Reply::status(502) } else { correct(request) }
    });
    running.wait().exits(0).prints("3/3");
}

#[test]
fn digests_can_be_switched_off() {
    use sha2::Digest;

    let (server, project) = scene(bob_gets(Reply::status(404).bytes("gone")), unedited);
    project.run(&[]).exits(0);
    project.configure(&edited(&server, |suite| suite["target"]["digests"] = json!(false)));
    project.run(&[]).exits(0);
    let digest = hex::encode(sha2::Sha256::digest("gone"));
    assert_eq!(
        project.sql("SELECT size, sha256 FROM probes WHERE identity = 'bob'"),
        [format!("4 {digest}"), "4 -".to_owned()]
    );
    assert!(!project.read_json(".veridor/latest.json").to_string().contains(&digest));
}

#[test]
fn a_credential_like_name_hides_its_value_wherever_it_is_written() {
    for body in [r#"{"user": "a", "password": "hunter2"}"#, "user=a&api_key=hunter2", "<Token>hunter2</Token>"] {
        let (server, project) = scene(bob_gets(invoice()), |suite| {
            suite["target"]["denied_when"] = json!([{"json_pointer": "/token", "equals": "hunter2"}]);
            suite["checks"][0]["request"] =
                json!({"method": "POST", "path": "/a;jsessionid=hunter2;v=1/b", "body": body});
        });
        project.never_shows("hunter2");
        project.run(&[]).exits(1).prints(";v=1/b");
        let sent = &server.requests()[0];
        assert_eq!((sent.path.as_str(), sent.body.as_str()), ("/a;jsessionid=hunter2;v=1/b", body));
    }
}

#[test]
fn an_outage_that_outlasts_the_retries_gets_a_second_round_before_the_first_write() {
    let attempts = std::sync::atomic::AtomicUsize::new(0);
    let handler = move |request: &Request| {
        let is_down = caller(request) == Caller::Bob && attempts.fetch_add(1, std::sync::atomic::Ordering::SeqCst) < 2;
        if is_down { Reply::status(503) } else { correct(request) }
    };
    let (_server, project) = scene(handler, |suite| add_check(suite, check("delete", "DELETE", "/invoices/1")));
    project.run(&["--retries", "1", "--require-complete"]).exits(0);
    assert_eq!(
        project.sql("SELECT method, attempt, status FROM probes WHERE identity = 'bob'"),
        ["GET 1 503", "GET 2 503", "GET 3 404", "DELETE 1 404"]
    );
}

#[test]
fn there_is_no_second_round_without_retries_or_when_nothing_was_answered() {
    let (server, project) = scene(bob_gets(Reply::status(503)), unedited);
    let most_attempts =
        |retries| project.run(&["--retries", retries]).exits(3).list("/probes", &["attempts"]).into_iter().max();
    assert_eq!(most_attempts("0").unwrap(), "1");
    server.deploy(|_| Reply::status(503));
    assert_eq!(most_attempts("1").unwrap(), "2");
}
