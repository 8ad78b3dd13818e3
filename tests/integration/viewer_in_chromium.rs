//! The viewer as a person uses it, on a history from real Gitea. Each view leaves a screenshot in target/tmp/screenshots.

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::app::App;
use crate::support::browser::{Browser, CONTROL, ENTER, TAB};
use crate::support::forge::Export;
use crate::support::{Project, free_port, wait_until};
use crate::viewer::{HOSTILE, Viewer, hostile_history};
use crate::viewer_layout::look;

const SUITE: &str = r#"
name: gitea
target: {base_url: "${BASE_URL}", environment: staging}
identities:
  alice: {headers: {Authorization: "token ${ALICE_TOKEN}"}, marker: "${ALICE_MARKER}"}
  bob: {headers: {Authorization: "token ${BOB_TOKEN}"}, liveness_probe: {path: /api/v1/user}}
  admin: {headers: {Authorization: "token ${ADMIN_TOKEN}"}}
  anonymous: {headers: {}}
matrix:
  values: {owner: alice, repo: secret, index: 1, username: alice}
  peer_groups: {users: [alice, bob]}
  privilege_order: [anonymous, bob, admin]
checks:
  - id: private-repository
    request: {path: /api/v1/repos/alice/secret}
    expect: &only-alice
      alice: {status: 200, contains_marker: alice}
      bob: {status: 404, excludes_marker: alice}
      anonymous: {status: 404, excludes_marker: alice}
  - {id: private-issue, request: {path: /api/v1/repos/alice/secret/issues/1}, expect: *only-alice}
  - id: deploy-keys
    request: {path: /api/v1/repos/alice/secret/keys}
    expect: {alice: {status: 200}, bob: {status: [403, 404]}}
  - id: admin-users
    request: {path: /api/v1/admin/users}
    expect: {admin: {status: 200}, bob: {status: 403}, anonymous: {status: [200, 401]}}
"#;
const RUNS: usize = 62;
/// Runs back from the newest. Bob was let in twice, and is still in.
const OPENED: usize = 42;

fn commit(back: usize) -> String {
    hex::encode(&Sha256::digest(back.to_string())[..20])
}

/// Real runs, copied back in time, two a day.
fn month_of_gitea(gitea: &App) -> Project {
    let (recorder, project) = (gitea.project(), gitea.project());
    let main = ["--branch", "main", "--retries", "0"];
    [&recorder, &project].iter().for_each(|each| each.write("veridor.yaml", SUITE));
    let description = gitea.file("openapi.json");
    let run = |flags: &[&str]| recorder.run(&[&main, &["--openapi", &description][..], flags].concat());
    run(&[]).exits(0);
    recorder.mutate(&main).exits(1);
    run(&["--base-url", &format!("http://127.0.0.1:{}", free_port())]).exits(3);
    gitea.script("open");
    run(&[]).exits(1);
    recorder.map(&description, &[&main[..], &["--max-requests", "600"]].concat()).exits(0);
    recorder.set_secret("ADMIN_TOKEN", "0123456789abcdef0123456789abcdef01234567");
    run(&[]).exits(1);
    let export = Export::read(&recorder.veridor(&["ledger", "export"]).stdout);
    let [closed, mutation, outage, open, map, dead_admin] = &export.runs[..] else { panic!("six runs") };
    let at = |back: usize, template: &crate::support::forge::Run| {
        template.moved(back as f64 * 12.0 + 1.0, &json!({"git_commit": commit(back)}))
    };
    let template = |back: usize| match back {
        24 | 25 | 48 => outage,
        9..=13 => dead_admin,
        0..=OPENED | 53..=55 => open,
        _ => closed,
    };
    let runs = (0..RUNS).rev().map(|back| at(back, template(back))).chain([at(45, mutation), at(3, map)]);
    let mut moved = Vec::new();
    export.write(runs, &mut moved);
    project.write("month.jsonl", moved);
    project.veridor(&["ledger", "import", "month.jsonl"]).exits(0);
    project
}

#[test]
#[ignore = "needs Chromium and Gitea"]
fn every_view_is_walked_on_a_month_of_gitea() {
    let gitea = App::start("gitea");
    let project = month_of_gitea(&gitea);
    let (viewer, browser) = (Viewer::start(&project, &[]), Browser::start());
    let (before, opening) = (commit(OPENED + 1), commit(OPENED));

    browser.open(&viewer.url);
    browser.shows("2 cells open when last measured").shows("2 openings that closed again").shows(&opening[..12]);
    assert_eq!(browser.texts(".heat tbody .name")[1..3], ["private-issue as bob", "private-repository as bob"]);
    look(&browser, "history");
    let signs = "new Set([...document.querySelectorAll('.legend i')].map(tile => getComputedStyle(tile, '::before').content)).size";
    assert_eq!(browser.evaluate(signs), browser.texts(".legend li").len());
    let background = || browser.evaluate("getComputedStyle(document.body).backgroundColor");
    let light = background();
    browser.prefer("dark");
    assert_ne!(background(), light);
    look(&browser, "history-dark");
    browser.prefer("light");

    browser
        .follow(&format!(".heat tr:not(.all) a.vulnerable[title*='{opening}']"))
        .shows(&format!("git log {before}..{opening}"));
    assert!(browser.texts(":target")[0].contains("Reach opened 404 refused → 200 served"));
    look(&browser, "timeline");
    browser.follow_text("The finding").shows("curl -i").shows("Resolved").shows("${BOB_TOKEN}");
    assert!(browser.texts(".finding")[0].contains(&opening[..12]));
    look(&browser, "finding");
    browser.follow_text("Findings").shows("2 open, and 2 ended");
    look(&browser, "findings");

    browser.follow_text("Drift").shows("No compared cell ends the period other than it began");
    browser
        .submit("[name=since]", &format!("git:{}{ENTER}", &commit(RUNS - 1)[..8]))
        .shows("4 changes to more access")
        .shows("2 exposure windows");
    look(&browser, "drift");

    browser.follow_text("Matrix").shows("denial is asserted on 4 of 467");
    assert_eq!(browser.texts(".grid .vulnerable").len(), 2);
    look(&browser, "matrix");
    browser.submit("[name=at]", &format!("git:{before}{ENTER}"));
    assert_eq!(browser.texts(".grid .vulnerable").len(), 0);
    browser.follow_text("Matrix").click(".picker summary");
    browser.follow_text("1 map").shows("135 of 467 operations sent").shows("Marker reach");
    look(&browser, "map");
    browser.click("[name=identity] [value=bob]");
    browser.click("[name=show] [value=marker]");
    browser.submit("[name=filter]", &format!("owner issues{ENTER}"));
    assert_eq!(
        browser.texts(".grid tbody th"),
        ["GET /repos/{owner}/{repo}/issues", "GET /repos/{owner}/{repo}/issues/{index}"]
    );

    browser.follow_text("Runs").shows("1 to 50 of 64 runs").shows("Not measured");
    look(&browser, "runs");
    browser.follow("tbody a").shows("Failed (exit 1)").shows("Proven live");
    look(&browser, "run");
    browser.follow_text("Mutation").shows("Survived invert-denial on admin-users as anonymous");
    look(&browser, "mutation");

    browser.follow_text("SQL").submit("textarea", &format!("SELECT 6 * 7 AS answer, '=A1' AS text{CONTROL}{ENTER}"));
    assert_eq!(browser.texts("td"), ["42", "=A1"]);
    browser.click("a[href^='/sql.csv']");
    let download = browser.downloads.path().join("veridor.csv");
    wait_until("the download ends", || {
        std::fs::read_to_string(&download).is_ok_and(|csv| csv == "answer,text\n42,'=A1\n")
    });
    browser
        .follow_text("open-findings")
        .submit("[name=':branch']", &format!("main{ENTER}"))
        .shows("2 rows")
        .shows(&opening);
    look(&browser, "sql");

    project.veridor(&["report", "--format", "html", "--output", "report.html"]).exits(0);
    browser.open(&format!("file://{}", project.path("report.html").display()));
    browser.shows("Failed (exit 1)").shows("curl -i");
    assert_eq!(background(), light);
    look(&browser, "report");
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_reaches_a_timeline_and_markup_stays_text() {
    let project = Project::empty();
    let (viewer, browser) = (Viewer::start(&project, &[]), Browser::start());
    browser.open(&viewer.url);
    look(browser.shows("No runs yet"), "empty");

    let project = hostile_history();
    let viewer = Viewer::start(&project, &[]);
    browser.open(&viewer.url);
    [TAB, ENTER].iter().for_each(|key| browser.press(key));
    browser.tab_to(".heat a.vulnerable");
    assert_eq!(browser.evaluate("getComputedStyle(document.activeElement).outlineStyle"), "solid");
    browser.press_enter_to_follow().shows("Timeline").shows(HOSTILE);
    look(&browser, "hostile");
    for view in ["The finding", "Findings", "Drift", "Matrix", "Runs", "Mutation"] {
        browser.follow_text(view).shows(HOSTILE);
        assert_eq!((browser.texts("img").len(), browser.complaints()), (0, vec![]));
    }
}
