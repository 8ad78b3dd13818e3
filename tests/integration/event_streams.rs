//! Server-sent events. Every timeout here is an hour, so a test that waits for one never ends.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{MARKER, Project, Reply, Server};

fn events(data: &str) -> Reply {
    Reply::status(200)
        .header("Content-Type", "text/event-stream; charset=utf-8")
        .text(&format!("\ndata: {data}\n\n"))
        .stalled()
}

fn streaming(to_bob: Reply, edit: impl FnOnce(&mut Value)) -> (Server, Project) {
    scene(
        move |request| match caller(request) {
            Caller::Ann => events(MARKER),
            _ => bob_gets(to_bob.clone())(request),
        },
        |suite| {
            suite["target"]["timeout_seconds"] = json!(3600);
            suite["target"]["denied_when"] =
                json!([{"json_pointer": "/error", "present": true}, {"body_contains": "sign in"}]);
            edit(suite);
        },
    )
}

#[test]
fn a_stream_is_judged_once_its_markers_have_been_seen() {
    streaming(Reply::status(404), unedited).1.run(&["--require-complete"]).exits(0);
    let (_server, project) = streaming(events(MARKER), unedited);
    assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-AUTHZ-001"]);
}

#[test]
fn a_marker_is_absent_from_a_stream_only_after_the_declared_wait() {
    let his_own = |suite: &mut Value| *expectation(suite, "bob") = json!({"status": 200, "excludes_marker": "ann"});
    let (_server, project) = streaming(events("his own"), |suite| {
        his_own(suite);
        suite["target"]["timeout_seconds"] = json!(2);
    });
    project.run(&[]).exits(3).prints("give the request `wait_seconds`");
    let (_server, project) = streaming(events("his own"), |suite| {
        his_own(suite);
        suite["checks"][0]["request"]["wait_seconds"] = json!(1.2);
    });
    project.run(&["--require-complete"]).exits(0);
}

#[test]
fn the_declared_wait_also_holds_for_a_marker_that_another_check_withholds() {
    // The server pauses for 5 ms after each chunk, so the marker comes well after the first second.
    let heartbeats = std::iter::repeat_n(":\n\n".to_owned(), 300);
    let late = events("").chunks(heartbeats.chain([format!("data: {MARKER}\n\n")]).map(String::into_bytes));
    let (_server, project) = scene(
        move |request| if request.path == "/events" { late.clone() } else { correct(request) },
        |suite| {
            suite["target"]["timeout_seconds"] = json!(3600);
            let request = json!({"path": "/events", "wait_seconds": 20});
            let check =
                json!({"id": "events", "request": request, "expect": {"ann": {"status": 200}, "bob": {"status": 200}}});
            suite["checks"].as_array_mut().unwrap().push(check);
        },
    );
    assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"]);
}

#[test]
fn a_map_listens_briefly_and_sees_who_gets_a_marker() {
    let (_server, project) = streaming(events(MARKER), unedited);
    project.write("api.json", json!({"openapi": "3.0.3", "paths": {"/events": {"get": {}}}}).to_string());
    assert_eq!(project.map("api.json", &[]).exits(0).candidates(), ["marker_reach GET /events bob"]);
}
