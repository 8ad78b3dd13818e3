//! What `drift` and `timeline` take from a run's findings: exposed fields, the effects of writes, and which refusals
//! close nothing.

use serde_json::json;

use crate::support::flawed::{Flaws, SOUND, application, test_all_three};
use crate::support::invoices::*;
use crate::support::past::{Past, refused};
use crate::support::table::{CLOSED, OPEN, Table};
use crate::support::{Project, Reply};

const BOTH: Flaws = Flaws { read: false, field: true, write: true };
const CHANGE: [&str; 6] = ["kind", "subject", "identity", "field", "before_commit", "after_commit"];
const NONE: [&str; 0] = [];

/// One run an hour, at the commits c0, c1 and so on.
fn history(deploys: &[Flaws]) -> Project {
    let mut past = Past::new();
    past.configure(test_all_three);
    for (position, flaws) in deploys.iter().enumerate() {
        past.run_on((deploys.len() - position) as f64, application(*flaws), &[]);
    }
    past.finish()
}

#[test]
fn a_field_and_a_write_behind_unchanged_statuses_get_their_commits_in_every_format() {
    let project = history(&[SOUND, SOUND, BOTH, BOTH]);
    let drift = project.drift(&["--since", "1d", "--fail-on-drift", "opened"]).exits(1);
    assert_eq!(
        drift.list("/changes", &CHANGE),
        ["effect_appeared note#edit bob - c1 c2", "field_appeared staff bob /salary c1 c2"]
    );
    assert_eq!(drift.list("/changes", &["before_status", "after_status"]), ["200 200"; 2]);
    for format in ["table", "csv", "jsonl", "markdown"] {
        let print = |arguments: &[&str]| project.veridor(&[arguments, &["--format", format]].concat()).exits(0);
        print(&["drift", "--since", "1d"]).prints("field_appeared").prints("/salary").prints("effect_appeared");
        print(&["timeline", "staff"]).prints("field_appeared").prints("/salary").prints("c2");
        print(&["timeline", "note#edit"]).prints("effect_appeared").prints("c1");
        print(&["diff", "git:c1", "git:c2"]).prints("field_appeared").prints("/salary");
    }
    project.write("drift.json", drift.stdout);
    project.veridor(&["report", "--from-drift", "drift.json"]).prints("field /salary").prints("write's effect");
    project.drift(&["--since", "git:c2", "--fail-on-drift", "any"]).exits(0);
}

#[test]
fn a_field_and_a_write_that_were_fixed_are_gone_and_were_windows() {
    let project = history(&[SOUND, BOTH, SOUND, SOUND]);
    assert_eq!(
        project.drift(&["--since", "git:c1", "--fail-on-drift", "opened"]).exits(0).list("/changes", &CHANGE),
        ["effect_gone note#edit bob - c1 c2", "field_gone staff bob /salary c1 c2"]
    );
    let windows = ["subject", "fields", "effect", "opened_commit", "closed_commit"];
    assert_eq!(
        project.drift(&["--since", "1d"]).list("/windows", &windows),
        ["note#edit [] true c1 c2", r#"staff ["/salary"] false c1 c2"#]
    );
    project.veridor(&["drift", "--since", "1d"]).prints("exposure window staff as bob: field /salary");
}

#[test]
fn a_run_that_did_not_look_for_a_field_or_an_effect_says_nothing_of_it() {
    let mut past = Past::new();
    for (hours_ago, looks) in [(3.0, false), (2.0, true), (1.0, false)] {
        past.configure(|suite| {
            test_all_three(suite);
            if !looks {
                suite["checks"][1]["expect"]["bob"] = json!({"status": 200});
                suite["sequences"][0]["steps"][2]["changes"] = json!("authenticated");
            }
        });
        past.run_on(hours_ago, application(BOTH), &[]);
    }
    let project = past.finish();
    for period in [["git:c0", "git:c1"], ["git:c1", "git:c2"], ["git:c0", "git:c2"]] {
        let drift = project.drift(&["--since", period[0], "--until", period[1]]);
        assert!(drift.changes().is_empty() && drift.list("/windows", &["subject"]).is_empty(), "{}", drift.stdout);
    }
    let first = ["drift", "--since", "git:c0", "--until", "git:c1"];
    project.veridor(&first).prints("no earlier run that shows it absent").prints("staff as bob (field /salary)");
    project.veridor(&["timeline", "staff", "--since", "git:c0"]).prints("200 served, with field /salary in");
}

#[test]
fn a_change_names_only_runs_that_looked_for_the_field() {
    let mut past = Past::new();
    let runs = [(true, true), (false, false), (true, false), (false, false), (true, true)];
    for (position, (looks, field)) in runs.into_iter().enumerate() {
        past.configure(|suite| {
            test_all_three(suite);
            if !looks {
                suite["checks"][1]["expect"]["bob"] = json!({"status": 200});
            }
        });
        past.run_on(9.0 - position as f64, application(Flaws { field, ..SOUND }), &[]);
    }
    assert_eq!(
        past.finish().json(&["timeline", "staff"]).list("", &CHANGE),
        ["field_gone staff bob /salary c0 c2", "field_appeared staff bob /salary c2 c4"]
    );
}

#[test]
fn an_unanswered_witness_or_a_body_that_is_not_json_is_passed_over() {
    let mut past = Past::new();
    past.configure(test_all_three);
    for (hours_ago, flaws) in [(4.0, Some(SOUND)), (3.0, None), (2.0, Some(BOTH)), (1.0, None)] {
        let application = application(flaws.unwrap_or(SOUND));
        let deploy = move |request: &crate::support::Request| match (&*request.method, request.route()) {
            ("GET", "/notes/7") if flaws.is_none() => Reply::status(503),
            ("GET", "/staff") if flaws.is_none() && caller(request) == Caller::Bob => Reply::status(200).text("<p>"),
            _ => application(request),
        };
        past.run_on(hours_ago, deploy, &[]);
    }
    assert_eq!(
        past.finish().drift(&["--since", "1d"]).list("/changes", &CHANGE),
        ["effect_appeared note#edit bob - c0 c2", "field_appeared staff bob /salary c0 c2"]
    );
}

#[test]
fn the_finding_of_a_shared_write_outlasts_an_outage_and_is_resolved_by_a_fix() {
    let mut past = Past::new();
    past.configure(test_all_three);
    past.run_on(3.0, application(Flaws { write: true, ..SOUND }), &[]);
    past.run_on(2.0, |_| Reply::status(503), &[]);
    past.run_on(1.0, application(SOUND), &[]);
    let project = past.finish();
    assert_eq!(project.sql("SELECT subject, outcome, ended_commit FROM finding_periods"), ["note#edit resolved c2"]);
    for (later, state) in [("git:c1", "not_measured"), ("git:c2", "resolved")] {
        let findings = project.json(&["diff", "git:c0", later]).list("/findings", &["verdict", "diff"]);
        assert!(findings.contains(&format!("vulnerable {state}")), "{findings:?}");
    }
}

#[test]
fn a_deploy_that_answers_404_to_everything_closes_no_leak() {
    let mut past = Past::new();
    past.run(5.0, refused(), &[]);
    past.run(4.0, invoice(), &[]);
    past.run_on(3.0, |_| refused(), &[]);
    past.run(2.0, refused(), &[]);
    let project = past.finish();
    let of_bob = |since: &str, until: &str| {
        let drift = project.drift(&["--since", since, "--until", until]);
        let mut changes = drift.list("/changes", &["identity", "kind", "before_commit", "after_commit"]);
        changes.extend(drift.list("/windows", &["identity", "opened_commit", "closed_commit"]));
        Vec::from_iter(changes.iter().filter_map(|change| change.strip_prefix("bob ").map(str::to_owned)))
    };
    assert_eq!(of_bob("git:c0", "git:c2"), ["reach_opened c0 c1", "marker_appeared c0 c1"]);
    assert_eq!(of_bob("git:c1", "git:c2"), NONE);
    assert_eq!(of_bob("git:c2", "git:c3"), ["reach_closed c1 c3", "marker_gone c1 c3"]);
    assert_eq!(of_bob("git:c0", "git:c3"), ["c1 c3"]);
    project.veridor(&["drift", "--since", "git:c1", "--until", "git:c2"]).prints("may still be open");
    project.veridor(&["timeline", "invoice", "--until", "git:c2"]).prints("may still be open");
    let windows = project.json(&["query", "exposure-windows"]).list("", &["identity", "exposure", "closed_commit"]);
    assert!(windows.contains(&"bob served c3".to_owned()), "{windows:?}");
}

#[test]
fn a_route_that_is_served_to_nobody_closes_no_cell_that_held_a_marker() {
    let table = Table::new(&[CLOSED]);
    table.map(&[]).exits(0);
    table.deploy(&[OPEN]);
    table.map(&[]).exits(0);
    table.deploy(&[(OPEN.0, "404 404 404 401")]);
    table.map(&[]);
    let drift = table.project.drift(&["--since", "1h"]);
    assert_eq!(drift.list("/windows", &["identity"]), NONE);
    assert!(drift.list("/histories/0/unproven_closings", &["identity"]).contains(&"bob".to_owned()));
}
