//! `veridor query`, the cookbook, and rows in other programs.

use serde_json::json;

use crate::support::invoices::*;
use crate::support::past::{Past, outage, past, refused};
use crate::support::{BOB_TOKEN, Project, Reply, in_repository};

fn report(project: &Project, arguments: &[&str], columns: &[&str]) -> Vec<String> {
    project.json(&[&["query"], arguments].concat()).exits(0).list("", columns)
}

fn in_days(days: i64) -> String {
    (chrono::Utc::now() + chrono::Duration::days(days)).format("%F").to_string()
}

/// A leak that was fixed after two days, and one that has been open for five, through an outage.
fn two_leaks() -> Project {
    past([
        (360, refused()),
        (336, invoice()),
        (312, outage()),
        (288, refused()),
        (120, invoice()),
        (96, invoice()),
        (12, outage()),
    ])
}

#[test]
fn every_file_in_queries_is_a_report_that_runs_as_it_is() {
    let project = two_leaks();
    let mut files: Vec<_> = std::fs::read_dir(in_repository("queries"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .collect();
    files.sort();
    let mut names = report(&Project::empty(), &[], &["name"]);
    names.sort();
    assert_eq!(names, files.iter().map(|file| file.file_stem().unwrap().to_str().unwrap()).collect::<Vec<_>>());
    let manual = std::fs::read_to_string(in_repository("docs/history.md")).unwrap();
    for (name, file) in names.iter().zip(&files) {
        assert!(manual.contains(&format!("| `{name}` |")), "{name}");
        assert_eq!(project.veridor(&["query", name, "--show"]).stdout, std::fs::read_to_string(file).unwrap());
        let rows = |arguments: &[&str]| project.json(arguments).exits(0).document.as_array().unwrap().len();
        assert_eq!(
            rows(&["query", name, "--suite", "veridor", "--branch", "main"]),
            rows(&["sql", "--file", file.to_str().unwrap()]),
            "{name}"
        );
    }
}

#[test]
fn a_wrong_name_or_parameter_is_refused() {
    let project = past([(1, refused())]);
    for (arguments, cause) in [
        (&["open-finding"][..], "lists them: open-findings"),
        (&["open_findings", "--since", "7d"], "has no parameter `since`"),
        (&["who-reached", "--param", "subjet=x"], "it takes subject, since"),
        (&["who-reached", "--param", "since=yesterday"], "is not a time or a run"),
        (&["expiring-waivers", "--param", "days=7d"], "not a number"),
        (&["open-findings", "--branch", "mian"], "no run in the ledger has that"),
    ] {
        project.veridor(&[&["query"], arguments].concat()).rejects(cause);
    }
}

#[test]
fn open_findings_time_to_fix_and_exposure_windows() {
    let project = two_leaks();
    assert_eq!(
        report(&project, &["open-findings"], &["identity", "verdict", "age_days", "first_commit"]),
        ["bob vulnerable 5.0 c4"]
    );
    assert_eq!(
        report(&project, &["time-to-fix"], &["outcome", "hours", "first_commit", "ended_commit"]),
        ["resolved 48.0 c1 c3"]
    );
    assert_eq!(report(&project, &["time-to-fix", "--param", "since=7d"], &["hours"]), [""; 0]);
    assert_eq!(
        report(
            &project,
            &["exposure-windows"],
            &["exposure", "hours", "hours_at_most", "opened_commit", "closed_commit"]
        ),
        [
            "marker ann 120.0 288.0 c4 -",
            "served 120.0 288.0 c4 -",
            "marker ann 48.0 72.0 c1 c3",
            "served 48.0 72.0 c1 c3"
        ]
    );
    assert_eq!(report(&project, &["exposure-windows", "--since", "1d"], &["opened_commit"]), ["c4"; 2]);
    let from_the_start = past([(2, invoice()), (1, refused())]);
    assert_eq!(report(&from_the_start, &["exposure-windows"], &["hours", "closed_commit"]), ["- c1"; 2]);
    assert_eq!(report(&project, &["exposure-windows", "--until", "git:c1"], &["closed_commit"]), ["c3"; 2]);
}

#[test]
fn only_a_measured_absence_ends_a_finding_and_only_a_changed_answer_resolves_it() {
    let outcome = |end: &dyn Fn(&mut Past)| {
        let mut history = Past::new();
        history.configure(|suite| add_check(suite, json!({"id": "me", "request": {"path": "/me"}, "expect": {"bob": {"status": 200}, "anonymous": {"status": 401}}})));
        history.run(2.0, invoice(), &[]);
        end(&mut history);
        history.finish().sql("SELECT outcome FROM finding_periods WHERE first_commit = 'c0'").join(" ")
    };
    assert_eq!(outcome(&|history| history.run(1.0, refused(), &[])), "resolved");
    assert_eq!(outcome(&|history| history.run(1.0, refused(), &["--only", "me"])), "open");
    assert_eq!(outcome(&|history| history.run(1.0, refused(), &["--branch", "topic"])), "open");
    assert_eq!(outcome(&|history| history.run(1.0, refused().cut(), &[])), "open");
    let owner_down = |history: &mut Past| {
        history.run_on(1.0, |request| if caller(request) == Caller::Ann { outage() } else { correct(request) }, &[]);
    };
    assert_eq!(outcome(&owner_down), "open");
    let described = |history: &mut Past| {
        history.configure(|suite| suite["checks"][0]["name"] = json!("described"));
        history.run(1.0, refused(), &[]);
    };
    assert_eq!(outcome(&described), "resolved");
    let widened = |history: &mut Past| {
        history.configure(|suite| *expectation(suite, "bob") = json!({"status": 201}));
        history.run(1.0, Reply::status(201), &[]);
    };
    assert_eq!(outcome(&widened), "redeclared");
    let dead = |history: &mut Past| {
        history.project.set("BOB_TOKEN", &BOB_TOKEN.replace('8', "0"));
        history.run(1.0, refused(), &[]);
    };
    assert_eq!(outcome(&dead), "open");
    for (edit, expected) in [
        (json!({"expect": {"ann": {"status": 200}, "bob": {"status": 200}}}), "redeclared"),
        (json!({"id": "renamed"}), "removed"),
        (json!({"name": "described"}), "open"),
    ] {
        let edited = |history: &mut Past| {
            history.configure(|suite| {
                suite["checks"][0].as_object_mut().unwrap().extend(edit.as_object().unwrap().clone())
            });
            history.run(1.0, invoice(), &[]);
        };
        assert_eq!(outcome(&edited), expected);
    }
}

#[test]
fn who_reached_names_the_gaps_in_which_nobody_looked() {
    let project = past([
        (400, refused()),
        (160, refused()),
        (150, invoice()),
        (140, invoice()),
        (100, outage()),
        (60, invoice()),
        (50, outage()),
    ]);
    let stretches = |flags: &[&str]| {
        let rows = report(
            &project,
            &[&["who-reached", "--param", "subject=invoice"], flags].concat(),
            &["identity", "state", "measurements"],
        );
        rows.iter().filter_map(|row| Some(row.strip_prefix("bob ")?.to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(stretches(&[]), ["withheld 1", "served 2", "not measured 0", "served 1", "not measured 0"]);
    assert_eq!(stretches(&["--param", "hours=100"]), ["withheld 1", "served 3"]);
    assert_eq!(stretches(&["--since", "10d", "--until", "6d"]), ["not measured 0", "withheld 1", "served 1"]);
    assert_eq!(stretches(&["--since", "1h"]), ["not measured 0"]);
    project.veridor(&["query", "who-reached", "--param", "subject=invoce"]).rejects("the nearest are: invoice");
    let leaky = past([(1, refused().text(crate::support::MARKER))]);
    assert!(report(&leaky, &["who-reached"], &["identity", "state"]).contains(&"bob marker seen".to_owned()));
    assert_eq!(report(&leaky, &["environment-differences"], &["answer"]), ["unknown"]);
}

#[test]
fn reach_over_time_flapping_and_cells_not_measured_lately() {
    let project = two_leaks();
    let reach = report(
        &project,
        &["reach-over-time", "--since", "git:c2"],
        &["identity", "git_commit", "served", "withheld", "unmeasured"],
    );
    assert_eq!(reach[8..], ["bob c3 0 1 0", "bob c4 1 0 0", "bob c5 1 0 0", "bob c6 0 0 1"]);
    assert_eq!(report(&project, &["flapping-cells"], &["identity", "changes", "openings"]), ["bob 3 2"]);
    assert_eq!(report(&project, &["flapping-cells", "--param", "changes=4"], &["identity"]), [""; 0]);
    assert_eq!(report(&project, &["not-measured-lately"], &["identity"]), [""; 0]);
    assert_eq!(
        report(&project, &["not-measured-lately", "--param", "days=3"], &["identity", "days", "reason"]),
        ["bob 4.0 server_error"]
    );
    assert_eq!(report(&past([(1, outage())]), &["not-measured-lately"], &["identity", "last_measured_at"]), ["bob -"]);
}

#[test]
fn environment_differences_waivers_and_the_slowest() {
    let mut history = Past::new();
    history.run(4.0, invoice(), &["--env", "live"]);
    history.run(3.0, refused(), &["--env", "live"]);
    history.run(2.0, outage(), &["--env", "preview"]);
    history.configure(|suite| {
        let waiver = |check: &str, days| json!({"check": check, "identity": "bob", "verdict": "vulnerable", "leak": true, "reason": "soon", "expires": in_days(days)});
        suite["waivers"] = json!([waiver("invoice", 10), waiver("me", 90)]);
        add_check(suite, json!({"id": "me", "request": {"path": "/me"}, "expect": {"ann": {"status": 200}, "bob": {"status": 200}}}));
    });
    history.run(1.0, invoice().after(std::time::Duration::from_millis(900)), &[]);
    let project = history.finish();
    assert_eq!(
        report(
            &project,
            &["environment-differences", "--env", "live"],
            &["subject", "identity", "answer", "other_environment", "other_answer"]
        ),
        [
            "invoice bob 404 refused preview unknown",
            "invoice bob 404 refused staging 200 served, with marker ann",
            "me ann not planned staging 200 served",
            "me bob not planned staging 200 served",
        ]
    );
    assert_eq!(report(&project, &["environment-differences"], &["subject"]).len(), 7);
    assert_eq!(report(&project, &["expiring-waivers"], &["subject", "days_left", "state"]), ["invoice 10 applied"]);
    assert_eq!(
        report(&project, &["slowest-operations", "--env", "staging", "--param", "limit=1"], &["subject"]),
        ["invoice"]
    );
}

#[test]
fn every_query_in_the_cookbook_finds_rows() {
    let mut history = Past::new();
    history.run(50.0, refused(), &[]);
    history.run(40.0, outage(), &[]);
    history.project.set("BOB_TOKEN", "expired-4d1e0c9a7b");
    history.run(30.0, refused(), &[]);
    history.project.set("BOB_TOKEN", BOB_TOKEN);
    history.run(20.0, invoice(), &[]);
    let project = history.finish();
    project.veridor(&["baseline", "accept", "git:c0", "--name", "reviewed"]).exits(0);
    let queries = crate::docs::blocks("docs/history.md", "sql");
    assert!(queries.len() >= 10);
    for query in queries {
        assert!(!project.sql(&query).is_empty(), "{query}");
    }
}

const HOSTILE: [&str; 2] = ["=1+1", "\u{1b}[2J<b>|,\"x\"\u{9b}"];

fn with_hostile_names() -> Project {
    let mut history = Past::new();
    history.configure(|suite| suite["checks"] = HOSTILE.iter().map(|id| check(id, "GET", "/invoices/1")).collect());
    [refused(), invoice()]
        .into_iter()
        .zip([2.0, 1.0])
        .for_each(|(reply, hours_ago)| history.run(hours_ago, reply, &[]));
    history.finish()
}

#[test]
fn a_hostile_name_stays_text_in_every_format_of_every_command() {
    let project = with_hostile_names();
    let commands: [&[&str]; 7] = [
        &["sql", "SELECT subject FROM matrix"],
        &["query", "open-findings"],
        &["matrix"],
        &["drift", "--since", "1d"],
        &["diff", "latest~1"],
        &["timeline", HOSTILE[0]],
        &["timeline", HOSTILE[1]],
    ];
    for (command, format) in commands
        .iter()
        .flat_map(|command| ["table", "csv", "json", "jsonl", "markdown"].map(|format| (command, format)))
    {
        let outcome = project.veridor(&[command, &["--format", format][..]].concat()).exits(0);
        let (printed, context) = (&outcome.stdout, format!("{command:?} {format}:\n{}", outcome.stdout));
        assert!(printed.contains("=1+1") || printed.contains("u001b"), "{context}");
        assert!(!(printed.clone() + &outcome.stderr).contains(['\u{1b}', '\u{9b}']), "{context}");
        match format {
            "csv" => {
                let records =
                    csv::Reader::from_reader(printed.as_bytes()).into_records().map(Result::unwrap).collect::<Vec<_>>();
                assert!(records.iter().flatten().all(|field| !field.starts_with('=')), "{context}");
            }
            "markdown" => assert!(!printed.contains("<b>") && !printed.contains(";|"), "{context}"),
            _ => {}
        }
    }
}

#[test]
#[ignore = "needs DuckDB, which .ci/run installs"]
fn duckdb_reads_csv_and_json_lines_and_gets_the_same_counts() {
    let project = with_hostile_names();
    let by_duckdb = |query: &str| {
        let script = "import duckdb, sys\nfor row in duckdb.sql(sys.argv[1]).fetchall(): print(*['-' if v is None else v for v in row])";
        let output =
            project.command(in_repository("target/venv/bin/python")).args(["-c", script, query]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect::<Vec<_>>()
    };
    for (view, group) in [
        ("probes", "status"),
        ("matrix", "access"),
        ("runs", "exit_code"),
        ("findings", "verdict"),
        ("transitions", "kind"),
        ("marker_sightings", "identity"),
    ] {
        let counts = |source: &str| {
            format!(
                "SELECT {group}, count(*), count(DISTINCT {}) FROM {source} GROUP BY 1 ORDER BY 1",
                if view == "runs" { "run_id" } else { "subject" }
            )
        };
        for format in ["csv", "jsonl"] {
            project.write(
                &format!("rows.{format}"),
                project.veridor(&["sql", &format!("SELECT * FROM {view}"), "--format", format]).stdout,
            );
            assert_eq!(by_duckdb(&counts(&format!("'rows.{format}'"))), project.sql(&counts(view)), "{view} {format}");
        }
    }
    assert_eq!(by_duckdb("SELECT DISTINCT subject FROM 'rows.csv' WHERE subject LIKE '%1+1'"), ["'=1+1"]);
    project.veridor(&["ledger", "export", "--output", "runs.jsonl"]).exits(0);
    assert_eq!(
        by_duckdb("SELECT count(*) FROM 'runs.jsonl' WHERE kind = 'probe'"),
        project.sql("SELECT count(*) FROM probes")
    );
}
