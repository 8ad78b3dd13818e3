//! Each rule fires on a flaw, and not on its correct twin.

use serde_json::json;

use crate::support::table::*;
use crate::support::{MARKER, Outcome};

const WITH_WRITES: [&str; 3] = ["--allow-mutating-method", "PUT,DELETE", "--acknowledge-mutating"];
const NONE: [&str; 0] = [];

fn candidates(rows: &[Row]) -> Vec<String> {
    Table::new(rows).map(&WITH_WRITES).exits(0).candidates()
}

fn suppressed(outcome: &Outcome) -> Vec<String> {
    outcome.list("/suppressed", &["rule", "reason", "count"])
}

/// Three admin routes, and a fourth beside them.
fn admin_family(fourth: &'static str) -> Vec<Row> {
    let guarded =
        ["GET /admin/users", "GET /admin/keys", "GET /admin/jobs"].map(|operation| (operation, "403 403 200 401"));
    [&guarded[..], &[("GET /admin/log", fourth)]].concat()
}

#[test]
fn marker_reach() {
    assert_eq!(candidates(&[OPEN]), ["marker_reach GET /invoices/{id} bob"]);
    assert_eq!(
        candidates(&[("GET /invoices/{id}", "200+ann 404+ann 200 401")]),
        ["marker_reach GET /invoices/{id} bob"]
    );
    let twin = Table::new(&[CLOSED]).map(&[]).exits(0);
    assert_eq!(twin.candidates(), NONE);
    assert_eq!(suppressed(&twin), ["marker_reach rank_above_owner 1", "peer_divergence ownership 1"]);
}

#[test]
fn a_peer_is_never_above_the_owner_and_an_unranked_admin_is_not_either() {
    let table = Table::new(&[OPEN]);
    table.configure(|file| file["matrix"]["privilege_order"] = json!(["ann", "bob", "ada"]));
    assert_eq!(table.map(&[]).candidates(), ["marker_reach GET /invoices/{id} bob"]);
    table.configure(|file| file["matrix"]["privilege_order"] = json!([]));
    assert_eq!(table.map(&[]).list("/candidates", &["identity"]), ["bob", "ada"]);
}

#[test]
fn a_marker_that_the_request_carried_is_no_crossing() {
    let table = Table::new(&[("GET /search/{id}", "")]);
    table.configure(|file| file["matrix"]["values"]["id"] = json!("${ANN_MARKER}"));
    let correct = answers(&[]);
    table.server.deploy(move |request| correct(request).text(&request.path));
    let outcome = table.map(&[]).exits(0);
    assert!(table.take_traffic().contains(&format!("GET /search/{MARKER} bob")));
    assert_eq!(
        (outcome.candidates(), suppressed(&outcome)),
        (vec![], vec!["marker_reach marker_in_request 3".to_owned()])
    );
}

#[test]
fn unauthenticated_reach_by_family() {
    let fired = candidates(&admin_family("200 200 200 200"));
    assert_eq!(fired[0], "unauthenticated_reach GET /admin/log anonymous");
    assert_eq!(candidates(&admin_family("403 403 200 401")), NONE);
    assert_eq!(candidates(&admin_family("200 200 200 200")[1..]), NONE, "two others are no family");
}

#[test]
fn unauthenticated_reach_by_the_operations_own_security() {
    let rows = [("GET /status", "200 200 200 200")];
    let table = Table::new(&rows);
    for (security, expected) in [
        (json!([{"bearer": []}]), &["unauthenticated_reach GET /status anonymous"][..]),
        (json!([{"bearer": []}, {}]), &[]),
        (json!([]), &[]),
    ] {
        table.describe(&rows, |paths| paths["/status"]["get"]["security"] = security);
        assert_eq!(table.map(&[]).exits(0).candidates(), expected);
    }
}

#[test]
fn unauthenticated_reach_by_the_top_level_security() {
    let table = Table::new(&[("GET /status", "200 200 200 200")]);
    let (bearer, optional) = (json!([{"bearer": []}]), json!([{"bearer": []}, {}]));
    for (top_level, operation, is_raised) in [
        (&bearer, json!({}), true),
        (&bearer, json!({"security": null}), true),
        (&bearer, json!({"security": []}), false),
        (&bearer, json!({"security": optional}), false),
        (&json!(["bearer"]), json!({}), true),
        (&optional, json!({}), false),
        (&json!([]), json!({}), false),
        (&json!([]), json!({"security": bearer}), true),
    ] {
        let paths = json!({"/me": {"get": {}}, "/status": {"get": operation}});
        table.project.write("api.json", json!({"security": top_level, "paths": paths}).to_string());
        let expected = Vec::from_iter(is_raised.then_some("unauthenticated_reach GET /status anonymous"));
        assert_eq!(table.map(&[]).exits(0).candidates(), expected, "{top_level} {operation}");
    }
}

#[test]
fn a_route_declared_public_is_counted_and_not_raised() {
    let rows = admin_family("200 200 200 200");
    let table = Table::new(&rows);
    table.describe(&rows, |paths| paths["/admin/log"]["get"]["security"] = json!([]));
    let outcome = table.map(&[]).exits(0).prints("1 unauthenticated_reach by declared_public");
    assert_eq!(outcome.candidates(), NONE);
}

#[test]
fn inverted_guard() {
    assert_eq!(
        candidates(&[("GET /billing", "200 200 403 401")]),
        ["inverted_guard GET /billing ann", "inverted_guard GET /billing bob"]
    );
    assert_eq!(candidates(&[("GET /billing", "403 403 200 401")]), NONE);
    assert_eq!(candidates(&[CLOSED, ("GET /invoices/{id}/notes", "200 404 404 401")]), NONE, "ann owns a prefix");
}

#[test]
fn peer_divergence() {
    assert_eq!(candidates(&[("GET /reports/{id}", "404 200 200 401")]), ["peer_divergence GET /reports/{id} bob"]);
    assert_eq!(candidates(&[("GET /reports/{id}", "404 403 200 401")]), NONE);
    assert_eq!(
        candidates(&[
            CLOSED,
            ("GET /invoices/{id}/pdf", "200 404 200 401"),
            ("GET /invoices/{id}0", "200 404 200 401")
        ]),
        ["peer_divergence GET /invoices/{id}0 ann"],
        "a prefix ends at a slash"
    );
}

#[test]
fn sibling_asymmetry() {
    assert_eq!(
        candidates(&admin_family("200 200 200 401")),
        ["sibling_asymmetry GET /admin/log ann", "sibling_asymmetry GET /admin/log bob"]
    );
    let two_open = [admin_family("200 200 200 401"), vec![("GET /admin/help", "200 200 200 401")]].concat();
    assert_eq!(candidates(&two_open), NONE, "3 of 4 is not nearly all");
    let four_of_five = [two_open, vec![("GET /admin/mail", "403 403 200 401")]].concat();
    assert_eq!(candidates(&four_of_five).len(), 4);
}

#[test]
fn the_specimens_of_one_route_are_not_each_others_siblings() {
    let table = Table::new(&[("GET /invoices/{id}", "200+ann 404 404 401")]);
    let specimens: Vec<_> = (1..=5).map(|id| json!({"values": {"id": id}})).collect();
    table.configure(|file| file["matrix"]["specimens"] = json!({"/invoices/{id}": specimens}));
    assert_eq!(table.map(&[]).exits(0).candidates(), NONE);
}

#[test]
fn method_asymmetry() {
    let fired = candidates(&[CLOSED, ("PUT /invoices/{id}", "200 200 200 401")]);
    assert_eq!(fired, ["method_asymmetry PUT /invoices/{id} bob"]);
    let by_head = candidates(&[CLOSED, ("HEAD /invoices/{id}", "200 200 200 401")]);
    assert_eq!(by_head, ["method_asymmetry HEAD /invoices/{id} bob"]);
    assert_eq!(candidates(&[CLOSED, ("PUT /invoices/{id}", "200 404 200 401")]), NONE);

    let twin = Table::new(&[
        ("GET /plans", "200 200 200 401"),
        ("PUT /plans", "403 403 200 401"),
        ("DELETE /plans", "405 405 405 405"),
    ]);
    let twin = twin.map(&WITH_WRITES).exits(0);
    assert_eq!(twin.candidates(), NONE);
    assert_eq!(suppressed(&twin), ["method_asymmetry read_only_access 2", "method_asymmetry method_not_allowed 2"]);
}

#[test]
fn not_found_after_somebody_deleted_the_object_is_no_refusal() {
    assert_eq!(candidates(&[("GET /tags/{id}", "200 200 200 401"), ("DELETE /tags/{id}", "404 204 404 401")]), NONE);
}

#[test]
fn an_unmeasured_cell_or_a_dead_identity_is_no_refusal() {
    assert_eq!(candidates(&[("GET /billing", "200 200 500 401")]), NONE);
    let table = Table::new(&[("GET /billing", "200 200 200 401")]);
    table.project.set_secret("ADA_TOKEN", "expired-4c1d9e7a");
    assert_eq!(table.map(&[]).exits(3).candidates(), NONE);
}

#[test]
fn they_are_ranked_and_recorded_and_reach_no_finding_exit_code_or_latest() {
    let table = Table::new(&[("GET /billing", "404 200 200 401"), OPEN]);
    let ranked = ["marker_reach GET /invoices/{id} bob", "peer_divergence GET /billing bob"];
    assert_eq!(table.map(&["--require-complete"]).exits(0).prints("2 candidates").candidates(), ranked);
    assert_eq!(table.project.sql("SELECT rule, subject, identity FROM candidates"), ranked);
    assert!(!table.project.path(".veridor/latest.json").exists());
    table.map(&["--sarif", "out.sarif"]).exits(2);
    table
        .project
        .veridor(&["map", "--openapi", "api.json", "--json", ".veridor/latest.json"])
        .rejects("would overwrite");

    let check = json!({"id": "me", "request": {"path": "/me"}, "expect": {"ann": {"status": 200}, "anonymous": {"status": 401}}});
    table.configure(|file| file["checks"] = json!([check]));
    table.project.run(&["--openapi", "api.json", "--sarif", "out.sarif"]).exits(0);
    let latest = table.project.read(".veridor/latest.json");
    table.map(&[]).exits(0);
    assert_eq!(table.project.read(".veridor/latest.json"), latest);
    assert!(!latest.contains("marker_reach"));
    assert_eq!(table.project.read_json("out.sarif")["runs"][0]["results"], json!([]));
    assert_eq!(table.project.sql("SELECT count(*) FROM findings"), ["0"]);
}
