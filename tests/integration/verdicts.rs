//! Access values, verdicts and grades.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{BODY_TEXT, MARKER, Project, Reply, free_port};

const NOT_MEASURED: &str = "bob inconclusive n/a VERIDOR-EXEC-001";

#[test]
fn a_matched_run_fits_in_ten_lines_and_states_its_scope() {
    let (_server, project) = scene(correct, unedited);
    let outcome =
        project.run(&["--require-complete"]).exits(0).prints("3/3 probes matched").prints("not proof of enforcement");
    assert!(outcome.stdout.starts_with(&format!("run {}", outcome.run_id())));
    assert!(outcome.stdout.lines().count() <= 10, "{}", outcome.stdout);
    assert_eq!(
        outcome.list("/probes", &["identity", "status", "access", "matched"]),
        ["ann 200 served true", "bob 404 refused true", "anonymous 401 refused true"]
    );
}

#[test]
fn an_unanswered_probe_matches_no_declaration() {
    let slow = Reply::status(404).after(Duration::from_secs(20));
    for (reply, reason) in [
        (Reply::status(500), "server_error"),
        (Reply::status(503), "server_error"),
        (Reply::status(429), "rate_limited"),
        (Reply::status(408), "request_timeout"),
        (Reply::status(407), "proxy_authentication"),
        (Reply::hang_up(), "connection"),
        (slow, "timeout"),
    ] {
        let (_server, project) = scene(bob_gets(reply), |suite| {
            suite["target"]["timeout_seconds"] = json!(1.5);
            *expectation(suite, "bob") = json!({"status": [404, 407, 408, 429, 500, 503]});
        });
        let outcome = project.run(&["--retries", "0", "--fail-on", "none"]).exits(3);
        assert_eq!(
            (outcome.findings(), outcome.reasons()),
            (vec![NOT_MEASURED.to_owned()], vec!["identity_unanswered".to_owned()])
        );
        assert_eq!(
            project.sql("SELECT access, reason FROM probes WHERE identity = 'bob'"),
            [format!("unknown {reason}")]
        );
    }
}

#[test]
fn one_inconclusive_probe_is_exit_3_unless_that_is_allowed() {
    let (_server, project) = scene(
        |request| {
            if request.path == "/flaky" && caller(request) == Caller::Bob {
                Reply::status(502)
            } else {
                correct(request)
            }
        },
        |suite| add_check(suite, check("flaky", "GET", "/flaky")),
    );
    project
        .run(&["--retries", "0", "--fail-on", "any", "--allow-unmeasured"])
        .exits(0)
        .prints("5/6 probes matched (1 inconclusive)")
        .prints("1 probe not measured");
    assert_eq!(project.run(&["--retries", "0"]).exits(3).reasons(), ["inconclusive"]);
}

#[test]
fn a_target_that_is_down_is_exit_3() {
    let project = Project::new(&suite(&format!("http://127.0.0.1:{}", free_port())));
    let outcome = project
        .run(&["--retries", "0", "--fail-on", "none"])
        .exits(3)
        .prints("0/3 probes matched")
        .prints("could not connect");
    assert_eq!(outcome.document["summary"]["inconclusive"], 3);
}

#[test]
fn a_redirect_to_the_login_page_is_a_refusal_once_denied_when_names_it() {
    let refused =
        |suite: &mut Value| *expectation(suite, "bob") = json!({"access": "refused", "excludes_marker": "ann"});
    let (server, project) =
        scene(bob_gets(Reply::status(302).header("Location", "../accounts/login/?next=/x")), refused);
    assert_eq!(
        project.run(&[]).exits(1).prints("denied_when").findings(),
        ["bob unexpected_denial suspected VERIDOR-DENIAL-001"]
    );

    project.configure(&edited(&server, |suite| {
        refused(suite);
        suite["target"]["denied_when"] = json!([{"status": 418}, {"status": [302], "location": "/accounts/login"}]);
    }));
    project.run(&[]).exits(0);
    assert_eq!(project.sql("SELECT matched_rule FROM probes WHERE identity = 'bob'"), ["-", "denied_when 2"]);

    server.deploy(bob_gets(Reply::status(302).header("Location", "/downloads/1")));
    project.run(&[]).exits(1);
    assert!(server.requests().iter().all(|request| request.path == "/invoices/1"), "a redirect was followed");
}

#[test]
fn a_refusal_inside_a_200_is_no_finding_once_denied_when_names_it() {
    let error =
        json!({"data": null, "errors": [{"message": BODY_TEXT, "extensions": {"code": "FORBIDDEN", "retry": 0.0}}]});
    for (reply, rule) in [
        (Reply::status(200).text("Access denied"), json!({"body_contains": "Access denied"})),
        (Reply::status(200).json(&error), json!({"json_pointer": "/errors/0/extensions/code", "equals": "FORBIDDEN"})),
        (Reply::status(200).json(&error), json!({"json_pointer": "/errors/0/extensions/retry", "equals": 0})),
        (Reply::status(200).json(&error), json!({"json_pointer": "/data", "equals": null})),
        (Reply::status(200).json(&error), json!({"json_pointer": "/data", "present": false})),
        (Reply::status(200).json(&json!([])), json!({"status": 200, "json_pointer": "", "equals": []})),
        (Reply::status(200).bytes(""), json!({"json_pointer": "", "equals": ""})),
        (Reply::status(500).text("AccessDeniedException"), json!({"status": 500, "body_contains": "AccessDenied"})),
    ] {
        let (_server, project) = scene(bob_gets(reply), |suite| {
            suite["checks"][0]["request"]["denied_when"] = json!([rule]);
            *expectation(suite, "bob") = json!({"access": "refused", "excludes_marker": "ann"});
        });
        assert_eq!(project.run(&[]).exits(0).findings(), [""; 0], "{rule}");
    }
}

#[test]
fn a_5xx_is_a_refusal_only_when_its_status_is_named() {
    let (_server, project) = scene(bob_gets(Reply::status(500).text("Access denied")), |suite| {
        suite["target"]["denied_when"] = json!([{"body_contains": "Access denied"}]);
        *expectation(suite, "bob") = json!({"access": "refused"});
    });
    assert_eq!(project.run(&["--retries", "0"]).exits(3).findings(), [NOT_MEASURED]);
}

fn graphql(suite: &mut Value) {
    suite["target"]["denied_when"] = json!([{"json_pointer": "/errors/0/extensions/code", "equals": "FORBIDDEN"}]);
    suite["target"]["served_when"] = json!([{"json_pointer": "/data/invoice", "present": true}]);
    suite["checks"][0]["request"] =
        json!({"method": "POST", "path": "/graphql", "safe": true, "json": {"query": "{ invoice(id: 1) { note } }"}});
    *expectation(suite, "bob") = json!({"access": "refused", "excludes_marker": "ann"});
}

#[test]
fn a_graphql_crash_inside_a_200_is_no_held_boundary() {
    let error = |code| {
        Reply::status(200)
            .json(&json!({"data": {"invoice": null}, "errors": [{"message": BODY_TEXT, "extensions": {"code": code}}]}))
    };
    let answering = |to_bob: Reply| {
        move |request: &_| match caller(request) {
            Caller::Ann => Reply::status(200).json(&json!({"data": {"invoice": {"note": MARKER}}})),
            Caller::Bob => to_bob.clone(),
            _ => correct(request),
        }
    };
    let (server, project) = scene(answering(error("FORBIDDEN")), graphql);
    project.run(&["--read-only"]).exits(0);

    for (reply, reason) in [
        (error("INTERNAL"), "unrecognised"),
        (Reply::status(200).text("<html>"), "unrecognised"),
        (error("FORBIDDEN").cut(), "body_cut_short"),
    ] {
        server.deploy(answering(reply));
        let outcome = project.run(&["--retries", "1"]).exits(3);
        assert_eq!(outcome.findings(), [NOT_MEASURED]);
        assert_eq!(outcome.list("/probes", &["reason", "attempts"])[1], format!("{reason} 4"));
    }
}

#[test]
fn an_expectation_that_accepts_everything_is_noted_and_fails_a_complete_run() {
    let (_server, project) = scene(correct, |suite| *expectation(suite, "bob") = json!({"status": [200, 404]}));
    project.run(&[]).exits(0).prints("asserts nothing");
    assert_eq!(project.run(&["--require-complete"]).exits(3).reasons(), ["asserts_nothing"]);
}
