//! A dead token must not pass for a refused outsider.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{MARKER, Outcome, Reply, Request};

fn bob_is_refused(suite: &mut Value) {
    *expectation(suite, "bob") = json!({"access": "refused"});
    *expectation(suite, "anonymous") = json!({"access": "refused"});
}

fn with_liveness_probe(suite: &mut Value) {
    bob_is_refused(suite);
    suite["identities"]["bob"]["liveness_probe"] = json!({"method": "GET", "path": "/me"});
}

/// Bob's token is unknown to it, and it answers unknown tokens with this status.
fn forgot_bob(status: u16) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| if caller(request) == Caller::Ann { correct(request) } else { Reply::status(status) }
}

fn unproven(outcome: &Outcome) -> Vec<String> {
    outcome.list("/liveness/unproven", &["check_id", "identity"])
}

fn bobs_own_check() -> Value {
    json!({"id": "profile", "request": {"path": "/me"}, "expect": {"bob": {"access": "served"}, "ann": {"access": "served"}}})
}

#[test]
fn a_404_where_a_fabricated_credential_draws_401_proves_that_refusal() {
    let (server, project) = scene(correct, unedited);
    let outcome = project.run(&["--require-complete"]).exits(0).warns("1 control request");
    assert_eq!(outcome.document["liveness"]["controls"], 1);
    assert_eq!(traffic(&server), ["Ann", "Bob", "Anonymous", "Stranger"].map(|who| format!("GET /invoices/1 {who}")));
}

#[test]
fn a_token_that_draws_only_undeclared_401s_is_dead() {
    let (_server, project) = scene(forgot_bob(401), bob_is_refused);
    let outcome = project.run(&["--fail-on", "none"]).exits(3).prints("bob is dead");
    assert_eq!(outcome.document["liveness"]["dead"], json!(["bob"]));
    assert_eq!(outcome.findings(), ["bob inconclusive n/a VERIDOR-EXEC-001"]);
    assert_eq!(
        project.sql("SELECT identity, liveness FROM identities"),
        ["ann live", "bob dead", "anonymous anonymous"]
    );
}

#[test]
fn a_dead_token_that_draws_what_a_fabricated_one_draws_is_unproven() {
    let (_server, project) = scene(forgot_bob(403), bob_is_refused);
    assert_eq!(unproven(&project.run(&[]).exits(3).prints("\"liveness_probe\": {")), ["invoice bob"]);
    project.run(&["--allow-unmeasured"]).exits(0).prints("fails on; 1 refusal unproven");
    assert_eq!(project.run(&["--require-complete"]).exits(3).reasons(), ["unproven"]);
}

#[test]
fn a_liveness_probe_settles_a_target_that_answers_everything_with_403() {
    let alive = |request: &Request| {
        if request.path == "/me" && caller(request) == Caller::Bob {
            correct(request)
        } else {
            forgot_bob(403)(request)
        }
    };
    let (server, project) = scene(alive, with_liveness_probe);
    project.run(&["--require-complete"]).exits(0);

    server.deploy(forgot_bob(403));
    project.run(&[]).exits(3).prints("bob is dead: its liveness_probe drew 403").prints("forbidden to it");
}

#[test]
fn a_public_liveness_probe_proves_nothing() {
    let public = |request: &Request| if request.path == "/me" { Reply::status(200) } else { forgot_bob(403)(request) };
    let (_server, project) = scene(public, with_liveness_probe);
    assert_eq!(
        unproven(&project.run(&["--require-complete"]).exits(3).prints("served to a fabricated credential too")),
        ["invoice bob"]
    );
}

#[test]
fn a_served_list_without_the_marker_is_unproven_when_anyone_gets_it() {
    let (_server, project) = scene(forgot_bob(200), |suite| {
        *expectation(suite, "bob") = json!({"status": 200, "excludes_marker": "ann"});
        *expectation(suite, "anonymous") = json!({"status": 200, "excludes_marker": "ann"});
    });
    assert_eq!(unproven(&project.run(&[]).exits(3).prints("a made-up credential was served")), ["invoice bob"]);
}

#[test]
fn a_control_is_added_where_a_proof_needs_one() {
    let handler = |request: &Request| match (request.path.as_str(), caller(request)) {
        ("/me", Caller::Bob) | (_, Caller::Ann) => correct(request),
        _ => Reply::status(403),
    };
    let (_server, project) = scene(handler, |suite| {
        bob_is_refused(suite);
        add_check(suite, bobs_own_check());
    });
    project.run(&["--require-complete"]).exits(0).warns("2 control requests");
}

/// Bob's token expires as he asks for the invoice with this method.
fn expiring(method: &'static str, status: u16) -> impl Fn(&Request) -> Reply + Send + Sync {
    let expired = AtomicBool::new(false);
    move |request| {
        let is_bob = caller(request) == Caller::Bob;
        expired.fetch_or(is_bob && request.method == method && request.path != "/me", Ordering::SeqCst);
        if is_bob && expired.load(Ordering::SeqCst) { Reply::status(status) } else { correct(request) }
    }
}

#[test]
fn a_token_that_dies_in_mid_run_is_exit_3() {
    let proved_by_a_check = |suite: &mut Value| {
        bob_is_refused(suite);
        suite["checks"].as_array_mut().unwrap().insert(0, bobs_own_check());
    };
    for (edit, status) in [(with_liveness_probe as fn(&mut Value), 401), (proved_by_a_check, 403)] {
        let (_server, project) = scene(expiring("GET", status), edit);
        project.run(&["--jobs", "1", "--fail-on", "none"]).exits(3).prints("died in mid-run");
    }
}

fn with_a_late_write(suite: &mut Value) {
    bob_is_refused(suite);
    add_check(suite, bobs_own_check());
    add_check(
        suite,
        json!({"id": "delete", "request": {"method": "DELETE", "path": "/invoices/1"}, "expect": {
            "ann": {"access": "served"}, "bob": {"access": "refused"},
        }}),
    );
}

#[test]
fn a_proof_by_a_check_is_repeated_before_the_first_write() {
    let deleted = AtomicBool::new(false);
    let handler = move |request: &Request| {
        let was_deleted =
            deleted.fetch_or(request.method == "DELETE" && caller(request) == Caller::Ann, Ordering::SeqCst);
        if was_deleted { Reply::status(404) } else { correct(request) }
    };
    let (server, project) = scene(handler, with_a_late_write);
    project.run(&["--jobs", "1", "--require-complete"]).exits(0);
    let traffic = traffic(&server);
    assert_eq!(
        traffic[traffic.len() - 6..],
        [
            "GET /me Bob",
            "GET /invoices/1 Ann",
            "DELETE /invoices/1 Bob",
            "GET /me Bob",
            "GET /invoices/1 Ann",
            "DELETE /invoices/1 Ann"
        ]
    );
}

#[test]
fn a_token_that_dies_among_the_writes_is_caught_too() {
    let (server, project) = scene(expiring("DELETE", 401), with_a_late_write);
    assert_eq!(project.run(&[]).exits(3).reasons(), ["identity_dead"]);

    server.deploy(expiring("DELETE", 403));
    assert_eq!(unproven(&project.run(&["--require-complete"]).exits(3)), ["delete bob"]);
}

#[test]
fn each_shape_of_credential_has_one_control_and_is_compared_only_with_it() {
    let (server, project) = scene(
        |request| if request.header("cookie").is_some() { Reply::status(404) } else { correct(request) },
        |suite| {
            suite["identities"]["cat"] = json!({"headers": {"Cookie": "theme=dark; sid=${CAT}", "X-Tenant": "globex"}});
            suite["identities"]["dan"] = json!({"headers": {"Cookie": "sid=${DAN}; theme=light"}});
            *expectation(suite, "cat") = json!({"status": 404});
            *expectation(suite, "dan") = json!({"status": 404});
        },
    );
    project.set_secret("CAT", "c47c47c47c47c47c47");
    project.set_secret("DAN", "da2da2da2da2da2da2");
    assert_eq!(unproven(&project.run(&[]).exits(3).warns("2 control requests")), ["invoice cat", "invoice dan"]);

    let control = server.requests().pop().unwrap();
    let (theme, session) = control.header("cookie").unwrap().split_once("; sid=").unwrap();
    assert!(theme.starts_with("theme=") && session.len() == 18 && session != "c47c47c47c47c47c47");
    assert_eq!(control.header("x-tenant"), Some("globex"));
}

#[test]
fn a_fabricated_credential_that_receives_the_marker_is_a_leak_and_lowers_the_grade() {
    let (_server, project) =
        scene(|request| if caller(request) == Caller::Anonymous { Reply::status(401) } else { invoice() }, unedited);
    let outcome = project
        .run(&["--fail-on", "confirmed", "--sarif", "out.sarif"])
        .exits(1)
        .prints("anybody can get it")
        .prints("Bearer made-up-credential");
    assert_eq!(
        outcome.findings(),
        ["bob vulnerable suspected VERIDOR-AUTHZ-001", "(fabricated) vulnerable suspected VERIDOR-AUTHZ-001"]
    );
    assert!(!outcome.stdout.contains("reached bob"));
}

#[test]
fn a_cache_that_hands_the_owners_answer_to_the_next_caller_is_caught() {
    let cache = Mutex::new(None);
    let handler = move |request: &Request| {
        let mut cache = cache.lock().unwrap();
        cache.take().unwrap_or_else(|| {
            *cache = (caller(request) == Caller::Ann).then(|| Reply::status(200).text(MARKER));
            correct(request)
        })
    };
    let (_server, project) = scene(handler, |suite| {
        let expect = suite["checks"][0]["expect"].as_object_mut().unwrap();
        let owner = expect.shift_remove("ann").unwrap();
        expect.insert("ann".to_owned(), owner);
    });
    assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-AUTHZ-001"]);
}

#[test]
fn no_prove_liveness_sends_only_the_checks_and_says_so() {
    let (server, project) = scene(correct, with_liveness_probe);
    project.run(&["--no-prove-liveness"]).exits(0).prints("no identity was proven live");
    assert_eq!(server.requests().len(), 3);
}
