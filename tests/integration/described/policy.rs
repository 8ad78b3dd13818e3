//! What a suite that is learned from a description tests, and when it is red.

use serde_json::{Value, json};

use super::{assert_tested, listed};
use crate::support::BOB_TOKEN;
use crate::support::advisories::LEARNED;
use crate::support::boards::{Boards, OPENAPI, operations};

const EVERY_KIND: [&str; 2] = ["cards", "other kinds"];

#[test]
fn every_kind_of_object_is_tested_by_a_green_suite_that_leaves_nothing() {
    let boards = Boards::new(&EVERY_KIND);
    let learned = boards.learn(&[]).exits(0);
    // Each account may send these, and gets nothing of another's by them.
    let for_everyone = ["GET /version", "GET /me", "POST /boards", "POST /notes", "POST /reports"];
    let all = operations(&EVERY_KIND);
    assert_tested(&learned, &Vec::from_iter(all.iter().map(String::as_str).filter(|it| !for_everyone.contains(it))));
    assert_eq!(listed(&learned, "public"), ["GET /version"]);
    assert_eq!(learned.document["openings"], json!([]));
    assert!(boards.requests_for("POST /boards").iter().all(|it| it.json()["private"] == true));
    boards.assert_as_it_was();

    let first = boards.run().exits(0).run_id();
    boards.run().exits(0);
    assert_eq!(boards.project.drift(&["--since", &first, "--fail-on-drift", "any"]).exits(0).changes(), [""; 0]);
    boards.assert_as_it_was();
}

#[test]
fn an_id_that_only_a_list_gives_is_found_there() {
    let boards = Boards::new(&["alerts"]);
    assert_tested(&boards.learn(&[]).exits(0), &["GET /alerts/{alert_id}", "DELETE /alerts/{alert_id}"]);
    boards.run().exits(0);
    boards.deploy(&["alerts", "open GET /alerts/{alert_id}"]);
    assert_eq!(boards.run().exits(1).list("/findings", &["check_id", "identity"]), ["alert#read bob"]);
}

#[test]
fn the_same_description_gives_the_same_file() {
    let boards = Boards::new(&EVERY_KIND);
    boards.learn(&[]).exits(0);
    let first = boards.suite();
    std::fs::remove_file(boards.project.path(LEARNED)).unwrap();
    boards.learn(&[]).exits(0);
    assert_eq!(boards.suite(), first);
}

#[test]
fn opening_a_read_a_list_or_a_write_turns_the_suite_red() {
    let boards = Boards::new(&["cards"]);
    boards.learn(&[]).exits(0);
    boards.run().exits(0);
    for (flaw, step) in [
        ("open GET /boards/{board_id}", "board#read"),
        ("open GET /boards", "board#list"),
        ("open PATCH /boards/{board_id}", "board#update"),
        ("open DELETE /boards/{board_id}/cards/{number}", "card#delete"),
        ("open POST /boards/{board_id}/cards", "card#create"),
    ] {
        boards.deploy(&["cards", flaw]);
        let findings = boards.run().exits(1).list("/findings", &["check_id", "identity"]);
        assert_eq!(findings, [format!("{step} bob")], "{flaw}");
    }
    boards.assert_as_it_was();
}

#[test]
fn a_flaw_that_is_there_while_learning_is_an_opening() {
    let boards = Boards::new(&["open GET /boards/{board_id}"]);
    boards.learn(&[]).exits(0).prints("is open to bob");
    assert_eq!(boards.run().exits(1).list("/findings", &["check_id", "identity"]), ["board#read bob"]);
}

#[test]
fn an_error_that_names_a_missing_property_is_mended() {
    let boards = Boards::new(&["color is required"]);
    assert_tested(&boards.learn(&[]).exits(0), &["GET /boards/{board_id}", "DELETE /boards/{board_id}"]);
    let creations = boards.requests_for("POST /boards");
    assert_eq!([0, 1].map(|it| creations[it].json()["color"].is_string()), [false, true]);
    boards.run().exits(0);
}

#[test]
fn a_creation_under_the_outsiders_own_parent_is_no_opening() {
    const PUT: &str = "PUT /boards/{board_id}/columns/{column_id}";
    let boards = Boards::new(&["columns"]);
    let learned = boards.learn(&[]).exits(0);
    let (his, hers): (Vec<_>, Vec<_>) = boards
        .requests_for(PUT)
        .into_iter()
        .partition(|it| it.header("authorization").is_some_and(|it| it.ends_with(BOB_TOKEN)));
    assert!(his.iter().any(|own| hers.iter().all(|it| it.path != own.path)), "bob sent none under his own board");
    assert_eq!(learned.document["openings"], json!([]), "{}", boards.suite());
    assert_tested(&learned, &[PUT]);
    boards.run().exits(0);
    boards.assert_as_it_was();
}

#[test]
fn a_step_that_cannot_be_judged_is_excused() {
    let boards = Boards::new(&["chart"]);
    let learned = boards.learn(&["--retries", "0"]).exits(0);
    assert!(listed(&learned, "untested").contains(&"GET /boards/{board_id}/chart".into()), "{}", boards.suite());
    boards.server.take_requests();
    boards.run().exits(0);
    assert_eq!(boards.requests_for("GET /boards/{board_id}/chart"), []);
}

#[test]
fn an_operation_that_requires_credentials_and_serves_anonymous_is_an_opening() {
    let boards = Boards::new(&["statistics"]);
    let learned = boards.learn(&[]).exits(0).prints("GET /statistics is open to anonymous");
    assert_eq!(listed(&learned, "public"), ["GET /version"]);
    assert_eq!(boards.run().exits(1).list("/findings", &["identity"]), ["anonymous"]);
}

#[test]
fn a_recorded_request_wins_and_the_description_adds_the_rest() {
    let boards = Boards::new(&["cards"]);
    let requests = [
        ("POST /boards", json!({"name": "Garden", "description": "Beans and peas"})),
        ("GET /boards/3", Value::Null),
        ("PATCH /boards/3", json!({"description": "Only beans", "layout": "grid"})),
        ("DELETE /boards/3", Value::Null),
    ];
    boards.project.record(&boards.server, &requests);
    let learned = boards.learn(&["--har", "use.har"]).exits(0);
    assert_tested(&learned, &["PATCH /boards/{board_id}", "PATCH /boards/{board_id}/cards/{number}"]);
    boards.server.take_requests();
    boards.run().exits(0);
    let changes = boards.requests_for("PATCH /boards/{board_id}");
    assert!(!changes.is_empty() && changes.iter().all(|it| it.json()["layout"] == "grid"), "{}", boards.suite());
    boards.assert_as_it_was();
}

#[test]
fn a_reviewed_suite_accounts_for_every_operation_until_a_route_is_added() {
    let switches = ["account", "imports", "exports", "workspaces"];
    let boards = Boards::new(&switches);
    let learned = boards.learn(&[]).exits(0);
    let (mut accounted, mut all) =
        (["tested", "public", "untested"].map(|it| listed(&learned, it)).concat(), operations(&switches));
    accounted.sort();
    all.sort();
    assert_eq!(accounted, all);
    for excuse in learned.document["operations"]["untested"].as_array().unwrap() {
        assert!(
            ["reason", "supply"].iter().all(|key| excuse[key].as_str().is_some_and(|it| !it.is_empty())),
            "{excuse}"
        );
    }

    let coverage = || boards.project.veridor(&[&["coverage", "--config", LEARNED], &OPENAPI[..]].concat());
    coverage().exits(1);
    let draft = boards.suite();
    boards
        .project
        .write(LEARNED, String::from_iter(draft.split_inclusive('\n').filter(|it| !it.contains("_generated_by"))));
    coverage().exits(0);
    boards.project.run_learned(&OPENAPI).exits(0);

    boards.deploy(&[&switches[..], &["copy"]].concat());
    coverage().exits(1).prints("POST /boards/{board_id}/copy");
    assert_eq!(boards.project.run_learned(&OPENAPI).exits(1).reasons(), ["uncovered"]);
}
