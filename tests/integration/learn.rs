//! `veridor learn`, from a recording to a reviewed gate, on a small API of projects.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::advisories::LEARNED;
use crate::support::{ANN_TOKEN, BOB_TOKEN, BODY_TEXT, Outcome, Project, Reply, Request, Server, wait_until};

const ADMIN_TOKEN: &str = "admin-51c7e9a2b40d38f6";
const PASSWORD: &str = "ann-password-8d41";
const ACCOUNTS: &str = r#"
identities:
  ann: {headers: {Authorization: "Bearer ${ANN_TOKEN}"}}
  bob: {headers: {Authorization: "Bearer ${BOB_TOKEN}"}}
  anonymous: {headers: {}}
"#;

#[derive(Default)]
struct Store {
    projects: BTreeMap<u64, Value>,
    last_id: u64,
    flaws: Vec<&'static str>,
}

impl Store {
    /// Another's DELETE answers 200 and does nothing, and a name has at most 20 characters.
    fn answer(&mut self, request: &Request) -> Reply {
        let users = [("ann", ANN_TOKEN), ("bob", BOB_TOKEN), ("admin", ADMIN_TOKEN)];
        let token = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
        let ok = |body: Value| Reply::status(200).json(&body);
        let user = match users.iter().find(|(_, known)| Some(*known) == token) {
            _ if request.route() == "/login" => return ok(json!({"token": ANN_TOKEN})),
            Some((user, _)) => *user,
            None => return Reply::status(401),
        };
        let id = request.route().strip_prefix("/projects/").and_then(|id| id.trim_end_matches("/archive").parse().ok());
        let has = |flaw| self.flaws.contains(&flaw);
        let may_have = |project: &Value| project["owner"] == user || user == "admin";
        match (&*request.method, request.route(), id.and_then(|id| Some((id, self.projects.get(&id)?)))) {
            (_, "/me", _) => ok(json!({"login": user, "motto": BODY_TEXT})),
            ("GET", "/projects", _) if has("paged") => {
                let rows: Vec<&Value> = self.projects.values().filter(|it| may_have(it) || has("list")).collect();
                let page = request.parameter("page").map_or(0, |page| page.parse::<usize>().unwrap() - 1);
                ok(json!({"data": Vec::from_iter(rows.get(page)), "total": rows.len()}))
            }
            ("GET", "/projects", _) => {
                ok(self.projects.values().filter(|it| may_have(it) || has("list")).cloned().collect())
            }
            ("POST", "/projects", _) if has("get or create") => ok(self.projects[&1].clone()),
            ("POST", "/projects", _) if request.json()["name"].as_str().unwrap().len() > 20 => Reply::status(422),
            ("POST", "/projects", _) => {
                self.last_id += 1;
                let mut project = request.json();
                (project["id"], project["owner"], project["audit"]) =
                    (self.last_id.into(), user.into(), BODY_TEXT.into());
                self.projects.insert(self.last_id, project.clone());
                Reply::status(201).json(&project)
            }
            ("GET", _, Some((_, project))) if may_have(project) || has("read") => {
                ok(project.clone()).after(Duration::from_secs(if has("slow") { 5 } else { 0 }))
            }
            ("PATCH", _, Some((id, project))) => {
                let is_allowed = may_have(project);
                if is_allowed || has("late check") {
                    self.projects.get_mut(&id).unwrap()["description"] = request.json()["description"].take();
                }
                Reply::status(if is_allowed { 204 } else { 403 })
            }
            ("POST", _, Some((id, project))) => {
                let is_allowed = may_have(project);
                if is_allowed || has("late archive") {
                    self.projects.get_mut(&id).unwrap()["archived"] = true.into();
                }
                Reply::status(if is_allowed { 204 } else { 403 })
            }
            ("DELETE", _, Some((id, project))) => {
                if may_have(project) || has("delete") {
                    self.projects.remove(&id);
                }
                ok(json!({}))
            }
            _ => Reply::status(404),
        }
    }
}

struct Scene {
    server: Server,
    store: Arc<Mutex<Store>>,
    project: Project,
}

impl Scene {
    /// Records ann's use of the API, in which she also changes her account and a project that was there before.
    fn new(accounts: &str, flaws: &[&'static str]) -> Self {
        let old = json!({"id": 1, "owner": "ann", "name": "old", "description": BODY_TEXT});
        let store = Arc::new(Mutex::new(Store { projects: [(1, old)].into(), last_id: 1, ..Store::default() }));
        let shared = store.clone();
        let server = Server::start(move |request| shared.lock().unwrap().answer(request));
        let project = Project::from_yaml(&server.url, &[accounts]);
        project.never_shows(PASSWORD);
        project.set_secret("ADMIN_TOKEN", ADMIN_TOKEN);
        let scene = Self { server, store, project };
        scene.record(&[
            ("POST /login", json!({"username": "ann", "password": PASSWORD})),
            ("GET /me", Value::Null),
            ("PATCH /me", json!({"motto": "Be brief"})),
            ("PATCH /projects/1", json!({"description": "Still the old one"})),
            ("POST /projects", json!({"name": "Garden", "description": "Beans and peas"})),
            ("GET /projects/2", Value::Null),
            ("GET /projects", Value::Null),
            ("PATCH /projects/2", json!({"description": "Only beans"})),
            ("DELETE /projects/2", Value::Null),
        ]);
        scene.set_flaws(flaws);
        scene
    }

    fn record(&self, requests: &[(&str, Value)]) {
        self.project.record(&self.server, requests);
    }

    fn set_flaws(&self, flaws: &[&'static str]) {
        self.store.lock().unwrap().flaws = flaws.to_vec();
    }

    fn arguments<'a>(flags: &[&'a str]) -> Vec<&'a str> {
        [&["learn", "--as", "ann", "--har", "use.har", "--json", "learned.json"], flags].concat()
    }

    fn learn(&self, flags: &[&str]) -> Outcome {
        self.project.veridor(&Self::arguments(&[&["--acknowledge-mutating"], flags].concat()))
    }

    /// Such as `project#read bob confirmed`.
    #[track_caller]
    fn findings(&self, code: i32) -> Vec<String> {
        let run = self.project.run_learned(&["--require-clean-teardown"]).exits(code);
        self.assert_only_the_old_project_is_left();
        run.list("/findings", &["check_id", "identity", "evidence_grade"])
    }

    #[track_caller]
    fn assert_only_the_old_project_is_left(&self) {
        let projects = &self.store.lock().unwrap().projects;
        assert_eq!(projects.values().map(|it| &it["description"]).collect::<Vec<_>>(), ["Still the old one"]);
    }

    fn has_no_suite(&self) -> bool {
        !self.project.path(LEARNED).exists()
    }
}

#[test]
fn a_suite_learned_on_a_correct_api_is_green_and_each_flaw_turns_it_red() {
    let scene = Scene::new(ACCOUNTS, &[]);
    scene
        .learn(&[])
        .exits(0)
        .prints("PATCH /me, PATCH /projects/1: it changes something that the recording did not create");
    let is_to_the_old = |it: &Request| it.method != "GET" && ["/me", "/projects/1", "/login"].contains(&it.route());
    assert!(!scene.server.requests().iter().any(is_to_the_old));
    let suite = scene.project.read(LEARNED);
    for line in [
        r#"json: {name: "${unique}", description: "${marker}"}"#,
        "{id: delete, allow: authenticated, changes: owner, ",
    ] {
        assert!(suite.contains(line), "{suite}");
    }
    assert_eq!(scene.findings(0), [""; 0]);

    for (flaw, step) in [("read", "read"), ("list", "list"), ("late check", "update"), ("delete", "delete")] {
        scene.set_flaws(&[flaw]);
        assert_eq!(scene.findings(1), [format!("project#{step} bob confirmed")], "{flaw}");
    }
}

#[test]
fn a_flaw_that_is_there_while_learning_is_never_accepted() {
    for (flaw, step, edit) in [
        ("read", "read", Some("allow: authenticated")),
        ("list", "list", Some("sees: authenticated")),
        ("delete", "delete", Some("allow: authenticated")),
        ("late check", "update", None),
    ] {
        let scene = Scene::new(ACCOUNTS, &[flaw]);
        let told = edit.map_or("the write took effect".to_owned(), |edit| format!("give the step {step} `{edit}`"));
        scene.learn(&[]).exits(0).prints(&told);
        assert_eq!(scene.findings(1), [format!("project#{step} bob confirmed")], "{flaw}");
    }
}

#[test]
fn one_edit_accepts_an_object_that_is_open_in_several_steps() {
    let scene = Scene::new(ACCOUNTS, &["read", "list"]);
    scene.learn(&[]).exits(0).prints("to accept, give the sequence `allow: authenticated`");
    let openings: Vec<_> = serde_json::from_value(scene.project.read_json("learned.json")["openings"].take()).unwrap();
    assert_eq!(openings.len(), 1);
    scene.project.accept(&openings[0]);
    assert_eq!(scene.findings(0), [""; 0]);
    scene.set_flaws(&["read", "list", "late check"]);
    assert_eq!(scene.findings(1), ["project#update bob confirmed"]);
}

#[test]
fn only_an_identity_that_ranks_above_the_owner_is_given_what_it_was_served() {
    let admin = format!("{ACCOUNTS}  admin: {{headers: {{Authorization: \"Bearer ${{ADMIN_TOKEN}}\"}}}}\n");
    let unranked = Scene::new(&admin, &[]);
    unranked.learn(&[]).exits(0).prints("is open to admin");
    unranked.findings(1);

    let tenants = admin.replace("ann: {", "ann: {tenant: a, ").replace("admin: {", "admin: {tenant: b, ");
    let foreign = Scene::new(&format!("{tenants}matrix: {{privilege_order: [bob, ann, admin]}}"), &[]);
    foreign.learn(&[]).exits(0).prints("is open to admin");

    let ranked = Scene::new(&format!("{admin}matrix: {{privilege_order: [bob, ann, admin]}}"), &[]);
    ranked.learn(&[]).exits(0);
    assert_eq!(ranked.findings(0), [""; 0]);
    ranked.set_flaws(&["delete"]);
    assert_eq!(ranked.findings(1), ["project#delete bob confirmed"]);
}

#[test]
fn the_same_recording_gives_the_same_file_and_an_edited_one_is_not_replaced() {
    let scene = Scene::new(ACCOUNTS, &[]);
    scene.learn(&[]).exits(0);
    let first = scene.project.read(LEARNED);
    scene.learn(&[]).exits(0);
    assert_eq!(scene.project.read(LEARNED), first);

    scene.project.write(LEARNED, first.replace("sees: owner", "sees: authenticated"));
    scene.learn(&[]).rejects("exists already");
    scene.learn(&["--output", "veridor.yaml", "--force"]).rejects("would overwrite the configuration");
    scene.learn(&["--force"]).exits(0);
    assert_eq!(scene.project.read(LEARNED), first);
    scene.learn(&["--output", "suite.json"]).exits(0);
    scene.project.run(&["--config", "suite.json"]).exits(0);
}

#[test]
fn a_credential_that_the_configuration_wrote_out_is_not_copied() {
    let scene = Scene::new(&ACCOUNTS.replace("${BOB_TOKEN}", BOB_TOKEN), &[]);
    scene.learn(&[]).exits(0).prints("first set VERIDOR_BOB_AUTHORIZATION");
    scene.project.set("VERIDOR_BOB_AUTHORIZATION", BOB_TOKEN);
    assert_eq!(scene.findings(0), [""; 0]);
}

#[test]
fn nothing_is_sent_that_the_user_has_not_allowed() {
    let scene = Scene::new(ACCOUNTS, &[]);
    scene.learn(&["--dry-run"]).exits(0).prints("would replay 5 steps in 2 sequences");
    scene.learn(&["--max-requests", "5"]).rejects("past --max-requests 5");
    scene.learn(&["--base-url", "https://api.example.invalid"]).rejects("is not loopback or a private address");
    assert!(scene.server.requests().is_empty() && scene.has_no_suite());

    scene.project.veridor(&Scene::arguments(&[])).exits(0).prints("it is a write, which needs --acknowledge-mutating");
    assert!(scene.server.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn an_interrupted_replay_tears_down_and_writes_no_suite() {
    let scene = Scene::new(ACCOUNTS, &["slow"]);
    let mut running = scene.project.spawn(&Scene::arguments(&["--acknowledge-mutating"]));
    wait_until("the new project is read", || {
        scene.server.requests().iter().any(|it| it.route().starts_with("/projects/"))
    });
    running.signal("INT");
    running.wait().exits(130).prints("there is no suite: it was interrupted by SIGINT");
    scene.assert_only_the_old_project_is_left();
    assert!(scene.has_no_suite());
}

#[test]
fn a_recording_with_nothing_usable_or_a_dead_identity_is_not_measured() {
    let scene = Scene::new(ACCOUNTS, &[]);
    scene.project.set("ANN_TOKEN", "ann-has-been-revoked-1");
    scene.learn(&[]).exits(3).prints("there is no suite: nothing that ann was served shows a boundary").prints("(401)");
    assert!(scene.has_no_suite());

    scene.project.set("ANN_TOKEN", ANN_TOKEN);
    scene.project.set("BOB_TOKEN", "bob-has-been-revoked-1");
    scene.learn(&["--output", "dead.yaml"]).exits(3).prints("bob");

    scene.record(&[("GET /missing", Value::Null), ("PATCH /me", json!({}))]);
    scene.learn(&[]).exits(3).prints("1 failed or redirected").prints("nothing that was recorded can be replayed");
    assert!(scene.has_no_suite());
}

#[test]
fn a_write_without_text_is_watched_by_the_field_that_the_owners_changes() {
    let scene = Scene::new(ACCOUNTS, &[]);
    scene.record(&[
        ("POST /projects", json!({"name": "Shed", "description": "Tools and pots"})),
        ("GET /projects/3", Value::Null),
        ("POST /projects/3/archive", Value::Null),
        ("DELETE /projects/3", Value::Null),
    ]);
    scene.learn(&[]).exits(0);
    assert!(scene.project.read(LEARNED).contains("watch: {/archived: true}"));
    assert_eq!(scene.findings(0), [""; 0]);
    scene.set_flaws(&["late archive"]);
    assert_eq!(scene.findings(1), ["project#archive bob suspected"]);
}

#[test]
fn a_list_that_no_marker_reaches_and_an_object_that_nothing_removes_are_named() {
    let scene = Scene::new(ACCOUNTS, &[]);
    scene.record(&[("POST /projects", json!({"name": "Shed"})), ("GET /projects", Value::Null)]);
    scene.learn(&[]).exits(0).prints("these lists would not show a leak");
    let report = scene.project.read_json("learned.json");
    assert_eq!(
        [&report["unmarked_lists"], &report["without_teardown"]],
        [&json!(["project#list"]), &json!(["POST /projects"])]
    );
}

#[test]
fn a_marker_past_the_first_page_is_paged_to_or_leaves_the_list_unmeasured() {
    for (list, code) in [("GET /projects?page=1", 0), ("GET /projects", 1)] {
        let scene = Scene::new(ACCOUNTS, &["paged"]);
        let create = ("POST /projects", json!({"name": "Shed", "description": "Tools and pots"}));
        scene.record(&[("GET /me", Value::Null), create, (list, Value::Null), ("DELETE /projects/3", Value::Null)]);
        scene.learn(&[]).exits(0);
        assert_eq!(scene.findings(code).contains(&"project#list bob n/a".to_owned()), code == 1);
        scene.set_flaws(&["paged", "list"]);
        assert!(scene.findings(1).iter().any(|finding| finding.starts_with("project#list bob")));
    }
}

#[test]
fn a_creation_that_hands_back_an_older_object_is_left_out() {
    let scene = Scene::new(ACCOUNTS, &["get or create"]);
    scene.learn(&[]).exits(0).prints("it got 200 where the recording had 201");
    scene.assert_only_the_old_project_is_left();
}
