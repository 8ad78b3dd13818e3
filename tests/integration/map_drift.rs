//! A map against its baseline.

use serde_json::json;

use crate::support::table::*;

const OPENING: [&str; 2] = ["reach_opened GET /invoices/{id} bob", "marker_appeared GET /invoices/{id} bob"];
const GATE: [&str; 3] = ["--baseline", "base.json", "--fail-on-drift"];
const SKIPPED: [Row; 2] = [("POST /invoices", ""), ("GET /orgs/{org}", "")];

fn with_baseline(rows: &[Row]) -> Table {
    let table = Table::new(rows);
    table.map(&["--matrix", "base.json"]).exits(0);
    table
}

#[test]
fn an_opening_fails_the_gate_on_every_run_from_a_file_and_from_a_reference() {
    let table = with_baseline(&[CLOSED]);
    let first = table
        .map(&[&GATE[..], &["any", "--branch", "main", "--commit", "aaaa1111"]].concat())
        .exits(0)
        .prints("8 compared")
        .run_id();
    table.project.veridor(&["baseline", "accept", "--name", "reviewed"]).exits(0);
    table.deploy(&[OPEN]);
    for baseline in ["base.json", &first, "reviewed", "branch:main", "git:aaaa", "base.json"] {
        let flags = [
            "--baseline",
            baseline,
            "--fail-on-drift",
            "--drift",
            "drift.json",
            "--branch",
            "main",
            "--commit",
            "bbbb2222",
        ];
        let outcome = table.map(&flags).exits(1).prints("404 refused -> 200 served");
        assert_eq!(
            (outcome.changes(), outcome.reasons()),
            (OPENING.map(String::from).to_vec(), vec!["drift".to_owned()])
        );
        let written = table.project.read_json("drift.json");
        assert_eq!(
            (&written["changes"], &written["gate"]["exit_code"]),
            (&outcome.document["drift"]["changes"], &json!(1))
        );
    }
    assert_eq!(table.map(&GATE[..2]).exits(0).changes(), OPENING);
    assert_eq!(table.project.drift(&["--since", &first]).changes(), OPENING);
}

#[test]
fn a_closing_fails_only_under_any() {
    let table = with_baseline(&[OPEN]);
    table.deploy(&[CLOSED]);
    table.map(&GATE).exits(0).prints("reach_closed");
    table.map(&[&GATE[..], &["any"]].concat()).exits(1);
}

#[test]
fn the_gate_is_refused_without_a_baseline_or_with_one_that_moves() {
    let table = with_baseline(&[CLOSED]);
    table.take_traffic();
    table.map(&["--fail-on-drift"]).rejects("need a --baseline");
    table.map(&["--drift", "drift.json"]).rejects("need a --baseline");
    table.map(&["--baseline", "latest", "--fail-on-drift"]).rejects("moves with every run");
    table.map(&["--baseline", "latest~1", "--fail-on-drift", "any"]).rejects("moves with every run");
    table.map(&[&GATE[..], &["--matrix", "./base.json"]].concat()).rejects("would overwrite the baseline");
    table.map(&["--matrix", "api.json"]).rejects("would overwrite the description");
    table.map(&["--baseline", "missing.json"]).rejects("cannot read missing.json");
    table.map(&["--baseline", "reviewed"]).rejects("matches no finished map");
    assert_eq!(table.take_traffic(), [""; 0]);
    table.map(&["--baseline", "latest"]).exits(0).prints("8 compared");
}

#[test]
fn a_dead_token_is_not_measured_and_is_no_drift() {
    let table = with_baseline(&[CLOSED]);
    table.project.set_secret("ANN_TOKEN", "expired-4c1d9e7a");
    let outcome = table.map(&[&GATE[..], &["any", "--drift", "drift.json"]].concat()).exits(3);
    assert_eq!((outcome.changes(), &outcome.document["drift"]["cells"]["blind"]), (vec![], &json!(2)));
    assert_eq!(table.project.read_json("drift.json")["gate"]["exit_code"], 3);
    table.deploy(&[OPEN]);
    assert_eq!(table.map(&GATE).exits(1).reasons(), ["drift", "identity_dead"]);
}

#[test]
fn skipped_cells_are_counted_and_not_blind() {
    let table = with_baseline(&[CLOSED, SKIPPED[0], SKIPPED[1]]);
    let counts = json!({"compared": 8, "blind": 0, "late": 0, "not_probed": 0, "skipped": 8, "newly_skipped": 0});
    assert_eq!(
        table.map(&[&GATE[..], &["any", "--require-complete"]].concat()).exits(0).document["drift"]["cells"],
        counts
    );
    assert_eq!(table.project.drift(&["--since", "latest~1", "--require-complete"]).exits(0).document["cells"], counts);
    table
        .map(&[&GATE[..], &["--ignore", "/invoices"]].concat())
        .exits(0)
        .prints("12 skipped, 4 of those measured before");
}

#[test]
fn a_gate_that_compares_nothing_is_not_measured() {
    let table = Table::new(&[CLOSED, ("GET /plans", "200 200 200 401")]);
    table
        .map(&["--include", "/plans", "--matrix", "base.json"])
        .exits(0)
        .warns("a poor baseline: it is of only a part");
    assert_eq!(table.map(&[&GATE[..], &["--include", "/me"]].concat()).exits(3).reasons(), ["nothing_compared"]);
}

#[test]
fn routes_enter_and_leave_but_a_run_or_a_partial_map_removes_nothing() {
    let table = with_baseline(&[CLOSED]);
    let check = json!({"id": "me", "request": {"path": "/me"}, "expect": {"ann": {"status": 200}, "anonymous": {"status": 401}}});
    table.configure(|file| file["checks"] = json!([check]));
    table.project.run(&[]).exits(0);
    table.map(&[&GATE[..], &["any", "--include", "/me"]].concat()).exits(0);
    table.project.run(&[]).exits(0);
    assert_eq!(table.project.drift(&["--since", "1h"]).changes(), [""; 0]);
    assert_eq!(table.project.drift(&["--since", "latest~3"]).changes(), [""; 0]);

    table.describe(&[("GET /plans", "")], |_| {});
    let kinds = table.map(&[&GATE[..], &["any"]].concat()).exits(1).list("/drift/changes", &["kind"]);
    assert_eq!(kinds, [["removed"; 4], ["added"; 4]].concat());
}

#[test]
fn a_wrong_id_is_named_as_an_edit_and_is_not_measured() {
    let table = with_baseline(&[CLOSED]);
    table.configure(|file| file["matrix"]["values"]["id"] = json!(2));
    table.map(&GATE).exits(3).prints("the request was edited in between").prints("no route shows its own marker");
}

#[test]
fn a_poor_baseline_is_warned_of() {
    for (row, warning) in [
        (("GET /invoices/{id}", "403 403 403 401"), "no route served one identity and refused another"),
        (("GET /invoices/{id}", "200 404 200 401"), "no route showed ann its own marker"),
        (("GET /invoices/{id}", "200+ann 404 429 401"), "1 cell went unmeasured"),
        (OPEN, "a marker has crossed already in 1 cell"),
    ] {
        Table::new(&[row]).map(&["--retries", "0"]).exits(0).warns(&format!("a poor baseline: {warning}"));
    }
    assert_eq!(Table::new(&[CLOSED]).map(&[]).stderr, "");
}

#[test]
fn a_crossing_that_the_baseline_cannot_vouch_for_is_not_measured() {
    let table = with_baseline(&[CLOSED]);
    let new_route = |answers| {
        let rows = [CLOSED, ("GET /invoices/{id}/pdf", answers)];
        table.describe(&rows, |_| {});
        table.deploy(&rows);
    };
    new_route(CLOSED.1);
    table.map(&GATE).exits(0).prints("4 changes tolerated; 4 cells not measured in the baseline");
    table.map(&[&GATE[..], &["--require-complete"]].concat()).exits(3).prints("4 late cells");
    new_route(OPEN.1);
    table.map(&GATE).exits(3).prints("no scan to compare with another's marker in GET /invoices/{id}/pdf as bob");
}

#[test]
fn a_map_that_was_not_measured_replaces_no_baseline_and_makes_a_gate_say_so() {
    let table = with_baseline(&[CLOSED]);
    let good = table.project.read("base.json");
    table.project.set_secret("BOB_TOKEN", "expired-4c1d9e7a");
    table.map(&["--matrix", "base.json"]).exits(3).warns("base.json is left as it was");
    assert_eq!(table.project.read("base.json"), good);

    table.map(&["--matrix", "poor.json"]).exits(3);
    table.project.set("BOB_TOKEN", crate::support::BOB_TOKEN);
    table.map(&["--baseline", "poor.json", "--fail-on-drift"]).exits(3).prints("the baseline measured nothing for bob");
}

#[test]
fn a_marker_that_is_lost_is_not_measured() {
    let table = with_baseline(&[CLOSED]);
    table.deploy(&[("GET /invoices/{id}", "200 404 200 401")]);
    assert_eq!(table.map(&GATE).exits(3).prints("no route shows its own marker to ann").reasons(), ["marker_lost"]);
    table.configure(|file| file["identities"]["ann"]["marker_probe"] = json!({"path": "/invoices/1"}));
    assert_eq!(table.map(&[]).exits(3).reasons(), ["marker_lost"]);
}

#[test]
fn a_lost_value_or_a_cut_scan_is_not_passed() {
    let table = with_baseline(&[CLOSED, ("GET /plans/{plan}", "")]);
    let [strict, lenient] = ["--require-complete", "--allow-unmeasured"].map(|flag| [&GATE[..], &[flag]].concat());
    table.configure(|file| file["matrix"]["values"] = json!({"di": 1}));
    table.map(&GATE).exits(3).prints("measured before and not now");
    table.map(&lenient).exits(0).prints("4 cells no longer sent");

    table.configure(|file| file["target"]["max_body_bytes"] = json!(100));
    let correct = answers(&[CLOSED]);
    table.server.deploy(
        move |request| if request.path == "/me" { correct(request).text(&"x".repeat(200)) } else { correct(request) },
    );
    table.map(&GATE).exits(3).prints("measured before and not now: GET /me");
    table.map(&lenient).exits(0).prints("4 answers only partly scanned").warns("not scanned to its end");
    table.map(&strict).exits(3).prints("4 partly scanned answers");
}

#[test]
fn a_map_under_a_wrong_prefix_says_so_and_is_not_complete() {
    let table = Table::new(&[("GET /invoices/{id}", "404 404 404 401")]);
    let flags = ["--include", "GET /invoices", "--no-prove-liveness", "--require-complete"];
    table.map(&flags[..3]).exits(0).warns("check the base URL, --base-path");
    assert_eq!(table.map(&flags).exits(3).reasons(), ["nothing_measured"]);

    let moved = with_baseline(&[CLOSED]);
    moved.deploy(&[("GET /invoices/{id}", "404 404 404 401")]);
    assert_eq!(moved.map(&[&GATE[..], &flags[..3]].concat()).exits(3).reasons(), ["marker_lost", "nothing_measured"]);
}

#[test]
fn a_map_that_fails_its_gate_is_not_reviewed_as_a_baseline() {
    let table = Table::new(&[CLOSED]);
    table.map(&["--matrix", "base.json"]).exits(0);
    table.deploy(&[OPEN]);
    assert_eq!(table.map(&["--baseline", "base.json", "--fail-on-drift"]).exits(1).stderr, "");
    table.project.drift(&["--since", "1h", "--fail-on-drift"]).exits(1);
}

#[test]
fn getting_past_the_guard_is_more_access() {
    for (row, exit, kind) in [
        (("GET /export", "200 400 200 401"), 1, "guard_passed"),
        (("GET /export", "200 409 200 401"), 1, "guard_passed"),
        (("GET /export", "200 415 200 401"), 1, "guard_passed"),
        (("GET /export", "200 422 200 401"), 1, "guard_passed"),
        (("GET /export", "200 302 200 401"), 1, "guard_passed"),
        (("GET /export", "200 404 200 401"), 0, "status_changed"),
    ] {
        let table = with_baseline(&[CLOSED, ("GET /export", "200 403 200 401")]);
        table.deploy(&[CLOSED, row]);
        assert_eq!(table.map(&GATE).exits(exit).changes(), [format!("{kind} GET /export bob")]);
        table.project.drift(&["--since", "1h", "--fail-on-drift"]).exits(exit);
        assert_eq!(table.project.sql("SELECT kind FROM transitions"), [kind]);
    }
}

#[test]
fn a_new_route_that_is_open_to_everyone_is_not_passed_until_it_is_declared_public() {
    let table = with_baseline(&[CLOSED]);
    let rows = [CLOSED, ("GET /payslips", "200 200 200 200"), ("GET /plans", "200 200 200 401")];
    table.deploy(&rows);
    table.describe(&rows, |_| {});
    table.map(&GATE).exits(3).prints("served without credentials: GET /payslips as anonymous (");
    table.project.drift(&["--since", "latest~1", "--fail-on-drift"]).exits(3);
    table.describe(&rows, |paths| paths["/payslips"]["get"]["security"] = json!([]));
    table.map(&GATE).exits(0);
}

#[test]
fn a_refusal_that_has_gone_blind_is_not_passed() {
    let table = with_baseline(&[CLOSED, ("GET /plans", "200 200 200 401")]);
    let gate = [&GATE[..], &["--retries", "0"]].concat();
    table.deploy(&[CLOSED, ("GET /plans", "503 200 200 401")]);
    table.map(&gate).exits(0);
    // ann's marker may have appeared in bob's list.
    table.deploy(&[CLOSED, ("GET /plans", "200 503 200 401")]);
    table.map(&gate).exits(3);
    table.deploy(&[("GET /invoices/{id}", "200+ann 503 200+ann 401"), ("GET /plans", "200 200 200 401")]);
    table.map(&gate).exits(3).prints("measured before and not now: GET /invoices/{id} as bob");
}
