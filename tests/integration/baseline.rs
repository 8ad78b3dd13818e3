//! The diff against a baseline, and the gate on it.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{Outcome, Project, Reply, Server};

/// The states that hold any finding, each with its count.
fn diff(outcome: &Outcome) -> Vec<String> {
    let states =
        outcome.document["diff"].as_object().unwrap().iter().map(|(state, ids)| (state, ids.as_array().unwrap().len()));
    states.filter(|(_, count)| *count > 0).map(|(state, count)| format!("{count} {state}")).collect()
}

/// A project whose `red.json` has bob served, with or without the marker.
fn red(reply: Reply) -> (Server, Project) {
    let (server, project) = scene(bob_gets(reply), |suite| {
        add_check(
            suite,
            json!({"id": "me", "request": {"path": "/me"}, "expect": {
                "bob": {"status": 200}, "anonymous": {"status": 401},
            }}),
        )
    });
    assert_eq!(
        diff(&project.run(&["--json", "red.json", "--commit", "aaaa1111", "--branch", "main"]).exits(1)),
        ["1 new"]
    );
    (server, project)
}

const AGAINST_RED: [&str; 4] = ["--baseline", "red.json", "--retries", "0"];

fn edit(project: &Project, change: impl FnOnce(&mut Value)) {
    let mut configuration = project.read_json("veridor.json");
    change(&mut configuration);
    project.configure(&configuration);
}

#[test]
fn running_again_never_turns_red_to_green() {
    let (_server, project) = red(Reply::status(200));
    let again = ["--commit", "aaaa1111", "--branch", "main"];
    assert_eq!(diff(&project.run(&again).exits(1)), ["1 new"]);
    for moving in ["latest", "latest~1", ".veridor/latest.json", "./.veridor/../.veridor/latest.json"] {
        project.run(&["--baseline", moving]).rejects("running again would turn a red gate green");
    }
    for (reference, commit) in [("branch:main", "aaaa1111"), ("git:aaaa", "aaaa1111"), ("branch:main", "aaaa")] {
        project
            .run(&["--baseline", reference, "--commit", commit])
            .rejects("from another commit than the one under test");
    }
    project.run(&["--baseline", "red.json", "--json", "red.json"]).rejects("would overwrite the baseline");

    project.run(&["--branch", "nameless"]).exits(1);
    project.run(&["--branch", "nameless", "--baseline", "branch:nameless"]).exits(2);
}

#[test]
fn a_branch_passes_over_the_commit_under_test_and_over_partial_runs() {
    let (server, project) = scene(correct, |suite| add_check(suite, check("other", "GET", "/invoices/2")));
    let green = project.run(&["--commit", "aaaa1111", "--branch", "main"]).exits(0).run_id();
    server.deploy(bob_gets(Reply::status(200)));
    project.run(&["--commit", "bbbb2222", "--branch", "main", "--only", "other"]).exits(1);
    for _ in 0..2 {
        let outcome = project.run(&["--commit", "cccc3333", "--branch", "main", "--baseline", "branch:main"]).exits(1);
        assert_eq!(outcome.document["baseline"]["run_id"], green);
    }
}

#[test]
fn fail_on_chooses_which_findings_gate() {
    let modes = ["new+confirmed", "new", "confirmed", "any", "none"];
    for (reply, when_new, when_old) in
        [(Reply::status(200), [1, 1, 0, 1, 0], [0, 0, 0, 1, 0]), (invoice(), [1, 1, 1, 1, 0], [1, 0, 1, 1, 0])]
    {
        let (_server, project) = red(reply);
        assert_eq!(modes.map(|mode| project.run(&["--fail-on", mode]).code.unwrap()), when_new);
        assert_eq!(
            modes.map(|mode| project.run(&["--fail-on", mode, "--baseline", "red.json"]).code.unwrap()),
            when_old
        );
    }
}

#[test]
fn a_finding_that_becomes_a_leak_is_escalated_and_keeps_its_id_and_date() {
    let (server, project) = red(Reply::status(200));
    let first = project.read_json("red.json");
    assert_eq!(diff(&project.run(&AGAINST_RED).exits(0).prints("1 finding tolerated")), ["1 unchanged"]);
    server.deploy(bob_gets(invoice()));
    let outcome = project.run(&["--baseline", "git:aaaa", "--fail-on", "new"]).exits(1);
    assert_eq!(outcome.document["diff"]["escalated"], json!([first["findings"][0]["id"]]));
    outcome.prints(&format!("run {} (commit aaaa1111); escalated", first["run_id"].as_str().unwrap()));
}

#[test]
fn a_finding_dates_from_the_start_of_its_streak() {
    let (server, project) = scene(correct, unedited);
    let mut ids = Vec::new();
    for reply in [invoice(), Reply::status(404), invoice(), Reply::status(503), invoice()] {
        server.deploy(bob_gets(reply));
        ids.push(project.run(&["--retries", "0"]).run_id());
    }
    assert_eq!(project.sql("SELECT first_seen_run FROM findings WHERE leak"), [&*ids[0], &*ids[2], &*ids[2]]);
}

#[test]
fn a_fix_is_resolved_from_a_file_on_a_machine_with_no_ledger() {
    let (server, project) = red(invoice());
    server.deploy(correct);
    let saved_on_windows: Vec<u8> =
        format!("\u{feff}{}", project.read_json("red.json")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    project.write("red.json", saved_on_windows);
    std::fs::remove_dir_all(project.path(".veridor")).unwrap();
    assert_eq!(diff(&project.run(&AGAINST_RED).exits(0).prints("invoice as bob (was vulnerable)")), ["1 resolved"]);
}

#[test]
fn a_finding_that_was_not_measured_is_not_resolved() {
    let (server, project) = red(invoice());
    assert_eq!(diff(&project.run(&["--baseline", "red.json", "--only", "me"]).exits(0)), ["1 not_measured"]);
    for reply in [Reply::status(503), Reply::status(404).cut(), Reply::status(403).cut()] {
        server.deploy(bob_gets(reply));
        assert_eq!(diff(&project.run(&AGAINST_RED)), ["1 new", "1 not_measured"]);
    }
    project.set_secret("BOB_TOKEN", "expired-4d1e0c9a7b");
    assert_eq!(diff(&project.run(&AGAINST_RED).exits(3)), ["2 new", "1 not_measured"]);
}

#[test]
fn a_finding_that_was_declared_away_is_not_resolved_and_the_loosening_is_listed() {
    type Edit = fn(&mut Value);
    let edits: [(Edit, &str); 5] = [
        (
            |suite| *expectation(suite, "bob") = json!({"status": [200, 404], "excludes_marker": "ann"}),
            "expectation_loosened",
        ),
        (|suite| *expectation(suite, "bob") = json!({"access": "served"}), "expectation_loosened"),
        (|suite| _ = suite["checks"][0]["expect"].as_object_mut().unwrap().remove("bob"), "expectation_removed"),
        (|suite| _ = suite["checks"].as_array_mut().unwrap().remove(0), "check_removed"),
        (
            |suite| {
                suite["checks"][0]["request"]["denied_when"] = json!([{"body_contains": "empty"}]);
                *expectation(suite, "bob") = json!({"access": "refused", "excludes_marker": "ann"});
            },
            "denied_when_widened",
        ),
    ];
    for (change, kind) in edits {
        let (_server, project) = red(Reply::status(200).text("empty"));
        edit(&project, change);
        let outcome = project.run(&AGAINST_RED).exits(0).prints("loosened");
        assert_eq!(
            (diff(&outcome), &outcome.list("/baseline/loosened", &["kind"])[0]),
            (vec!["1 redeclared".to_owned()], &kind.to_owned())
        );
        assert_eq!(project.run(&["--baseline", "red.json", "--fail-on-loosened"]).exits(1).reasons(), ["loosened"]);
    }
}

#[test]
fn dropping_an_exclusion_or_asking_for_another_object_is_no_fix() {
    let (server, project) = red(Reply::status(404).text(crate::support::MARKER));
    let original = project.read_json("veridor.json");
    edit(&project, |suite| *expectation(suite, "bob") = json!({"status": 404}));
    assert_eq!(diff(&project.run(&AGAINST_RED).exits(1)), ["1 unchanged"]);
    edit(&project, |suite| expectation(suite, "bob")["allows_marker"] = json!("ann"));
    assert_eq!(diff(&project.run(&AGAINST_RED).exits(0)), ["1 redeclared"]);

    server.deploy(correct);
    project.configure(&original);
    edit(&project, |suite| suite["checks"][0]["request"]["path"] = json!("/invoices/2"));
    assert_eq!(diff(&project.run(&AGAINST_RED).exits(0)), ["1 redeclared"]);
}

#[test]
fn a_tightened_expectation_is_not_loosened_and_its_fix_is_resolved() {
    let (server, project) =
        scene(bob_gets(invoice()), |suite| *expectation(suite, "bob") = json!({"access": "refused"}));
    project.run(&["--json", "red.json"]).exits(1);
    server.deploy(correct);
    project.configure(&suite(&server.url));
    assert_eq!(diff(&project.run(&["--baseline", "red.json", "--fail-on-loosened"]).exits(0)), ["1 resolved"]);
}

#[test]
fn a_baseline_must_be_a_run_document_of_this_suite() {
    let (server, project) = red(invoice());
    server.take_requests();
    project.write("cut.json", &project.read_json("red.json").to_string()[..400]);
    project.write("secret.json", json!({"schema_version": crate::support::ANN_TOKEN}).to_string());
    for file in ["veridor.json", "cut.json", "secret.json"] {
        project.run(&["--baseline", file]).rejects("is not a run document");
    }
    project.run(&["--baseline", "absent.json"]).rejects("cannot read absent.json");
    project.run(&["--baseline", "19990101"]).rejects("matches no finished run");
    edit(&project, |suite| suite["name"] = json!("another"));
    project.run(&AGAINST_RED).rejects("is a run of the suite `veridor`, not of `another`");
    assert_eq!(server.requests(), []);
}

#[test]
fn a_flaw_that_destroyed_its_object_is_not_resolved_by_running_again() {
    let delete = |suite: &mut Value| suite["checks"][0]["request"]["method"] = json!("DELETE");
    let (server, project) = scene(bob_gets(Reply::status(204)), |suite| {
        delete(suite);
        suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
        suite["checks"][0]["expect"] = json!({"ann": {"access": "served"}, "bob": {"status": 404}});
    });
    project.run(&["--json", "red.json"]).exits(1);
    server.deploy(|request| if request.method == "DELETE" { Reply::status(404) } else { correct(request) });
    assert_eq!(diff(&project.run(&AGAINST_RED)), ["1 new", "1 not_measured"]);
}

#[test]
fn a_leak_stays_one_until_a_whole_scan_shows_it_gone() {
    let (server, project) = red(invoice());
    server.deploy(bob_gets(Reply::status(200).cut()));
    project.run(&AGAINST_RED).exits(1).prints("could not show the marker gone");
    assert_eq!(project.run(&["--fail-on", "confirmed", "--require-complete"]).exits(3).reasons(), ["inconclusive"]);
}

#[test]
fn an_unproven_refusal_resolves_nothing() {
    let (server, project) = scene(bob_gets(invoice()), unedited);
    project.run(&["--json", "red.json"]).exits(1);
    server.deploy(|request| {
        if matches!(caller(request), Caller::Bob | Caller::Stranger) { Reply::status(404) } else { correct(request) }
    });
    assert_eq!(diff(&project.run(&AGAINST_RED).exits(3)), ["1 not_measured"]);
}

#[test]
fn editing_the_identity_or_its_marker_is_no_fix() {
    let (server, project) = scene(bob_gets(invoice()), unedited);
    project.run(&["--json", "red.json"]).exits(1);
    server.deploy(
        |request| if caller(request) == Caller::Anonymous { Reply::status(404) } else { bob_gets(invoice())(request) },
    );
    edit(&project, |suite| suite["identities"]["bob"] = json!({"headers": {}}));
    let outcome = project.run(&["--baseline", "red.json", "--fail-on-loosened", "--fail-on", "none"]).exits(1);
    assert_eq!(diff(&outcome), ["1 new", "1 redeclared"]);

    server.deploy(
        |request| if caller(request) == Caller::Ann { invoice().text("other natural text") } else { correct(request) },
    );
    project.configure(&edited(&server, |suite| {
        suite["identities"]["ann"]["marker"] = json!({"value": "other natural", "natural": true})
    }));
    assert_eq!(diff(&project.run(&AGAINST_RED).exits(0)), ["1 redeclared"]);
}
