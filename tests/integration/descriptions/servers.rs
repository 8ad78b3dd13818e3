//! The servers of single operations, and a base URL that the paths repeat.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::table::{OPEN, Table, answers};

/// Only a second server has the invoice, and the description gives it this address.
fn with_a_second_server(described_as: impl Fn(&Server) -> String) -> (Table, Server) {
    let (table, second) = (Table::new(&[]), Server::start(answers(&[("GET /v2/invoices/{id}", OPEN.1)])));
    table.describe(&[OPEN], |paths| paths["/invoices/{id}"]["servers"] = json!([{"url": described_as(&second)}]));
    (table, second)
}

fn uncovered(table: &Table) -> Value {
    table
        .project
        .veridor(&["coverage", "--openapi", "api.json", "--coverage", "c.json", "--allow-no-matches"])
        .exits(0);
    table.project.read_json("c.json")["uncovered"].clone()
}

fn check(request: Value) -> Value {
    json!([{"id": "c", "request": request, "expect": {"ann": {"status": 200}, "bob": {"status": 404}}}])
}

#[test]
fn an_operation_goes_to_its_own_server_only_if_the_suite_declares_it() {
    let (table, second) = with_a_second_server(|server| format!("{}/v2", server.url));
    let outcome =
        table.map(&[]).exits(0).warns(&format!("outside the base URL are left out, at 127.0.0.1:{}", second.port));
    assert_eq!(outcome.list("/skipped", &["subject"]), ["GET /invoices/{id}"]);
    assert!(second.requests().is_empty() && table.take_traffic().iter().all(|line| line.starts_with("GET /me ")));

    table.configure(|file| file["target"]["origins"] = json!({"billing": second.url}));
    table.map(&["--dry-run"]).exits(0).prints("GET /v2/invoices/1 at billing");
    let outcome = table.map(&["--promote", "stubs.yaml"]).exits(0);
    assert_eq!(outcome.candidates(), ["marker_reach GET /invoices/{id} bob"]);
    assert_eq!(outcome.document["origins"], json!([second.url]));
    table.project.run(&["--config", "stubs.yaml"]).exits(1).prints("vulnerable (confirmed)");
}

#[test]
fn an_origin_that_is_named_after_a_host_stands_for_it() {
    let (table, second) = with_a_second_server(|_| "https://billing.test/v2".to_owned());
    let configure = |url: String, request: Value| {
        table.configure(|file| {
            (file["target"]["origins"], file["checks"]) = (json!({"billing.test": url}), check(request))
        })
    };
    configure(format!("{}/v2", second.url), json!({"path": "/invoices/1", "origin": "billing.test"}));
    assert_eq!(table.map(&[]).exits(0).candidates(), ["marker_reach GET /invoices/{id} bob"]);
    assert_eq!(uncovered(&table), json!(["GET /me"]));
    configure(second.url.clone(), json!({"path": "/v2/invoices/1"}));
    assert_eq!(uncovered(&table), json!(["GET /me", "GET /invoices/{id}"]));

    configure("https://billing.test".to_owned(), json!({"path": "/me"}));
    table.map(&["--dry-run"]).rejects("billing.test is not loopback or a private address");
}

#[test]
fn any_value_of_a_variable_in_the_host_finds_its_origin() {
    let (table, second) = with_a_second_server(|_| String::new());
    let variables = json!({"region": {"default": "us", "enum": ["us", "eu"]}});
    let server = json!({"url": "https://{region}.billing.test/v2", "variables": variables});
    table.describe(&[OPEN], |paths| paths["/invoices/{id}"]["get"]["servers"] = json!([server]));
    table.configure(|file| file["target"]["origins"] = json!({"eu.billing.test": second.url}));
    assert_eq!(table.map(&[]).exits(0).candidates(), ["marker_reach GET /invoices/{id} bob"]);
}

#[test]
fn a_row_that_loses_its_origin_does_not_pass_the_gate() {
    let (table, second) = with_a_second_server(|server| format!("{}/v2", server.url));
    table.configure(|file| file["target"]["origins"] = json!({"billing": second.url}));
    table.map(&["--matrix", "base.json"]).exits(0);
    table.configure(|_| {});
    table.map(&["--baseline", "base.json", "--fail-on-drift"]).exits(3);
}

#[test]
fn a_starter_leaves_out_another_server_and_names_it() {
    let (table, _second) = with_a_second_server(|_| "https://billing.test".to_owned());
    let outcome = table.project.veridor(&["init", "--openapi", "api.json"]);
    outcome.exits(0).prints("1 guessed check").warns("add to target.origins, as in \"billing.test\": URL");
}

#[test]
fn a_prefix_in_both_the_base_url_and_the_paths_is_sent_once() {
    let table =
        Table::new(&[("GET /gateway/api/v1/me", "200 200 200 401"), ("GET /gateway/api/v1/invoices/{id}", OPEN.1)]);
    let base_url = format!("{}/gateway/api/v1", table.server.url);
    let paths = json!({"/api/v1/me": {"get": {}}, "/api/v1/invoices/{id}": {"get": {}}});
    for servers in [json!([]), json!([{"url": "/api/v1"}])] {
        table.project.write("api.json", json!({"servers": servers, "paths": paths}).to_string());
        for written in ["${UNSET}/gateway/api/v1", &base_url] {
            table.configure(|file| {
                (file["target"]["base_url"], file["checks"]) = (json!(written), check(json!({"path": "/invoices/1"})))
            });
            assert_eq!(uncovered(&table), json!(["GET /api/v1/me"]), "{written}");
        }
        assert_eq!(table.map(&[]).exits(0).candidates(), ["marker_reach GET /api/v1/invoices/{id} bob"]);

        let init = ["init", "--openapi", "api.json", "--force", "--output"];
        table.project.veridor(&[&init[..], &["starter.json", "--base-url", &base_url]].concat()).exits(0);
        let starter = table.project.read_json("starter.json");
        assert_eq!(starter["checks"][1]["request"]["path"], "/invoices/{id}");
        assert_eq!(starter["identities"]["owner"]["liveness_probe"]["path"], "/me");
        table.project.veridor(&[&init[..], &["starter.yaml"]].concat()).exits(0);
        assert!(table.project.read("starter.yaml").contains("; without /api/v1\n"));
    }
}
