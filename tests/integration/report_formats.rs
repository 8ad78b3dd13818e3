//! `veridor report` and `run --report`.

use serde_json::{Value, json};

use crate::support::invoices::*;
use crate::support::past::{outage, refused};
use crate::support::{Project, Reply, Request, shared, wait_until};

const FORMATS: [&str; 8] = ["html", "sarif", "junit", "gitlab-sast", "codequality", "markdown", "json", "csv"];
const MARKUP: &str = "=<b>&amp; \"]]> [x](http://a.test) `c` *d* | {0} \u{1b}[2J \u{ffff}\n# é";

/// A project with a file for each format, named after it.
fn reported(
    handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    edit: impl FnOnce(&mut Value),
    exit: i32,
) -> Project {
    let (_server, project) = scene(handler, edit);
    let reports = FORMATS.map(|format| format!("--report={format}={format}"));
    project
        .run(&[&reports.each_ref().map(String::as_str)[..], &["--retries", "0", "--require-complete"]].concat())
        .exits(exit);
    project
}

fn with_markup(suite: &mut Value) {
    (suite["checks"][0]["id"], suite["checks"][0]["name"], suite["name"]) =
        (json!(MARKUP), json!(MARKUP.repeat(9)), json!(MARKUP));
}

/// Every probe matches, and bob is not proven live.
fn unproven(request: &Request) -> Reply {
    if caller(request) == Caller::Stranger { refused() } else { correct(request) }
}

#[test]
fn a_green_run_is_clean_in_every_format() {
    let project = reported(correct, unedited, 0);
    assert_eq!(project.read_json("codequality"), json!([]));
    assert_eq!(
        (&project.read_json("gitlab-sast")["scan"]["status"], &project.read_json("gitlab-sast")["vulnerabilities"]),
        (&json!("success"), &json!([]))
    );
    assert!(project.read("junit").contains(r#"<testsuites name="veridor" tests="4" failures="0" errors="0">"#));
    assert!(project.read("markdown").starts_with("## Veridor run: PASSED (exit 0)\n\n3/3 probes matched"));
    assert_eq!(project.read("csv").lines().filter(|row| row.ends_with(",PASSED,0")).count(), 3);
}

#[test]
fn a_red_run_has_its_finding_in_every_format() {
    let project = reported(bob_gets(invoice()), unedited, 1);
    let line = project
        .read("veridor.json")
        .lines()
        .collect::<Vec<_>>()
        .iter()
        .rposition(|line| line.contains("\"bob\""))
        .unwrap()
        + 1;
    let issue = &project.read_json("codequality")[0];
    assert_eq!(
        (&issue["severity"], &issue["location"]),
        (&json!("blocker"), &json!({"path": "veridor.json", "lines": {"begin": line}}))
    );
    let sast = project.read_json("gitlab-sast");
    let vulnerability = &sast["vulnerabilities"][0];
    assert_eq!(
        (&sast["scan"]["status"], &vulnerability["severity"], &vulnerability["location"]["start_line"]),
        (&json!("success"), &json!("Critical"), &json!(line))
    );
    let junit = project.read("junit");
    assert!(
        junit.contains(r#"tests="4" failures="2" errors="0""#)
            && junit.contains("name=\"invoice as bob\">\n      <failure type=\"vulnerable\""),
        "{junit}"
    );
    assert!(
        project
            .read("csv")
            .contains(",invoice,bob,GET,/invoices/1,200,served,false,false,,vulnerable,confirmed,false,")
    );

    let markdown = project.read("markdown");
    assert!(
        markdown.contains("FAILED (exit 1)") && markdown.contains("| vulnerable (confirmed) | invoice as bob |"),
        "{markdown}"
    );
    assert!(markdown.contains("\n    curl -i -H \"Authorization: Bearer ${BOB_TOKEN}\""), "{markdown}");
}

#[test]
fn an_unmeasured_run_looks_clean_in_no_format() {
    for project in [reported(|_| outage(), unedited, 3), reported(unproven, unedited, 3)] {
        assert_eq!(project.read_json("sarif")["runs"][0]["results"][0]["properties"]["verdict"], "inconclusive");
        let sast = project.read_json("gitlab-sast");
        assert_eq!(
            (&sast["scan"]["status"], &sast["vulnerabilities"][0]["severity"]),
            (&json!("failure"), &json!("Unknown"))
        );
        assert_eq!(project.read_json("codequality")[0]["severity"], "major");
        let junit = project.read("junit");
        assert!(
            junit.contains("name=\"invoice as bob\">\n      <error")
                && junit.contains("<error type=\"exit_3\"")
                && !junit.contains("<skipped"),
            "{junit}"
        );
        assert!(project.read("markdown").starts_with("## Veridor run: NOT MEASURED (exit 3)"));
        assert!(project.read("csv").lines().skip(1).all(|row| row.ends_with(",NOT MEASURED,3")));
    }
}

#[test]
fn a_killed_run_is_reported_as_not_measured() {
    let (server, project) = scene(bob_gets(refused().stalled()), unedited);
    let mut running = project.spawn(&["run"]);
    wait_until("it stalls", || traffic(&server).len() == 2);
    running.signal("KILL");
    running.wait();
    project.veridor(&["report"]).exits(0).prints("NOT MEASURED (exit 3)").prints("the run is incomplete");
    project.veridor(&["report", "--format", "gitlab-sast"]).exits(0).prints(r#""status": "failure""#);
}

#[test]
fn a_later_report_equals_the_one_made_during_the_run() {
    let project = reported(bob_gets(invoice()), with_markup, 1);
    let run_id = project.read_json("json")["run_id"].as_str().unwrap().to_owned();
    std::fs::remove_file(project.path("veridor.json")).unwrap();
    let elsewhere = reported(correct, unedited, 0);
    elsewhere.write("runs.jsonl", project.veridor(&["ledger", "export"]).stdout);
    elsewhere.write("run.json", project.read("json").replace('\n', "\r\n"));
    elsewhere.veridor(&["ledger", "import", "runs.jsonl"]).exits(0);
    for format in FORMATS {
        for (place, source) in
            [(&project, &[][..]), (&elsewhere, &[&*run_id]), (&elsewhere, &["--from-run", "run.json"])]
        {
            assert_eq!(
                place.veridor(&[&["report", "--format", format], source].concat()).exits(0).stdout,
                project.read(format),
                "{format} {source:?}"
            );
        }
    }
}

#[test]
fn markup_in_a_name_stays_text() {
    let project = reported(bob_gets(invoice()), with_markup, 1);
    assert!(FORMATS.iter().all(|format| !project.read(format).contains('\u{1b}')));
    let description =
        project.read_json("gitlab-sast")["vulnerabilities"][0]["description"].as_str().unwrap().to_owned();
    for markdown in [project.read("markdown"), description] {
        let prose = markdown.lines().filter(|line| !line.starts_with("    ")).collect::<Vec<_>>().join("\n");
        assert!(prose.contains(r#"=&lt;b&gt;&amp;amp; "\]\]&gt; \[x\](http://a.test) \`c\` \*d\* \| {0}"#), "{prose}");
        assert!(!prose.contains("<b>") && !prose.contains("\n# "), "{prose}");
    }
    assert!(project.read("junit").contains("classname=\"=&lt;b&gt;&amp;amp; &quot;]]&gt; "));
    assert!(project.read("csv").contains(",\"'=<b>"));
    assert!(
        project.read_json("sarif")["runs"][0]["results"][0]["message"]["text"]
            .as_str()
            .unwrap()
            .contains(r"\[x\](http://a.test) `c` *d* | {{0}}")
    );
}

#[test]
fn findings_on_one_line_keep_apart_and_a_waiver_shows() {
    let (server, project) = scene(|_| invoice(), unedited);
    let mut suite = edited(&server, |suite| suite["checks"] = many_checks(2));
    suite["waivers"] = json!([{"check": "invoice-2", "identity": "bob", "verdict": "vulnerable", "leak": true, "reason": "soon", "expires": "2099-01-01"}]);
    let outside = Project::empty();
    outside.write("suite.json", suite.to_string());
    project.run(&["--config", outside.path("suite.json").to_str().unwrap(), "--no-prove-liveness"]).exits(1);
    let report = |format: &str| project.veridor(&["report", "--format", format]).exits(0).stdout;
    let distinct = |items: &Value, pointer: &str| {
        items
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item.pointer(pointer).unwrap().to_string())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let [sarif, sast, quality] =
        ["sarif", "gitlab-sast", "codequality"].map(|format| report(format).parse::<Value>().unwrap());
    assert_eq!(distinct(&sarif["runs"][0]["results"], "/partialFingerprints/primaryLocationLineHash").len(), 3);
    assert_eq!(distinct(&sast["vulnerabilities"], "/identifiers/0/value").len(), 4);
    assert_eq!(
        (distinct(&quality, "/fingerprint").len(), Vec::from_iter(distinct(&quality, "/location/path"))),
        (4, vec!["\"suite.json\"".to_owned()])
    );
    assert_eq!(quality[3]["severity"], "info");
    assert!(report("junit").contains("<skipped type=\"vulnerable\" message=\"waived through 2099-01-01 (soon)"));
}

#[test]
fn gitlab_keeps_named_environments_apart_whatever_their_addresses() {
    let identifiers = |flags: &[&str]| {
        let (_server, project) = scene(bob_gets(invoice()), unedited);
        project.run(&[&["--report=gitlab-sast=sast", "--report=codequality=quality"], flags].concat()).exits(1);
        let (sast, quality) = (&project.read_json("sast")["vulnerabilities"][0], &project.read_json("quality")[0]);
        [&sast["id"], &sast["identifiers"][0]["value"], &sast["name"], &quality["fingerprint"], &quality["description"]]
            .map(Value::clone)
    };
    let (staging, unnamed) = (identifiers(&["--env", "staging"]), identifiers(&[]));
    assert_eq!((&staging, &unnamed), (&identifiers(&["--env", "staging"]), &identifiers(&[])));
    for other in [identifiers(&["--env", "production"]), unnamed] {
        assert!(staging.iter().zip(&other).all(|(one, other)| one != other), "{staging:?} {other:?}");
    }
}

#[test]
fn markdown_stays_under_a_mebibyte_and_says_what_it_cut() {
    let long = |number| check(&format!("{number}{}", "*".repeat(900)), "GET", "/invoices/1");
    let (_server, project) = scene(bob_gets(invoice()), |suite| suite["checks"] = (0..600).map(long).collect());
    project.run(&["--report", "markdown=summary.md", "--no-prove-liveness"]).exits(1);
    let markdown = project.read("summary.md");
    let shown = markdown.lines().filter(|line| line.starts_with("| vulnerable")).count();
    assert!(markdown.len() < 1 << 20 && shown > 100);
    assert!(
        markdown.contains(&format!("{} of 600 findings left out", 600 - shown))
            && markdown.contains("not proof of enforcement")
    );
}

#[test]
fn drift_and_maps_render_as_markdown_and_in_no_format_for_findings() {
    use crate::support::table::{CLOSED, OPEN, Table};
    let table = Table::new(&[CLOSED]);
    let report = |arguments: &[&str]| table.project.veridor(&[&["report"], arguments].concat());
    table.map(&["--matrix", "base.json"]).exits(0);
    report(&[]).exits(0).prints("## Veridor map: not gated");
    table
        .project
        .write("drift.json", table.project.drift(&["--since", "1h", "--fail-on-drift", "any"]).exits(3).stdout);
    report(&["--from-drift", "drift.json"]).exits(0).prints("NOT MEASURED (exit 3)");
    table.deploy(&[OPEN]);
    table.map(&["--baseline", "base.json", "--fail-on-drift", "--drift", "drift.json"]).exits(1);
    for source in [&[][..], &["--from-drift", "drift.json"]] {
        report(source)
            .exits(0)
            .prints("FAILED (exit 1)")
            .prints("| reach_opened | GET /invoices/{id} as bob | 404 refused -&gt; 200 served |");
        report(&[source, &["--format", "sarif"]].concat()).rejects("has no findings to put in that format");
    }
    report(&["--from-drift", "base.json"]).rejects("not the whole JSON of a drift");
    report(&["--from-run", "base.json"]).rejects("is an exported baseline");
    report(&["--output", "veridor.json"]).rejects("would overwrite the configuration");
    table.project.run(&["--report", "pdf=out.pdf"]).exits(2).warns("the formats are sarif, junit");
    table.project.run(&["--report", "csv=a", "--report", "junit=a"]).rejects("would overwrite");
}

#[test]
fn coverage_does_not_write_over_a_ledger() {
    let (_server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    project.write("api.yaml", "paths: {'/invoices/{id}': {get: {}}}");
    for flag in ["--coverage", "--badge"] {
        project
            .veridor(&["coverage", "--openapi", "api.yaml", flag, ".veridor/ledger.db"])
            .rejects("would overwrite the ledger");
    }
    assert_eq!(project.sql("SELECT verb FROM runs"), ["run"]);
}

pub fn schema_errors(project: &Project, format: &str) -> String {
    let (program, arguments, schema): (_, &[&str], _) = match format {
        "junit" => ("xmllint", &["--noout", "--nonet", format, "--schema"], "junit-10.xsd"),
        "sarif" => {
            ("/usr/bin/python3", &["-W", "ignore", "-m", "jsonschema", "--instance", format], "sarif-schema-2.1.0.json")
        }
        _ => (
            "/usr/bin/python3",
            &["-W", "ignore", "-m", "jsonschema", "--instance", format],
            "gitlab-sast-report-format-15.2.1.json",
        ),
    };
    let output = project.command(program).args(arguments).arg(shared("data/schemas").join(schema)).output().unwrap();
    if output.status.success() { String::new() } else { String::from_utf8(output.stderr).unwrap() }
}

#[test]
fn the_outputs_extension_chooses_the_format() {
    let (_server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    for (name, format) in [("a.sarif", "sarif"), ("a.XML", "junit"), ("a.html", "html"), ("a.txt", "markdown")] {
        project.veridor(&["report", "--output", name]).exits(0);
        assert_eq!(project.read(name), project.veridor(&["report", "--format", format]).stdout);
    }
}

#[test]
fn a_map_is_not_taken_for_a_run_in_silence() {
    let (_server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    assert_eq!(project.veridor(&["report"]).stderr, "");
    project.write("api.json", json!({"openapi": "3.0.3", "paths": {"/invoices/1": {"get": {}}}}).to_string());
    let map = project.map("api.json", &[]).run_id();
    project.veridor(&["report"]).exits(0).warns(&format!("for the newer map, name {map}"));
    project.run(&["--baseline", &map]).rejects("names a map");
}

mod outside_data {
    use super::*;

    #[test]
    #[ignore = "needs ../shared/data, xmllint and Python's jsonschema"]
    fn green_red_and_unmeasured_runs_are_valid_against_the_schemas() {
        let long_markup = |suite: &mut Value| suite["checks"][0]["id"] = json!(MARKUP.repeat(9));
        for project in [
            reported(correct, unedited, 0),
            reported(bob_gets(invoice()), long_markup, 1),
            reported(|_| outage(), with_markup, 3),
            reported(unproven, unedited, 3),
        ] {
            for (format, valid, invalid) in [
                ("sarif", "2.1.0\"", "2.0.0\""),
                ("gitlab-sast", "\"sast\"", "\"dast\""),
                ("junit", " tests=", " cases="),
            ] {
                assert_eq!(schema_errors(&project, format), "", "{format}");
                project.write(format, project.read(format).replace(valid, invalid));
                assert_ne!(schema_errors(&project, format), "", "the validator of {format} accepts anything");
            }
        }
    }
}

#[test]
fn junit_passes_no_unproven_refusal_beside_a_dead_identity() {
    let project = reported(
        unproven,
        |suite| {
            let login = json!([{"path": "/login", "expect_status": 418}]);
            suite["identities"]["cy"] = json!({"session": {"login": login}});
            *expectation(suite, "cy") = json!({"access": "refused"});
        },
        3,
    );
    assert_eq!(project.read_json("json")["liveness"]["dead"], json!(["cy"]));
    let junit = project.read("junit");
    assert!(junit.contains("name=\"invoice as bob\">\n      <error type=\"unproven\""), "{junit}");
}
