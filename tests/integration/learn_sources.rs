//! `learn` on what real programs send: a browser, a pytest suite and a GraphQL client.

use std::process::Stdio;

use serde_json::Value;

use crate::support::advisories::applications::GITEA;
use crate::support::advisories::{Application, Cell, LEARNED, Showing, showing, usage_source};
use crate::support::app::App;
use crate::support::{Project, free_port, in_repository, wait_until};

const PYTHON: &str = "target/venv/bin/python";

const SESSIONS: &str = r#"
target: {base_url: "${BASE_URL}", denied_when: {status: 303, location: /user/login}}
identities:
  alice:
    values: {user: alice, password: "${ALICE_PASSWORD}"}
    session: &login
      login:
        - {path: /user/login, expect_status: 200, capture: {form_token: {from: html_input, name: _csrf}}}
        - method: POST
          path: /user/login
          expect_status: 303
          form: {user_name: "{caller.user}", password: "{caller.password}", _csrf: "${capture.form_token}"}
      establishes: {cookie: i_like_gitea}
  bob: {session: *login, values: {user: bob, password: "${BOB_PASSWORD}"}}
  anonymous: {headers: {}}
"#;

const NOTES: Application = Application {
    name: "graphql_notes",
    identity: r#"{headers: {Authorization: "Bearer ${NAME_TOKEN}"}}"#,
    public: &[],
};

#[track_caller]
fn assert_green_and_tests(project: &Project, operations: &[&str]) {
    let cells = project.cells(&project.run_learned(&["--require-clean-teardown"]).exits(0));
    for operation in operations {
        assert_eq!(showing(operation, &cells), Showing::NotVulnerable, "{operation} in\n{}", project.read(LEARNED));
    }
}

/// The values of Gitea's session and CSRF cookies in the recorded requests.
fn secret_cookies(har: &Value) -> Vec<&str> {
    let entries = har["log"]["entries"].as_array().unwrap();
    let cookies = entries.iter().flat_map(|entry| entry["request"]["cookies"].as_array().unwrap());
    let secret = cookies.filter(|cookie| cookie["name"] == "i_like_gitea" || cookie["name"] == "_csrf");
    let mut values: Vec<&str> = secret.map(|cookie| cookie["value"].as_str().unwrap()).collect();
    values.sort_unstable();
    values.dedup();
    values
}

#[test]
#[ignore = "needs Gitea, Chromium, Node and the packages of tests/apps"]
fn a_har_from_chromium_gives_a_green_suite_that_covers_a_write() {
    let gitea = App::start("gitea");
    let project = gitea.project();
    // The HAR and the browser's profile hold secrets, so they stay out of the project.
    let outside = tempfile::tempdir().unwrap();
    let har = outside.path().join("browsing.har");
    let mut node = project.command("node");
    node.arg(in_repository("tests/apps/usage/gitea_browsing.js")).arg(&har);
    project.start(node.env("HOME", outside.path()).env("TMPDIR", outside.path())).wait().exits(0);

    let recording = serde_json::from_slice(&std::fs::read(&har).unwrap()).unwrap();
    let cookies = secret_cookies(&recording);
    assert!(!cookies.is_empty());
    cookies.iter().for_each(|cookie| project.never_shows(cookie));

    project.learn(SESSIONS, &["--har", har.to_str().unwrap()]);
    assert_green_and_tests(&project, &["GET /*", "GET /*/issues/*", "POST /*/issues/new"]);
}

#[test]
#[ignore = "needs Gitea, and pytest in target/venv"]
fn a_pytest_suite_gives_sequences_from_the_requests_of_each_user() {
    let gitea = App::start("gitea");
    let (project, seeded) = (gitea.project(), gitea.contents());
    let [python, tests] = [PYTHON, "tests/apps/usage/test_gitea_users.py"].map(in_repository);
    let command = [python.to_str().unwrap(), "-B", "-m", "pytest", "-p", "no:cacheprovider", tests.to_str().unwrap()];
    project.learn(&GITEA.configuration(), &[&["--"], &command[..]].concat());

    // In the pytest suite, only alice works on an issue and only bob on a milestone.
    let writes = ["PATCH /api/v1/repos/*/issues/*", "PATCH /api/v1/repos/*/milestones/*"];
    assert_green_and_tests(&project, &writes);
    assert_eq!(gitea.contents(), seeded);
}

/// A run of the suite that was learned on the GraphQL server.
struct NotesRun {
    cells: Vec<Cell>,
    plan: Value,
}

impl NotesRun {
    /// `flaws` are the server's switches.
    #[track_caller]
    fn exiting(code: i32, flaws: &[&str]) -> Self {
        let (project, port) = (Project::empty(), free_port());
        project.set("BASE_URL", &format!("http://127.0.0.1:{port}"));
        project.set_secret("ALICE_TOKEN", "alice-5d1c8b3e7a90f246");
        let mut server = project.command(in_repository(PYTHON));
        server.arg(in_repository("tests/apps/notes_server.py")).arg(port.to_string());
        server.envs(flaws.iter().map(|flaw| (flaw, "1"))).stdout(Stdio::null()).stderr(Stdio::null());
        let _server = project.start(&mut server);
        wait_until("the server listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());

        project.learn(&NOTES.configuration(), &usage_source(NOTES.name));
        let cells = project.cells(&project.run_learned(&["--require-clean-teardown"]).exits(code));
        Self { cells, plan: project.json(&["plan", "--config", LEARNED]).exits(0).document }
    }

    /// All operations share one path, so only the step's body tells them apart.
    fn operation_name(&self, cell: &Cell) -> &str {
        fn with_id<'v>(list: &'v Value, id: &str) -> &'v Value {
            list.as_array().unwrap().iter().find(|item| item["id"] == id).unwrap_or_else(|| panic!("no {id} in {list}"))
        }
        let (sequence, step) = cell.subject.split_once('#').unwrap();
        let step = with_id(&with_id(&self.plan["sequences"], sequence)["steps"], step);
        step["request"]["json"]["operationName"].as_str().unwrap()
    }

    /// Such as `Note bob vulnerable confirmed`.
    fn findings(&self) -> Vec<String> {
        let describe = |cell: &Cell| {
            let (verdict, grade) = (cell.verdict.as_ref()?, cell.grade.as_deref().unwrap_or("-"));
            Some(format!("{} {} {verdict} {grade}", self.operation_name(cell), cell.identity))
        };
        let mut findings: Vec<String> = self.cells.iter().filter_map(describe).collect();
        findings.dedup();
        findings
    }
}

#[test]
#[ignore = "needs Ariadne in target/venv"]
fn a_graphql_delete_that_reports_success_and_does_nothing_is_no_finding() {
    let run = NotesRun::exiting(0, &[]);
    assert_eq!(run.findings(), [""; 0]);
    let answered = run.cells.iter().filter(|cell| cell.identity == "bob" && cell.outsider_was_answered);
    let sent_by_bob: Vec<&str> = answered.map(|cell| run.operation_name(cell)).collect();
    for operation in ["Note", "Notes", "UpdateNote", "DeleteNote"] {
        assert!(sent_by_bob.contains(&operation), "{operation} is not among {sent_by_bob:?}");
    }
}

#[test]
#[ignore = "needs Ariadne in target/venv"]
fn a_graphql_read_of_another_users_note_is_confirmed() {
    assert_eq!(NotesRun::exiting(1, &["READ_LEAK"]).findings(), ["Note bob vulnerable confirmed"]);
}

#[test]
#[ignore = "needs Ariadne in target/venv"]
fn a_graphql_update_that_reports_an_error_and_takes_effect_is_confirmed() {
    assert_eq!(NotesRun::exiting(1, &["LATE_UPDATE_CHECK"]).findings(), ["UpdateNote bob vulnerable confirmed"]);
}
