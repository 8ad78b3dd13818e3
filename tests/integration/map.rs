//! A map's cells, values, liveness and exit codes.

use serde_json::json;

use crate::demo::{demo_project, serve};
use crate::support::table::*;
use crate::support::{Reply, in_repository, wait_until};

fn paths_sent_by_bob(table: &Table) -> Vec<String> {
    let traffic = table.take_traffic();
    traffic
        .iter()
        .filter_map(|line| line.strip_prefix("GET ")?.strip_suffix(" bob"))
        .filter(|path| *path != "/me")
        .map(str::to_owned)
        .collect()
}

#[test]
fn every_cell_is_an_event_with_an_access_or_the_reason_for_none() {
    let table =
        Table::new(&[CLOSED, ("GET /orgs/{org}", ""), ("POST /invoices", ""), ("GET /reports", "200 500 200 401")]);
    let outcome =
        table.map(&["--retries", "0"]).exits(0).prints("1 route for lack of a value in matrix.values: org (1)");
    assert_eq!(
        table.project.sql(
            "SELECT subject, path, status, access, reason, measured FROM matrix WHERE identity = 'bob' ORDER BY 1"
        ),
        [
            "GET /invoices/{id} /invoices/1 404 refused - 1",
            "GET /me /me 200 served - 1",
            "GET /orgs/{org} /orgs/{org} - unknown skipped 0",
            "GET /reports /reports 500 unknown server_error 0",
            "POST /invoices /invoices - unknown skipped 0",
        ]
    );
    assert_eq!(table.project.sql("SELECT count(*) FROM probes WHERE role = 'cell'"), ["20"]);
    assert_eq!(
        outcome.document["summary"],
        json!({"operations": 5, "operations_sent": 3, "cells": 20, "measured": 11, "blind": 1, "skipped": 8})
    );
    assert_eq!(
        outcome.list("/blast_radius", &["identity", "reached", "unmeasured", "with_foreign_markers"]),
        ["ann 3 0 0", "bob 1 1 0", "ada 3 0 1", "anonymous 0 0 0"]
    );
    assert!(!outcome.stdout.contains('%'));
    table.project.veridor(&["ledger", "verify"]).exits(0);
    assert_eq!(table.map(&["--retries", "0", "--require-complete"]).exits(3).reasons(), ["inconclusive"]);
}

#[test]
fn the_rows_on_which_nobody_was_served_are_named() {
    let table =
        Table::new(&[CLOSED, ("GET /<b>", "404 404 404 401"), ("GET /odd", "400 400 400 401"), ("PUT /odd", "")]);
    let summary = "2 routes on which nobody was served, so no boundary shows";
    let outcome = table.map(&[]).exits(0).prints(&format!("{summary}: GET /<b>, GET /odd"));
    assert_eq!(outcome.document["unserved"], json!(["GET /<b>", "GET /odd"]));
    table.project.veridor(&["report", &outcome.run_id(), "--output", "map.html"]).exits(0);
    let listed = format!("{summary}</summary><ul class=\"columns\"><li class=\"subject\">GET /&lt;b&gt;</li>");
    assert!(table.project.read("map.html").contains(&listed));

    table.describe(&[CLOSED], |_| {});
    assert!(!table.map(&[]).exits(0).stdout.contains("nobody was served"));
}

#[test]
fn values_fill_every_route_and_a_specimen_overrides_them() {
    let rows = [
        ("GET /orgs/{org}/invoices/{id}", ""),
        ("GET /files/{id}.{kind}", ""),
        ("GET /search", ""),
        ("GET /teams/{team}", ""),
    ];
    let table = Table::new(&rows);
    table.describe(&rows, |paths| {
        paths["/search"]["get"]["parameters"] =
            json!([{"name": "a b", "in": "query", "required": true}, {"name": "id", "in": "query"}]);
    });
    table.project.set_secret("KIND", "x/y?z=&secret-value");
    table.configure(|file| {
        file["matrix"]["values"] =
            json!({"org": "a/b c", "id": 1, "kind": "${KIND}", "a b": "c&d=e", "team": "REPLACE_ME", "tem": 1});
        file["matrix"]["specimens"] = json!({
            "/orgs/{org}/invoices/{id}": [{"label": "anns", "values": {"id": "inv-100"}}, {"values": {"org": "#"}}],
            "/invoice/{id}": [{"values": {"id": 2}}],
        });
    });
    let outcome = table
        .map(&[])
        .exits(0)
        .warns("no operation has a parameter named: tem")
        .warns("path of no operation: /invoice/{id}");
    assert_eq!(
        paths_sent_by_bob(&table),
        [
            "/orgs/a%2Fb%20c/invoices/inv-100",
            "/orgs/%23/invoices/1",
            "/files/1.x%2Fy%3Fz%3D%26secret-value",
            "/search?a+b=c%26d%3De"
        ]
    );
    assert_eq!(
        outcome.list("/skipped", &["subject", "reason", "parameters"]),
        [r#"GET /teams/{team} no_value ["team"]"#]
    );
    outcome.prints("GET /orgs/{org}/invoices/{id} [anns]").prints("GET /orgs/{org}/invoices/{id} [2]");
}

#[test]
fn a_description_cannot_read_the_environment_or_steer_a_terminal() {
    let rows = [("GET /a/${ANN_TOKEN}", ""), ("GET /b/$${id}", ""), ("GET /c/\u{1b}[2J", ""), ("GET /d/${", "")];
    let table = Table::new(&rows);
    let outcome = table.map(&[]).exits(0);
    assert_eq!(paths_sent_by_bob(&table), ["/b/%24%241", "/d/%24%7B"]);
    assert!(!outcome.stdout.contains('\u{1b}'));
    assert!(!table.project.veridor(&["matrix"]).exits(0).stdout.contains('\u{1b}'));
}

#[test]
fn a_value_may_be_the_callers_own() {
    let table = Table::new(&[("GET /orgs/{org}", "")]);
    table.configure(|file| {
        file["matrix"]["values"]["org"] = json!("{caller.org}");
        for (name, identity) in file["identities"].as_object_mut().unwrap() {
            identity["values"] = json!({"org": format!("{name} inc")});
        }
    });
    table.map(&[]).exits(0);
    assert_eq!(paths_sent_by_bob(&table), ["/orgs/bob%20inc"]);
}

#[test]
fn a_wrong_matrix_block_is_named() {
    let table = Table::new(&[CLOSED]);
    for (key, value, cause) in [
        ("values", json!({"id": ".."}), "dot segment"),
        ("values", json!({"id": ""}), "this value is empty"),
        ("peer_groups", json!({"tenants": ["ann", "bobb"]}), "bobb"),
        ("peer_groups", json!({"tenants": ["ann"]}), "fewer than two"),
        ("privilege_order", json!(["ann", "ann"]), "listed twice"),
        ("unauthenticated", json!("bob"), "has credentials"),
        ("ignore", json!([format!("GET /search/{}", crate::support::MARKER)]), "holds a marker or a credential"),
        ("ignore", json!(["logout"]), "not `METHOD /prefix`"),
        ("specimens", json!({"/invoices/{id}": [{"label": "a"}, {"label": "a"}]}), "two specimens"),
    ] {
        table.configure(|file| file["matrix"][key] = value);
        table.map(&[]).rejects(cause);
    }
    table.configure(|file| *file = json!({"target": file["target"], "identities": {"ann": file["identities"]["ann"]}}));
    table.map(&[]).rejects("fewer than two");
    assert_eq!(table.take_traffic(), [""; 0]);
}

#[test]
fn an_identity_without_a_proof_is_dead_and_its_reach_unknown() {
    let table = Table::new(&[CLOSED, ("GET /version", "200 200 200 200")]);
    table.project.set_secret("BOB_TOKEN", "expired-4c1d9e7a");
    let outcome = table.map(&[]).exits(3).prints("bob: unknown, because it is dead").warns("a poor baseline");
    assert_eq!(outcome.reasons(), ["identity_dead"]);
    assert_eq!(outcome.document["blast_radius"][1]["reached"], json!(null));
    assert_eq!(table.project.sql("SELECT DISTINCT measured FROM matrix WHERE identity = 'bob'"), ["0"]);
    table.map(&["--no-prove-liveness"]).exits(0).warns("no identity was proven live");
}

#[test]
fn without_an_anonymous_caller_a_fabricated_credential_proves_life() {
    let table = Table::new(&[("GET /version", "200 200 200 200"), CLOSED]);
    table.configure(|file| {
        file["identities"].as_object_mut().unwrap().remove("anonymous");
        file["matrix"]["privilege_order"] = json!([]);
    });
    assert_eq!(table.map(&[]).exits(0).list("/identities", &["liveness"]), ["live"; 3]);
    assert_eq!(
        table.project.sql("SELECT subject, stands_for FROM probes WHERE role = 'control' ORDER BY 2"),
        ["GET /invoices/{id} ann", "GET /me bob"]
    );
}

#[test]
fn a_token_that_dies_in_mid_map_is_dead() {
    let table = Table::new(&[CLOSED]);
    let (correct, is_expired) = (answers(&[CLOSED]), std::sync::atomic::AtomicBool::new(false));
    table.server.deploy(move |request| {
        let is_bob = request.header("authorization").is_some_and(|value| value.ends_with(crate::support::BOB_TOKEN));
        let was_used = is_bob && is_expired.swap(true, std::sync::atomic::Ordering::SeqCst);
        if was_used { Reply::status(404) } else { correct(request) }
    });
    table.map(&[]).exits(3).prints("bob is dead: GET /me was served at first");
}

#[test]
fn a_login_works_as_in_run() {
    let table = Table::new(&[CLOSED]);
    table.project.write("bob.token", crate::support::BOB_TOKEN);
    table.configure(|file| file["identities"]["bob"] = json!({"token": {"command": ["cat", "bob.token"]}}));
    table.map(&[]).rejects("comes from a command");
    assert_eq!(table.map(&["--allow-commands"]).exits(0).document["identities"][1]["liveness"], "live");
}

#[test]
fn nothing_served_or_refused_is_not_measured() {
    let table = Table::new(&[]);
    table.describe(&[], |paths| (0..30).for_each(|number| paths[format!("/r{number}")] = json!({"get": {}})));
    table.server.deploy(|_| Reply::status(503));
    let reasons = table.map(&["--retries", "0"]).exits(3).reasons();
    assert_eq!((&*reasons[0], &*reasons[reasons.len() - 1]), ("stopped_early", "nothing_measured"));
    assert_eq!(table.take_traffic().len(), 40);
    assert_eq!(table.project.sql("SELECT count(*) FROM matrix"), ["124"]);

    table.describe(&[], |paths| *paths = json!({"/orgs/{org}": {"get": {}}}));
    assert_eq!(table.map(&[]).exits(3).reasons(), ["nothing_measured"]);
    assert_eq!(table.take_traffic(), [""; 0]);
}

#[test]
fn an_interrupted_or_killed_map_writes_no_baseline_and_is_blind() {
    for (signal, code, state) in [("INT", Some(130), "interrupted"), ("KILL", None, "incomplete")] {
        let table = Table::new(&[CLOSED]);
        let mut running =
            table.project.spawn(&["map", "--openapi", "api.json", "--rate", "0.1", "--matrix", "out.json"]);
        wait_until("the first request", || !table.server.requests().is_empty());
        running.signal(signal);
        assert_eq!(running.wait().code, code);
        assert!(!table.project.path("out.json").exists());
        table.project.veridor(&["baseline", "accept", "--name", "good"]).rejects(state);
        assert_eq!(table.project.drift(&["--since", "1h"]).document["cells"]["blind"], 8);
    }
}

#[test]
fn the_demo_maps_clean_and_its_flaws_are_candidates() {
    let (project, fixture) = (demo_project(), |name: &str| in_repository("fixtures").join(name).display().to_string());
    let map = |flags: &[&str]| {
        let (_server, url) = serve(&project, flags);
        project
            .map(&fixture("openapi.demo.yaml"), &["--config", &fixture("veridor.demo.json"), "--base-url", &url])
            .exits(0)
    };
    let clean = map(&[]).prints("6 of 7 operations sent").prints("asserted on 2 of 7 operations");
    assert_eq!((clean.candidates(), &clean.document["warnings"]), (vec![], &json!([])));
    assert_eq!(map(&["--vulnerable"]).candidates(), ["marker_reach GET /invoices/{id} [anns] other_tenant"]);
    assert_eq!(map(&["--flaw", "list-leak"]).candidates(), ["marker_reach GET /invoices other_tenant"]);
}

#[test]
fn a_secret_value_stays_out_of_the_ledger_also_in_a_pattern_and_shell_syntax_gets_a_notice() {
    let table = Table::new(&[("GET /invites/{token}", ""), CLOSED]);
    table.project.never_shows("invite-secret");
    table.configure(|file| {
        file["matrix"]["values"] = json!({"token": "invite-secret", "id": "$INVOICE"});
        file["matrix"]["ignore"] = json!(["GET /invites/invite-secret"]);
    });
    let outcome = table.map(&[]).exits(0).warns("$NAME is sent as it is for: id");
    assert_eq!(outcome.list("/skipped", &["reason"]), ["ignored"]);
}
