//! Veridor, Hurl and wrk against one nginx, from reading the configuration to the last report on disk.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use crate::hurl;
use crate::measure::{Measurement, VERIDOR, measure, median};
use crate::nginx::Nginx;

const CHECKS: usize = 10_000;
const ROUNDS: usize = 9;
const ROUNDS_OF_SIX_PROBES: usize = 101;
const JOBS: usize = 16;
const WITHOUT_CONTROLS: &[&str] = &["--no-prove-liveness"];
pub const MARKER: &str = "vdr-Bn7Ch4Mk9Rt2Xq5Lp8Ws3Zd6";
pub const OWNER: &str = "Bearer owner-5d0c7a91e3f6";
pub const OTHER: &str = "Bearer other-b84e2f60c9a7";

/// One nginx, and the certificate that it presents if its URL is https.
struct Target {
    url: String,
    ca_file: Option<PathBuf>,
}

pub fn main() {
    let (hurl, keys) = (hurl::program(), tempfile::tempdir().unwrap());
    let (certificate, key) = (keys.path().join("certificate.pem"), keys.path().join("key.pem"));
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    std::fs::write(&certificate, issued.cert.pem()).unwrap();
    std::fs::write(&key, issued.signing_key.serialize_pem()).unwrap();
    let tls = format!(
        "ssl; ssl_protocols TLSv1.3; ssl_certificate {}; ssl_certificate_key {}",
        certificate.display(),
        key.display()
    );
    let (plain, secure) = (nginx(""), nginx(&tls));
    let http = Target { url: format!("http://127.0.0.1:{}", plain.port), ca_file: None };
    let https = Target { url: format!("https://127.0.0.1:{}", secure.port), ca_file: Some(certificate) };
    side_by_side("HTTP", &http, &hurl, true);
    side_by_side("HTTPS", &https, &hurl, false);
    six_probes(&http, &hurl);
}

/// `tls` continues the `listen` directive.
fn nginx(tls: &str) -> Nginx {
    Nginx::start(|port| {
        let invoice = format!("{MARKER:x>1024}");
        format!(
            "keepalive_requests 1000000;
            server {{
                listen 127.0.0.1:{port} {tls};
                default_type text/plain;
                location / {{
                    if ($http_authorization = '{OWNER}') {{ return 200 '{invoice}'; }}
                    if ($http_authorization = '{OTHER}') {{ return 404 'not found'; }}
                    return 401 'who are you';
                }}
            }}"
        )
    })
}

/// Returns a directory with the suite and Hurl's files, and Hurl's arguments.
fn workplace(target: &Target, checks: usize, hurl_files: usize) -> (tempfile::TempDir, Vec<String>) {
    let directory = tempfile::tempdir().unwrap();
    let mut suite = suite(&target.url, checks);
    let mut arguments = vec!["--test".to_owned(), format!("--jobs={JOBS}")];
    if let Some(ca_file) = &target.ca_file {
        suite["target"]["ca_file"] = json!(ca_file);
        arguments.push(format!("--cacert={}", ca_file.display()));
    }
    std::fs::write(directory.path().join("veridor.json"), suite.to_string()).unwrap();
    let files = hurl::write_files(directory.path(), &target.url, checks, hurl_files);
    arguments.extend(files.iter().map(|file| file.display().to_string()));
    (directory, arguments)
}

/// The tools take turns, so that a slow minute of the machine falls on all of them.
fn side_by_side(title: &str, target: &Target, hurl: &str, measures_growth: bool) {
    let (directory, hurl_arguments) = workplace(target, CHECKS, JOBS);
    let tenfold = measures_growth.then(|| workplace(target, CHECKS * 10, 0).0);
    let (directory, hurl_arguments) = (directory.path(), Vec::from_iter(hurl_arguments.iter().map(String::as_str)));
    let (mut limits, mut columns) = (Vec::new(), [const { Vec::new() }; 4]);
    for round in 0..ROUNDS {
        limits.push(requests_a_second_by_wrk(directory, &target.url));
        columns[0].push(measure(directory, hurl, &hurl_arguments));
        columns[1].push(veridor(directory, CHECKS, WITHOUT_CONTROLS));
        columns[2].push(veridor(directory, CHECKS, &[]));
        // The large suite takes longer than all the rest, so it joins only every third round.
        if let Some(tenfold) = tenfold.as_ref().filter(|_| round % 3 == 0) {
            columns[3].push(veridor(tenfold.path(), CHECKS * 10, WITHOUT_CONTROLS));
        }
    }
    let limit = median(limits);
    let seconds = |column: usize| median(columns[column].iter().map(|run| run.seconds).collect());
    let peak = |column: usize| columns[column].iter().map(|run| run.peak_mib).fold(0.0, f64::max);
    println!(
        "| {title} | Requests | Seconds | Requests a second | Of wrk's {limit:.0} | Peak MiB |\n|---|---|---|---|---|---|"
    );
    let rows = [
        (&*format!("Hurl {}", hurl::VERSION), 3 * CHECKS),
        ("Veridor, `--no-prove-liveness`", 3 * CHECKS),
        ("Veridor, by default", 4 * CHECKS),
        ("Veridor, `--no-prove-liveness`, ten times the checks", 30 * CHECKS),
    ];
    for (column, (name, requests)) in rows.into_iter().enumerate().filter(|(column, _)| !columns[*column].is_empty()) {
        let rate = requests as f64 / seconds(column);
        println!(
            "| {name} | {requests} | {:.2} | {rate:.0} | {:.0}% | {:.0} |",
            seconds(column),
            100.0 * rate / limit,
            peak(column)
        );
    }
    print!("\n{:.2} times as fast as Hurl.", seconds(0) / seconds(1));
    if measures_growth {
        let (time, memory) = (seconds(3) / seconds(1), peak(3) / peak(1));
        print!(" Ten times the checks take {time:.1} times the time and {memory:.1} times the memory.");
    }
    println!("\n");
}

/// On a new ledger, which is the slower case: every name is stored for the first time.
fn veridor(directory: &Path, checks: usize, flags: &[&str]) -> Measurement {
    let _ = std::fs::remove_dir_all(directory.join(".veridor"));
    let run =
        measure(directory, VERIDOR, &[&["run", "--jobs", &JOBS.to_string(), "--require-complete"], flags].concat());
    assert!(run.stdout.contains(&format!("{0}/{0} probes matched", checks * 3)), "{}", run.stdout);
    let query =
        "SELECT count(*) AS requests, sum(role = 'check' AND scan_complete AND sha256 NOT NULL) AS probes FROM probes";
    let recorded: Value = measure(directory, VERIDOR, &["sql", query, "--format", "jsonl"]).stdout.parse().unwrap();
    let controls = if flags.is_empty() { checks } else { 0 };
    assert_eq!(recorded, json!({"requests": checks * 3 + controls, "probes": checks * 3}));
    run
}

fn six_probes(target: &Target, hurl: &str) {
    let (directory, hurl_arguments) = workplace(target, 2, 1);
    let milliseconds = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&directory)
            .env_remove("VERIDOR_LEDGER")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let started = Instant::now();
        assert!(command.status().unwrap().success());
        started.elapsed().as_secs_f64() * 1000.0
    };
    let hurl_arguments = Vec::from_iter(hurl_arguments.iter().map(String::as_str));
    let round = |_| [milliseconds(hurl, &hurl_arguments), milliseconds(VERIDOR, &["run", "--no-prove-liveness"])];
    let rounds: Vec<[f64; 2]> = (0..=ROUNDS_OF_SIX_PROBES).map(round).collect();
    let [of_hurl, own] = [0, 1].map(|column| median(rounds[1..].iter().map(|round| round[column]).collect()));
    println!(
        "Six probes, on a ledger that exists: {own:.1} ms against Hurl's {of_hurl:.1} ms, {:.2} times that.",
        own / of_hurl
    );
}

fn requests_a_second_by_wrk(directory: &Path, url: &str) -> f64 {
    let (header, connections) = (format!("Authorization: {OWNER}"), format!("-c{JOBS}"));
    let report =
        measure(directory, "wrk", &["-t1", &connections, "-d2s", "-H", &header, &format!("{url}/invoices/1")]).stdout;
    report
        .lines()
        .find_map(|line| line.strip_prefix("Requests/sec:")?.trim().parse().ok())
        .expect("wrk prints its rate")
}

pub fn suite(url: &str, checks: usize) -> Value {
    let check = |number| {
        json!({"id": format!("invoice-{number}"), "request": {"method": "GET", "path": format!("/invoices/{number}")}, "expect": {
            "owner": {"status": [200], "contains_marker": "owner"},
            "other": {"status": [404], "excludes_marker": "owner"},
            "anonymous": {"status": [401], "excludes_marker": "owner"},
        }})
    };
    json!({
        "target": {"base_url": url},
        "identities": {
            "owner": {"headers": {"Authorization": OWNER}, "marker": MARKER},
            "other": {"headers": {"Authorization": OTHER}},
            "anonymous": {"headers": {}},
        },
        "checks": (0..checks).map(check).collect::<Vec<_>>(),
    })
}
