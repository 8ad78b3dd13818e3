//! The commands of a finding in a sequence tell a flawed target from a fixed one, and leave nothing behind.

use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::flows::Flows;
use crate::support::invoices::*;
use crate::support::{Outcome, Project, Reply, Request, Server};
use crate::viewer::{Viewer, text_of};

pub const ACCOUNTS: &str = r#"identities:
  alice: {headers: {Authorization: "Bearer ${ANN_TOKEN}"}, liveness_probe: {path: /me}}
  bob: {headers: {Authorization: "Bearer ${BOB_TOKEN}"}, liveness_probe: {path: /me}}
  anonymous: {headers: {}}"#;

/// Returns the lines below the details of the finding whose title ends so.
pub fn script_of(outcome: &Outcome, cell: &str) -> String {
    let lines = outcome.stdout.lines().skip_while(|line| !line.ends_with(cell)).take_while(|line| !line.is_empty());
    let script: Vec<&str> = lines.skip_while(|line| !line.starts_with("  printf")).map(str::trim_start).collect();
    assert!(!script.is_empty(), "{}", outcome.stdout);
    script.join("\n")
}

pub fn paste(project: &Project, shell: &str, script: &str) -> String {
    String::from_utf8(project.command(shell).args(["-c", script]).output().unwrap().stdout).unwrap()
}

fn witness_after(answers: &str) -> &str {
    answers.split("\n== ").find(|answer| answer.starts_with("the witness after")).unwrap()
}

#[test]
#[ignore = "needs curl"]
fn a_change_of_ones_own_role_shows_and_is_undone_in_every_format() {
    let role = Arc::new(Mutex::new(json!("member")));
    let target = |is_flawed: bool| {
        let role = role.clone();
        move |request: &Request| {
            if request.method == "GET" {
                return Reply::status(200).json(&json!({"role": *role.lock().unwrap()}));
            }
            if is_flawed {
                *role.lock().unwrap() = request.json()["role"].take();
            }
            Reply::status(204)
        }
    };
    let server = Server::start(target(true));
    let policy = crate::demo::policy();
    let project = Project::from_yaml(&server.url, &[IDENTITIES, &policy[policy.find("sequences:").unwrap()..]]);
    let script = script_of(&project.run(&["--no-prove-liveness"]).exits(1), "own-role#2 as ann");

    assert!(paste(&project, "sh", &script).contains(r#""role":"admin""#));
    assert_eq!(*role.lock().unwrap(), "member");
    server.deploy(target(false));
    assert_eq!(paste(&project, "sh", &script).matches(r#""role":"member""#).count(), 2);

    let report = |format| project.veridor(&["report", "--format", format]).exits(0).stdout;
    let run = project.sql("SELECT run_id FROM runs").remove(0);
    let page = Viewer::start(&project, &[]).get(&format!("/runs/{run}")).body;
    let [html, page] = [report("html"), page].map(|html| text_of(&html).replace("&quot;", "\""));
    for shown in [report("markdown"), html, page] {
        assert!(script.lines().all(|line| shown.contains(line)), "{shown}");
    }
}

#[test]
#[ignore = "needs curl and jq"]
fn a_shared_write_gets_a_new_object_its_witness_and_the_teardown_of_both_senders() {
    let sequence = r#"sequences:
  - id: "it's $(touch pwned)"
    as: alice
    allow: owner
    steps:
      - {role: setup, allow: authenticated, request: {method: POST, path: /projects, json: {name: "${unique}"}}, capture: {path: $.id}}
      - {role: setup, request: {method: POST, path: /flows, json: {note: "${marker}", rank: 7}}}
      - {role: setup, request: {path: /flows}, capture: {flow: "$[?@.note=='${marker}'].id", rank: "$[*].rank"}}
      - {id: read, request: {path: "/flows/${flow}"}}
      - {id: update, request: {method: PATCH, path: "/flows/${flow}", json: {note: "${marker}", rank: "${rank}", in: "{caller.path}"}}, allow: authenticated, changes: owner}
    teardown: [{method: DELETE, path: "/flows/${flow}"}, {method: DELETE, path: "/projects/${path}"}]"#;
    let flows = Flows::default();
    let target = |is_flawed: bool| {
        let flows = flows.clone();
        move |request: &Request| match is_flawed && request.method == "PATCH" && caller(request) == Caller::Bob {
            true => flows.answer_as(Caller::Ann, request),
            false => flows.answer(request),
        }
    };
    let server = Server::start(target(true));
    let project = Project::from_yaml(&server.url, &[ACCOUNTS, sequence]);
    let script = script_of(&project.run(&[]).exits(1), "#update as bob");
    for shell in ["sh", "bash", "zsh"] {
        for is_flawed in [true, false] {
            server.deploy(target(is_flawed));
            server.take_requests();
            let answers = paste(&project, shell, &script);
            assert_eq!(witness_after(&answers).contains("by-bob"), is_flawed, "{script}\n{answers}");
            assert_eq!(flows.paths(), [""; 0], "{script}\n{answers}");
            let sent = server.take_requests();
            let [bobs, alices] = [0, 1].map(|n| sent.iter().filter(|it| it.method == "PATCH").nth(n).unwrap().json());
            assert!(bobs["rank"] == 7 && bobs["in"].is_string() && bobs["in"] != alices["in"], "{bobs} {alices}");
        }
    }
    assert!(!project.path("pwned").exists());

    // With no object made, nothing may be sent to the path above it, or to an id that an error names.
    server.deploy(|_| Reply::status(409).json(&json!({"id": "another"})));
    paste(&project, "sh", &script);
    assert!(server.requests().iter().all(|request| ["GET", "POST"].contains(&&*request.method)));
}

#[test]
fn a_checks_write_stands_between_its_witnesses_and_is_said_not_to_be_undone() {
    let is_gone = Mutex::new(false);
    let (_server, project) = scene(
        move |request| {
            let mut is_gone = is_gone.lock().unwrap();
            *is_gone |= request.method == "DELETE";
            if *is_gone { Reply::status(404) } else { correct(request) }
        },
        |suite| {
            let request = json!({"method": "DELETE", "path": "/invoices/1"});
            let expect = json!({"bob": {"status": 404}, "ann": {"status": 200}});
            add_check(suite, json!({"id": "delete", "request": request, "expect": expect}));
        },
    );
    let outcome = project.run(&["--no-prove-liveness"]).exits(1).prints("no teardown undoes what this writes");
    let script = script_of(&outcome, "delete as bob");
    let sent = script.lines().filter(|line| line.starts_with("curl"));
    let sent: Vec<_> = sent.map(|line| (line.contains("-X DELETE"), line.contains("${ANN_TOKEN}"))).collect();
    assert_eq!(sent, [(false, true), (true, false), (false, true)]);
}

#[test]
fn the_summary_prints_five_sequences_and_says_where_the_others_are() {
    let server = Server::start(|_| Reply::status(200));
    let write = "{as: bob, request: {method: PUT, path: /a}, expect: {status: 403}}";
    let steps = ["sequences:", "  - id: s", &format!("    steps: [{}]", [write; 7].join(", "))];
    let project = Project::from_yaml(
        &server.url,
        &[ACCOUNTS, &steps.join("\n"), "    teardown: {as: bob, method: DELETE, path: /a}"],
    );
    let summary = project.run(&["--no-prove-liveness"]).exits(1).stdout;
    assert_eq!(["which has the finding", "have its commands"].map(|text| summary.matches(text).count()), [5, 2]);
    let report = project.veridor(&["report", "--format", "html"]).stdout;
    assert_eq!(report.matches("which has the finding").count(), 7);
}
