//! History, Drift, timelines and the console give the answers that the commands give.

use chrono::{DateTime, Utc};
use serde_json::json;

use crate::demo::{demo_project, policy, serve};
use crate::support::Project;
use crate::support::flawed::{Flaws, SOUND, application, test_all_three};
use crate::support::invoices::*;
use crate::support::past::{Past, outage, past, refused};
use crate::viewer::{Viewer, text_of};

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Runs of the demo's policy at the commits c0, c1 and so on, each on a branch and with the demo's flags.
fn demo_history(runs: &[(&str, &[&str])]) -> Project {
    let project = demo_project();
    for (position, (branch, flags)) in runs.iter().enumerate() {
        let (_server, url) = serve(&project, flags);
        project.write("veridor.yaml", policy().replace("8765", url.rsplit(':').next().unwrap()));
        project.run(&["--env", "demo", "--branch", branch, "--commit", &format!("c{position}")]);
    }
    project
}

#[test]
fn a_fixed_leak_is_closed_although_its_cell_holds_a_marker_that_it_may_see() {
    let project = demo_history(&[("main", &[]), ("main", &["--flaw", "list-leak"]), ("main", &[])]);
    let viewer = Viewer::start(&project, &[]);
    viewer.shows("/?until=c1", 200, "4cells open when last measured");
    viewer.shows("/", 200, "0cells open when last measured8openings that closed again");
    let page = text_of(&viewer.get("/").body);
    assert!(page.contains("as ada200 served +ann") && !page.contains("Since"), "{page}");
}

#[test]
fn drift_compares_with_a_run_of_another_branch_as_the_command_does() {
    let project = demo_history(&[("main", &[]), ("pr-7", &["--vulnerable"]), ("main", &[])]);
    let viewer = Viewer::start(&project, &[]);
    assert_eq!(project.drift(&["--since", "git:c0", "--until", "branch:pr-7"]).changes().len(), 8);
    for query in [
        "branch=main&since=git:c0&until=branch:pr-7",
        "branch=main&since=c0&until=c1",
        "branch=main&since=branch:main&until=git:c1",
        "branch=pr-7&since=branch:main",
        "branch=pr-7&since=git:c2",
    ] {
        viewer.shows(&format!("/drift?{query}"), 200, "8changes to more access0other changes");
        viewer.shows(&format!("/drift?{query}"), 200, "environment demo, branch main.");
    }
    viewer.shows("/?branch=main&until=git:c1", 200, "4cells open");
}

#[test]
fn field_and_write_findings_are_open_in_history_and_changes_in_drift_and_on_their_timelines() {
    let flawed = ["--flaw", "hidden-field", "--flaw", "own-role"];
    let project = demo_history(&[("main", &[]), ("main", &flawed), ("main", &[])]);
    let viewer = Viewer::start(&project, &[]);
    viewer.shows("/?until=c1", 200, "2cells open when last measured0openings");
    viewer.shows("/", 200, "0cells open when last measured2openings");
    viewer.shows("/drift?until=c1", 200, "2changes to more access");
    viewer.shows("/drift?until=c1", 200, "field /budget");
    viewer.shows("/drift", 200, "2exposure windows");
    viewer.shows("/timeline?subject=own-role%232&identity=ann", 200, "Effect appeared");
    viewer.shows("/timeline?subject=own-role%232&identity=ann", 200, "Effect gone");
}

#[test]
fn a_finding_that_an_edit_of_the_suite_ended_did_not_close() {
    let mut history = Past::new();
    history.configure(test_all_three);
    history.run_on(9.0, application(SOUND), &[]);
    history.run_on(8.0, application(Flaws { field: true, ..SOUND }), &[]);
    history.configure(|suite| {
        test_all_three(suite);
        suite["checks"][1]["expect"]["bob"] = json!({"status": 200});
    });
    history.run_on(5.0, application(Flaws { field: true, ..SOUND }), &[]);
    let project = history.finish();
    let viewer = Viewer::start(&project, &[]);
    viewer.shows("/", 200, "0openings that closed again");
    viewer.shows("/timeline?subject=staff&identity=bob", 200, "Open for 3 hours, until an edit of the suite");
}

#[test]
fn drift_and_history_state_their_gaps() {
    let mut history = Past::new();
    history.configure(|suite| add_check(suite, check("other", "GET", "/invoices/2")));
    history.run(4.0, refused(), &[]);
    history.run(3.0, refused(), &["--only", "other"]);
    history.run(2.0, invoice(), &[]);
    history.run_on(1.0, |_| refused(), &[]);
    let project = history.finish();
    let viewer = Viewer::start(&project, &[]);
    viewer.shows("/drift?since=c0&until=c1", 200, "3not probed in the period");
    viewer.shows("/drift?since=c0", 200, "4changes to more access");
    viewer.shows("/drift?since=c0", 200, "0exposure windows");
    viewer.shows("/drift?since=c2", 200, "May still be open");
    viewer.shows("/", 200, "2cells open when last measured0openings that closed again");
    viewer.shows("/", 200, "still open");
    viewer.shows("/timeline?subject=invoice&identity=bob", 200, "the finding stays open");
}

#[test]
fn one_a_day_shows_each_days_gravest_run_and_the_newest() {
    let since_midnight = Utc::now().timestamp().rem_euclid(86_400) as f64 / 3_600.0;
    let mut history = Past::new();
    let days = [[refused(), outage(), outage()], [refused(), invoice(), outage()], [refused(), invoice(), refused()]];
    for (days_ago, replies) in [3.0, 2.0, 1.0].into_iter().zip(days) {
        for (hour, reply) in [9.0, 12.0, 15.0].into_iter().zip(replies) {
            history.run(since_midnight + days_ago * 24.0 - hour, reply, &[]);
        }
    }
    let project = history.finish();
    let viewer = Viewer::start(&project, &[]);
    assert_eq!(viewer.shades("bob", "runs=daily"), ["withheld", "vulnerable", "vulnerable", "withheld"]);
    viewer.shows("/?runs=daily", 200, "0cells open");
}

#[test]
fn a_copy_of_a_report_gives_the_reports_rows_and_errors() {
    let project = past([(100, invoice()), (50, refused()), (2, refused())]);
    let viewer = Viewer::start(&project, &[]);
    let copy_of = |parameters: &str| {
        let page = viewer.get(&format!("/sql?report=reach-over-time&draft=1&{parameters}")).body;
        let link = page.split("\">Edit a copy").next().unwrap().rsplit("href=\"/sql?").next().unwrap();
        viewer.get(&format!("/sql.csv?{}", link.replace("&amp;", "&")))
    };
    let mut results = std::collections::BTreeSet::new();
    for parameters in [":since=3d", ":until=3d", ":since=git:c1", ":since=1d&:until=Now", ":since=9d&:until=c1"] {
        let report = viewer.get(&format!("/sql.csv?report=reach-over-time&{parameters}")).body;
        assert_eq!(copy_of(parameters).body, report, "{parameters}");
        results.insert(report);
    }
    assert!(results.len() >= 4 && results.iter().all(|rows| rows.contains("ann")), "{results:?}");
    for (parameters, cause) in [(":since=lately", "is not a time or a run"), (":branch=mian", "has that suite")] {
        let answer = copy_of(parameters);
        assert!(answer.status == 400 && text_of(&answer.body).contains(cause), "{}", answer.body);
    }
    // A parameter that the query does not describe is the user's own.
    project.veridor(&["sql", "SELECT :since AS own", "--param", "since=7d", "--format", "csv"]).prints("own\n7d\n");
}

#[test]
fn the_console_gives_no_advice_about_flags_and_cuts_no_value_for_good() {
    let project = past([(1, refused())]);
    let viewer = Viewer::start(&project, &[]);
    for (query, advice) in [
        ("q=SELECT+:who", "-- :who what it means"),
        ("q=DELETE+FROM+run_index", "download them"),
        ("q=--+:who+a+name%0ASELECT+1&:who=bob", "empty its field"),
        ("report=flapping-cells&:changes=many", "such as 7"),
        ("report=flapping-cells&:branch=mian", "suite, environment and branch"),
        ("report=flapping-cells&:since=1h&:until=2h", "ends before it starts"),
    ] {
        let page = viewer.get(&format!("/sql?{query}")).body;
        let error = text_of(page.split("role=\"alert\">").nth(1).unwrap());
        assert!(error.contains(advice) && !error.replace("-- :", "").contains("--"), "{query}: {error}");
    }
    viewer.shows(&format!("/sql?q={}", encoded("SELECT hex(zeroblob(900)) || 'E' || 'ND'")), 200, "00END");
}

#[test]
fn a_bad_point_keeps_the_form_and_swapped_points_are_called_so() {
    let project = past([(3, refused()), (2, invoice()), (1, refused())]);
    let viewer = Viewer::start(&project, &[]);
    for (path, key, value, cause) in [
        ("/?filter=inv&", "until", "soon", "is not a time or a run"),
        ("/?", "until", "2001-01-01", "no run by that time"),
        ("/drift?", "since", "2027-13-45", "is not a time or a run"),
        ("/drift?", "until", "git:beef", "No run in the ledger matches"),
        ("/drift?since=1h&", "until", "2h", "ends before it starts"),
        ("/drift?since=c2&", "until", "c0", "ends before it starts"),
    ] {
        let path = format!("{path}{key}={value}");
        viewer.shows(&path, 400, cause);
        assert!(viewer.get(&path).body.contains(&format!("name=\"{key}\" value=\"{value}\"")), "{path}");
    }
}

#[test]
fn a_field_takes_now_and_a_commit_or_a_date_as_the_page_prints_it() {
    // These read as the start of a run's id, as a number of days, and as a baseline's name.
    let commits = ["123456789012", "451237d", "abcdef012345"];
    let mut history = Past::new();
    for ((hours_ago, reply), commit) in
        [(100.0, invoice()), (50.0, refused()), (2.0, invoice())].into_iter().zip(commits)
    {
        history.run(hours_ago, reply, &["--commit", &format!("{commit:0<40}")]);
    }
    let project = history.finish();
    let viewer = Viewer::start(&project, &[]);
    let started: DateTime<Utc> = project.sql("SELECT started_at FROM runs ORDER BY started_at")[1].parse().unwrap();
    let printed = |format: &str| started.format(format).to_string();
    let the_green_run = [commits[1].to_owned(), printed("%-d %b %Y, %H:%M"), printed("%-d %b %Y, %H:%M UTC")];
    viewer.shows("/runs", 200, &the_green_run[1]);
    for point in &the_green_run {
        viewer.shows(&format!("/drift?since={}&until=Now", encoded(point)), 200, "2changes to more access");
        assert_eq!(project.drift(&["--since", point, "--until", "now"]).changes().len(), 2);
    }
    for point in the_green_run.into_iter().chain([printed("%-d %b %Y"), printed("%-d %b")]) {
        assert_eq!(viewer.shades("bob", &format!("until={}", encoded(&point))), ["vulnerable", "withheld"], "{point}");
    }
    for (point, runs) in [(commits[0], 1), (commits[2], 3), ("Now", 3)] {
        assert_eq!(viewer.shades("bob", &format!("until={point}")).len(), runs, "{point}");
        viewer.shows(&format!("/matrix?at={point}"), 200, "As the run of");
    }
}

#[test]
fn a_timeline_states_how_long_each_opening_lasted_and_a_count_of_one_reads_right() {
    let served = || crate::support::Reply::status(200);
    let project =
        past([(200, served()), (128, refused()), (30, served()), (28, outage()), (25, refused()), (4, served())]);
    let viewer = Viewer::start(&project, &[]);
    for length in ["Open for at least 3 days, until", "Open for 5 hours, until", "Open for 4 hours so far"] {
        viewer.shows("/timeline?subject=invoice&identity=bob", 200, length);
    }
    viewer.shows("/drift?since=c1", 200, "1change to more access0other changes1exposure window3cells compared");
    viewer.shows("/?until=c3", 200, "1cell open when last measured1opening that closed again1cell unknown");
}
