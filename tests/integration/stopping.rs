//! Runs that end early: an outage, a signal, a kill.

use std::time::Duration;

use serde_json::Value;

use crate::support::invoices::*;
use crate::support::{MARKER, Project, Reply, Request, Running, Server, wait_until};

fn thirty_checks(suite: &mut Value) {
    suite["checks"] = many_checks(30);
}

#[test]
fn after_ten_unanswered_requests_the_rest_is_recorded_as_not_sent() {
    let (server, project) = scene(
        |request| if request.path == "/invoices/1" { correct(request) } else { Reply::status(503) },
        thirty_checks,
    );
    let outcome = project.run(&["--jobs", "1", "--retries", "0", "--no-prove-liveness", "--fail-on", "none"]).exits(3);
    assert_eq!(outcome.reasons(), ["stopped_early"]);
    assert_eq!(server.requests().len(), 11 * 3);
    assert_eq!(
        project.sql("SELECT reason, count(*) FROM probes GROUP BY 1 ORDER BY 1"),
        ["- 3", "not_sent 57", "server_error 30"]
    );
}

#[test]
fn requests_that_somebody_gets_an_answer_to_do_not_stop_the_run() {
    let (server, project) = scene(bob_gets(Reply::status(503)), thirty_checks);
    assert_eq!(project.run(&["--retries", "0", "--no-prove-liveness"]).exits(3).reasons(), ["identity_unanswered"]);
    assert_eq!(server.requests().len(), 90);
}

/// Bob's third request gets the marker, in a body that never ends.
fn stalls_on_the_third(request: &Request) -> Reply {
    if request.path == "/invoices/3" && caller(request) == Caller::Bob {
        Reply::status(404).text(MARKER).stalled()
    } else {
        correct(request)
    }
}

fn stalled_run<'p>(server: &Server, project: &'p Project) -> Running<'p> {
    let running = project.spawn(&["run", "--jobs", "1", "--sarif", "out.sarif"]);
    wait_until("the run stalls", || traffic(server).contains(&"GET /invoices/3 Bob".to_owned()));
    wait_until("its events are stored", || project.sql("SELECT count(*) FROM probes") == ["9"]);
    std::thread::sleep(Duration::from_millis(100));
    running
}

#[test]
fn a_signal_seals_the_run_with_what_it_saw() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let (server, project) = scene(stalls_on_the_third, thirty_checks);
        let mut running = stalled_run(&server, &project);
        running.signal(signal);
        let outcome = running.wait().exits(code).prints("INTERRUPTED");
        assert_eq!(outcome.findings()[0], "bob vulnerable confirmed VERIDOR-LEAK-001");
        assert_eq!(project.sql("SELECT state, exit_code FROM runs"), [format!("interrupted {code}")]);
        assert_eq!(project.read_json("out.sarif")["runs"][0]["invocations"][0]["executionSuccessful"], false);
        assert_eq!(server.requests().len(), 10);
        project.veridor(&["ledger", "verify"]).exits(0);
        project.run(&["--baseline", &outcome.run_id()]).rejects("is interrupted");
    }
}

#[test]
fn a_killed_run_keeps_its_events_reads_incomplete_and_is_blind_in_drift() {
    let (server, project) = scene(correct, thirty_checks);
    let first = project.run(&[]).exits(0).run_id();
    server.deploy(stalls_on_the_third);
    server.take_requests();
    let mut running = project.spawn(&["run", "--jobs", "1"]);
    wait_until("its events are stored", || project.sql("SELECT count(*) FROM probes") == ["129"]);
    running.signal("KILL");
    running.wait();

    assert!(project.path(".veridor/ledger.db-wal").exists(), "the search for secrets should have covered a WAL");
    assert_eq!(
        project.sql("SELECT state, exit_code, finished_at IS NULL FROM runs"),
        ["finished 0 0", "incomplete - 1"]
    );
    project.veridor(&["ledger", "verify"]).exits(0);
    let drift = project.drift(&["--since", &first, "--fail-on-drift", "any"]).exits(3);
    assert_eq!((drift.changes().len(), &drift.document["cells"]["blind"]), (0, &90.into()));
}
