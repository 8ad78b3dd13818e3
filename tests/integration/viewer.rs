//! `veridor serve` over plain HTTP, and `report --format html`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::mutate::sound;
use crate::support::forge::Export;
use crate::support::http::{self, Answer};
use crate::support::invoices::*;
use crate::support::past::{Past, outage, past, refused};
use crate::support::table::{CLOSED, OPEN, Table};
use crate::support::{Project, Reply, Request, Running, wait_until};

pub const HOSTILE: &str = "\"'><img src=x onerror=alert(1)>&amp;</textarea>";

pub struct Viewer<'p> {
    project: &'p Project,
    process: Running<'p>,
    pub url: String,
}

impl<'p> Viewer<'p> {
    pub fn start(project: &'p Project, flags: &[&str]) -> Self {
        let mut process = project.spawn(&[&["serve", "--port", "0"], flags].concat());
        let banner = BufReader::new(process.child().stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { project, process, url: banner.rsplit(' ').next().unwrap().to_owned() }
    }

    pub fn get(&self, path: &str) -> Answer {
        let answer = http::request(&self.url, &format!("GET {path}"), &[], "");
        self.project.assert_no_secret_in(path, answer.body.as_bytes());
        answer
    }

    #[track_caller]
    pub fn shows(&self, path: &str, status: u16, text: &str) {
        let answer = self.get(path);
        assert!(
            answer.status == status && text_of(&answer.body).contains(text),
            "{path}: {} {}",
            answer.status,
            text_of(&answer.body)
        );
    }

    pub fn query(&self, path: &str, sql: &str) -> Answer {
        self.get(&format!("{path}?q={}", url::form_urlencoded::byte_serialize(sql.as_bytes()).collect::<String>()))
    }

    /// The shade of each tile in the heat map's row for this identity, oldest first.
    pub fn shades(&self, identity: &str, query: &str) -> Vec<String> {
        let page = self.get(&format!("/?identity={identity}&{query}")).body;
        let row = page.rsplit("<tr>").next().unwrap().split("<td class=\"now\"").next().unwrap();
        let tiles = |link: &str| vec![link.split('"').next().unwrap().to_owned(); link.matches("<i>").count()];
        row.split("<a class=\"").skip(1).flat_map(tiles).collect()
    }

    /// Every page that links lead to, which must all answer.
    pub fn crawl(&self) -> Vec<String> {
        let (mut seen, mut waiting, mut pages) = (BTreeSet::new(), vec!["/".to_owned()], Vec::new());
        while let Some(path) = waiting.pop() {
            let answer = self.get(&path);
            assert_eq!(answer.status, 200, "{path}: {}", text_of(&answer.body));
            let links = answer
                .body
                .split(" href=\"")
                .skip(1)
                .map(|rest| rest.split(['"', '#']).next().unwrap().replace("&amp;", "&"));
            let links = links.filter(|link| !link.is_empty()).inspect(|link| assert!(link.starts_with('/'), "{link}"));
            waiting.extend(links.filter(|link| seen.insert(link.clone())));
            pages.extend(answer.head.contains("text/html").then_some(answer.body));
        }
        pages
    }
}

pub fn text_of(html: &str) -> String {
    html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text)).collect()
}

/// Markup in every name: a green run, a mutation with a survivor, a map, and then a leak.
pub fn hostile_history() -> Project {
    let name = format!("{HOSTILE}\u{202e}");
    let (server, project) = scene(sound, |suite| {
        suite["checks"][0]["expect"]["anonymous"]["status"] = json!([200, 401]);
        (suite["name"], suite["checks"][0]["id"], suite["checks"][0]["name"]) = (json!(name), json!(name), json!(name));
        suite["checks"][0]["request"]["headers"] = json!({"X-Note": HOSTILE});
        *suite = suite.to_string().replace("\"bob\"", &json!(name).to_string()).parse().unwrap();
    });
    let flags = ["--commit", &name, "--branch", &name, "--env", &name, "--label", &name];
    project.run(&flags).exits(0);
    project.veridor(&["baseline", "accept", "--name", "reviewed", "--reason", &name]).exits(0);
    project.mutate(&flags).exits(1);
    server.deploy(bob_gets(invoice()));
    project.write(
        "api.json",
        json!({"openapi": "3.0.3", "paths": {"/invoices/1": {"get": {}}, "/a/<img>": {"get": {}}}}).to_string(),
    );
    project.map("api.json", &flags).exits(0);
    project.run(&flags).exits(1);
    project
}

#[test]
fn every_link_leads_somewhere_and_markup_stays_text_on_every_page() {
    let project = hostile_history();
    let (viewer, ledger) =
        (Viewer::start(&project, &[]), || std::fs::read(project.path(".veridor/ledger.db")).unwrap());
    let before = ledger();
    let mut pages = viewer.crawl();
    assert!(pages.len() > 50 && ledger() == before);
    pages.extend(
        [
            "/?filter=",
            "/matrix?at=",
            "/drift?since=",
            "/runs?search=",
            "/findings?identity=",
            "/matrix?sequence=",
            "/sql?q=",
            "/sql?report=",
        ]
        .map(|path| viewer.get(&format!("{path}%22%3E%3C/textarea%3E%3Cimg%3E")).body),
    );
    let map = project.sql("SELECT run_id FROM runs WHERE verb = 'map'").remove(0);
    pages.extend(["latest", &map].map(|run| project.veridor(&["report", run, "--format", "html"]).exits(0).stdout));
    assert!(pages.iter().filter(|page| page.contains("&lt;img src=x")).count() > 30);
    assert!(pages.iter().all(|page| !page.contains("<img") && !page.contains('\u{202e}')));
}

#[test]
fn an_empty_ledger_gets_help_and_a_new_run_shows_on_reload() {
    let (server, project) = scene(correct, unedited);
    let viewer = Viewer::start(&project, &[]);
    for path in ["/", "/drift", "/findings", "/matrix", "/runs", "/mutation", "/sql"] {
        viewer.shows(path, 200, "No runs yet");
    }
    assert!(!project.path(".veridor").exists());
    project.run(&["--commit", "first"]).exits(0);
    viewer.shows("/runs", 200, "first");
    viewer.shows("/mutation", 200, "veridor mutate");
    server.deploy(bob_gets(invoice()));
    project.run(&["--commit", "second"]).exits(1);
    server.take_requests();
    viewer.shows("/", 200, "1cell open");
    viewer.crawl();
    assert_eq!(server.requests(), []);
    for path in ["/nowhere", "/runs/1999", "/runs/2", "/timeline?subject=invoice&identity=eve"] {
        viewer.shows(path, 404, "Not found");
    }
    viewer.shows("/?branch=mian", 400, "No such run has that suite");
    viewer.shows("/drift?since=yesterdayish", 400, "is not a time or a run");
    project.veridor(&["serve", "--port", viewer.url.rsplit(':').next().unwrap()]).rejects("already in use");
    project.veridor(&["serve", "--ledger", "veridor.json"]).rejects("cannot use the ledger");
}

#[test]
fn an_opening_stands_out_and_no_doubt_looks_safe() {
    let project = past([
        (90, refused()),
        (80, outage()),
        (70, invoice()),
        (60, outage()),
        (50, refused().cut()),
        (40, Reply::status(403)),
    ]);
    let viewer = Viewer::start(&project, &[]);
    assert_eq!(
        viewer.shades("bob", ""),
        ["withheld", "unmeasured", "vulnerable", "unmeasured", "unmeasured", "differs"]
    );
    viewer.shows("/?until=55h", 200, "1cell open when last measured");
    viewer.shows("/timeline?subject=invoice&identity=bob", 200, "c0");
    viewer.shows("/runs", 200, "Not measured");
    viewer.shows("/drift?since=85h&until=65h", 200, "404 refused → 200 served");

    let mut doubts = Past::new();
    doubts.run_on(
        3.0,
        |request| if caller(request) == Caller::Stranger { refused() } else { correct(request) },
        &["--allow-unmeasured"],
    );
    doubts.run_on(
        2.0,
        |request| if caller(request) == Caller::Ann { Reply::status(200) } else { correct(request) },
        &[],
    );
    doubts.run(1.0, Reply::status(401), &[]);
    let project = doubts.finish();
    let viewer = Viewer::start(&project, &[]);
    assert_eq!(viewer.shades("bob", ""), ["unproven", "unmeasured", "unmeasured"]);
    viewer.shows("/runs", 200, "Passed, with gaps");
}

#[test]
fn a_map_shows_an_opening_that_nothing_declares_until_it_closes() {
    let table = Table::new(&[CLOSED]);
    for row in [CLOSED, OPEN, OPEN, CLOSED] {
        table.deploy(&[row]);
        table.map(&[]).exits(0);
    }
    let viewer = Viewer::start(&table.project, &[]);
    assert_eq!(viewer.shades("bob", "filter=invoices"), ["withheld", "opened", "opened", "withheld"]);
    assert_eq!(viewer.shades("ada", "filter=invoices"), ["served"; 4]);
    viewer.shows("/matrix?at=latest~1&identity=bob&show=marker", 200, "Marker reach");
    viewer.shows("/matrix?identity=bob&show=marker", 200, "No request fits");
    viewer.shows("/findings", 200, "A map has only candidates");
}

#[test]
fn a_long_history_is_paged_and_says_what_it_leaves_out() {
    let project = past([(2, refused()), (1, invoice())]);
    let export = Export::read(&project.veridor(&["ledger", "export"]).stdout);
    let mut copies = Vec::new();
    export
        .write((3..100).map(|hours| export.runs[usize::from(hours < 92)].moved(hours.into(), &json!({}))), &mut copies);
    project.write("copies.jsonl", copies);
    project.veridor(&["ledger", "import", "copies.jsonl"]).exits(0);
    let viewer = Viewer::start(&project, &[]);
    assert_eq!((viewer.shades("bob", "").len(), viewer.shades("bob", "until=90h").len()), (90, 10));
    viewer.shows("/", 200, "← Older");
    viewer.shows("/?runs=daily", 200, "Only the gravest run of each day");
    viewer.shows("/drift", 200, "Only the two ends of 99 runs were compared");
    viewer.shows("/drift?every=1", 200, "1exposure window");
}

#[test]
fn a_foreign_host_or_origin_is_refused_and_every_answer_has_the_policy() {
    let project = past([(1, refused())]);
    let viewer = Viewer::start(&project, &[]);
    let own_origin = format!("Origin: {}", viewer.url);
    for (line, headers, status) in [
        ("GET /runs", &[own_origin.as_str(), "Sec-Fetch-Site: same-origin"][..], 200),
        ("GET /runs", &["Host: localhost:9000"], 200),
        ("GET /runs", &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"], 200),
        ("GET /runs", &["Host: rebound.example"], 403),
        ("GET /style.css", &["Host: 127.0.0.1.rebound.example"], 403),
        ("GET /runs", &["Host: rebound.example@localhost"], 403),
        ("GET /runs", &["Host: localhost", "Host: rebound.example"], 403),
        ("GET /sql.csv?q=SELECT+1", &["Origin: http://localhost:1"], 403),
        ("GET /runs", &["Origin: null"], 403),
        ("GET /sql?q=SELECT+1", &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image"], 403),
        ("POST /sql", &[], 405),
        ("DELETE /runs", &[], 405),
    ] {
        let answer = http::request(&viewer.url, line, headers, "");
        assert_eq!((answer.status, answer.body.contains("staging")), (status, status == 200), "{line} {headers:?}");
        assert!(
            answer.head.contains("content-security-policy: default-src 'none';") && !answer.head.contains("unsafe")
        );
    }
}

#[test]
fn the_console_cannot_write_or_run_for_ever() {
    let project = past([(1, refused())]);
    let mut viewer = Viewer::start(&project, &["--timeout", "2"]);
    let files = project.files();
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
    for (path, sql, cause) in [
        ("/sql", "DELETE FROM run_index", "read-only"),
        ("/sql.csv", "VACUUM INTO 'copy.db'", "read-only"),
        ("/sql", "ATTACH 'other.db' AS other", "read-only"),
        ("/sql", "SELECT 1; SELECT 2", "more than one statement"),
        ("/sql", &format!("{endless} SELECT count(*) FROM n"), "ran for more than 2s"),
        ("/sql", "SELECT instr(hex(zeroblob(20000000)), hex(zeroblob(10000000)) || 'x')", "ran for more than 2s"),
        ("/sql.csv", &format!("{endless} SELECT i FROM n"), "ran for more than 2s"),
    ] {
        let answer = viewer.query(path, sql);
        assert!(answer.status == 400 && answer.body.contains(cause), "{sql}: {}", text_of(&answer.body));
    }
    assert!(viewer.query("/sql", &format!("{endless} SELECT i FROM n")).body.contains("The first 500 rows"));
    assert_eq!(viewer.query("/sql.csv", "SELECT count(*) AS runs FROM runs").body, "runs\n1\n");
    viewer.shows("/sql?report=who-reached&:since=2d&:subject=invoice", 200, "served");
    assert!(project.files().iter().all(|file| files.contains(file) || file.to_string_lossy().contains("ledger.db-")));
    if cfg!(target_os = "linux") {
        let id = viewer.process.child().id();
        wait_until("no query is left running", || {
            let children = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children")).unwrap_or_default();
            children
                .split_whitespace()
                .all(|child| std::fs::read(format!("/proc/{child}/cmdline")).unwrap_or_default().is_empty())
        });
    }
}

#[test]
fn the_html_report_is_one_page_in_which_an_unmeasured_run_is_not_clean() {
    let (server, project) = scene(bob_gets(invoice()), unedited);
    let report = |code: i32| {
        project.run(&["--retries", "0", "--report", "html=report.html"]).exits(code);
        project.read("report.html")
    };
    let red = report(1);
    assert!(
        ["Failed (exit 1)", "curl -i", "200 vulnerable +ann"].iter().all(|text| text_of(&red).contains(text)),
        "{red}"
    );
    assert!(!["href=", "src=", "url(", "<script"].iter().any(|outside| red.contains(outside)));
    server.deploy(bob_gets(outage()));
    let unmeasured = text_of(&report(3));
    assert!(
        unmeasured.contains("Not measured (exit 3)")
            && unmeasured.contains("503 not measured")
            && !unmeasured.contains("Passed")
    );
}

#[test]
fn only_a_measured_closing_closes_and_only_a_cell_seen_closed_is_dated() {
    let mut history = Past::new();
    history.run(5.0, outage(), &[]);
    history.run(4.0, invoice(), &[]);
    history.configure(|suite| {
        *expectation(suite, "bob") = json!({"status": [200, 401], "allows_marker": "ann"});
        add_check(suite, check("other", "GET", "/me"));
    });
    history.run(3.0, invoice(), &[]);
    history.run(2.0, Reply::status(401), &["--no-prove-liveness"]);
    history.run(1.0, invoice(), &["--only", "other"]);
    let project = history.finish();
    let viewer = Viewer::start(&project, &[]);
    assert_eq!(viewer.shades("bob", "filter=invoice"), ["unmeasured", "vulnerable", "opened", "unproven"]);
    viewer.shows("/", 200, "0openings that closed again");
    viewer.shows("/?filter=invoice", 200, "left out");
    viewer.shows("/timeline?subject=invoice&identity=bob", 200, "c1 or before");
}

#[test]
fn a_recovery_is_no_opening_and_a_made_up_credential_is_not_the_identity() {
    let mut history = Past::new();
    let except = |who: Caller, reply: Reply| {
        move |request: &Request| if caller(request) == who { reply.clone() } else { correct(request) }
    };
    history.run_on(3.0, correct, &[]);
    history.run_on(2.0, except(Caller::Ann, refused()), &[]);
    history.run_on(1.0, correct, &[]);
    history.run_on(0.5, except(Caller::Stranger, invoice()), &[]);
    let project = history.finish();
    let viewer = Viewer::start(&project, &[]);
    assert_eq!(viewer.shades("ann", "until=50m"), ["served", "differs", "served"]);
    viewer.shows("/matrix", 200, "but a made-up credential was served");
}

#[test]
fn a_map_that_opened_before_the_runs_shown_still_stands_out() {
    let table = Table::new(&[CLOSED]);
    table.map(&[]).exits(0);
    table.deploy(&[OPEN]);
    table.map(&[]).exits(0);
    let export = Export::read(&table.project.veridor(&["ledger", "export"]).stdout);
    let (project, mut copies) = (past([(1, refused())]), Vec::new());
    export
        .write((2..100).map(|hours| export.runs[usize::from(hours < 99)].moved(hours.into(), &json!({}))), &mut copies);
    project.write("copies.jsonl", copies);
    project.veridor(&["ledger", "import", "copies.jsonl"]).exits(0);
    let viewer = Viewer::start(&project, &[]);
    assert_eq!(viewer.shades("bob", "filter=invoices"), ["opened"; 90]);
    viewer.shows(
        &format!("/matrix?at={}", project.sql("SELECT run_id FROM runs WHERE verb = 'run'")[0]),
        200,
        "As the run of",
    );
}

#[test]
fn what_a_killed_run_saw_counts_and_a_killed_mutation_hides_the_old_score() {
    let (server, project) = scene(sound, unedited);
    project.mutate(&[]).exits(0);
    let hook =
        json!({"name": "h", "apply_command": ["sh", "-c", "touch applied; sleep 2"], "restore_command": ["true"]});
    project.write("hooks.json", json!({"hooks": [hook]}).to_string());
    let running = project.spawn(&[&["mutate", "--min-interval", "0"], &crate::mutate_hooks::TIER_2[..]].concat());
    wait_until("the hook is applied", || project.path("applied").exists());
    drop(running);
    server.deploy(|request| if caller(request) == Caller::Anonymous { refused().stalled() } else { invoice() });
    let running = project.spawn(&["run"]);
    wait_until("the leak is stored", || project.sql("SELECT count(*) FROM matrix WHERE identity = 'bob'") == ["1"]);
    drop(running);
    let viewer = Viewer::start(&project, &[]);
    assert_eq!(viewer.shades("bob", ""), ["vulnerable"]);
    viewer.shows("/mutation", 200, "The target may still be altered");
    (0..20).for_each(|_| viewer.shows("/sql?q=selec", 400, "syntax error"));
}
