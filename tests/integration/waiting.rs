//! `wait_seconds`, against targets that show a change only after a number of reads or a moment.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::store::Store;
use crate::support::{Project, Reply, Request, Server};

/// Gives this caller `early` for its first two reads of an invoice.
fn at_first(who: Caller, early: Reply) -> Server {
    let reads = AtomicUsize::new(0);
    Server::start(move |request| {
        let is_a_read = request.method == "GET" && request.path != "/me" && caller(request) == who;
        if is_a_read && reads.fetch_add(1, SeqCst) < 2 { early.clone() } else { correct(request) }
    })
}

fn waiting(seconds: &str) -> String {
    ONLY_ANN_READS.replace("allow: owner", &format!("allow: owner, wait_seconds: {seconds}"))
}

#[test]
fn a_read_is_repeated_until_it_holds_and_only_its_last_answer_is_judged() {
    for early in [Reply::status(404), Reply::status(200)] {
        let server = at_first(Caller::Ann, early);
        let project = Project::from_yaml(&server.url, &[IDENTITIES, &waiting("600")]);
        project.run(&["--require-complete"]).exits(0);
        assert_eq!(
            project.sql("SELECT role FROM probes WHERE identity = 'ann' AND role <> 'proof'"),
            ["wait", "wait", "check"]
        );
    }
    let server =
        Server::start(|request| if caller(request) == Caller::Ann { Reply::status(404) } else { correct(request) });
    let findings = Project::from_yaml(&server.url, &[IDENTITIES, &waiting("0.3")]).run(&[]).exits(1).findings();
    assert_eq!(findings[0], "ann unexpected_denial suspected VERIDOR-DENIAL-001");
}

#[test]
fn waiting_never_hides_a_leak() {
    let server = at_first(Caller::Bob, invoice());
    let outcome = Project::from_yaml(&server.url, &[IDENTITIES, &waiting("600")]).run(&[]).exits(1);
    assert_eq!(outcome.findings(), ["bob vulnerable confirmed VERIDOR-AUTHZ-001"]);
}

fn sequence(steps: &[&str]) -> String {
    let step = |step: &&str| match *step {
        "share" => "{role: setup, as: ann, request: {method: PUT, path: /shares}}",
        "unshare" => "{role: setup, as: ann, request: {method: DELETE, path: /shares}}",
        "ann" => {
            "{as: ann, request: {path: /invoices/1, wait_seconds: 2}, expect: {status: 200, contains_marker: ann}}"
        }
        _ => "{as: bob, request: {path: /invoices/1, wait_seconds: 2}, expect: {status: 404, excludes_marker: ann}}",
    };
    format!("sequences: {{id: s, steps: [{}]}}", steps.iter().map(step).collect::<Vec<_>>().join(", "))
}

#[test]
fn access_may_take_the_time_to_end_but_not_to_be_restricted_at_first() {
    for (steps, exit) in [(&["share", "unshare", "bob", "ann"][..], 0), (&["share", "bob", "ann"], 1)] {
        let server = at_first(Caller::Bob, invoice());
        Project::from_yaml(&server.url, &[IDENTITIES, &sequence(steps)]).run(&[]).exits(exit);
    }
}

#[test]
fn a_refusal_before_anyone_was_served_must_last() {
    let reads = AtomicUsize::new(0);
    let server = Server::start(move |request| match caller(request) {
        Caller::Bob if request.path != "/me" && reads.fetch_add(1, SeqCst) > 0 => invoice(),
        _ => correct(request),
    });
    Project::from_yaml(&server.url, &[IDENTITIES, &sequence(&["share", "bob", "ann"])]).run(&[]).exits(1);
}

#[test]
fn a_refused_write_that_takes_effect_later_is_found() {
    let on_a_fixture = "resources:
  invoice:
    objects: {label: anns, owner: ann, values: {id: 1}}
    operations: {'GET /invoices/{id}': {allow: owner}, 'DELETE /invoices/{id}': {allow: owner, wait_seconds: 1, accept_unproven: one fixture}}";
    for (suite, is_created) in [(&*example("sequences", "Waiting"), true), (on_a_fixture, false)] {
        let (store, queued) = (Store::default(), Mutex::new(None::<(Instant, Request)>));
        let server = Server::start(move |request| {
            let mut queued = queued.lock().unwrap();
            if caller(request) == Caller::Bob && request.method == "DELETE" {
                *queued = Some((Instant::now() + Duration::from_millis(500), request.clone()));
            }
            let due = queued.as_ref().filter(|(at, _)| Instant::now() >= *at).map(|(_, delete)| delete);
            due.inspect(|delete| _ = store.answer_and_delete_anyway(delete));
            match due {
                _ if is_created => store.answer(request),
                Some(_) if caller(request) == Caller::Ann => Reply::status(404),
                _ => correct(request),
            }
        });
        let project =
            Project::from_yaml(&server.url, &[IDENTITIES, &suite.replace("wait_seconds: 5", "wait_seconds: 1")]);
        assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-EFFECT-001"]);
    }
}

#[test]
fn a_signal_ends_the_wait() {
    let server =
        Server::start(|request| if caller(request) == Caller::Ann { Reply::status(404) } else { correct(request) });
    let project = Project::from_yaml(&server.url, &[IDENTITIES, &waiting("3600")]);
    let mut running = project.spawn(&["run"]);
    crate::support::wait_until("ann has asked twice", || {
        traffic(&server).iter().filter(|it| it.ends_with("Ann")).count() > 1
    });
    running.signal("INT");
    running.wait().exits(130);
}
