//! State across requests: setup, effects, and teardown on every path.

use std::time::Duration;

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::store::{ID_PREFIX, Store};
use crate::support::{Project, Reply, Request, Server, wait_until};

/// The manual's sequence, on a store whose answers the test may change.
fn sequence_on(handler: impl Fn(&Store, &Request) -> Reply + Send + Sync + 'static) -> (Store, Server, Project) {
    let store = Store::default();
    let served = store.clone();
    let server = Server::start(move |request| handler(&served, request));
    let project = Project::from_yaml(&server.url, &[&example("sequences", "Sequences")]);
    project.never_shows(ID_PREFIX);
    (store, server, project)
}

fn is(request: &Request, method: &str, sender: Caller) -> bool {
    request.method == method && caller(request) == sender && request.path != "/me"
}

#[test]
fn a_sequence_is_green_with_a_fresh_marker_each_run_and_leaves_nothing() {
    let (store, server, project) = sequence_on(Store::answer);
    for _ in 0..2 {
        project.run(&["--require-complete", "--require-clean-teardown"]).exits(0).prints("2/2 probes matched");
    }
    let posts = server.requests().into_iter().filter(|request| request.method == "POST");
    let planted: Vec<String> = posts.map(|request| request.body.split('"').nth(3).unwrap().to_owned()).collect();
    assert!(planted[0].starts_with("vdr-") && planted[0] != planted[1], "{planted:?}");
    planted.iter().for_each(|marker| project.never_shows(marker));
    assert_eq!(store.counts(), (2, 0));
    let drift = project.drift(&["--since", "latest~1", "--fail-on-drift", "any"]).exits(0);
    assert_eq!(drift.document["cells"]["compared"], 2);
}

#[test]
fn a_delete_that_answers_403_and_deletes_anyway_is_one_finding_on_that_write() {
    let (store, server, project) = sequence_on(Store::answer_and_delete_anyway);
    let red = project.run(&[]).exits(1).prints(r#"ann_invoice=$(printf %s "$answer" | jq"#);
    assert_eq!(
        red.list("/findings", &["check_id", "identity", "verdict", "evidence_grade", "rule"]),
        ["cross-tenant-delete#delete bob vulnerable confirmed VERIDOR-EFFECT-001"]
    );

    let failing = store.clone();
    server.deploy(move |request| {
        let is_after_delete = failing.counts().1 == 0 && is(request, "GET", Caller::Ann);
        if is_after_delete { Reply::status(503) } else { failing.answer_and_delete_anyway(request) }
    });
    let unmeasured = project.run(&["--baseline", &red.run_id(), "--retries", "0"]);
    assert_eq!(unmeasured.document["diff"]["not_measured"], red.document["diff"]["new"]);

    server.deploy(move |request| store.answer(request));
    let fixed = project.run(&["--baseline", &red.run_id()]).exits(0);
    assert_eq!(fixed.document["diff"]["resolved"], red.document["diff"]["new"]);
}

#[test]
fn after_a_failed_setup_no_assert_is_sent_and_teardown_is() {
    let (store, server, project) =
        sequence_on(
            |store, request| {
                if is(request, "GET", Caller::Ann) { Reply::status(404) } else { store.answer(request) }
            },
        );
    let outcome = project.run(&["--fail-on", "none"]).exits(3).prints("setup failed: cross-tenant-delete#2");
    assert_eq!(outcome.list("/findings", &["verdict"]), ["inconclusive"; 2]);
    assert!(outcome.reasons().contains(&"setup_failed".to_owned()));
    assert!(!server.requests().iter().any(|request| is(request, "DELETE", Caller::Bob)));
    assert_eq!(store.counts(), (1, 0));
}

#[test]
fn teardown_follows_a_signal_even_while_the_object_is_being_created() {
    for (signal, code, slow_method, sender) in
        [("INT", 130, "DELETE", Caller::Bob), ("TERM", 143, "DELETE", Caller::Bob), ("INT", 130, "POST", Caller::Ann)]
    {
        let (store, server, project) = sequence_on(move |store, request| {
            let delay = if is(request, slow_method, sender) { 2 } else { 0 };
            store.answer(request).after(Duration::from_secs(delay))
        });
        let mut running = project.spawn(&["run"]);
        wait_until("the slow request is sent", || server.requests().iter().any(|sent| is(sent, slow_method, sender)));
        running.signal(signal);
        let outcome = running.wait().exits(code).warns("tearing down");
        assert_eq!(store.counts(), (1, 0));
        assert_eq!(outcome.list("/unclean_teardowns", &["step"]), [""; 0]);
    }
}

#[test]
fn a_second_signal_skips_teardown_and_says_so() {
    let (_store, server, project) = sequence_on(|store, request| {
        if request.method == "DELETE" {
            Reply::status(204).after(Duration::from_secs(60))
        } else {
            store.answer(request)
        }
    });
    let mut running = project.spawn(&["run"]);
    for sender in [Caller::Bob, Caller::Ann] {
        wait_until("a DELETE is sent", || server.requests().iter().any(|sent| is(sent, "DELETE", sender)));
        running.signal("INT");
    }
    running.wait().exits(130).warns("something may be left on the target");
}

#[test]
fn a_failed_teardown_is_loud_tries_every_entry_and_changes_no_verdict() {
    let (_store, server, _) =
        sequence_on(
            |store, request| {
                if is(request, "DELETE", Caller::Ann) { Reply::status(500) } else { store.answer(request) }
            },
        );
    let second_entry = "      - {as: ann, request: {method: DELETE, path: /drafts}}";
    let project = Project::from_yaml(&server.url, &[&example("sequences", "Sequences"), second_entry]);
    let outcome = project.run(&["--allow-unmeasured"]).exits(0).prints("2/2 probes matched").warns("teardown failed");
    assert_eq!(
        outcome.list("/unclean_teardowns", &["step"]),
        ["cross-tenant-delete#teardown-1", "cross-tenant-delete#teardown-2"]
    );
    // The first entry was also the twin of bob's DELETE.
    assert_eq!(project.run(&["--require-clean-teardown"]).exits(3).reasons(), ["unproven", "unclean_teardown"]);
}

#[test]
fn teardown_that_cannot_be_sent_is_unclean_only_if_something_may_exist() {
    for (creation, unclean) in [(Reply::status(201), 1), (Reply::hang_up(), 1), (Reply::status(422), 0)] {
        let (_store, server, project) =
            sequence_on(
                move |store, request| {
                    if request.method == "POST" { creation.clone() } else { store.answer(request) }
                },
            );
        assert_eq!(project.run(&[]).exits(3).list("/unclean_teardowns", &["step"]).len(), unclean);
        assert!(server.requests().iter().all(|request| request.method != "DELETE"));
    }
}

#[test]
fn an_id_in_the_body_of_a_rejection_is_not_torn_down() {
    let (_store, server, project) = sequence_on(|store, request| match &*request.method {
        "POST" => Reply::status(409).json(&serde_json::json!({"id": "somebody-elses"})),
        _ => store.answer(request),
    });
    project.run(&[]).exits(3);
    assert!(server.requests().iter().all(|request| request.method != "DELETE"));
}

#[test]
fn read_only_refuses_a_sequence_unsent() {
    let (_store, server, project) = sequence_on(Store::answer);
    project.run(&["--read-only"]).rejects("POST /invoices, DELETE /invoices/${invoice}");
    assert_eq!(server.requests(), []);
}

#[test]
fn mistakes_in_a_sequence_are_refused_with_their_cause() {
    let written = example("sequences", "Sequences");
    for (from, to, cause) in [
        ("capture: {invoice: $.id}", "capture: {invoice: 'id['}", "not a JSONPath"),
        ("path: /invoices,", "path: '/invoices/${invoice}',", "nothing before this captures `invoice`"),
        ("{id: delete, as: bob,", "{id: delete, as: bob, capture: {invoice: $.id},", "assigned twice"),
        ("{id: delete, as: bob,", "{id: 2, as: bob,", "duplicate id"),
        ("as: bob", "as: bobb", "did you mean `bob`"),
        (", expect: {status: [403, 404]}", "", "asserts nothing"),
        ("${marker:ann}", "${marker:an}", "unknown marker"),
        ("role: setup", "role: prepare", "unknown role"),
    ] {
        Project::from_yaml("http://127.0.0.1:1", &[&written.replacen(from, to, 1)]).run(&[]).exits(2).warns(cause);
    }
}
