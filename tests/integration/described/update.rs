//! `learn --update` adds what a suite lacks, and changes none of its other lines.

use serde_json::{Value, json};

use super::{assert_tested, listed};
use crate::support::advisories::LEARNED;
use crate::support::boards::Boards;

const IMPORT: &str = "POST /boards/{board_id}/import";
const BODY: &str = "{bodies: {'POST /boards/{board_id}/import': {source: queue, description: '${marker}'}}}";

/// The lines of `before` that `after` lacks, each with its line end. A line that has moved up counts as lost.
fn lost_lines<'b>(before: &'b str, after: &str) -> Vec<&'b str> {
    let mut rest = after.split_inclusive('\n');
    let is_lost = |line: &&str| {
        let found = rest.clone().position(|it| it == *line);
        found.and_then(|it| rest.nth(it)).is_none()
    };
    before.split_inclusive('\n').filter(is_lost).collect()
}

/// Returns an application of whose operations the learned suite excuses the import.
fn learned_without_the_import(flags: &[&str]) -> Boards {
    let boards = Boards::new(&["imports"]);
    boards.learn(flags).exits(0).prints(&format!("{IMPORT}: ann got 422; supply a body for it in matrix.bodies"));
    boards
}

#[track_caller]
fn assert_the_update_adds(boards: &Boards, flags: &[&str], operation: &str) {
    let before = boards.suite();
    assert_eq!(listed(&boards.learn(&[&["--update"], flags].concat()).exits(0), "tested"), [operation]);
    let after = boards.suite();
    let lost = lost_lines(&before, &after);
    assert!(
        matches!(lost[..], [excuse] if excuse.contains(operation) && excuse.contains("supply")),
        "{lost:#?}\n{after}"
    );
    boards.server.take_requests();
    boards.run().exits(0);
    assert_ne!(boards.requests_for(operation), []);
}

#[test]
fn supplying_what_an_excuse_names_adds_that_operation_and_removes_only_the_excuse() {
    for (operation, supply, matrix) in [
        (IMPORT, "a body for it in matrix.bodies", BODY),
        (
            "GET /exports/{export_id}",
            "values of export_id for it in matrix.specimens",
            "{specimens: {'GET /exports/{export_id}': [{values: {export_id: 17}}]}}",
        ),
        (
            "GET /workspaces/{workspace}",
            "values of workspace for it in matrix.specimens",
            "{values: {workspace: acme}}",
        ),
    ] {
        let boards = Boards::new(&["imports", "exports", "workspaces"]);
        let excuses = boards.learn(&[]).exits(0).list("/operations/untested", &["operation", "supply"]);
        assert!(excuses.contains(&format!("{operation} {supply}")), "{excuses:#?}");
        boards.supply(matrix);
        assert_the_update_adds(&boards, &[], operation);
        boards.assert_as_it_was();
    }
}

#[test]
fn comments_edits_and_line_ends_stay() {
    for line_end in ["\n", "\r\n"] {
        let boards = learned_without_the_import(&[]);
        let mut suite = boards.suite();
        for (own, edited) in [
            ("\nsequences:\n", "\n# Reviewed in spring.\nsequences:   # ours\n\n"),
            ("  - id: board\n", "  - id: 'our-board'  # renamed\n"),
            ("  excused:\n", "  excused:\n    # These wait for the queue.\n\n"),
        ] {
            assert!(suite.contains(own), "{suite}");
            suite = suite.replace(own, edited);
        }
        boards.project.write(LEARNED, (suite + "# The end.\n").replace('\n', line_end));
        boards.supply(BODY);
        assert_the_update_adds(&boards, &[], IMPORT);
        assert_eq!(boards.suite().matches(line_end).count(), boards.suite().lines().count());
    }
}

#[test]
fn an_excuse_that_the_user_has_made_their_own_stays() {
    for edit in [
        |line: &str| format!("{line}  # Ask Kim."),
        |line: &str| line.replace("reason:", "expires: 2099-01-01, reason:"),
    ] {
        let boards = learned_without_the_import(&[]);
        let draft = boards.suite();
        let excuse = draft.lines().find(|it| it.contains(IMPORT)).unwrap();
        let edited = draft.replace(excuse, &edit(excuse));
        boards.project.write(LEARNED, &edited);
        boards.supply(BODY);
        assert_tested(&boards.learn(&["--update"]).exits(0), &[IMPORT]);
        assert_eq!(lost_lines(&edited, &boards.suite()), [""; 0]);
    }
}

#[test]
fn the_suite_itself_may_be_the_configuration_and_hold_the_supply() {
    let boards = learned_without_the_import(&[]);
    boards.project.write(LEARNED, format!("{}matrix: {BODY}\n", boards.suite()));
    std::fs::remove_file(boards.project.path("veridor.yaml")).unwrap();
    assert_the_update_adds(&boards, &["--config", LEARNED], IMPORT);
}

#[test]
fn a_suite_in_json_gains_a_sequence_and_loses_the_excuse() {
    let boards = learned_without_the_import(&["--output", "suite.json"]);
    let mut expected = boards.project.read_json("suite.json");
    boards.supply(BODY);
    assert_tested(&boards.learn(&["--update", "--output", "suite.json"]).exits(0), &[IMPORT]);
    let added = boards.project.read_json("suite.json")["sequences"].as_array_mut().unwrap().pop().unwrap();
    assert!(added.to_string().contains("/import"));
    expected["sequences"].as_array_mut().unwrap().push(added);
    expected["coverage"]["excused"].as_array_mut().unwrap().retain(|it| it["operation"] != IMPORT);
    assert_eq!(boards.project.read("suite.json"), format!("{expected:#}\n"));
    boards.project.run(&["--config", "suite.json"]).exits(0);
}

#[test]
fn with_nothing_to_add_the_file_stays_as_it_is() {
    let boards = Boards::new(&["cards", "imports"]);
    boards.learn(&[]).exits(0);
    let before = boards.suite();
    boards.learn(&["--update"]).exits(0).prints("there is no step to add");
    assert_eq!(boards.suite(), before);
    boards.assert_as_it_was();
}

#[test]
fn a_new_route_is_tested_or_else_excused() {
    let boards = Boards::new(&[]);
    boards.learn(&[]).exits(0);
    let before = boards.suite();
    boards.deploy(&["copy", "imports"]);
    assert_eq!(listed(&boards.learn(&["--update"]).exits(0), "tested"), ["POST /boards/{board_id}/copy"]);
    let after = boards.suite();
    assert_eq!(lost_lines(&before, &after), [""; 0]);
    assert!(after.contains("\n\n  - id: copy\n"), "{after}");
    assert!(after.lines().any(|it| it.contains(IMPORT) && it.contains("ann got 422")), "{after}");

    boards.deploy(&["copy", "imports", "open POST /boards/{board_id}/copy"]);
    assert_eq!(boards.project.run_learned(&[]).exits(1).list("/findings", &["identity"]), ["bob"]);
}

#[test]
fn a_recording_alone_adds_the_requests_that_the_suite_lacks() {
    let boards = learned_without_the_import(&[]);
    let before = boards.suite();
    let fresh = Boards::new(&["imports"]);
    let requests = [
        ("POST /boards", json!({"name": "Garden", "description": "Beans and peas"})),
        ("GET /boards/3", Value::Null),
        ("POST /boards/3/import", json!({"source": "queue", "description": "Only beans"})),
        ("DELETE /boards/3", Value::Null),
    ];
    boards.project.record(&fresh.server, &requests);
    let update = ["--update", "--acknowledge-mutating", "--har", "use.har", "--recorded-at", &fresh.server.url];
    let added = boards.learn_with(&update).exits(0).list("/sequences", &["writes"]);
    assert_eq!(added, ["1"]);
    let after = boards.suite();
    assert_eq!(lost_lines(&before, &after), [""; 0]);

    boards.learn_with(&update).exits(0).prints("there is no step to add");
    assert_eq!(boards.suite(), after);
    boards.deploy(&["imports", "open POST /boards/{board_id}/import"]);
    assert_eq!(boards.run().exits(1).list("/findings", &["identity"]), ["bob"]);
}

#[test]
fn there_must_be_a_suite_to_update() {
    let boards = Boards::new(&[]);
    boards.learn(&["--update"]).rejects("there is no veridor.learned.yaml to update");
    assert_eq!(boards.server.requests(), []);
}
