//! What a map sends, as a server that counts sees it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::table::*;

const WRITES: [Row; 6] = [
    ("DELETE /invoices/{id}", "204 404 404 401"),
    ("DELETE /invoices/{id}/notes", "204 404 404 401"),
    ("POST /invoices", "201 201 201 401"),
    ("OPTIONS /invoices", "204 204 204 204"),
    ("HEAD /invoices", "200 200 200 401"),
    CLOSED,
];

fn writes(table: &Table) -> Vec<String> {
    table.take_traffic().into_iter().filter(|line| !line.starts_with("GET") && !line.starts_with("HEAD")).collect()
}

#[test]
fn no_write_goes_without_both_flags() {
    let table = Table::new(&WRITES);
    let outcome = table.map(&[]).exits(0).prints("4 routes with another method");
    assert_eq!(outcome.list("/skipped", &["reason"]), ["write"; 4]);
    table.map(&["--acknowledge-mutating"]).exits(0);
    assert_eq!(writes(&table), [""; 0]);
    table.map(&["--allow-mutating-method", "DELETE"]).rejects("every identity would send DELETE");
    assert_eq!(table.take_traffic(), [""; 0]);
}

#[test]
fn an_allowed_write_goes_after_the_reads_to_the_lowest_first_and_the_deepest_first() {
    let table = Table::new(&WRITES);
    table.map(&["--allow-mutating-method", "delete", "--acknowledge-mutating"]).exits(0).warns("sending 8 writes");
    let traffic = table.take_traffic();
    let first_write = traffic.iter().position(|line| line.starts_with("DELETE")).unwrap();
    let callers = ["nobody", "bob", "ann", "ada"];
    let expected =
        ["/invoices/1/notes", "/invoices/1"].map(|path| callers.map(|caller| format!("DELETE {path} {caller}")));
    assert_eq!(traffic[first_write..][..8], expected.concat());
    assert!(traffic[first_write + 8..].iter().all(|line| line.starts_with("GET /me")), "{traffic:?}");
}

#[test]
fn the_rate_holds_for_every_request_and_one_goes_at_a_time() {
    let table = Table::new(&[CLOSED]);
    let (arrivals, answer) = (Arc::new(Mutex::new(Vec::new())), answers(&[("GET /invoices/{id}", "200 503 200 401")]));
    let seen = arrivals.clone();
    table.server.deploy(move |request| {
        seen.lock().unwrap().push(Instant::now());
        answer(request)
    });
    let started = Instant::now();
    table.map(&["--rate", "8", "--retries", "1"]).exits(0);
    let arrivals = arrivals.lock().unwrap();
    assert_eq!(arrivals.len(), 14, "8 cells, a retry, a second round of 2 and 3 repeated proofs");
    for (earlier, arrival) in (0..).zip(arrivals.iter()) {
        assert!(*arrival >= started + earlier * Duration::from_millis(125), "request {earlier} came early");
    }
}

#[test]
fn a_dry_run_prints_the_plan_sends_nothing_and_needs_no_credentials() {
    let table = Table::new(&[CLOSED]);
    table.project.set("BOB_TOKEN", "");
    let plan = table.project.veridor(&["map", "--openapi", "api.json", "--dry-run", "--matrix", "out.json"]).exits(0);
    plan.prints("GET /invoices/1\n").prints("11 requests, about 6s at 2 a second");
    assert_eq!(table.take_traffic(), [""; 0]);
    assert_eq!(table.project.files().len(), 2);
}

#[test]
fn a_plan_above_the_budget_is_refused_unsent() {
    let table = Table::new(&[CLOSED]);
    table.map(&["--max-requests", "10"]).rejects("the plan has 11 requests");
    table.map(&["--max-requests", "10", "--dry-run"]).rejects("the plan has 11 requests");
    table.map(&["--max-requests", "20001"]).exits(2);
    table.describe(&[], |paths| (0..124).for_each(|number| paths[format!("/r{number}")] = json!({"get": {}})));
    table.map(&[]).rejects("503 requests, more than --max-requests 500");
    assert_eq!((table.take_traffic().len(), table.project.files().len()), (0, 2));

    table.describe(&[CLOSED], |_| {});
    table.map(&["--max-requests", "11"]).exits(0);
    assert_eq!(table.take_traffic().len(), 11);
}

/// The test's own server is the proxy, so nothing could leave the machine even if the guard were gone.
#[test]
fn a_public_target_needs_its_acknowledgement_and_a_low_rate() {
    let table = Table::new(&[]);
    table.project.set("ALL_PROXY", &table.server.url);
    let map = |flags: &[&str]| {
        table.map(&[&["--base-url", "http://api.example.test", "--no-prove-liveness"], flags].concat())
    };
    let acknowledged = ["--acknowledge-target", "I am authorized to test api.example.test"];
    map(&["--rate", "10"]).rejects("api.example.test is not loopback or a private address").warns(acknowledged[1]);
    map(&["--rate", "10", "--acknowledge-target", "I am authorized to test example.test"]).exits(2);
    map(&[&acknowledged[..], &["--rate", "11"]].concat()).rejects("--rate 11 is too high");
    table.configure(|file| {
        file["target"]["origins"] = json!({"other": "http://other.example.test"});
        file["identities"]["bob"]["origin"] = json!("other");
    });
    table.map(&["--rate", "10"]).rejects("other.example.test is not loopback");
    assert_eq!(table.take_traffic(), [""; 0]);

    table.configure(|_| {});
    map(&[&acknowledged[..], &["--rate", "10"]].concat()).exits(0);
    assert_eq!(table.take_traffic()[0], "GET http://api.example.test/me ada");
}

#[test]
fn which_addresses_are_private() {
    let table = Table::new(&[]);
    table.project.set("ALL_PROXY", &table.server.url);
    let dry_run = |host: &str| table.map(&["--dry-run", "--rate", "2", "--base-url", &format!("http://{host}")]).code;
    for host in
        ["10.1.2.3", "172.16.0.1", "192.168.1.1:8080", "[fd00::1]", "[::ffff:10.0.0.1]", "[::1]", "app.localhost"]
    {
        assert_eq!(dry_run(host), Some(0), "{host}");
    }
    for host in [
        "192.0.2.1",
        "3221225985",
        "[2001:db8::1]",
        "[::ffff:192.0.2.1]",
        "localhost.example.test",
        "10.0.0.1.example.test",
    ] {
        assert_eq!(dry_run(host), Some(2), "{host}");
    }
    assert_eq!(table.take_traffic(), [""; 0]);
}

#[test]
fn the_host_that_a_description_names_gets_nothing() {
    let (table, elsewhere) = (Table::new(&[]), crate::support::Server::start(answers(&[])));
    table.describe(&[], |paths| {
        paths["/x"] = json!({"get": {}, "servers": [{"url": elsewhere.url}]});
        paths[format!("//127.0.0.1:{}/x", elsewhere.port)] = json!({"get": {}});
        paths[format!("@127.0.0.1:{}/x", elsewhere.port)] = json!({"get": {}});
        paths["/a/../b"] = json!({"get": {}});
    });
    assert_eq!(table.map(&[]).exits(0).list("/skipped", &["reason"]), ["no_origin", "unsafe_path", "unsafe_path"]);
    assert_eq!(elsewhere.requests(), []);
}

#[test]
fn include_and_ignore_choose_and_selecting_nothing_is_an_error() {
    let table = Table::new(&[CLOSED, ("GET /logout", "200 200 200 401")]);
    table.configure(|file| file["matrix"]["ignore"] = json!(["GET /logout", "GET /logoff"]));
    let whole = table.map(&["--ignore", "/invoices/1"]).exits(0).warns("these ignore no operation: GET /logoff");
    assert_eq!(whole.list("/skipped", &["subject", "reason"]), ["GET /invoices/{id} ignored", "GET /logout ignored"]);
    assert_eq!(whole.document["partial"], false);
    assert!(table.take_traffic().iter().all(|line| line.starts_with("GET /me")));

    let part = table.map(&["--include", "get /me", "--include", "GET /log"]).exits(0);
    assert_eq!((&part.document["partial"], &part.document["summary"]["cells"]), (&json!(true), &json!(8)));
    table.take_traffic();
    table.map(&["--include", "GET /me", "--include", "POST /me"]).rejects("--include POST /me matches no operation");
    table.map(&["--ignore", "GET"]).rejects("every operation is ignored");
    table.map(&["--include", "invoices"]).exits(2).warns("GET /api/admin");
    assert_eq!(table.take_traffic(), [""; 0]);
}
