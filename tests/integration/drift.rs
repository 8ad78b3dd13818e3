//! `veridor drift` from end to end. The table tests of its rules are in `src/history/drift/tests.rs`.

use serde_json::json;

use crate::support::invoices::*;
use crate::support::{Project, Reply, Server};

const OPENED: [&str; 2] = ["reach_opened invoice bob", "marker_appeared invoice bob"];
const NONE: [&str; 0] = [];

/// One run for each reply to bob, at the commits c0, c1 and so on.
fn history(replies: impl IntoIterator<Item = Reply>) -> (Server, Project, Vec<String>) {
    let (server, project) = scene(correct, unedited);
    let run = |(index, reply)| {
        server.deploy(bob_gets(reply));
        project.run(&["--retries", "0", "--branch", "main", "--commit", &format!("c{index}")]).run_id()
    };
    let ids = replies.into_iter().enumerate().map(run).collect();
    (server, project, ids)
}

fn refused() -> Reply {
    Reply::status(404)
}

fn outage() -> Reply {
    Reply::status(503)
}

#[test]
fn an_opening_names_the_cell_and_the_runs_and_commits_around_it() {
    let (server, project, ids) = history([refused(), refused(), invoice(), invoice()]);
    server.take_requests();
    for since in ["1h", "2 weeks", "2020-01-01", "2020-01-01T00:00:00+02:00", &ids[0], "latest~3", "git:c0"] {
        let drift = project.drift(&["--since", since]).exits(0);
        assert_eq!(drift.changes(), OPENED, "{since}");
        let around = drift.list("/changes", &["before_run", "before_commit", "after_run", "after_commit"]);
        assert_eq!(around, [0, 1].map(|_| format!("{} c1 {} c2", ids[1], ids[2])));
    }
    assert_eq!(
        project.drift(&["--since", "1h"]).document["cells"],
        json!({"compared": 3, "blind": 0, "late": 3, "not_probed": 0, "skipped": 0, "newly_skipped": 0})
    );
    assert_eq!(project.drift(&["--since", &ids[2]]).changes(), NONE);
    assert_eq!(project.drift(&["--since", "1h", "--until", "git:c1"]).changes(), NONE);
    project
        .veridor(&["drift", "--since", "7d", "--fail-on-drift", "opened"])
        .exits(1)
        .prints("404 refused -> 200 served")
        .prints("(commit c2)");
    assert_eq!(
        project.sql("SELECT kind, subject, identity, marker, before_commit, after_commit FROM transitions"),
        ["reach_opened invoice bob - c1 c2", "marker_appeared invoice bob ann c1 c2"]
    );
    assert_eq!(server.requests(), []);
}

#[test]
fn one_run_alone_is_no_comparison() {
    let (_server, project, _) = history([invoice()]);
    let drift = project.drift(&["--since", "1h", "--fail-on-drift", "opened"]).exits(3);
    assert_eq!((drift.changes(), &drift.document["cells"]["compared"]), (vec![], &json!(0)));
    project.veridor(&["drift", "--since", "1h"]).exits(0).prints("Nothing was compared");
    project.veridor(&["drift", "--since", "latest", "--fail-on-drift", "any"]).exits(3).prints("no run in this period");
}

#[test]
fn an_outage_is_blind_and_never_a_change() {
    let (_server, project, _) = history([refused(), refused(), outage()]);
    project.drift(&["--since", "1h", "--fail-on-drift", "any", "--allow-unmeasured"]).exits(0);
    let drift = project.drift(&["--since", "1h", "--fail-on-drift", "any"]).exits(3);
    assert_eq!((drift.changes(), &drift.document["cells"]["blind"]), (vec![], &json!(1)));
    let text =
        project.veridor(&["drift", "--since", "1h", "--fail-on-drift", "any", "--require-complete"]).exits(3).stdout;
    assert!(text.find("1 blind cell not measured").unwrap() < text.find("3 compared").unwrap());
    assert_eq!(project.sql("SELECT kind FROM transitions"), NONE);
}

#[test]
fn opened_and_closed_again_is_a_window_that_does_not_gate() {
    let (_server, project, _) = history([refused(), invoice(), invoice(), refused()]);
    let drift = project.drift(&["--since", "1h", "--fail-on-drift", "any"]).exits(0);
    assert_eq!(
        drift.list("/windows", &["subject", "identity", "reach", "markers", "opened_commit", "closed_commit"]),
        [r#"invoice bob true ["ann"] c1 c3"#]
    );
    project.veridor(&["drift", "--since", "1h"]).prints("exposure window invoice as bob");
}

#[test]
fn two_hosts_behind_one_variable_are_two_histories() {
    let (staging, preview) = (Server::start(correct), Server::start(bob_gets(invoice())));
    let project = Project::new(&suite("${URL}"));
    for server in [&staging, &preview] {
        project.set("URL", &server.url);
        project.run(&[]);
    }
    let drift = project.drift(&["--since", "1h", "--fail-on-drift", "any"]).exits(3);
    assert_eq!((drift.changes().len(), drift.list("/histories", &["environment"]).len()), (0, 2));
    let drift = project.drift(&["--since", "latest~1", "--fail-on-drift", "any"]).exits(3);
    assert_eq!(drift.list("/other_histories", &["environment"]), [&*preview.url]);
    assert_eq!(project.sql("SELECT kind FROM transitions"), NONE);

    for server in [&staging, &preview] {
        project.run(&["--base-url", &server.url, "--env", "shared"]);
    }
    assert_eq!(project.drift(&["--since", "1h", "--env", "shared"]).changes(), OPENED);
    project.drift(&["--since", "1h", "--env", "shard"]).rejects("no run in the ledger has that");
}

#[test]
fn two_branches_are_two_histories_until_one_is_compared_with_the_other() {
    let (server, project) = scene(correct, unedited);
    for (branch, reply) in [("main", refused()), ("topic", invoice()), ("main", refused()), ("topic", invoice())] {
        server.deploy(bob_gets(reply));
        project.run(&["--branch", branch]);
    }
    let drift = project.drift(&["--since", "1h", "--fail-on-drift", "any"]).exits(0);
    assert_eq!(
        (drift.list("/histories", &["branch"]), drift.list("/other_histories", &["branch"])),
        (vec!["topic".to_owned()], vec!["main".to_owned()])
    );
    assert_eq!(project.sql("SELECT kind FROM transitions"), NONE);
    assert_eq!(project.drift(&["--since", "branch:main", "--fail-on-drift", "opened"]).exits(1).changes(), OPENED);

    server.deploy(correct);
    project.run(&["--branch", "main"]);
    assert_eq!(project.drift(&["--since", "branch:main", "--branch", "topic"]).changes(), OPENED);
}

#[test]
fn a_change_says_when_the_request_was_edited() {
    let (server, project) = scene(
        |request| if request.path == "/invoices/2" { bob_gets(Reply::status(200))(request) } else { correct(request) },
        unedited,
    );
    project.run(&[]);
    project.configure(&edited(&server, |suite| suite["checks"][0]["request"]["path"] = json!("/invoices/2")));
    project.run(&[]);
    project.veridor(&["drift", "--since", "1h"]).prints("the request was edited in between");
    project
        .veridor(&["drift", "--since", "1h", "--format", "csv"])
        .prints("reach_opened,invoice,bob,,404,200,")
        .warns("3 compared");
    assert_eq!(project.sql("SELECT request_edited FROM transitions"), ["1"]);
}

#[test]
fn a_period_that_cannot_be_read_is_refused() {
    let (_server, project, ids) = history([refused(), refused()]);
    for since in ["yesterday", "01/02/2026", "26-12-25", "2026-12-25T10:00:00", "7"] {
        project.drift(&["--since", since]).rejects("is not a time or a run");
    }
    for since in ["latest~2", "git:beef", "branch:absent"] {
        project.drift(&["--since", since]).rejects("no run in the ledger matches");
    }
    project.drift(&["--since", &ids[0][..4]]).rejects("is ambiguous");
    project.drift(&["--since", "1h", "--until", "2h"]).rejects("the period ends before it starts");
}

#[test]
fn the_newest_pull_request_is_compared_with_main_wherever_it_ran() {
    let (server, project) = scene(correct, unedited);
    project.run(&["--branch", "main"]);
    project.run(&["--branch", "older"]);
    server.deploy(bob_gets(invoice()));
    project.run(&["--branch", "topic", "--env", "preview"]);
    let drift = project.drift(&["--since", "branch:main", "--fail-on-drift", "opened"]).exits(1);
    assert_eq!(drift.list("/histories", &["branch", "environment"]), ["topic preview"]);
}

#[test]
fn wider_access_comes_first_and_removed_cells_last_across_histories() {
    let (server, project) = scene(correct, |suite| suite["checks"] = many_checks(3));
    let run = |environment| project.run(&["--env", environment]);
    _ = ["a", "b", "c"].map(run);
    project.configure(&edited(&server, |suite| suite["checks"] = many_checks(3).as_array().unwrap()[1..].into()));
    run("a");
    server.deploy(|request| {
        bob_gets(if request.path == "/invoices/3" { invoice() } else { Reply::status(403) })(request)
    });
    run("b");
    server.deploy(correct);
    run("c");
    project.write("drift.json", project.drift(&["--since", "1h"]).stdout);
    let drift = |format| project.veridor(&["drift", "--since", "1h", "--format", format]).exits(0).stdout;
    let report = project.veridor(&["report", "--from-drift", "drift.json"]).exits(0).stdout;
    for text in ["table", "markdown", "csv"].map(drift).into_iter().chain([report]) {
        let last_opening = text.rfind("reach_opened").max(text.rfind("marker_appeared")).unwrap();
        assert!(["removed", "status_changed"].iter().all(|kind| text.find(kind).unwrap() > last_opening), "{text}");
        assert!(text.find("status_changed") < text.rfind("removed"), "{text}");
    }
}
