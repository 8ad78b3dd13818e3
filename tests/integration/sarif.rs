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
