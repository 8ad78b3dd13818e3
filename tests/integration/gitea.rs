//! The whole job, on a real application.

use crate::docs::example;
use crate::support::Project;
use crate::support::app::App;

pub const SUITE: &str = r#"
target: {base_url: "${BASE_URL}", environment: staging}
identities:
  alice: {headers: {Authorization: "token ${ALICE_TOKEN}"}, marker: "${ALICE_MARKER}"}
  bob:
    headers: {Authorization: "token ${BOB_TOKEN}"}
    liveness_probe: {path: /api/v1/user}
  anonymous: {headers: {}}
checks:
  - id: private-repository
    request: {path: "${OBJECT_PATH}"}
    expect: &only-alice
      alice: {status: 200, contains_marker: alice}
      bob: {status: 404, excludes_marker: alice}
      anonymous: {status: 404, excludes_marker: alice}
  - id: file-in-base64
    request: {path: "${OBJECT_PATH}/contents/note.txt"}
    expect: *only-alice
"#;

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn an_opening_is_found_dated_and_resolved() {
    let gitea = App::start("gitea");
    let project = gitea.project();
    project.write("veridor.yaml", SUITE);
    let run = |commit, flags: &[&str]| {
        project.run(&[&["--require-complete", "--branch", "main", "--commit", commit], flags].concat())
    };
    let green = run("aaaa1111", &[]).exits(0).prints("6/6 probes matched").run_id();

    gitea.script("open");
    let red = run("bbbb2222", &["--sarif", "out.sarif"]).exits(1);
    assert_eq!(red.findings(), ["bob vulnerable confirmed VERIDOR-AUTHZ-001"; 2]);
    let drift = project.drift(&["--since", "1h", "--fail-on-drift", "opened"]).exits(1);
    let opening = format!("reach_opened private-repository bob {green} aaaa1111 {} bbbb2222", red.run_id());
    assert!(
        drift
            .list(
                "/changes",
                &["kind", "subject", "identity", "before_run", "before_commit", "after_run", "after_commit"]
            )
            .contains(&opening)
    );
    let curl = red.stdout.lines().find(|line| line.contains("curl ")).unwrap();
    let answer = project.command("sh").args(["-c", curl]).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&answer).contains(&gitea.variables()["ALICE_MARKER"]));

    gitea.script("close");
    let fixed = run("cccc3333", &["--baseline", "branch:main"]).exits(0);
    assert_eq!(fixed.document["diff"]["resolved"], red.document["diff"]["new"]);
    assert_eq!(
        project.drift(&["--since", &green]).list("/windows", &["opened_commit", "closed_commit"]),
        ["bbbb2222 cccc3333"; 2]
    );

    project.set_secret("BOB_TOKEN", "0123456789abcdef0123456789abcdef01234567");
    assert_eq!(run("dddd4444", &[]).exits(3).document["liveness"]["dead"][0], "bob");
}

pub const FORM_LOGINS: &str = r#"
target: {base_url: "${BASE_URL}", denied_when: {status: 303, location: /user/login}}
identities:
  alice:
    marker: ${ALICE_MARKER}
    values: {user: alice, password: "${ALICE_PASSWORD}"}
    session: &login
      login:
        - {path: /user/login, expect_status: 200, capture: {form_token: {from: html_input, name: _csrf}}}
        - method: POST
          path: /user/login
          expect_status: 303
          form: {user_name: "{caller.user}", password: "{caller.password}", _csrf: "${capture.form_token}"}
      establishes: {cookie: i_like_gitea}
  bob: {session: *login, values: {user: bob, password: "${BOB_PASSWORD}"}, liveness_probe: {path: /user/settings}}
  anonymous: {headers: {}}
resources:
  repository:
    objects: {label: secret, owner: alice, values: {name: secret}}
    operations:
      GET /alice/{name}: {allow: owner}
      GET /alice/{name}/issues/1: {allow: owner}
"#;

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn a_form_login_is_green_then_confirmed_and_a_wrong_password_is_named() {
    let gitea = App::start("gitea");
    let project = gitea.project();
    project.write("veridor.yaml", FORM_LOGINS);
    project.run(&["--require-complete"]).exits(0).prints("6/6 probes matched");

    gitea.script("open");
    assert_eq!(
        project.run(&["--require-complete"]).exits(1).findings(),
        ["bob vulnerable confirmed VERIDOR-AUTHZ-001"; 2]
    );

    project.set_secret("BOB_PASSWORD", "not-his-password");
    project.run(&[]).exits(3).prints("the login of bob failed: step 2 (POST /user/login) expected 303 and got 200");
}

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn created_objects_are_green_twice_leave_nothing_and_cause_no_drift() {
    let gitea = App::start("gitea");
    let project = gitea.project();
    let api = |arguments: &str| {
        let curl =
            format!(r#"curl -fsS -H "Authorization: token $ALICE_TOKEN" "$BASE_URL$OBJECT_PATH/labels" {arguments}"#);
        serde_json::from_slice::<serde_json::Value>(&project.command("sh").args(["-c", &curl]).output().unwrap().stdout)
            .unwrap()
    };
    project.write("veridor.yaml", example("resources", "Writes"));
    for _ in 0..2 {
        project.run(&["--require-complete", "--require-clean-teardown"]).exits(0).prints("10/10 probes matched");
        assert_eq!(api(""), serde_json::json!([]));
    }
    assert_eq!(api("-d name=next -d color=00aabb")["id"], 11, "each run made five labels with ids of their own");
    let drift = project.drift(&["--since", "latest~1", "--fail-on-drift", "any", "--require-complete"]).exits(0);
    assert_eq!(drift.document["cells"]["compared"], 10);
}

pub const MAP: &str = r#"
target: {base_url: "${BASE_URL}"}
identities:
  alice: {headers: {Authorization: "Token ${ALICE_TOKEN}"}, marker: "${ALICE_MARKER}"}
  bob: {headers: {Authorization: "Token ${BOB_TOKEN}"}}
  admin: {headers: {Authorization: "Token ${ADMIN_TOKEN}"}}
  anonymous: {headers: {}}
matrix:
  peer_groups: {users: [alice, bob]}
  privilege_order: [anonymous, bob, admin]
"#;

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn a_map_is_steady_and_its_gate_catches_an_opening_with_or_without_a_ledger() {
    let gitea = App::start("gitea");
    let (project, runner, description) = (gitea.project(), gitea.project(), gitea.file("openapi.json"));
    let suite = format!("{MAP}  values: {{owner: alice, repo: secret, index: 1, username: alice}}\n");
    let map =
        |project: &Project, flags: &[&str]| project.map(&description, &[&["--max-requests", "600"], flags].concat());
    project.write("veridor.yaml", &suite);
    let first =
        map(&project, &["--matrix", "first.json", "--require-complete"]).exits(0).prints("135 of 467 operations sent");
    // Gitea's top-level `security` asks for credentials everywhere, also on its public routes.
    let (public, others): (Vec<_>, Vec<_>) =
        first.candidates().into_iter().partition(|it| it.starts_with("unauthenticated_reach"));
    assert!(others.len() <= 3, "{others:?}");
    assert!(public.len() == 16 && !public.iter().any(|it| it.contains("{repo}")), "{public:?}");
    project.veridor(&["baseline", "accept", "--name", "closed"]).exits(0);
    let second = map(&project, &["--baseline", "closed", "--fail-on-drift", "any", "--require-complete"]).exits(0);
    assert_eq!(
        ["compared", "blind", "skipped"].map(|count| second.document["drift"]["cells"][count].clone()),
        [540, 0, 1328]
    );
    assert_eq!(project.veridor(&["baseline", "export", "latest"]).stdout, project.read("first.json"));

    project.write("veridor.yaml", suite.clone() + &SUITE[SUITE.find("checks:").unwrap()..]);
    project.run(&[]).exits(0);
    assert_eq!(project.drift(&["--since", "closed", "--fail-on-drift", "any"]).exits(0).changes(), [""; 0]);

    runner.write("veridor.yaml", &suite);
    runner.write("base.json", project.veridor(&["baseline", "export", "closed"]).stdout);
    gitea.script("open");
    for (project, baseline) in [(&project, "closed"), (&runner, "base.json")] {
        let changes = map(project, &["--baseline", baseline, "--fail-on-drift"]).exits(1).changes();
        for kind in ["reach_opened", "marker_appeared"] {
            assert!(changes.contains(&format!("{kind} GET /repos/{{owner}}/{{repo}} bob")), "{changes:?}");
        }
    }

    gitea.script("close");
    runner.set_secret("BOB_TOKEN", "0123456789abcdef0123456789abcdef01234567");
    let dead = map(&runner, &["--baseline", "base.json", "--fail-on-drift", "any"]).exits(3);
    assert_eq!((dead.reasons(), dead.changes()), (vec!["identity_dead".to_owned()], vec![]));
}

#[test]
#[ignore = "needs Gitea, which .ci/run installs"]
fn a_starter_leads_to_promoted_checks_that_confirm_an_opening() {
    let gitea = App::start("gitea");
    let (project, description) = (gitea.project(), gitea.file("openapi.json"));
    project.veridor(&["init", "--openapi", &description]).exits(0);
    let blanks = [
        ("OWNER_", "ALICE_"),
        ("OUTSIDER_", "BOB_"),
        (" owner: REPLACE_ME", " owner: alice"),
        (" repo: REPLACE_ME", " repo: secret"),
    ];
    project.write(
        "veridor.yaml",
        blanks.iter().fold(project.read("veridor.yaml"), |file, (blank, value)| file.replace(blank, value)),
    );
    gitea.script("open");
    project.map(&description, &["--promote", "candidates.yaml"]).exits(0);
    let findings = project.run(&["--config", "candidates.yaml", "--only", "get-repos-owner-repo"]).exits(1).findings();
    assert_eq!(findings, ["outsider vulnerable confirmed VERIDOR-AUTHZ-001"]);
    gitea.script("close");
    project.run(&["--config", "candidates.yaml", "--only", "get-repos-owner-repo*", "--require-complete"]).exits(0);
}
