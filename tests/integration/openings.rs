//! What counts as an opening although no single expectation spells it out.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{MARKER, Project, Reply, Request, Server};

const LEAK: &str = "bob vulnerable confirmed VERIDOR-LEAK-001";

fn leaking_list(request: &Request) -> Reply {
    if request.path == "/invoices" && caller(request) == Caller::Bob { invoice() } else { correct(request) }
}

fn sound_list(request: &Request) -> Reply {
    if request.path == "/invoices" && caller(request) == Caller::Bob { Reply::status(200) } else { correct(request) }
}

fn with_a_list(suite: &mut Value) {
    let expect = json!({"ann": {"status": 200}, "bob": {"status": 200}});
    add_check(suite, json!({"id": "list", "request": {"path": "/invoices"}, "expect": expect}));
}

#[test]
fn a_marker_that_is_withheld_somewhere_is_a_leak_anywhere_until_it_is_granted() {
    let (server, project) = scene(leaking_list, with_a_list);
    assert_eq!(project.run(&[]).exits(1).prints("`allows_marker: ann`").findings(), [LEAK]);
    project.run(&["--only", "list"]).exits(1);
    project.configure(&edited(&server, |suite| {
        with_a_list(suite);
        suite["checks"][1]["expect"]["bob"]["allows_marker"] = json!("ann");
    }));
    project.run(&[]).exits(0);
}

#[test]
fn a_list_shows_an_object_to_those_who_may_read_it() {
    let server = Server::start(leaking_list);
    let with_list = ONLY_ANN_READS.replace("operations: {", "operations: {'GET /invoices': {allow: authenticated}, ");
    let project = Project::from_yaml(&server.url, &[IDENTITIES, &with_list]);
    assert_eq!(project.run(&[]).exits(1).findings(), [LEAK]);
    server.deploy(sound_list);
    project.run(&[]).exits(0);
}

#[test]
fn the_suite_that_init_writes_catches_a_leaking_list() {
    let (server, project) = (Server::start(leaking_list), Project::empty());
    let description = json!({"openapi": "3.0.3", "security": [{"b": []}],
        "components": {"securitySchemes": {"b": {"type": "http", "scheme": "bearer"}}},
        "paths": {"/me": {"get": {}}, "/invoices": {"get": {}}, "/invoices/{id}": {"get": {}}}});
    project.write("api.json", description.to_string());
    project.veridor(&["init", "--openapi", "api.json"]).exits(0);
    project.write("veridor.yaml", project.read("veridor.yaml").replace(": REPLACE_ME", ": 1"));
    project.set("BASE_URL", &server.url);
    for (name, from) in [("OWNER_TOKEN", "ANN_TOKEN"), ("OUTSIDER_TOKEN", "BOB_TOKEN"), ("OWNER_MARKER", "ANN_MARKER")]
    {
        project.set(name, &project.variable(from));
    }
    assert_eq!(project.run(&[]).exits(1).findings(), ["outsider vulnerable confirmed VERIDOR-LEAK-001"]);
}

#[test]
fn a_redirect_to_a_signed_address_can_be_the_served_answer() {
    let downloading = |allowed: &'static [Caller]| {
        move |request: &Request| match request.path.ends_with("/file") && allowed.contains(&caller(request)) {
            true => Reply::status(302).header("Location", "/signed/abc"),
            false => correct(request),
        }
    };
    let server = Server::start(downloading(&[Caller::Ann]));
    let download = "'GET /invoices/{id}/file': {allow: owner, served_when: {status: 302, location: /signed}}";
    let operations = ONLY_ANN_READS.replace("operations: {", &format!("operations: {{{download}, "));
    let project = Project::from_yaml(&server.url, &[IDENTITIES, &operations]);
    project.run(&[]).exits(0);
    server.deploy(downloading(&[Caller::Ann, Caller::Bob]));
    assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable ungraded VERIDOR-AUTHZ-001"]);
}

#[test]
fn a_finding_that_exposes_one_more_field_is_escalated() {
    let showing = |to_bob: Value| {
        move |request: &Request| match caller(request) {
            Caller::Ann => Reply::status(200).json(&json!({"budget": 1, "ssn": 2, "note": MARKER})),
            Caller::Bob => Reply::status(200).json(&to_bob),
            _ => correct(request),
        }
    };
    let (server, project) = scene(showing(json!({"budget": 1})), |suite| {
        *expectation(suite, "bob") = json!({"status": 200, "excludes_fields": ["/budget", "/ssn"]})
    });
    project.run(&["--json", "base.json"]).exits(1);
    // Format 1 lacks `exposed`, and names the fields in words.
    let mut older = project.read_json("base.json");
    older["findings"][0].as_object_mut().unwrap().remove("exposed").unwrap();
    project.write("older.json", older.to_string());
    for (to_bob, exit, state) in
        [(json!({"budget": 1}), 0, "unchanged"), (json!({"budget": 1, "ssn": 2}), 1, "escalated")]
    {
        server.deploy(showing(to_bob));
        for baseline in ["base.json", "older.json"] {
            assert_eq!(project.run(&["--baseline", baseline]).exits(exit).list("/findings", &["diff"]), [state]);
        }
    }
}

#[test]
fn a_leak_that_gains_a_marker_is_escalated() {
    const SECOND: &str = crate::support::BOB_MARKER;
    let showing = |to_bob: String| {
        move |request: &Request| match caller(request) {
            Caller::Ann => Reply::status(200).text(&format!("{MARKER} {SECOND}")),
            _ => bob_gets(Reply::status(404).text(&to_bob))(request),
        }
    };
    let (server, project) = scene(showing(MARKER.to_owned()), |suite| {
        suite["identities"]["ann"]["markers"] = json!({"private": SECOND});
        expectation(suite, "ann")["contains_marker"] = json!(["ann", "ann.private"]);
        expectation(suite, "bob")["excludes_marker"] = json!(["ann", "ann.private"]);
    });
    project.run(&["--json", "base.json"]).exits(1);
    project.run(&["--baseline", "base.json", "--fail-on", "new"]).exits(0);
    server.deploy(showing(format!("{MARKER} {SECOND}")));
    project.run(&["--baseline", "base.json", "--fail-on", "new"]).exits(1).prints("1 escalated");
}

#[test]
fn an_administrators_many_crossings_do_not_hide_another_identitys_one() {
    const ADMIN_TOKEN: &str = "admin-71c0e5a9d3b24f68";
    let handler = |request: &Request| match caller(request) {
        _ if request.header("authorization").is_some_and(|value| value.ends_with(ADMIN_TOKEN)) => invoice(),
        Caller::Bob if request.path == "/lists/12" => invoice(),
        Caller::Bob => Reply::status(200),
        _ => correct(request),
    };
    let (_server, project) = scene(handler, |suite| {
        suite["identities"]["admin"] = json!({"headers": {"Authorization": "Bearer ${ADMIN_TOKEN}"}});
        let expect = json!({"admin": {"status": 200}, "bob": {"status": 200}});
        let list = |n| json!({"id": format!("list-{n}"), "request": {"path": format!("/lists/{n}")}, "expect": expect});
        suite["checks"] = (1..=12).map(list).collect();
    });
    project.set_secret("ADMIN_TOKEN", ADMIN_TOKEN);
    let note = "list-12 as bob; list-1, list-2,";
    let outcome = project.run(&[]).exits(0).prints(note).prints("and 4 more as admin: received");
    assert_eq!(outcome.list("/notes/0/probes", &["identity"])[..2], ["bob", "admin"]);
    for format in ["markdown", "html"] {
        project.veridor(&["report", "--format", format]).prints(note);
    }
}
