//! A waiver holds through its last day, for the finding that it names.

use chrono::{Days, Timelike, Utc};
use serde_json::{Value, json};

use crate::docs::example;
use crate::support::invoices::*;
use crate::support::{Project, Reply, Server};

/// So many days from the day on which the runs that follow will start.
fn day(offset: i64) -> String {
    let seconds_left = 86_400 - Utc::now().num_seconds_from_midnight();
    if seconds_left < 30 {
        std::thread::sleep(std::time::Duration::from_secs(u64::from(seconds_left) + 1));
    }
    (Utc::now().date_naive() - Days::new(1) + Days::new((offset + 1) as u64)).to_string()
}

fn waiver(verdict: &str, expires: i64) -> Value {
    json!({"check": "invoice", "identity": "bob", "verdict": verdict, "reason": "known", "expires": day(expires)})
}

fn waive(project: &Project, server: &Server, waivers: Value) {
    project.configure(&edited(server, |suite| suite["waivers"] = waivers));
}

#[test]
fn a_waiver_holds_through_its_last_day_and_then_stops_whatever_the_baseline() {
    let (server, project) = scene(bob_gets(Reply::status(403)), unedited);
    let unwaived = project.run(&[]).exits(1).run_id();
    waive(&project, &server, json!([waiver("unexpected_denial", 0)]));
    let waived = project
        .run(&["--fail-on", "any", "--sarif", "out.sarif"])
        .exits(0)
        .prints("2/3 probes matched")
        .prints("known")
        .run_id();
    assert_eq!(project.read_json("out.sarif")["runs"][0]["results"], json!([]));
    assert_eq!(project.sql("SELECT verdict, waived FROM findings"), ["unexpected_denial 0", "unexpected_denial 1"]);

    waive(&project, &server, json!([waiver("unexpected_denial", -1)]));
    let expired = project.run(&[]).exits(1).prints("expired: invoice as bob").run_id();
    for baseline in [&unwaived, &waived, &expired] {
        assert_eq!(project.run(&["--baseline", baseline]).exits(1).list("/findings", &["diff"]), ["escalated"]);
    }
    waive(&project, &server, json!([]));
    project.run(&["--baseline", &waived]).exits(1);
}

#[test]
fn a_waiver_covers_a_leak_only_if_it_says_so() {
    let (server, project) =
        scene(bob_gets(Reply::status(200)), |suite| suite["waivers"] = json!([waiver("vulnerable", 30)]));
    let without_leak = project.run(&[]).exits(0).run_id();
    server.deploy(bob_gets(invoice()));
    project.run(&[]).exits(1).prints("does not cover the leak");
    project.run(&["--baseline", &without_leak, "--fail-on", "new"]).exits(1);

    let mut naming_the_leak = waiver("vulnerable", 30);
    naming_the_leak["leak"] = json!(true);
    waive(&project, &server, json!([naming_the_leak]));
    assert_eq!(project.run(&[]).exits(0).list("/findings", &["leak", "waived"]), ["true true"]);
    assert_eq!(project.run(&["--baseline", &without_leak, "--fail-on-loosened"]).exits(1).reasons(), ["loosened"]);
}

#[test]
fn an_unused_waiver_is_named() {
    let (_server, project) =
        scene(bob_gets(invoice()), |suite| suite["waivers"] = json!([waiver("unexpected_denial", 30)]));
    assert_eq!(project.run(&[]).exits(1).prints("unused").list("/waivers", &["state"]), ["unused"]);
}

#[test]
fn the_manuals_waiver_applies_and_its_keys_are_required() {
    let server = Server::start(bob_gets(Reply::status(403)));
    let checks = format!("checks: {}", check("invoice", "GET", "/invoices/1"));
    let written = example("configuration", "Waivers").replace("2027-01-31", &day(1));
    let run = |waivers: &str| Project::from_yaml(&server.url, &[IDENTITIES, &checks, waivers]).run(&[]);
    run(&written).exits(0).prints("The gateway answers 403");
    run(&written.replace("reason:", "_reason:")).rejects("`reason` is missing");
    run(&written.replace("expires:", "_expires:")).rejects("`expires` is missing");
    for date in ["31/01/2027", "27-01-31", "2027-02-30"] {
        run(&written.replace(&day(1), date)).rejects("not a date");
    }
}
