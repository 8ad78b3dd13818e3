//! `veridor timeline`, and drift over real spans of time.

use serde_json::json;

use crate::support::Reply;
use crate::support::invoices::{correct, invoice, scene, unedited};
use crate::support::past::{Past, outage, past, refused};

const CHANGE: [&str; 4] = ["kind", "identity", "before_commit", "after_commit"];

#[test]
fn it_lists_each_change_passes_over_outages_and_says_when_it_is_blind() {
    let project = past([
        (50, refused()),
        (40, outage()),
        (30, invoice()),
        (20, Reply::status(403)),
        (10, refused()),
        (5, outage()),
    ]);
    let timeline = project.json(&["timeline", "invoice"]).exits(0).warns("not measured by the last 1 run");
    assert_eq!(
        timeline.list("", &CHANGE),
        [
            "reach_opened bob c0 c2",
            "marker_appeared bob c0 c2",
            "reach_closed bob c2 c3",
            "marker_gone bob c2 c3",
            "status_changed bob c3 c4"
        ]
    );
    assert_eq!(
        project.json(&["timeline", "invoice", "--since", "25h"]).list("", &CHANGE),
        ["status_changed bob c3 c4"]
    );
    let text = project
        .veridor(&["timeline", "invoice", "--identity", "bob"])
        .exits(0)
        .prints("invoice as bob (measured by 4 of 6 runs)");
    assert!(
        !text
            .prints("first measured  404 refused")
            .prints("(commit c4)\n  not measured by the last 1 run")
            .stdout
            .contains("as ann")
    );
}

#[test]
fn each_history_has_its_own_timeline() {
    let mut history = Past::new();
    for (hours_ago, reply, branch) in [
        (4.0, refused(), "main"),
        (3.0, Reply::status(200), "topic"),
        (2.0, refused(), "main"),
        (1.0, refused(), "topic"),
    ] {
        history.run(hours_ago, reply, &["--branch", branch]);
    }
    let project = history.finish();
    assert_eq!(project.json(&["timeline", "invoice"]).list("", &["kind", "branch"]), ["reach_closed topic"]);
    assert_eq!(project.json(&["timeline", "invoice", "--branch", "main"]).exits(0).document, json!([]));
}

#[test]
fn an_unknown_subject_or_identity_is_refused_with_the_known_ones() {
    let project = past([(1, refused())]);
    project.veridor(&["timeline", "invoices"]).rejects("the nearest are: invoice");
    project.veridor(&["timeline", "invoice", "--identity", "Bob"]).rejects("its identities are ann, anonymous, bob");
}

#[test]
fn drift_since_an_outage_finds_the_opening_and_names_the_last_good_run() {
    let project =
        past([(240, refused()), (200, refused()), (170, outage()), (100, outage()), (50, invoice()), (26, refused())]);
    let drift = project.drift(&["--since", "7d", "--until", "2d", "--fail-on-drift", "opened"]).exits(1);
    assert_eq!(drift.list("/changes", &CHANGE), ["reach_opened bob c1 c4", "marker_appeared bob c1 c4"]);
    assert_eq!(
        project.drift(&["--since", "9d", "--until", "4d", "--fail-on-drift", "any"]).exits(3).changes(),
        [""; 0]
    );

    let window = &project.drift(&["--since", "7d", "--fail-on-drift", "any"]).exits(0).document["windows"][0];
    let hours = (window["seconds"].as_f64().unwrap() / 3600.0).round();
    assert_eq!((&window["opened_commit"], &window["closed_commit"], hours), (&json!("c4"), &json!("c5"), 24.0));
    project.veridor(&["matrix", "--at", "2d"]).prints("commit c4").prints("200 served +ann  200 served +ann");
}

#[test]
fn a_check_that_was_removed_is_said_to_be() {
    let mut history = Past::new();
    history.run(2.0, refused(), &[]);
    history.configure(|suite| suite["checks"][0]["id"] = json!("renamed"));
    history.run(1.0, refused(), &[]);
    history.finish().veridor(&["timeline", "invoice"]).exits(0).prints("no longer tested");
}

#[test]
fn a_misspelt_verb_is_not_an_empty_log() {
    let (_server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    assert_eq!(project.json(&["log", "--verb", "run"]).exits(0).list("", &["verb"]), ["run"]);
    project.veridor(&["log", "--verb", "runs"]).exits(2).warns("write one of run, map");
}
