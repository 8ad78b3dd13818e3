//! Fields, for what cannot hold a marker, and refusals inside a 200.

use serde_json::{Value, json};

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::{MARKER, Outcome, Project, Reply, Request, Server};

fn json_reply(body: Value) -> Reply {
    Reply::status(200).json(&body)
}

fn salary_check(for_ann: Reply, for_bob: Reply) -> Outcome {
    let answer = move |request: &Request| match caller(request) {
        Caller::Ann => for_ann.clone(),
        Caller::Bob => for_bob.clone(),
        _ => Reply::status(401),
    };
    let (_server, project) = scene(answer, |suite| {
        suite["checks"][0]["expect"] = json!({
            "ann": {"status": 200},
            "bob": {"status": 200, "excludes_fields": "/salary", "contains_fields": {"/role": "member"}},
        });
    });
    project.never_shows("8675309");
    project.run(&["--require-complete"])
}

#[test]
fn a_field_is_a_finding_when_seen_and_absent_only_when_it_could_have_been_there() {
    let whole = || json_reply(json!({"salary": 8_675_309, "role": "member"}));
    let filtered = || json_reply(json!({"salary": null, "role": "member"}));
    salary_check(whole(), filtered()).exits(0);
    assert_eq!(salary_check(whole(), whole()).exits(1).findings(), ["bob vulnerable suspected VERIDOR-FIELD-001"]);
    for (for_ann, for_bob, cause) in [
        (whole(), json_reply(json!({"role": "admin"})), "the field /role is absent, or has another value"),
        (whole(), Reply::status(200).text("<p>salary</p>"), "not whole JSON"),
        (whole(), filtered().cut(), "not whole JSON"),
    ] {
        assert_eq!(
            salary_check(for_ann, for_bob).exits(3).prints(cause).findings(),
            ["bob inconclusive n/a VERIDOR-ORACLE-001"]
        );
    }
}

#[test]
fn an_excluded_field_that_nobody_may_receive_is_refused() {
    let (_server, project) = scene(correct, |suite| {
        for identity in ["ann", "bob"] {
            expectation(suite, identity)["excludes_fields"] = json!("/salary");
        }
    });
    project.run(&[]).rejects("nobody here may receive the field /salary");
}

fn graphql(for_bob: Value) -> impl Fn(&Request) -> Reply {
    move |request| match (caller(request), &*request.path) {
        (_, "/me") => correct(request),
        (Caller::Ann, _) => {
            let asked: Value = serde_json::from_str(&request.body).unwrap();
            assert_eq!(asked["query"], "query($id: ID!) { invoice(id: $id) {note} }");
            assert_eq!(asked["variables"]["id"], "inv-100");
            json_reply(json!({"data": {"invoice": {"note": MARKER}}}))
        }
        (Caller::Bob, _) => json_reply(for_bob.clone()),
        _ => json_reply(json!({"errors": [{"extensions": {"code": "UNAUTHENTICATED"}}]})),
    }
}

#[test]
fn the_manuals_graphql_example_tells_refusal_crash_and_leak_apart() {
    let error = |code| json!({"data": {"invoice": null}, "errors": [{"extensions": {"code": code}}]});
    for (for_bob, exit) in
        [(error("FORBIDDEN"), 0), (error("INTERNAL"), 3), (json!({"data": {"invoice": {"note": MARKER}}}), 1)]
    {
        let server = Server::start(graphql(for_bob));
        let project = Project::from_yaml(&server.url, &[IDENTITIES, &example("resources", "GraphQL")]);
        project.run(&["--require-complete", "--read-only", "--retries", "0"]).exits(exit);
    }
}

#[test]
fn the_manuals_row_level_security_example_is_green_only_while_the_row_is_there_and_hidden() {
    for (readers, exit) in [(&[Caller::Ann][..], 0), (&[Caller::Ann, Caller::Bob], 1), (&[], 1)] {
        let server = Server::start(move |request| match caller(request) {
            _ if request.path == "/me" => correct(request),
            Caller::Stranger => Reply::status(401),
            reader if readers.contains(&reader) => json_reply(json!([{"id": 100, "note": MARKER}])),
            _ => json_reply(json!([])),
        });
        let project = Project::from_yaml(&server.url, &[IDENTITIES, &example("resources", "Row-level security")]);
        project.run(&["--require-complete"]).exits(exit);
    }
}
