//! Suites that `learn` wrote, on releases with a published flaw and on those that fix it.

use crate::capsules::{hand_over, set_prefixed};
use crate::support::advisories::applications::{GITEA, IHATEMONEY};
use crate::support::advisories::{Application, Cell, LEARNED, Showing, boundaries, showing, usage_source};
use crate::support::app::App;
use crate::support::{Outcome, Project, Reply, Request, Server, http};
use crate::viewer::Viewer;

/// The findings on a fixed release that may remain, apart from those on what is public by design.
const OTHER_FINDINGS_AT_MOST: usize = 2;

/// The advisories of each application tested here share one flawed release and one fixed release.
fn start_flawed(application: &Application) -> App {
    App::start_release(application.name, Some(application.advisories().next().unwrap().flawed))
}

fn start_fixed(application: &Application) -> App {
    App::start_release(application.name, Some(application.advisories().next().unwrap().fixed))
}

fn assert_told_apart(application: &Application, flawed: &[Cell], fixed: &[Cell]) {
    for advisory in application.advisories() {
        let showings = |cells| advisory.operations.iter().map(|each| showing(each, cells)).collect::<Vec<Showing>>();
        assert!(
            advisory.is_told_apart(flawed, fixed),
            "{}: {:?}, then {:?}",
            advisory.id,
            showings(flawed),
            showings(fixed)
        );
    }
}

fn unedited_suites_tell_flawed_from_fixed(application: &Application) {
    let [flawed, fixed] = [start_flawed, start_fixed].map(|start| {
        let app = start(application);
        let project = app.project();
        project.learn(&application.configuration(), &usage_source(application.name));
        project.cells(&project.run_learned(&[]))
    });
    assert_told_apart(application, &flawed, &fixed);
    let others: Vec<&Cell> =
        fixed.iter().filter(|cell| cell.verdict.is_some() && !application.is_public(&cell.operation)).collect();
    assert!(others.len() <= OTHER_FINDINGS_AT_MOST, "{others:#?}");
}

fn learn_and_accept_what_is_public(application: &Application, app: &App) -> Project {
    let project = app.project();
    for opening in project.learn(&application.configuration(), &usage_source(application.name)) {
        if opening.operations.iter().all(|operation| application.is_public(operation)) {
            project.accept(&opening);
        }
    }
    project
}

fn a_reviewed_suite_is_a_steady_gate(application: &Application) {
    let fixed = start_fixed(application);
    let seeded = fixed.contents();
    let project = learn_and_accept_what_is_public(application, &fixed);
    assert_eq!(fixed.contents(), seeded, "after learning");
    let pass = |app: &App| {
        let before = app.contents();
        app.become_target_of(&project);
        let run = project.run_learned(&["--require-clean-teardown"]).exits(0);
        assert_eq!(app.contents(), before);
        run
    };
    let first = pass(&fixed);
    pass(&fixed);
    pass(&start_fixed(application));
    let drift = project.drift(&["--since", &first.run_id(), "--fail-on-drift", "any"]).exits(0);
    assert_eq!(drift.changes(), [""; 0]);
    assert!(drift.document["cells"]["compared"].as_u64().unwrap() > 0);

    let flawed = start_flawed(application);
    flawed.become_target_of(&project);
    let red = project.run_learned(&[]).exits(1);
    assert_told_apart(application, &project.cells(&red), &project.cells(&first));
}

fn the_other_commands_work_on_a_reviewed_suite(application: &Application) {
    let fixed = start_fixed(application);
    let project = learn_and_accept_what_is_public(application, &fixed);
    project.run_learned(&[]).exits(0);
    let mutation = project.mutate(&["--config", LEARNED, "--env", "test"]).exits(0);
    assert!(mutation.list("/mutants", &["outcome"]).contains(&"killed".to_owned()));

    let flawed = start_flawed(application);
    flawed.become_target_of(&project);
    let red = project.run_learned(&[]).exits(1);
    let advisory = application.advisories().next().unwrap();
    let cells = project.cells(&red);
    let finding = cells.iter().find(|cell| cell.is_vulnerable() && advisory.concerns(cell)).expect(advisory.id);
    assert_each_report_names(&project, &red, finding);
    assert_the_viewer_shows(&project, &red, finding);

    let flags = [&red.run_id(), "--check", &finding.subject, "--identity", &finding.identity];
    for (app, code, result) in [(&flawed, 1, "\nCONFIRMED"), (&fixed, 0, "\nNOT_REPRODUCED")] {
        let receiver = app.project();
        set_prefixed(&receiver, &hand_over(&project, &receiver, &flags));
        let base_url = receiver.variable("BASE_URL");
        receiver.veridor(&["verify", "proof.json", "--base-url", &base_url]).exits(code).prints(result);
    }
}

fn assert_each_report_names(project: &Project, run: &Outcome, finding: &Cell) {
    let help = project.veridor(&["report", "--help"]).exits(0).stdout;
    let formats: Vec<&str> =
        help.lines().filter_map(|line| Some(line.trim_start().strip_prefix("- ")?.split_once(':')?.0)).collect();
    assert!(formats.contains(&"sarif"), "{help}");
    for format in formats {
        let report = project.veridor(&["report", &run.run_id(), "--format", format]).exits(0).stdout;
        // Markdown puts a backslash before punctuation.
        assert!(report.replace('\\', "").contains(&finding.subject), "{format} lacks {}:\n{report}", finding.subject);
    }
}

fn assert_the_viewer_shows(project: &Project, run: &Outcome, finding: &Cell) {
    let cell = format!("{} {} ", finding.subject, finding.identity);
    let findings = run.list("/findings", &["check_id", "identity", "id"]);
    let id = findings.iter().find_map(|row| row.strip_prefix(&cell)).unwrap();
    let run_page = format!("/runs/{}", run.run_id());
    let viewer = Viewer::start(project, &[]);
    // These two pages show a step under the name of its sequence.
    let (sequence, step) = finding.subject.split_once('#').unwrap();
    for page in ["/", "/matrix"] {
        viewer.shows(page, 200, &format!("Sequence {sequence}"));
        viewer.shows(page, 200, step);
    }
    for page in ["/drift", "/findings", &run_page, &format!("{run_page}/findings/{id}")] {
        viewer.shows(page, 200, &finding.subject);
    }
    viewer.shows("/mutation", 200, "killed");
}

#[test]
#[ignore = "needs two releases of Gitea, which .ci/run installs"]
fn unedited_suites_tell_flawed_from_fixed_gitea() {
    unedited_suites_tell_flawed_from_fixed(&GITEA);
}

#[test]
#[ignore = "needs two releases of I Hate Money, which .ci/run installs"]
fn unedited_suites_tell_flawed_from_fixed_ihatemoney() {
    unedited_suites_tell_flawed_from_fixed(&IHATEMONEY);
}

#[test]
#[ignore = "needs two releases of Gitea, which .ci/run installs"]
fn a_reviewed_suite_is_a_steady_gate_on_gitea() {
    a_reviewed_suite_is_a_steady_gate(&GITEA);
}

#[test]
#[ignore = "needs two releases of I Hate Money, which .ci/run installs"]
fn a_reviewed_suite_is_a_steady_gate_on_ihatemoney() {
    a_reviewed_suite_is_a_steady_gate(&IHATEMONEY);
}

#[test]
#[ignore = "needs two releases of Gitea, which .ci/run installs"]
fn the_other_commands_work_on_a_reviewed_suite_for_gitea() {
    the_other_commands_work_on_a_reviewed_suite(&GITEA);
}

#[test]
#[ignore = "needs two releases of I Hate Money, which .ci/run installs"]
fn the_other_commands_work_on_a_reviewed_suite_for_ihatemoney() {
    the_other_commands_work_on_a_reviewed_suite(&IHATEMONEY);
}

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn a_learned_suite_covers_the_described_operations_that_were_recorded() {
    let gitea = start_fixed(&GITEA);
    let project = learn_and_accept_what_is_public(&GITEA, &gitea);
    // A sequence covers nothing until its reviewer has deleted that line.
    project.write(LEARNED, project.read(LEARNED).replace("    _generated_by: \"veridor learn\"\n", ""));
    let description = gitea.file("openapi.json");
    project.veridor(&["coverage", "--config", LEARNED, "--openapi", &description, "--coverage", "out.json"]).exits(0);
    let coverage = project.read_json("out.json");
    let is_uncovered = |operation: &str| coverage["uncovered"].as_array().unwrap().contains(&operation.into());
    assert!(is_uncovered("GET /repos/{owner}/{repo}/labels"), "the usage script never asks for labels");
    for operation in [
        "GET /repos/{owner}/{repo}/releases/{id}",
        "DELETE /repos/{owner}/{repo}",
        "GET /users/{username}/orgs/{org}/permissions",
        "PATCH /orgs/{org}",
    ] {
        assert!(!is_uncovered(operation), "{operation}");
    }
}

/// Stands between the suite and Gitea, and can give bob alice's rights on one operation.
fn forwarding(app: &App, opened: Option<(&'static str, &'static str)>) -> impl Fn(&Request) -> Reply + use<> {
    let variables = app.variables();
    move |request| {
        let is_opened = opened.is_some_and(|(method, end)| request.method == method && request.route().ends_with(end));
        let header = |(name, value): &(String, String)| {
            let as_alice = || value.replace(&variables["BOB_TOKEN"], &variables["ALICE_TOKEN"]);
            format!("{name}: {}", if is_opened { as_alice() } else { value.clone() })
        };
        let kept = request.headers.iter().filter(|(name, _)| ["authorization", "content-type"].contains(&&**name));
        let headers: Vec<String> = kept.map(header).collect();
        let headers: Vec<&str> = headers.iter().map(String::as_str).collect();
        let answer = http::request(
            &variables["BASE_URL"],
            &format!("{} {}", request.method, request.path),
            &headers,
            &request.body,
        );
        Reply::status(answer.status).bytes(answer.body)
    }
}

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn two_tokens_and_its_description_put_gitea_under_the_gate() {
    let app = App::start("gitea");
    let (project, seeded, description) = (app.project(), app.contents(), app.file("openapi.json"));
    let openings = project.learn(&GITEA.configuration(), &["--openapi", &description]);
    assert_eq!(app.contents(), seeded, "after learning");
    let report = project.read_json("learned.json");
    assert_eq!(report["problems"], serde_json::json!([]));
    // Gitea keeps the name of a topic that no repository has any more.
    assert_eq!(report["operations"]["left_behind"], serde_json::json!(["PUT /repos/{owner}/{repo}/topics/{topic}"]));
    assert!(openings.len() <= 3, "{openings:#?}");
    openings.iter().for_each(|opening| project.accept(opening));

    let [first, second] = [(); 2].map(|()| project.run_learned(&["--require-clean-teardown"]).exits(0));
    assert_eq!(app.contents(), seeded);
    let (operations, writes) = boundaries(&project.cells(&second));
    assert!(operations >= 200 && writes >= 90, "{operations} operations, {writes} of them writes");
    assert_eq!(project.drift(&["--since", &first.run_id(), "--fail-on-drift", "any"]).exits(0).changes(), [""; 0]);

    let proxy = Server::start(forwarding(&app, None));
    let run = || project.run_learned(&["--base-url", &proxy.url, "--only", "repo", "--only", "issue"]);
    run().exits(0);
    for (opened, subject) in [
        (("GET", "/languages"), "repo#read-languages"),
        (("GET", "/user/repos"), "repo#list"),
        (("POST", "/issues"), "issue#create"),
    ] {
        proxy.deploy(forwarding(&app, Some(opened)));
        let cells = project.cells(&run().exits(1));
        let red: Vec<&str> = cells.iter().filter(|cell| cell.is_vulnerable()).map(|cell| &*cell.subject).collect();
        assert_eq!(red, [subject]);
    }
}
