//! `veridor coverage`, and `run --openapi`.

use serde_json::{Value, json};

use crate::support::invoices::{correct, scene, unedited};
use crate::support::table::Table;
use crate::support::{Outcome, Project};

const DESCRIPTION: &str = "
openapi: 3.0.3
paths:
  /invoices/{id}: {get: {}, delete: {}}
  /invoices/summary: {get: {}}
  /files/{name}.pdf: {get: {}}
";

fn coverage(project: &Project, flags: &[&str]) -> Outcome {
    let outcome = project.veridor(
        &[&["coverage", "--openapi", "api.yaml", "--coverage", "out.json", "--badge", "badge.json"], flags].concat(),
    );
    Outcome { document: project.read_json("out.json"), ..outcome }
}

/// One check on which ann is served, after an edit of the file.
fn suite(path: &str, identity: &str, expected: Value, edit: impl FnOnce(&mut Value)) -> Table {
    let table = Table::new(&[]);
    table.project.write("api.yaml", DESCRIPTION);
    table.project.set("BOB_TOKEN", "");
    let expect = json!({"ann": {"status": 200, "contains_marker": "ann"}, identity: expected});
    table.configure(|file| {
        file["checks"] = json!([{"id": "c", "request": {"path": path}, "expect": expect}]);
        edit(file);
    });
    table
}

#[test]
fn only_an_asserted_denial_counts_and_nothing_is_sent() {
    for (identity, expected, covered, diagnostic) in [
        ("bob", json!({"status": 403}), 1, None),
        ("bob", json!({"status": [403, 404]}), 1, None),
        ("bob", json!({"status": [401, 404]}), 1, None),
        ("bob", json!({"access": "refused"}), 1, None),
        ("bob", json!({"status": 200, "excludes_marker": "ann"}), 1, None),
        ("anonymous", json!({"status": 404}), 1, None),
        ("bob", json!({"status": 401}), 0, Some("authentication_only")),
        ("bob", json!({"status": 401, "access": "refused"}), 0, Some("authentication_only")),
        ("anonymous", json!({"status": 401}), 0, Some("authentication_only")),
        ("anonymous", json!({"access": "refused"}), 0, Some("authentication_only")),
        ("bob", json!({"status": [200, 403]}), 0, Some("accepts_both")),
        ("bob", json!({"status": [302, 403]}), 0, None),
        ("bob", json!({"status": 200}), 0, None),
    ] {
        let table = suite("/invoices/1", identity, expected.clone(), unedited);
        let outcome = coverage(&table.project, &[]).exits(0);
        let counts = ["operations", "covered", "corroborated"].map(|key| outcome.document[key].clone());
        assert_eq!(counts, [4, covered, covered], "{identity} {expected}");
        assert_eq!(outcome.list("/diagnostics", &["code"]), Vec::from_iter(diagnostic), "{identity} {expected}");
        assert_eq!((table.take_traffic().len(), table.project.path(".veridor").exists()), (0, false));
    }
}

#[test]
fn the_denials_can_be_set_and_a_denial_alone_is_not_corroborated() {
    let table = suite("/invoices/1", "bob", json!({"status": 302}), |file| {
        file["coverage"] = json!({"denial_statuses": [302]});
        file["checks"][0]["expect"]["ann"] = json!({"status": 302});
    });
    coverage(&table.project, &[]).exits(0).prints("1 of 4 operations (25%), 0 corroborated");
    let badge = json!({"schemaVersion": 1, "label": "authz denial asserted", "message": "25% (1/4)", "color": "blue"});
    assert_eq!(table.project.read_json("badge.json"), badge);
}

#[test]
fn a_literal_route_wins_over_a_template() {
    let all = ["GET /invoices/{id}", "DELETE /invoices/{id}", "GET /invoices/summary", "GET /files/{name}.pdf"];
    for (path, covered) in [
        ("/invoices/summary?year=1", all[2]),
        ("/invoices/summary/", all[2]),
        ("/invoices/${UNSET}", all[0]),
        ("/invoices/{id}", all[0]),
        ("/files/a.b.pdf", all[3]),
    ] {
        let table = suite(path, "bob", json!({"status": 404}), unedited);
        let uncovered: Vec<_> = all.iter().filter(|operation| **operation != covered).collect();
        assert_eq!(coverage(&table.project, &[]).exits(0).document["uncovered"], json!(uncovered), "{path}");
    }
}

#[test]
fn no_shared_route_is_undefined_and_not_zero() {
    let table = suite("/v2/invoices/1", "bob", json!({"status": 404}), unedited);
    let outcome = coverage(&table.project, &[]).rejects("share no route");
    assert_eq!((&outcome.document["covered"], outcome.stdout.contains('%')), (&json!(null), false));
    assert_eq!(table.project.read_json("badge.json")["message"], "unknown");
    assert!(!coverage(&table.project, &["--allow-no-matches"]).exits(0).prints("unknown").stdout.contains('%'));
    assert_eq!(coverage(&table.project, &["--base-path", "v2/"]).exits(0).document["covered"], 1);
}

#[test]
fn a_generated_check_covers_nothing_until_it_is_reviewed() {
    let table = suite("/invoices/1", "bob", json!({"status": 404}), |file| {
        file["checks"][0]["_generated_by"] = json!("veridor init")
    });
    let outcome = coverage(&table.project, &[]).exits(0).prints("unreviewed");
    assert_eq!((&outcome.document["covered"], &outcome.document["unreviewed"]), (&json!(0), &json!(["c"])));
    assert_eq!(table.project.read_json("badge.json")["message"], "unreviewed");
}

#[test]
fn resources_and_assert_steps_count() {
    let project = Project::empty();
    project.write("veridor.yaml", crate::demo::policy());
    project.write("api.yaml", std::fs::read(crate::support::in_repository("fixtures/openapi.demo.yaml")).unwrap());
    assert_eq!(coverage(&project, &[]).exits(0).document["uncovered"], json!(["GET /me", "PATCH /me"]));
}

#[test]
fn a_run_reports_and_records_it_or_is_refused_unsent() {
    let (server, project) = scene(correct, unedited);
    project.write("api.yaml", DESCRIPTION);
    let outcome = project.run(&["--openapi", "api.yaml", "--badge", "badge.json"]).exits(0).prints("1 of 4 operations");
    assert_eq!(
        (&outcome.document["coverage"]["covered"], &project.read_json("badge.json")["message"]),
        (&json!(1), &json!("25% (1/4)"))
    );
    server.take_requests();
    project
        .run(&[
            "--openapi",
            "api.yaml",
            "--base-path",
            "/v2",
            "--base-url",
            &format!("{}/v3", server.url),
            "--coverage",
            "api.yaml",
        ])
        .rejects("would overwrite");
    project.write("api.yaml", "paths: {/pets: {get: {}}}");
    project.run(&["--openapi", "api.yaml"]).rejects("share no route");
    project.run(&["--badge", "badge.json"]).exits(2).warns("--openapi");
    assert_eq!(server.requests(), []);
    project.run(&["--openapi", "api.yaml", "--allow-no-matches"]).exits(0).prints("coverage  unknown");
}

#[test]
fn a_check_that_would_not_reach_the_operation_covers_nothing() {
    let table = suite("/invoices/1", "bob", json!({"status": 404}), unedited);
    coverage(&table.project, &["--base-path", "/api"]).rejects("share no route");

    let unfilled = suite("/invoices/{id}", "bob", json!({"status": 404}), |file| {
        file["matrix"]["values"]["id"] = json!("REPLACE_ME")
    });
    assert_eq!(coverage(&unfilled.project, &[]).exits(0).document["state"], "unreviewed");

    let by_query = suite("/rpc?page=1&action=export", "bob", json!({"status": 404}), unedited);
    by_query.project.write("api.yaml", "paths: {'/rpc?action=list': {get: {}}, '/rpc?action=export': {get: {}}}");
    assert_eq!(coverage(&by_query.project, &[]).document["uncovered"], json!(["GET /rpc?action=list"]));
    by_query.configure(unedited);
    coverage(&by_query.project, &[]).rejects("it has no checks");
}

#[test]
fn a_parameter_may_have_a_slash_in_its_name() {
    let table = suite("/invoices/1", "bob", json!({"status": 404}), |_| {});
    table.project.write("api.yaml", "openapi: 3.0.3\npaths: {'/invoices/{name=all/*}': {get: {}}}");
    assert_eq!(coverage(&table.project, &[]).exits(0).document["covered"], 1);
}

#[test]
fn a_query_in_a_described_path_matches_however_it_is_encoded() {
    for (described, requested) in [
        ("action=list users", "action=list%20users"),
        ("action=list%20users", "action=list+users"),
        ("ids%5B%5D=1", "ids[]=1"),
        ("$expand=a}", "%24expand=a%7D"),
        ("versions", "versions="),
    ] {
        let table = suite(&format!("/rpc?{requested}"), "bob", json!({"status": 404}), unedited);
        let paths = json!({"/rpc": {"get": {}}, format!("/rpc?{described}"): {"get": {}}});
        table.project.write("api.yaml", json!({"paths": paths}).to_string());
        assert_eq!(coverage(&table.project, &[]).document["uncovered"], json!(["GET /rpc"]), "{described}");
    }
}

#[test]
fn encoded_braces_in_a_described_query_are_no_parameter() {
    let table = suite("/rpc?filter=mine", "bob", json!({"status": 404}), unedited);
    table.project.write("api.yaml", "paths: {'/rpc?filter=%7B%7D': {get: {}}, '/rpc?filter={name}': {get: {}}}");
    assert_eq!(coverage(&table.project, &[]).document["uncovered"], json!(["GET /rpc?filter=%7B%7D"]));
}
