//! The viewer says what a number is of, keeps what the user chose, and leaves a way on from each error.

use regex::Regex;
use serde_json::json;

use crate::mutate::sound;
use crate::support::invoices::*;
use crate::support::past::{Past, past, refused};
use crate::support::table::{OPEN, Table};
use crate::support::{Reply, Request};
use crate::viewer::{Viewer, text_of};

/// Returns the address of the page's first link that has this text.
#[track_caller]
fn link(viewer: &Viewer<'_>, path: &str, text: &str) -> String {
    let page = viewer.get(path).body;
    let mut links = page.split("<a ").skip(1).map(|rest| rest.split("</a>").next().unwrap());
    let link = links.find(|link| text_of(link).contains(text)).unwrap_or_else(|| panic!("{path} has no link {text}"));
    link.split("href=\"").nth(1).unwrap().split(['"', '#']).next().unwrap().replace("&amp;", "&")
}

#[test]
fn a_narrowed_mutation_does_not_pass_for_the_suites() {
    let (_server, project) = scene(sound, |suite| {
        add_check(suite, check("weak", "GET", "/invoices/1"));
        suite["checks"][1]["expect"]["anonymous"]["status"] = json!([200, 401]);
    });
    project.run(&[]).exits(0);
    assert!(!project.mutate(&[]).exits(1).stdout.contains("cannot stand for"));
    let viewer = Viewer::start(&project, &[]);
    assert!(!viewer.get("/mutation").body.contains("the part tried"));
    for (flags, why) in [
        (&["--only", "invoice"][..], "only some checks were mutated"),
        (&["--operator", "invert-allow"], "it left out invert-denial, drop-marker"),
        (&["--from-run", "latest", "--only", "invoice"], "and it left out strip-credential, sham-credential"),
    ] {
        project.mutate(flags).exits(0).prints(why);
        for text in [why, "1.00score of the part tried", "The newest mutation of the whole suite is of"] {
            viewer.shows("/mutation", 200, text);
        }
    }
    assert_eq!(viewer.get("/runs").body.matches("All killed, in the part tried").count(), 3);
    viewer.shows("/mutation?suite=another", 200, "has not been tested");
}

#[test]
fn the_blast_radius_counts_each_cell_that_the_grid_shows_as_not_measured() {
    for (to_bob, access) in [(refused().cut(), "refused"), (Reply::status(503), "unknown")] {
        let project = past([(1, to_bob)]);
        assert_eq!(project.sql("SELECT access FROM matrix WHERE identity = 'bob'"), [access]);
        let page = Viewer::start(&project, &[]).get("/matrix").body;
        let (grid, radius) = page.split_once("id=\"blast-radius\"").unwrap();
        let of_bob = radius.split("<tr>").find(|row| row.contains(">bob<")).unwrap();
        let in_the_grid = grid.matches("chip unmeasured").count();
        assert!(in_the_grid == 1 && text_of(of_bob).ends_with('1'), "{in_the_grid}: {of_bob}");
    }
    let table = Table::new(&[OPEN]);
    let answers = crate::support::table::answers(&[OPEN]);
    let is_cut = |request: &Request| caller(request) == Caller::Bob && request.path != "/me";
    table.server.deploy(move |request| if is_cut(request) { refused().cut() } else { answers(request) });
    assert!(
        table.map(&["--retries", "0"]).list("/blast_radius", &["identity", "unmeasured"]).contains(&"bob 1".into())
    );
}

#[test]
fn tabs_and_the_picker_keep_the_history_and_the_filters() {
    let mut history = Past::new();
    history.run(3.0, refused(), &[]);
    history.run(2.0, invoice(), &["--branch", "pr-7"]);
    history.run(1.0, refused(), &[]);
    let project = history.finish();
    let viewer = Viewer::start(&project, &[]);
    let [run, finding] =
        ["run_id", "finding_id"].map(|it| project.sql(&format!("SELECT {it} FROM findings")).remove(0));
    for page in [
        format!("/runs/{run}"),
        format!("/runs/{run}/findings/{finding}"),
        format!("/matrix?at={run}"),
        "/?until=branch:pr-7".into(),
    ] {
        viewer.shows(&link(&viewer, &page, "Findings"), 200, "1 open");
    }

    let mut path = "/?branch=pr-7&filter=invo&identity=bob".to_owned();
    for tab in ["Drift", "Findings", "Runs", "Mutation", "SQL", "Matrix"] {
        path = link(&viewer, &path, tab);
        let page = viewer.get(&path).body;
        let is_kept = |key: &str| page.contains(&format!("name=\"{key}\"")) || !page.contains("<form");
        assert!(["branch", "filter", "identity"].into_iter().all(is_kept), "the form of {path} drops a choice");
    }
    assert!(path.ends_with("&branch=pr-7&verb=run&filter=invo&identity=bob"), "{path}");
    let of_main = link(&viewer, &format!("{path}&show=withheld&page=2&at={run}"), "main");
    assert!(of_main.ends_with("&branch=main&verb=run&filter=invo&identity=bob&show=withheld"), "{of_main}");
    viewer.shows("/findings?branch=pr-7&identity=ann", 200, "No finding fits");
    assert!(viewer.get("/matrix?identity=eve").body.contains("<option value=\"eve\" selected>"));
}

#[test]
fn no_choice_leads_to_a_page_without_a_way_on() {
    let (server, project) = scene(correct, unedited);
    project.run(&["--branch", "main"]).exits(0);
    project.write("api.json", json!({"openapi": "3.0.3", "paths": {"/invoices/1": {"get": {}}}}).to_string());
    project.map("api.json", &["--branch", "mapped"]).exits(3);
    drop(server);
    let viewer = Viewer::start(&project, &[]);
    let findings = link(&viewer, &link(&viewer, "/", "1 map"), "Findings");
    viewer.shows(&findings, 200, "A map has only candidates");
    for page in [link(&viewer, &findings, "1 run"), "/findings".to_owned()] {
        viewer.shows(&page, 200, "0 open");
    }
    assert_eq!(link(&viewer, "/?branch=mian", "Matrix"), "/matrix");
    for (at, why) in [("soonish", "is not a time or a run"), ("2001-01-01", "had finished by that time")] {
        let path = format!("/matrix?at={at}&filter=invo");
        viewer.shows(&path, 400, why);
        assert!([at, "invo"].iter().all(|kept| viewer.get(&path).body.contains(&format!("value=\"{kept}\""))));
    }
}

#[test]
fn every_candidate_can_be_reached() {
    let rows: Vec<_> = (1..=105).map(|number| (&*format!("GET /kind{number}/{{id}}").leak(), OPEN.1)).collect();
    let table = Table::new(&rows);
    let last = table.map(&[]).list("/candidates", &["subject"]).remove(104);
    let viewer = Viewer::start(&table.project, &[]);
    let page = viewer.get(&link(&viewer, "/matrix?filter=me", "Next")).body;
    let candidates = text_of(page.split_once("id=\"candidates\"").unwrap().1);
    assert!(candidates.contains("101 to 105 of 105 candidates") && candidates.contains(&last), "{candidates}");
}

#[test]
fn a_count_of_one_is_singular_on_every_page() {
    let project = past([(4, refused()), (3, invoice()), (2, refused()), (1, Reply::status(403))]);
    let plural = Regex::new(r"(^|[^\w.:-])1 +((other|exposure|unproven) )?[a-z]+[^su\W]s\b").unwrap();
    for page in Viewer::start(&project, &[]).crawl().iter().filter(|page| !page.contains("class=\"console\"")) {
        let text = text_of(&page.replace("</strong><span>", " ").replace("</div>", ". "));
        assert_eq!(plural.find(&text).map(|found| found.as_str()), None, "{text}");
    }
}

#[test]
fn the_consoles_errors_name_no_flag() {
    let project = past([(1, refused())]);
    let viewer = Viewer::start(&project, &[]);
    let of_reports = [
        "report=flapping-cells&:changes=many",
        "report=who-reached&:suite=other",
        "report=who-reached&:since=1d&:until=2d",
    ];
    let of_reports = of_reports.map(|query| viewer.get(&format!("/sql?{query}")));
    let own = ["SELECT :name", "DELETE FROM run_index"].map(|sql| viewer.query("/sql", sql));
    let flag = Regex::new("--[a-z]").unwrap();
    for answer in of_reports.into_iter().chain(own) {
        let error = text_of(answer.body.split_once("role=\"alert\"").expect("it fails").1);
        assert!(!flag.is_match(&error), "{error}");
    }
}
