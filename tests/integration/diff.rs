//! `veridor diff`.

use serde_json::json;

use crate::support::invoices::*;
use crate::support::past::{Past, outage, past, refused};
use crate::support::{Outcome, Project, Reply};

fn diff(project: &Project, before: &str, after: &str) -> Outcome {
    project.json(&["diff", before, after]).exits(0)
}

fn findings(diff: &Outcome) -> Vec<String> {
    diff.list("/findings", &["diff", "identity", "verdict", "measured_before"])
}

#[test]
fn it_compares_exactly_two_runs_in_either_order() {
    let project = past([(4, refused()), (3, outage()), (2, Reply::status(200)), (1, invoice())]);
    let opened = diff(&project, "git:c0", "latest");
    assert_eq!(findings(&opened), ["new bob vulnerable true"]);
    assert_eq!(opened.changes(), ["reach_opened invoice bob", "marker_appeared invoice bob"]);
    assert_eq!((&opened.document["before"]["git_commit"], &opened.document["declaration"]), (&json!("c0"), &json!([])));
    let closed = diff(&project, "latest", "git:c0");
    assert_eq!((findings(&closed), closed.changes().len()), (vec!["resolved bob vulnerable true".to_owned()], 2));
    assert_eq!(findings(&diff(&project, "git:c2", "git:c3")), ["escalated bob vulnerable true"]);
    assert_eq!(diff(&project, "branch:main", "latest").document["before"]["git_commit"], "c2");
    project.veridor(&["diff", "git:c3"]).rejects("both name run");
    project
        .veridor(&["diff", "git:c0"])
        .exits(0)
        .prints("new invoice as bob: vulnerable (confirmed)")
        .prints("404 refused -> 200 served");
    project.veridor(&["diff", "git:c0", "git:c7"]).rejects("no run in the ledger matches `git:c7`");
}

#[test]
fn an_outage_on_either_side_resolves_and_changes_nothing() {
    let project = past([(3, invoice()), (2, outage()), (1, invoice())]);
    let into = diff(&project, "git:c0", "git:c1");
    assert_eq!(findings(&into), ["new bob inconclusive true", "not_measured bob vulnerable true"]);
    assert_eq!((into.changes().len(), &into.document["cells"]["blind"]), (0, &json!(1)));
    project
        .veridor(&["diff", "git:c0", "git:c1", "--format", "csv"])
        .prints("finding,not_measured,invoice,bob")
        .warns("1 blind cell");
    project.veridor(&["diff", "git:c1", "git:c2"]).prints("vulnerable (confirmed); the earlier run did not measure it");
    let cut = past([(2, refused().cut()), (1, refused().text(crate::support::MARKER))]);
    cut.veridor(&["diff", "git:c0", "--format", "csv"]).prints("finding,new,invoice,bob,not measured,");
}

#[test]
fn it_compares_environments_and_prefers_the_like_run_of_a_branch() {
    let mut history = Past::new();
    history.run(4.0, refused(), &["--env", "live"]);
    history.run(3.0, Reply::status(403), &[]);
    history.run(2.0, refused(), &["--env", "preview"]);
    history.run(1.0, invoice(), &["--branch", "topic"]);
    let project = history.finish();
    assert_eq!(
        diff(&project, "env:live", "env:staging").list("/changes", &["before_commit", "after_commit"]),
        ["c0 c3"; 2]
    );
    assert_eq!(diff(&project, "branch:main", "latest").document["before"]["git_commit"], "c1");
}

#[test]
fn it_lists_the_edits_of_the_declaration_and_which_loosen_it() {
    let mut history = Past::new();
    history.configure(|suite| add_check(suite, check("old", "GET", "/invoices/2")));
    history.run(3.0, invoice(), &[]);
    history.project.write("veridor.json", format!("\n\n{}", history.project.read("veridor.json")));
    history.run(2.0, invoice(), &[]);
    history.configure(|suite| {
        *expectation(suite, "bob") = json!({"status": [200, 404]});
        suite["checks"][0]["request"]["headers"] = json!({"Accept": "text/html"});
        suite["target"]["timeout_seconds"] = json!(3);
        suite["identities"]["bob"]["tenant"] = json!("globex");
        suite["identities"]["eve"] = json!({"headers": {}});
        suite["waivers"] = json!([{"check": "new", "identity": "bob", "verdict": "vulnerable", "reason": "soon", "expires": "2099-01-01"}]);
        add_check(suite, check("new", "GET", "/invoices/3"));
    });
    history.run(1.0, invoice(), &[]);
    let project = history.finish();
    assert_eq!(diff(&project, "git:c0", "git:c1").document["declaration"], json!([]));
    let edited = diff(&project, "git:c1", "git:c2");
    assert_eq!(
        edited.list("/declaration", &["kind", "subject", "identity", "loosened"]),
        [
            "target_changed - - false",
            "identity_changed - bob false",
            "identity_added - eve false",
            "request_changed invoice - false",
            "expectation_changed invoice bob true",
            "check_removed old - true",
            "check_added new - false",
            "waiver_added new bob true",
        ]
    );
    assert_eq!(edited.list("/findings", &["diff", "check_id"]), ["unchanged invoice", "new new", "redeclared old"]);
    project.veridor(&["diff", "git:c1"]).prints("invoice as bob: 404, without marker ann -> 200 or 404 (loosened)");
}

#[test]
fn two_maps_have_access_and_no_findings() {
    let table = crate::support::table::Table::new(&[crate::support::table::CLOSED]);
    table.map(&[]);
    table.deploy(&[crate::support::table::OPEN]);
    table.map(&[]);
    let maps = diff(&table.project, "latest~1", "latest");
    assert_eq!((maps.changes().len(), &maps.document["findings"]), (2, &json!(null)));
}
