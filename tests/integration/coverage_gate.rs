//! `coverage.require`, with its public and excused operations, and the validation of `matrix.bodies`.

use serde_json::{Value, json};

use crate::support::invoices::{add_check, check, correct, edited, scene};
use crate::support::{Outcome, Project, Server};

const DESCRIPTION: &str = "
openapi: 3.0.3
paths:
  /invoices/{id}: {get: {}}
  /version: {get: {}}
  /imports/{id}: {post: {}}
";
const IMPORTS: &str = "POST /imports/{id}";
const DESCRIBED: [&str; 2] = ["--openapi", "api.yaml"];

/// A suite that covers the invoice, with this `coverage` block.
fn requiring(block: Value) -> (Server, Project) {
    let (server, project) = scene(correct, |file| file["coverage"] = block);
    project.write("api.yaml", DESCRIPTION);
    (server, project)
}

fn excusing(excused: Value) -> Value {
    json!({"require": "all", "public": ["GET /version"], "excused": excused})
}

fn coverage(project: &Project, flags: &[&str]) -> Outcome {
    let outputs = ["--coverage", "out.json", "--badge", "badge.json"];
    let outcome = project.veridor(&[&["coverage"], &DESCRIBED[..], &outputs, flags].concat());
    Outcome { document: project.read_json("out.json"), ..outcome }
}

fn run(project: &Project, flags: &[&str]) -> Outcome {
    project.run(&[&DESCRIBED, flags].concat())
}

fn failing(outcome: &Outcome) -> Vec<String> {
    outcome.list("/failing", &["operation", "cause"])
}

fn days_from_now(days: i64) -> String {
    (chrono::Utc::now() + chrono::Duration::days(days)).date_naive().to_string()
}

#[test]
fn the_first_new_route_fails_the_gate() {
    let excuse = json!({"operation": "post /imports/{other}", "reason": "needs a queue", "supply": "a body"});
    let (_server, project) = requiring(excusing(json!([excuse])));
    let green = coverage(&project, &[]).exits(0).prints("; 1 public; 1 excused").prints("PASSED");
    assert_eq!(green.document["public"], json!(["GET /version"]));
    let excused = json!({"operation": IMPORTS, "reason": "needs a queue", "supply": "a body", "expires": null});
    assert_eq!(green.document["excused"], json!([excused]));
    assert_eq!(project.read_json("badge.json")["color"], "blue");
    run(&project, &[]).exits(0);

    project.write("api.yaml", format!("{DESCRIPTION}  /version/history: {{get: {{}}}}"));
    let red = coverage(&project, &[]).exits(1).prints("1 operation that nothing tests:\n  GET /version/history\n");
    assert_eq!(failing(&red.prints("FAILED (exit 1)")), ["GET /version/history untested"]);
    let badge = project.read_json("badge.json");
    assert_eq!([&badge["message"], &badge["color"]], ["failing: 1 uncovered", "red"]);
    assert_eq!(run(&project, &[]).exits(1).prints("nothing tests: GET /version/history").reasons(), ["uncovered"]);
}

#[test]
fn an_excuse_holds_through_its_last_day() {
    let until = |days| json!({"operation": IMPORTS, "reason": "later", "expires": days_from_now(days)});
    coverage(&requiring(excusing(json!([until(0)]))).1, &[]).exits(0);
    coverage(&requiring(excusing(json!([until(1), until(-1)]))).1, &[]).exits(0);
    let red = coverage(&requiring(excusing(json!([until(-1)]))).1, &[]).exits(1).prints("whose excuse has expired");
    assert_eq!(failing(&red), [format!("{IMPORTS} expired")]);
    assert_eq!(red.list("/expired", &["operation", "reason"]), [format!("{IMPORTS} later")]);
}

#[test]
fn without_the_requirement_nothing_fails() {
    let expired = json!({"operation": IMPORTS, "reason": "later", "expires": "2001-01-01"});
    let (_server, project) = requiring(json!({"public": "GET /version", "excused": expired}));
    let outcome = coverage(&project, &[]).exits(0).prints("its excuse has expired");
    assert!(failing(&outcome).is_empty() && !outcome.stdout.contains("GET /version"));
    run(&project, &[]).exits(0);
}

#[test]
fn an_entry_without_effect_is_named_and_does_not_fail() {
    let (_server, project) = requiring(json!({
        "require": "all",
        "public": ["GET /version", IMPORTS, "GET /gone?${NOT_A_VARIABLE", "GET /imports/*"],
        "excused": {"operation": "GET /invoices/{id}", "reason": "was hard", "expires": "2001-01-01"},
    }));
    let outcome = coverage(&project, &[]).exits(0).prints("names no operation").prints("is covered now");
    assert_eq!(outcome.list("/unmatched", &["operation"]), ["GET /gone?${NOT_A_VARIABLE", "GET /imports/*"]);
    assert_eq!(outcome.list("/needless", &["operation"]), ["GET /invoices/{id}"]);
    run(&project, &[]).exits(0).prints("GET /imports/* (line ").prints("is covered now");
}

#[test]
fn what_awaits_review_is_counted_apart_from_what_is_not_tested() {
    let (server, project) = requiring(json!({}));
    project.configure(&edited(&server, |file| {
        let step = json!({"id": "import", "request": {"method": "POST", "path": "/imports/1"}, "allow": "owner"});
        file["sequences"] = json!({"id": "learned", "_generated_by": "veridor learn", "as": "ann", "steps": [step]});
        let expect = json!({"ann": {"status": 200}, "anonymous": {"status": 401}});
        add_check(file, json!({"id": "version", "request": {"path": "/version"}, "expect": expect}));
        file["coverage"] = json!({"require": "all"});
    }));
    let outcome = coverage(&project, &[]).exits(1).prints("1 operation whose checks assert no denial:");
    let outcome = outcome.prints("1 operation that only unreviewed").prints("delete their `_generated_by`");
    assert_eq!(failing(&outcome), ["GET /version no_denial".to_owned(), format!("{IMPORTS} unreviewed")]);
    assert!(!outcome.stdout.contains(IMPORTS));
}

#[test]
fn accepting_undefined_coverage_does_not_lift_the_requirement() {
    let (_server, project) = requiring(json!({"require": "all"}));
    project.write("api.yaml", "paths: {/pets: {get: {}}}");
    coverage(&project, &[]).rejects("share no route");
    assert_eq!(failing(&coverage(&project, &["--allow-no-matches"]).exits(1)), ["GET /pets untested"]);
    assert_eq!(run(&project, &["--allow-no-matches"]).exits(1).reasons(), ["uncovered"]);
}

#[test]
fn no_flag_or_baseline_excuses_an_operation() {
    let (_server, project) = requiring(excusing(json!([])));
    run(&project, &["--json", "red.json"]).exits(1);
    for flags in [["--baseline", "red.json"], ["--fail-on=none", "--allow-unmeasured"], ["--only", "invoice"]] {
        assert_eq!(run(&project, &flags).exits(1).reasons(), ["uncovered"], "{flags:?}");
    }
}

#[test]
fn a_partial_run_counts_the_whole_suite() {
    let (server, project) = requiring(json!({}));
    project.configure(&edited(&server, |file| {
        add_check(file, check("version", "GET", "/version"));
        file["coverage"] = json!({"require": "all", "public": IMPORTS});
    }));
    assert_eq!(run(&project, &["--only", "invoice"]).exits(0).document["coverage"]["covered"], 2);
}

#[test]
fn a_run_without_a_description_says_so_and_a_map_is_not_gated() {
    let (_server, project) = requiring(excusing(json!([])));
    project.run(&[]).exits(0).prints("`require: all` was not checked").prints("; coverage not checked");
    project.veridor(&["report"]).exits(0).prints("was not checked");
    project.write("api.yaml", "paths: {/invoices/1: {get: {}}, /version: {get: {}}, /me: {get: {}}}");
    let map = project.map("api.yaml", &[]).exits(0);
    let seen = ["required", "failing", "public"].map(|key| map.document["coverage"][key].clone());
    assert_eq!(seen, [json!(false), json!([]), json!(["GET /version"])]);
}

#[test]
fn no_later_report_of_an_uncovered_run_looks_green() {
    let (server, project) = requiring(excusing(json!([])));
    project.write("api.yaml", DESCRIPTION.replace("/imports", "/<b>imports"));
    let red = run(&project, &["--json", "red.json"]).exits(1);
    project.configure(&edited(&server, |_| ()));
    let report = |format: &str| project.veridor(&["report", "--format", format]).exits(0).stdout;
    for (format, signs) in [
        ("junit", ["failures=\"2\"", "<failure type=\"uncovered\"", "/&lt;b&gt;imports"]),
        ("sarif", ["\"ruleId\": \"VERIDOR-COVERAGE-001\"", "\"executionSuccessful\": true", "imports"]),
        ("gitlab-sast", ["VERIDOR-COVERAGE-001", "\"severity\": \"Medium\"", "imports"]),
        ("codequality", ["VERIDOR-COVERAGE-001", "\"severity\": \"major\"", "imports"]),
        ("markdown", ["FAILED", "nothing tests", "imports"]),
        ("html", ["<strong>Failed</strong>", "nothing tests", "/&lt;b&gt;imports"]),
    ] {
        let text = report(format);
        assert!(signs.iter().all(|sign| text.contains(sign)), "{text}");
        assert_eq!(project.veridor(&["report", "--from-run", "red.json", "--format", format]).stdout, text);
    }
    assert_eq!(report("sarif").parse::<Value>().unwrap()["runs"][0]["results"][0]["level"], "error");
    assert_eq!(report("json").parse::<Value>().unwrap(), red.document);
}

#[test]
fn a_report_keeps_the_excuses_that_held_on_the_day_of_the_run() {
    let today = days_from_now(0);
    let (_server, project) = requiring(excusing(json!({"operation": IMPORTS, "reason": "later", "expires": today})));
    let green = run(&project, &[]).exits(0);
    project.write("old.json", green.document.to_string().replace(&today, "2001-01-01"));
    project.veridor(&["report", "--from-run", "old.json"]).exits(0).prints("PASSED").prints("1 excused");
}

#[test]
fn a_new_or_longer_exemption_loosens_the_suite() {
    let until = |day: &str| excusing(json!({"operation": IMPORTS, "reason": "later", "expires": day}));
    let (server, project) = requiring(until("2999-01-01"));
    let first = run(&project, &["--json", "base.json"]).exits(0).run_id();
    for (block, kind, edit) in [
        (until("2998-01-01"), None, "coverage_changed false"),
        (until("2999-01-02"), Some("operation_exempted"), "coverage_changed true"),
        (
            json!({"require": "all", "public": ["GET /version", IMPORTS]}),
            Some("operation_exempted"),
            "coverage_changed true",
        ),
        (json!({}), Some("coverage_not_required"), "coverage_removed true"),
    ] {
        project.configure(&edited(&server, |file| file["coverage"] = block));
        let outcome = run(&project, &["--baseline", "base.json", "--fail-on-loosened"]).exits(kind.is_some().into());
        assert_eq!(outcome.list("/baseline/loosened", &["kind"]), Vec::from_iter(kind));
        let diff = project.json(&["diff", &first, &outcome.run_id()]);
        assert_eq!(diff.list("/declaration", &["kind", "loosened"])[0], edit);
    }
}

#[test]
fn a_secret_in_an_entry_or_a_body_is_kept_nowhere() {
    let (server, project) = requiring(json!({}));
    let token = project.variable("ANN_TOKEN");
    let suite = edited(&server, |file| {
        file["coverage"] = excusing(json!([
            {"operation": IMPORTS, "reason": format!("not with {token}"), "supply": token},
            {"operation": format!("GET /keys/{token}"), "reason": "gone"},
        ]));
        file["matrix"]["bodies"][IMPORTS] = json!({"from": "${UNSET}", "note": ["own-body ${marker}", "${uuid}"]});
    });
    // The suite is outside the project, whose files are all searched for secrets.
    let elsewhere = tempfile::tempdir().unwrap();
    let path = elsewhere.path().join("veridor.json");
    std::fs::write(&path, suite.to_string()).unwrap();
    project.never_shows("own-body");
    let outcome = run(&project, &["--config", path.to_str().unwrap()]).exits(0).prints("GET /keys/${ANN_TOKEN}");
    assert_eq!(outcome.list("/coverage/excused", &["reason"]), ["not with ${ANN_TOKEN}"]);
}

#[test]
fn a_faulty_entry_is_rejected() {
    let excuse =
        |reason: &str, expires: &str| json!({"excused": {"operation": IMPORTS, "reason": reason, "expires": expires}});
    for (key, block, cause) in [
        ("coverage", json!({"require": "most"}), "unknown requirement"),
        ("coverage", json!({"public": "/version"}), "not `METHOD /path`"),
        ("coverage", json!({"public": "* /version"}), "not `METHOD /path`"),
        ("coverage", json!({"excused": {"operation": IMPORTS}}), "`reason` is missing"),
        ("coverage", excuse(" ", "2999-01-01"), "reason is empty"),
        ("coverage", excuse("later", "01-01-99"), "not a date"),
        ("matrix", json!({"bodies": {"POST imports": {}}}), "not `METHOD /path`"),
        ("matrix", json!({"bodies": {IMPORTS: {"a": "${oops"}}}), "no ${NAME} follows"),
        ("matrix", json!({"bodies": {IMPORTS: ["${capture.id}"]}}), "no captures"),
    ] {
        scene(correct, |file| file[key] = block).1.run(&[]).rejects(cause);
    }
}
