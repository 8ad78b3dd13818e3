//! The history commands on a year of runs, and on a tenth of that.

use std::io::BufWriter;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::forge::Export;
use crate::measure::{Measurement, VERIDOR, measure, median};
use crate::nginx::Nginx;
use crate::throughput::{MARKER, OTHER, OWNER, suite};

/// With three identities, 2,001 probes.
const CHECKS: usize = 667;
const SIZES: [usize; 2] = [100, 1_000];
const HOURS_APART: f64 = 8.0;
const ROUNDS: usize = 7;

/// A title, the arguments, and what a right answer holds.
type Case<'c> = (&'c str, &'c [&'c str], &'c str);

const QUICK: [Case<'_>; 5] = [
    ("`drift --since 7d`", &["drift", "--since", "7d"], "2001 compared"),
    ("`matrix`", &["matrix"], "invoice-666"),
    ("`timeline`", &["timeline", "invoice-7"], "reach_opened"),
    ("`diff`", &["diff", "latest~5", "latest"], "resolved invoice-7 as other"),
    ("`log`", &["log"], "commit-99"),
];

/// A new directory with the suite, and the runs to copy. It is kept, so that one can try queries there.
fn prepare(name: &str) -> (PathBuf, Nginx, Export) {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let _ = std::fs::remove_dir_all(&root);
    std::fs::create_dir_all(&root).unwrap();
    let nginx = target();
    let url = format!("http://127.0.0.1:{}", nginx.port);
    std::fs::write(root.join("veridor.json"), suite(&url, CHECKS).to_string()).unwrap();
    let templates = templates(&root, &url);
    (root, nginx, templates)
}

/// Returns the directory to run commands in.
pub fn large_ledger() -> PathBuf {
    let (root, _nginx, templates) = prepare("viewer");
    ledger(&root, &templates, SIZES[1]).0
}

pub fn main() {
    let (root, nginx, templates) = prepare("history");
    findings_growth(&root, &format!("http://127.0.0.1:{}", nginx.port));
    standing_findings(&root, &format!("http://127.0.0.1:{}", nginx.port));
    let ledgers = SIZES.map(|runs| ledger(&root, &templates, runs));

    println!("| | {} runs | {} runs | Ratio |\n|---|---|---|---|", SIZES[0], SIZES[1]);
    let row = |title: &str, [small, large]: [f64; 2], unit: &str, digits: usize| {
        println!("| {title} | {small:.digits$}{unit} | {large:.digits$}{unit} | {:.1} |", large / small);
    };
    let events = ledgers.each_ref().map(|(directory, _)| {
        let rows =
            measure(directory, VERIDOR, &["sql", "SELECT count(*) AS n FROM events", "--format", "jsonl"]).stdout;
        rows.parse::<Value>().unwrap()["n"].as_f64().unwrap()
    });
    row("Events", events, "", 0);
    let bytes =
        |index: usize| ledgers[index].0.join(".veridor/ledger.db").metadata().unwrap().len() as f64 / events[index];
    row("Bytes an event", [0, 1].map(bytes), "", 0);
    let checked = |directory: &Path, arguments: &[&str], expected: &str| {
        let measured = measure(directory, VERIDOR, arguments);
        assert!(measured.stdout.contains(expected), "{arguments:?} did not print {expected}:\n{}", measured.stdout);
        measured
    };
    let milliseconds = |directory: &Path, arguments: &[&str], expected| {
        median((0..ROUNDS).map(|_| checked(directory, arguments, expected).seconds * 1000.0).collect())
    };
    for (title, arguments, expected) in QUICK {
        row(title, ledgers.each_ref().map(|(directory, _)| milliseconds(directory, arguments, expected)), " ms", 0);
    }
    let long = |title: &str, measured: [&Measurement; 2]| {
        let [small, large] =
            measured.map(|measured| format!("{:.2} s, {:.0} MiB", measured.seconds, measured.peak_mib));
        println!("| {title} | {small} | {large} | {:.1} |", measured[1].seconds / measured[0].seconds);
    };
    long("`ledger import`", ledgers.each_ref().map(|(_, import)| import));
    long(
        "`ledger verify`",
        ledgers.each_ref().map(|(directory, _)| checked(directory, &["ledger", "verify"], "ok: ")).each_ref(),
    );
    for (title, command) in [
        ("`ledger export`", "ledger export"),
        ("`sql`: all of `probes` as CSV", "sql 'SELECT * FROM probes' --format csv --timeout 600"),
        ("`sql`: all of `matrix` as CSV", "sql 'SELECT * FROM matrix' --format csv --timeout 600"),
        ("`sql`: all of `transitions`", "sql 'SELECT * FROM transitions' --format csv --timeout 600"),
    ] {
        let script = format!("exec '{VERIDOR}' {command} > /dev/null");
        long(title, ledgers.each_ref().map(|(directory, _)| measure(directory, "sh", &["-c", &script])).each_ref());
    }
    let reports: Vec<Value> =
        serde_json::from_str(&measure(&root, VERIDOR, &["query", "--format", "json"]).stdout).unwrap();
    for name in reports.iter().map(|report| report["name"].as_str().unwrap()) {
        long(
            &format!("`query {name}`"),
            ledgers.each_ref().map(|(directory, _)| measure(directory, VERIDOR, &["query", name])).each_ref(),
        );
    }

    let one_check =
        ["run", "--config", "../veridor.json", "--only", "invoice-1", "--env", "staging", "--branch", "main"];
    let empty = root.join("empty");
    std::fs::create_dir(&empty).unwrap();
    let [on_empty, on_large] =
        [&empty, &ledgers[1].0].map(|directory| milliseconds(directory, &one_check, "3/3 probes matched"));
    println!(
        "\nA run of one check: {on_empty:.0} ms on a new ledger and {on_large:.0} ms on the large one, {:.2} times that.",
        on_large / on_empty
    );
}

/// Times `query open-findings` on 2,000 and on 20,000 findings, in two shapes of history. Both alternate between runs
/// with the findings and runs without them, because a finding that ends costs the most.
fn findings_growth(root: &Path, url: &str) {
    println!("| `query open-findings` | 2,000 findings | 20,000 findings | Ratio |\n|---|---|---|---|");
    for (title, shapes) in
        [("Many findings in 4 runs", [(500, 4), (5_000, 4)]), ("2 findings in many runs", [(2, 1_000), (2, 10_000)])]
    {
        let [small, large] = shapes.map(|(checks, runs)| {
            let directory = root.join(format!("findings-{checks}-{runs}"));
            ledger_of_findings(&directory, url, checks, runs);
            let time = |_| {
                let measured =
                    measure(&directory, VERIDOR, &["query", "open-findings", "--format", "jsonl", "--timeout", "600"]);
                assert_eq!(measured.stdout.lines().count(), checks);
                measured.seconds * 1000.0
            };
            median((0..ROUNDS).map(time).collect())
        });
        println!("| {title} | {small:.0} ms | {large:.0} ms | {:.1} |", large / small);
    }
    println!();
}

/// Times a run that must date 100 findings, which every earlier run of its history had too.
fn standing_findings(root: &Path, url: &str) {
    let [short, long] = [1, 1_000].map(|runs| {
        let (directory, open) = (root.join(format!("standing-{runs}")), format!("{url}/open"));
        std::fs::create_dir(&directory).unwrap();
        std::fs::write(directory.join("veridor.json"), suite(url, 100).to_string()).unwrap();
        record(&directory, &open);
        let templates = Export::read(&measure(&directory, VERIDOR, &["ledger", "export"]).stdout);
        let history = (1..runs).map(|back| templates.runs[0].moved(f64::from(back), &json!({})));
        templates.write(history, &mut BufWriter::new(std::fs::File::create(directory.join("export.jsonl")).unwrap()));
        if runs > 1 {
            measure(&directory, VERIDOR, &["ledger", "import", "export.jsonl"]);
        }
        let time = |_| {
            let start = std::time::Instant::now();
            record(&directory, &open);
            start.elapsed().as_secs_f64() * 1000.0
        };
        median((0..ROUNDS).map(time).collect())
    });
    println!("A run with 100 standing findings: {short:.0} ms after one such run, and {long:.0} ms after 1,000.\n");
}

/// Every check has a finding in the newest run, and in every second run before it. The runs between them have a
/// suite that was edited, so that the declarations must be compared.
fn ledger_of_findings(directory: &Path, url: &str, checks: usize, runs_with_findings: usize) {
    std::fs::create_dir(directory).unwrap();
    let mut suite = suite(url, checks);
    for (prefix, name) in [("/open", "before"), ("", "after")] {
        suite["checks"][0]["name"] = json!(name);
        std::fs::write(directory.join("veridor.json"), suite.to_string()).unwrap();
        record(directory, &format!("{url}{prefix}"));
    }
    let templates = Export::read(&measure(directory, VERIDOR, &["ledger", "export"]).stdout);
    std::fs::remove_dir_all(directory.join(".veridor")).unwrap();
    let history = (0..runs_with_findings * 2).map(|back| templates.runs[back % 2].moved(back as f64 + 1.0, &json!({})));
    templates.write(history, &mut BufWriter::new(std::fs::File::create(directory.join("export.jsonl")).unwrap()));
    measure(directory, VERIDOR, &["ledger", "import", "export.jsonl"]);
}

/// Under /leaky, the other identity is served one invoice, and under /open all of them. Under /down, its requests fail.
fn target() -> Nginx {
    Nginx::start(|port| {
        format!(
            "server {{ listen 127.0.0.1:{port}; set $case \"$uri $http_authorization\"; location / {{
                if ($http_authorization = '{OWNER}') {{ return 200 '{MARKER} $uri'; }}
                if ($case = '/leaky/invoices/7 {OTHER}') {{ return 200 '{MARKER}'; }}
                if ($case ~ '^/open/.* {OTHER}') {{ return 200 '{MARKER}'; }}
                if ($case ~ '^/down/.* {OTHER}') {{ return 503; }}
                if ($http_authorization = '{OTHER}') {{ return 404 'not found'; }}
                return 401 'who are you'; }} }}"
        )
    })
}

/// Three real runs: a correct one, one with a leak, and one with an outage.
fn templates(root: &Path, url: &str) -> Export {
    for prefix in ["", "/leaky", "/down"] {
        record(root, &format!("{url}{prefix}"));
    }
    Export::read(&measure(root, VERIDOR, &["ledger", "export"]).stdout)
}

/// Makes one run, which may fail its gate.
fn record(directory: &Path, base_url: &str) {
    let flags = ["--no-prove-liveness", "--retries", "0", "--env", "staging", "--branch", "main"];
    let mut run = std::process::Command::new(VERIDOR);
    run.args(["run", "--base-url", base_url])
        .args(flags)
        .current_dir(directory)
        .env_remove("VERIDOR_LEDGER")
        .output()
        .unwrap();
}

/// In every 50 runs, one is an outage and three have the leak.
fn ledger(root: &Path, templates: &Export, runs: usize) -> (PathBuf, Measurement) {
    let directory = root.join(runs.to_string());
    std::fs::create_dir(&directory).unwrap();
    let history = (0..runs).rev().map(|back| {
        let template = match back % 50 {
            3..=5 => 1,
            12 => 2,
            _ => 0,
        };
        templates.runs[template]
            .moved(back as f64 * HOURS_APART + 1.0, &json!({"git_commit": format!("commit-{}", runs - back)}))
    });
    let export = directory.join("export.jsonl");
    templates.write(history, &mut BufWriter::new(std::fs::File::create(&export).unwrap()));
    let import = measure(&directory, VERIDOR, &["ledger", "import", "export.jsonl"]);
    std::fs::remove_file(export).unwrap();
    (directory, import)
}
