use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::{Project, Reply, Server};

const SUITE: &str = "\
target: {base_url: '${URL}'}
identities:
  ann: {headers: {Authorization: 'Bearer ${ANN_TOKEN}'}, marker: '${ANN_MARKER}'}
  bøb: {headers: {Authorization: 'Bearer ${BOB_TOKEN}'}}
checks:
  - id: '[click](http://example.invalid) {0}'
    request: {path: /invoices/1}
    expect:
      ann: {status: 200, contains_marker: ann}
      bøb: {status: 404, excludes_marker: ann}
";

fn sarif_of(
    handler: impl Fn(&crate::support::Request) -> Reply + Send + Sync + 'static,
    exit: i32,
) -> (Project, Value) {
    let (server, project) = (Server::start(handler), Project::empty());
    project.set("URL", &server.url);
    project.write(".git/HEAD", "");
    project.write("api tests/policy.yaml", SUITE);
    project
        .run(&["--config", "api tests/policy.yaml", "--sarif", "out.sarif", "--retries", "0", "--require-complete"])
        .exits(exit);
    let run = project.read_json("out.sarif")["runs"][0].clone();
    (project, run)
}

fn unproven(request: &crate::support::Request) -> Reply {
    if caller(request) == Caller::Ann { invoice() } else { Reply::status(404) }
}

#[test]
fn a_result_points_at_the_identitys_expectation() {
    let (project, run) = sarif_of(bob_gets(invoice()), 1);
    let result = &run["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "api%20tests/policy.yaml"}, "region": {"startLine": 10, "startColumn": 7, "endLine": 10, "endColumn": 10}})
    );
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("VERIDOR-AUTHZ-001"), &json!("error")));
    assert_eq!(
        result["partialFingerprints"]["veridorFindingId/v1"],
        project.read_json(".veridor/latest.json")["findings"][0]["id"]
    );
    assert_eq!(
        ["verdict", "evidenceGrade", "markerState"].map(|key| &result["properties"][key]),
        ["vulnerable", "confirmed", "seen"]
    );
    assert!(result["message"]["text"].as_str().unwrap().starts_with(r"\[click\](http://example.invalid) {{0}} as bøb"));
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
}

#[test]
fn the_tool_and_every_rule_describe_themselves_with_the_scope_caveat() {
    let (_project, run) = sarif_of(correct, 0);
    assert_eq!(run["results"], json!([]));
    let driver = &run["tool"]["driver"];
    for described in driver["rules"].as_array().unwrap().iter().chain([driver]) {
        let full = described["fullDescription"]["text"].as_str().unwrap();
        assert!(full.chars().count() <= 1024 && full.contains("not proof of enforcement"));
        assert!(described["shortDescription"]["text"].is_string() && described["properties"]["tags"].is_array());
    }
    for rule in driver["rules"].as_array().unwrap() {
        assert!(
            rule["help"]["text"].is_string()
                && rule["properties"]["security-severity"].as_str().unwrap().parse::<f64>().is_ok()
        );
    }
}

#[test]
fn the_marker_state_says_what_the_scan_established() {
    assert_eq!(sarif_of(bob_gets(Reply::status(200)), 1).1["results"][0]["properties"]["markerState"], "absent");
    assert_eq!(
        sarif_of(bob_gets(Reply::status(200).cut()), 1).1["results"][0]["properties"]["markerState"],
        "unverified"
    );
}

#[test]
fn an_unmeasured_run_never_looks_clean() {
    for (_project, run) in [sarif_of(|_| Reply::status(503), 3), sarif_of(unproven, 3)] {
        assert_eq!(run["invocations"][0]["executionSuccessful"], false);
        assert_eq!(run["results"][0]["properties"]["verdict"], "inconclusive");
    }
}

#[test]
fn a_failed_run_with_an_unmeasured_boundary_was_not_successful_either() {
    let flaky = |request: &crate::support::Request| match &*request.path {
        "/invoices/2" if caller(request) == Caller::Bob => Reply::status(503),
        _ => bob_gets(invoice())(request),
    };
    let (server, project) = scene(flaky, |suite| suite["checks"] = many_checks(2));
    let was_successful = |flags: &[&str]| {
        project.run(&[&["--retries", "0", "--sarif", "out.sarif"], flags].concat()).exits(1);
        project.read_json("out.sarif")["runs"][0]["invocations"][0]["executionSuccessful"] == true
    };
    assert!(!was_successful(&[]) && !was_successful(&["--allow-unmeasured"]));
    server.deploy(bob_gets(invoice()));
    assert!(was_successful(&[]));
}

#[test]
fn a_waived_finding_is_no_result_and_is_counted() {
    let (_server, project) = scene(bob_gets(invoice()), |suite| {
        suite["checks"] = many_checks(2);
        suite["waivers"] = json!({"check": "invoice-1", "identity": "bob", "verdict": "vulnerable", "leak": true,
            "reason": "soon", "expires": "2099-01-01"});
    });
    project.run(&["--sarif", "out.sarif"]).exits(1);
    let run = &project.read_json("out.sarif")["runs"][0];
    let [open] = &run["results"].as_array().unwrap()[..] else { panic!("{run}") };
    assert_eq!(open["properties"]["checkId"], "invoice-2");
    assert!(run["invocations"][0]["toolExecutionNotifications"].to_string().contains("leaves out 1 waived"));
}

#[test]
fn beyond_what_github_keeps_the_gravest_stay_and_an_alert_counts_the_rest() {
    let last_is_worst = |request: &crate::support::Request| match &*request.path {
        "/invoices/2" => bob_gets(Reply::status(200))(request),
        "/invoices/3" => bob_gets(Reply::status(404).text(crate::support::MARKER))(request),
        _ => bob_gets(Reply::status(403))(request),
    };
    let (_server, project) = scene(last_is_worst, |suite| suite["checks"] = many_checks(3));
    let mut document = project.run(&[]).exits(1).document;
    let findings = document["findings"].as_array().unwrap().clone();
    for (total, last_rule) in [(5_000, "VERIDOR-DENIAL-001"), (5_001, "VERIDOR-OMITTED-001")] {
        document["findings"] = std::iter::repeat_n(&findings[0], total - 3).chain(&findings).cloned().collect();
        project.write("run.json", document.to_string());
        let printed = project.veridor(&["report", "--from-run", "run.json", "--format", "sarif"]).exits(0).stdout;
        let run = &printed.parse::<Value>().unwrap()["runs"][0];
        let results = run["results"].as_array().unwrap();
        assert_eq!(results.len(), 5_000);
        assert_eq!(
            [0, 1, 4_999].map(|at| &results[at]["ruleId"]),
            ["VERIDOR-LEAK-001", "VERIDOR-AUTHZ-001", last_rule]
        );
        let last = &results[4_999];
        assert_eq!(run["tool"]["driver"]["rules"][last["ruleIndex"].as_u64().unwrap() as usize]["id"], last_rule);
        assert_eq!(last["message"].to_string().contains("gravest 4999 of 5001"), total > 5_000);
    }
}
