//! A suite in the form that `learn` writes, at the size that it reaches on a real API.

use serde_json::json;

use crate::curl_sequences::ACCOUNTS;
use crate::support::flows::Flows;
use crate::support::invoices::{Caller, caller};
use crate::support::{Project, Server};
use crate::viewer::{Viewer, text_of};

const LIFE: &str = r#"
  - id: KIND
    as: alice
    allow: owner
    steps:
      - {id: create, allow: authenticated, request: {method: POST, path: /KIND, json: {note: "${marker}"}}, capture: {it: $.id}}
      - {id: read-the-object-with-all-its-protection-rules, request: {path: "/KIND/${it}"}}
      - {id: list, allow: authenticated, sees: owner, request: {path: /KIND}}
      - {id: update, allow: authenticated, changes: owner, request: {method: PATCH, path: "/KIND/${it}", json: {note: "${marker}"}}}
      - {id: delete, allow: authenticated, changes: owner, request: {method: DELETE, path: "/KIND/${it}"}}
    teardown: {method: DELETE, path: "/KIND/${it}"}"#;
const COVERAGE: &str = "coverage:
  require: all
  public: [GET /version]
  excused:
    - {operation: POST /imports, reason: needs a queue, expires: 2999-03-01}
    - {operation: POST /exports, reason: needs a bucket, expires: 2001-03-01}";

/// Each kind of object has 15 cells. In the second of two runs, bob can read the last kind.
pub fn learned_history(kinds: usize) -> Project {
    let flows = Flows::default();
    let served = flows.clone();
    let server = Server::start(move |request| served.answer(request));
    let names: Vec<String> = (1..=kinds).map(|number| format!("kind{number}")).collect();
    let sequences: String = names.iter().map(|name| LIFE.replace("KIND", name)).collect();
    let project = Project::from_yaml(&server.url, &[ACCOUNTS, &format!("sequences:{sequences}"), COVERAGE]);
    let mut paths =
        json!({"/version": {"get": {}}, "/imports": {"post": {}}, "/exports": {"post": {}}, "/forgotten": {"get": {}}});
    names.iter().for_each(|name| paths[format!("/{name}/{{id}}")] = json!({"get": {}}));
    project.write("api.json", json!({"openapi": "3.0.3", "paths": paths}).to_string());
    project.run(&["--commit", "c0"]).exits(0);
    let open = format!("/kind{kinds}/");
    server.deploy(move |request| match (caller(request), &*request.method) {
        (Caller::Bob, "GET") if request.path.starts_with(&open) => flows.answer_as(Caller::Ann, request),
        _ => flows.answer(request),
    });
    project.run(&["--commit", "c1", "--openapi", "api.json"]).exits(1);
    project
}

#[track_caller]
fn assert_in_order(html: &str, texts: &[&str]) {
    let page = text_of(html);
    let mut rest = &*page;
    for text in texts {
        rest = rest.split_once(text).unwrap_or_else(|| panic!("{text:?} is missing or too early in:\n{page}")).1;
    }
}

#[test]
fn a_thousand_cells_are_grouped_by_sequence_and_each_operation_is_accounted_for() {
    let project = learned_history(67);
    let viewer = Viewer::start(&project, &[]);
    let page = |path: &str| viewer.get(path).body;
    let run = page(&format!("/runs/{}", project.sql("SELECT run_id FROM runs WHERE git_commit = 'c1'")[0]));
    let report = project.veridor(&["report", "--format", "html"]).stdout;

    let groups = ["Sequence kind67, owned by alice", "read-the", "Sequence kind1,", "create", "read-the", "list"];
    let groups = [&groups[..], &["update", "delete", "Sequence kind2,"]].concat();
    for html in [page("/"), page("/matrix"), report.clone()] {
        assert_in_order(&html, &groups);
    }
    viewer.shows("/", 200, "The gravest of 1005 cells");
    assert_in_order(&run, &["1004 of 1005", "Sequences", "kind67", "1 vulnerable", "kind1", "1 to 50 of 67 sequences"]);
    let one = page("/matrix?sequence=kind67");
    assert_in_order(&one, &["createPOST /kind67", "read-the", "200 vulnerable", "deleteDELETE /kind67/${it}"]);
    assert!(run.contains("sequence=kind67") && one.matches("Sequence </span>").count() == 1);

    let operations = [
        ["Failing 1 operation that nothing tests", "GET /forgotten"],
        ["Failing 1 operation whose excuse has expired", "POST /exports"],
        ["Tested 67 operations", "GET /kind1/{id}"],
        ["Public 1 operation", "GET /version"],
        ["Excused 1 operation", "POST /importsneeds a queue2999-03-01"],
    ];
    for html in [run, one, report] {
        assert_in_order(&html, operations.as_flattened());
    }
}
