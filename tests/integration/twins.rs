//! A refusal counts only beside the same request being served, and a refused write must leave its object as it was.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use crate::support::invoices::*;
use crate::support::store::Store;
use crate::support::{Outcome, Project, Reply, Request, Server};

const EFFECT: &str = "bob vulnerable confirmed VERIDOR-EFFECT-001";

fn with_operation(server: &Server, operation: &str, keys: &str) -> Project {
    let operations =
        ONLY_ANN_READS.replace("operations: {", &format!("operations: {{'{operation}': {{allow: owner{keys}}}, "));
    Project::from_yaml(&server.url, &[IDENTITIES, &operations])
}

fn with_checks(server: &Server, checks: &str) -> Project {
    Project::from_yaml(&server.url, &[IDENTITIES, checks])
}

fn unproven(outcome: &Outcome) -> Vec<String> {
    outcome.list("/liveness/unproven", &["identity"])
}

/// Anyone signed in can PATCH and DELETE the invoice, and POST to it with a CSRF header.
fn wide_open(request: &Request) -> Reply {
    match (caller(request), &*request.method) {
        (Caller::Anonymous | Caller::Stranger, _) | (_, "GET") => correct(request),
        _ if request.path != "/invoices/1" => Reply::status(404),
        (_, "PUT") => Reply::status(405),
        (_, "POST") if request.header("x-csrf").is_none() => Reply::status(403),
        _ => Reply::status(204),
    }
}

#[test]
fn a_write_that_misses_its_handler_is_unproven_even_when_the_owner_sends_it_too() {
    let server = Server::start(wide_open);
    for operation in ["DELETE /invoice/{id}", "PUT /invoices/{id}", "POST /invoices/{id}"] {
        let outcome = with_operation(&server, operation, "").run(&[]).exits(3);
        assert_eq!(unproven(&outcome.prints("`send_allowed: true`").prints("`accept_unproven: REASON`")), ["bob"]);
        let sent = with_operation(&server, operation, ", send_allowed: true").run(&["--fail-on", "none"]).exits(3);
        assert_eq!(unproven(&sent.prints("Mend the request or the target")), ["bob"]);
    }
}

#[test]
fn each_line_that_an_unproven_operation_is_told_to_add_turns_it_green() {
    let server = Server::start(correct);
    let told = with_operation(&server, "PATCH /invoices/{id}", "").run(&[]).exits(3).stdout;
    for line in ["send_allowed: true", "accept_unproven: REASON"] {
        assert!(told.contains(&format!("`{line}`")), "{told}");
        with_operation(&server, "PATCH /invoices/{id}", &format!(", {line}")).run(&[]).exits(0);
    }

    let store = Store::default();
    server.deploy(move |request| store.answer(request));
    assert!(told.contains("`create` and `teardown`"));
    let created = "
resources:
  invoice:
    objects:
      label: new
      owner: ann
      create: {request: {method: POST, path: /invoices, json: {note: '${marker:ann}'}}, capture: {id: $.id}}
      teardown: {method: DELETE, path: '/invoices/{id}'}
    operations: {'GET /invoices/{id}': {allow: owner}, 'PATCH /invoices/{id}': {allow: owner}}";
    with_checks(&server, created).run(&[]).exits(0);
}

#[test]
fn each_line_that_an_unproven_check_or_step_is_told_to_add_turns_it_green() {
    let server = Server::start(correct);
    let check = |expect: &str, key: &str| {
        let expect = format!("{{bob: {{status: 404}}, anonymous: {{status: 401}}, {expect}}}");
        with_checks(&server, &format!("checks: [{{id: c, request: {{path: /invoices/1}}, expect: {expect}, {key}}}]"))
    };
    check("", "").run(&[]).exits(3).prints("add `NAME: {access: served}` under `expect`");
    check("ann: {access: served}", "").run(&[]).exits(0);
    check("", "accept_unproven: nobody may").run(&[]).exits(0);

    let steps = |key: &str, next: &str| {
        let first = format!("{{as: bob, request: {{method: PUT, path: /invoices/1}}, expect: {{status: 404}}, {key}}}");
        with_checks(&server, &format!("sequences: [{{id: s, steps: [{first}, {next}]}}]"))
    };
    let told = steps("", "").run(&[]).exits(3).stdout;
    let step = told.split('`').find(|quoted| quoted.starts_with("{as: NAME")).unwrap();
    steps("", &step.replace("NAME", "ann")).run(&[]).exits(0);
    steps("accept_unproven: nobody may", "").run(&[]).exits(0);
}

#[test]
fn the_line_that_an_unproven_identity_is_told_to_add_turns_it_green() {
    let hides_401 = |request: &Request| match caller(request) {
        Caller::Stranger => Reply::status(404),
        _ => correct(request),
    };
    let (server, project) = scene(hides_401, unedited);
    let told = project.run(&[]).exits(3).stdout;
    let line = told.lines().find_map(|line| line.split_once(" with \"liveness_probe\": ")).unwrap().1;
    let probe = line.replace("/a/path/that/needs/its/credentials", "/me").parse().unwrap();
    project.configure(&edited(&server, |suite| suite["identities"]["bob"]["liveness_probe"] = probe));
    project.run(&[]).exits(0);
}

#[test]
fn a_delete_that_came_first_is_no_twin() {
    let step = |who: &str, status: u16| {
        format!("{{as: {who}, request: {{method: DELETE, path: /invoices/1}}, expect: {{status: {status}}}}}")
    };
    let server = Server::start(correct);
    let in_order =
        |steps: [String; 2]| with_checks(&server, &format!("sequences: [{{id: s, steps: [{}]}}]", steps.join(",")));
    in_order([step("ann", 200), step("bob", 404)]).run(&[]).exits(3).prints("s#1 had removed the object");
    in_order([step("bob", 404), step("ann", 200)]).run(&[]).exits(0);
}

#[test]
fn accepting_a_refusal_is_counted_is_a_loosening_and_corroborates_nothing() {
    let server = Server::start(correct);
    let project = with_operation(&server, "PATCH /invoices/{id}", "");
    project.run(&["--json", "before.json"]).exits(3);
    project.write(
        "veridor.yaml",
        project.read("veridor.yaml").replacen("owner}", "owner, accept_unproven: one fixture}", 1),
    );
    let outcome = project.run(&[]).exits(0).prints("1 refusal accepted unproven").prints("(one fixture)");
    assert_eq!(outcome.document["summary"]["accepted_unproven"], 1);
    let loosened = project.run(&["--baseline", "before.json", "--fail-on-loosened"]).exits(1);
    assert_eq!(loosened.list("/baseline/loosened", &["kind"]), ["unproven_accepted"]);

    project.write(
        "api.json",
        json!({"openapi": "3.0.3", "paths": {"/invoices/{id}": {"get": {}, "patch": {}}}}).to_string(),
    );
    let coverage = &project.run(&["--openapi", "api.json"]).exits(0).document["coverage"];
    assert_eq!([&coverage["covered"], &coverage["corroborated"]], [2, 1]);
    with_operation(&server, "PATCH /invoices/{id}", ", accept_unproven: ''").run(&[]).rejects("accept_unproven");
}

#[test]
fn a_request_that_fails_validation_is_no_refusal_and_is_not_advised_as_one() {
    let server = Server::start(|request| match caller(request) {
        Caller::Ann | Caller::Bob if request.method == "PUT" => Reply::status(422),
        _ => correct(request),
    });
    for keys in ["", ", send_allowed: true", ", accept_unproven: one fixture"] {
        let outcome = with_operation(&server, "PUT /invoices/{id}", keys).run(&[]).exits(3);
        assert!(!outcome.stdout.contains("denied_when"), "{}", outcome.stdout);
        assert!(outcome.prints("the request may be invalid").findings().iter().all(|it| it.contains("inconclusive")));
    }
}

#[test]
fn denied_when_is_advised_beside_a_twin_and_then_passes() {
    let server = Server::start(|request| match caller(request) {
        Caller::Bob if request.method == "PUT" => Reply::status(422),
        _ => correct(request),
    });
    with_operation(&server, "PUT /invoices/{id}", ", send_allowed: true").run(&[]).exits(1).prints("`denied_when`");
    with_operation(&server, "PUT /invoices/{id}", ", send_allowed: true, denied_when: {status: 422}").run(&[]).exits(0);
}

/// It refuses every write, but after bob's the invoice reads like this.
fn refusing_in_vain(afterwards: Reply) -> impl Fn(&Request) -> Reply + Send + Sync {
    let was_written = AtomicBool::new(false);
    move |request| match caller(request) {
        who if request.method != "GET" => {
            was_written.fetch_or(who == Caller::Bob, Ordering::SeqCst);
            correct(request)
        }
        Caller::Ann if was_written.load(Ordering::SeqCst) => afterwards.clone(),
        _ => correct(request),
    }
}

#[test]
fn a_refused_write_that_removes_or_overwrites_a_fixture_is_a_finding() {
    let server = Server::start(refusing_in_vain(Reply::status(200)));
    assert_eq!(with_operation(&server, "POST /invoices/{id}/redact", "").run(&[]).exits(1).findings(), [EFFECT]);
    let (_server, project) =
        scene(refusing_in_vain(Reply::status(404)), |suite| add_check(suite, check("d", "DELETE", "/invoices/1")));
    assert!(project.run(&[]).exits(1).findings().contains(&EFFECT.to_owned()));
}

#[test]
fn a_write_whose_effect_cannot_be_read_is_not_measured() {
    let server = Server::start(refusing_in_vain(Reply::status(503)));
    let project = with_operation(&server, "DELETE /invoices/{id}", ", accept_unproven: one fixture");
    project.run(&["--retries", "0"]).exits(3).prints("its effect is unknown");
}

#[test]
fn a_write_at_another_path_names_its_witness() {
    let with_witness = |id: &'static str| {
        let write = json!({"id": "purge", "witness": id, "accept_unproven": "one fixture",
            "request": {"method": "POST", "path": "/rpc/purge"}, "expect": {"bob": {"status": 404}, "anonymous": {"status": 401}}});
        scene(refusing_in_vain(Reply::status(404)), |suite| add_check(suite, write))
    };
    assert_eq!(with_witness("invoice").1.run(&[]).exits(1).findings(), [EFFECT]);
    with_witness("purge").1.run(&[]).rejects("cannot be the witness");
}

#[test]
fn a_twin_whose_identity_alone_has_a_csrf_token_is_none() {
    let server = Server::start(|request| match caller(request) {
        Caller::Bob if request.method == "POST" => Reply::status(403),
        _ => correct(request),
    });
    let project = with_operation(&server, "POST /invoices/{id}", ", send_allowed: true");
    let give_a_token = |to: &str| {
        project.write(
            "veridor.yaml",
            project
                .read("veridor.yaml")
                .replace(&format!("{to}: {{headers: {{"), &format!("{to}: {{headers: {{X-CSRF-Token: t1, ")),
        )
    };
    give_a_token("ann");
    project.run(&[]).exits(3).prints("those who were served sent `x-csrf-token`");
    give_a_token("bob");
    project.run(&[]).exits(0);
}

#[test]
fn a_redirect_is_a_twin_only_once_served_when_names_it() {
    let server = Server::start(|request| match caller(request) {
        Caller::Ann if request.path == "/7/delete" => Reply::status(302).header("Location", "/done"),
        Caller::Ann => Reply::status(302).header("Location", "/no-such-thing"),
        _ => correct(request),
    });
    let as_a_check = "checks: [{id: c, request: REQUEST, expect: {ann: {status: 302}, bob: {status: 404}}}]";
    let as_steps = "sequences: [{id: s, steps: [{as: bob, request: REQUEST, expect: {status: 404}}], teardown: [{as: ann, request: REQUEST}]}]";
    for suite in [as_a_check, as_steps] {
        let run = |path: &str, rule: &str| {
            let request = format!("{{method: POST, path: {path}, {rule}}}");
            with_checks(&server, &suite.replace("REQUEST", &request)).run(&["--require-clean-teardown"])
        };
        let named = "served_when: {status: 302, location: /done}";
        run("/7/delete", "").exits(3).prints("If its redirect means success, add `served_when");
        run("/7/delete", named).exits(0);
        assert_ne!(run("/9999/delete", named).code, Some(0));
    }
}

#[test]
fn the_witness_is_the_read_of_that_very_object() {
    let answer = refusing_in_vain(Reply::status(404));
    let other_stays = move |request: &Request| match (&*request.path, caller(request)) {
        ("/invoices?id=2", Caller::Ann) => invoice(),
        _ => answer(request),
    };
    let (_server, project) = scene(other_stays, |suite| {
        let checks = [("other", "GET", 2), ("read", "GET", 1), ("delete", "DELETE", 1)];
        suite["checks"] =
            checks.map(|(id, method, number)| check(id, method, &format!("/invoices?id={number}"))).into();
    });
    assert!(project.run(&[]).exits(1).findings().contains(&EFFECT.to_owned()));
}

#[test]
fn a_delete_that_is_really_sent_follows_the_other_writes_on_its_object() {
    let server = Server::start(correct);
    let keys = ", send_allowed: true}, 'PATCH /invoices/{id}': {allow: owner, send_allowed: true";
    with_operation(&server, "DELETE /invoices/{id}", keys).run(&["--no-prove-liveness"]).exits(0);
    assert_eq!(traffic(&server).last().unwrap(), "DELETE /invoices/1 Ann");
}
