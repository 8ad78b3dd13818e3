use std::io::{BufRead, BufReader};

use crate::docs::blocks;
use crate::support::{Outcome, Project, Reply, Running, Server, http, in_repository};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/veridor.demo.json");

pub fn demo_project() -> Project {
    let project = Project::empty();
    let exports = std::fs::read_to_string(in_repository("fixtures/demo.env")).unwrap();
    exports
        .split_whitespace()
        .filter_map(|word| word.split_once('='))
        .for_each(|(name, value)| project.set_secret(name, value));
    project.never_shows("total_cents");
    project
}

pub fn policy() -> String {
    std::fs::read_to_string(in_repository("fixtures/veridor.policy.yaml")).unwrap()
}

pub fn serve<'p>(project: &'p Project, flags: &[&str]) -> (Running<'p>, String) {
    let mut server = project.spawn(&[&["demo", "serve", "--port", "0"], flags].concat());
    let banner = BufReader::new(server.child().stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    (server, banner.rsplit(' ').next().unwrap().to_owned())
}

fn run_on_demo(project: &Project, flags: &[&str]) -> Outcome {
    let (_server, url) = serve(project, flags);
    project.run(&["--config", FIXTURE, "--base-url", &url, "--require-complete", "--sarif", "sarif"])
}

#[test]
fn the_correct_demo_matches_six_of_six() {
    run_on_demo(&demo_project(), &[]).exits(0).prints("6/6 probes matched");
}

#[test]
fn the_vulnerable_demo_has_one_confirmed_finding() {
    let outcome = run_on_demo(&demo_project(), &["--vulnerable"])
        .exits(1)
        .prints("5/6 probes matched")
        .prints("vulnerable (confirmed)");
    assert_eq!(outcome.findings(), ["other_tenant vulnerable confirmed VERIDOR-AUTHZ-001"]);
}

#[test]
fn a_port_that_is_taken_is_refused() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    Project::empty()
        .veridor(&["demo", "serve", "--port", &taken.local_addr().unwrap().port().to_string()])
        .rejects("already in use");
}

#[test]
fn the_tour_needs_no_files_and_leaves_a_sound_ledger() {
    let project = Project::empty();
    ["demo-owner-", "demo-other-", "inv-300", "vdr-"].iter().for_each(|secret| project.never_shows(secret));
    let tour = project
        .veridor(&["demo"])
        .exits(0)
        .prints("invoice  read, list, update, delete")
        .prints("15/15 probes matched")
        .prints("14/15 probes matched")
        .prints(&blocks("README.md", "text")[0])
        .prints("reach_opened")
        .prints("v2          200     served");
    for learned in blocks("README.md", "yaml")[0].lines() {
        assert!(tour.stdout.contains(learned), "{learned}");
    }
    let ledger = project.files().into_iter().find(|file| file.ends_with("ledger.db")).unwrap();
    tour.prints(ledger.to_str().unwrap());
    project.veridor(&["ledger", "verify", "--ledger", ledger.to_str().unwrap()]).exits(0).prints("in 6 runs");
}

#[test]
fn only_those_who_manage_an_invoice_change_it_even_on_the_vulnerable_demo() {
    let project = demo_project();
    let (_server, url) = serve(&project, &["--vulnerable"]);
    let send = |user: &str, request: &str, body: &str| {
        let authorization = format!("Authorization: Bearer {}", project.variable(user));
        http::request(&url, request, &[&authorization, "Content-Type: application/json"], body)
    };
    assert_eq!(send("ANN", "POST /api/invoices", r#"{"note": "first"}"#).status, 201);
    for (user, method, status) in
        [("BOB", "PATCH", 404), ("BOB", "DELETE", 404), ("VIC", "PATCH", 404), ("ADA", "PATCH", 200)]
    {
        let body = format!(r#"{{"note": "by {user}"}}"#);
        assert_eq!(send(user, &format!("{method} /api/invoices/inv-300"), &body).status, status, "{user} {method}");
    }
    assert!(send("ANN", "GET /api/invoices/inv-300", "").body.contains("by ADA"));
    assert_eq!(
        ["DELETE", "GET"].map(|method| send("ANN", &format!("{method} /api/invoices/inv-300"), "").status),
        [204, 404]
    );
}

#[test]
fn the_demos_own_tests_fail_without_its_api() {
    let (project, server) = (demo_project(), Server::start(|_| Reply::status(404)));
    project.veridor(&["demo-tests"]).rejects("BASE_URL holds no URL");
    project.set("BASE_URL", &server.url);
    project.veridor(&["demo-tests"]).rejects("404");
}

fn run_policy(flags: &[&str]) -> Outcome {
    let project = demo_project();
    let (_server, url) = serve(&project, flags);
    project.write("veridor.yaml", policy().replace("8765", url.rsplit(':').next().unwrap()));
    project.run(&["--require-complete", "--require-clean-teardown"]);
    // Teardown must have undone what the first run's writes did.
    project.run(&["--require-complete", "--require-clean-teardown"])
}

#[test]
fn the_policy_takes_25_lines_and_is_green_on_the_correct_demo() {
    assert!(policy().lines().count() <= 25);
    assert_eq!(run_policy(&[]).exits(0).prints("50/50 probes matched").list("/notes", &["code"]), [""; 0]);
}

#[test]
fn the_policy_catches_each_flaw_where_it_is_and_nowhere_else() {
    for (flaw, operation, findings) in [
        ("cross-tenant-read", "GET /api/invoices/{id}", "bob AUTHZ, ann AUTHZ, ada AUTHZ, vic AUTHZ"),
        ("tenant-in-path", "GET /api/orgs/{caller.org}/projects/{id}", "bob AUTHZ, ann AUTHZ, ada AUTHZ, vic AUTHZ"),
        ("tenant-in-origin", "GET /api/projects/{id}", "bob AUTHZ, ann AUTHZ, ada AUTHZ, vic AUTHZ"),
        ("admin-route", "GET /api/admin/audit-log", "ann AUTHZ"),
        ("list-leak", "GET /api/invoices", "bob LEAK, ann LEAK, ada LEAK, vic LEAK"),
        ("hidden-field", "budget", "vic FIELD"),
        ("own-role", "own-role#2", "ann EFFECT"),
    ] {
        let outcome = run_policy(&["--flaw", flaw]).exits(1);
        let found = outcome.list("/findings", &["identity", "rule"]).join(", ");
        assert_eq!(found.replace("VERIDOR-", "").replace("-001", ""), findings, "{flaw}");
        assert!(outcome.list("/findings", &["check_id"]).iter().all(|id| id.ends_with(operation)), "{flaw}");
    }
}

mod outside_data {
    use super::*;

    #[test]
    #[ignore = "needs ../shared/data and Python's jsonschema"]
    fn the_vulnerable_demos_sarif_is_valid() {
        let project = demo_project();
        run_on_demo(&project, &["--vulnerable"]).exits(1);
        assert_eq!(crate::report_formats::schema_errors(&project, "sarif"), "");
    }
}
