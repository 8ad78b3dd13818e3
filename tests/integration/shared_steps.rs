//! What docs/shared-steps.md says, statement by statement.

use serde_json::json;

use crate::capsules::{hand_over, set_prefixed};
use crate::docs::example;
use crate::mutate::with_outcome;
use crate::support::flows::Flows;
use crate::support::invoices::Caller::{Ann, Bob};
use crate::support::invoices::{Caller, caller, traffic};
use crate::support::store::ID_PREFIX;
use crate::support::{Outcome, Project, Reply, Request, Server};

const ACCOUNTS: &str = r#"identities:
  alice: {headers: {Authorization: "Bearer ${ANN_TOKEN}"}, liveness_probe: {path: /me}}
  bob: {headers: {Authorization: "Bearer ${BOB_TOKEN}"}, liveness_probe: {path: /me}}
  anonymous: {headers: {}}"#;

const CREATE: &str = r#"{id: create, role: setup, request: {method: POST, path: /flows, json: {note: "${marker}"}}, capture: {flow: $.id}}"#;
const READ: &str = r#"{id: read, request: {path: "/flows/${flow}"}}"#;
const UPDATE: &str = r#"{id: update, request: {method: PATCH, path: "/flows/${flow}", json: {note: "${marker}"}}}"#;
const DELETE: &str = r#"{id: delete, request: {method: DELETE, path: "/flows/${flow}"}}"#;
const LIST: &str = "{id: list, request: {path: /flows}, allow: authenticated}";
const ONLY_SHE_CHANGES: &str = "allow: authenticated, changes: owner";

/// The step with more keys.
fn with(step: &str, keys: &str) -> String {
    format!("{{{keys}, {}", &step[1..])
}

fn sequence(steps: &[&str]) -> String {
    let steps: String = steps.iter().map(|step| format!("      - {step}\n")).collect();
    let teardown = r#"{method: DELETE, path: "/flows/${flow}"}"#;
    format!("sequences:\n  - id: flow\n    as: alice\n    allow: owner\n    steps:\n{steps}    teardown: {teardown}\n")
}

fn manuals_example() -> String {
    example("shared-steps", "Shared steps")
}

struct Scene {
    flows: Flows,
    server: Server,
    project: Project,
}

impl Scene {
    fn new(sequences: &str, handler: impl Fn(&Flows, &Request) -> Reply + Send + Sync + 'static) -> Self {
        let flows = Flows::default();
        let served = flows.clone();
        let server = Server::start(move |request| handler(&served, request));
        let project = Project::from_yaml(&server.url, &[ACCOUNTS, sequences]);
        // Every marker starts with the second of these.
        [ID_PREFIX, "vdr-"].iter().for_each(|secret| project.never_shows(secret));
        Self { flows, server, project }
    }

    #[track_caller]
    fn run(&self, code: i32) -> Outcome {
        let outcome = self.project.run(&["--require-clean-teardown", "--retries", "0"]).exits(code);
        assert_eq!(self.flows.paths(), [""; 0], "these were not torn down");
        outcome
    }

    /// Such as `GET /flows/1 Bob`, without the requests that only prove credentials.
    fn traffic(&self) -> Vec<String> {
        let lines = traffic(&self.server).into_iter().map(|line| line.replace(ID_PREFIX, ""));
        lines.filter(|line| !line.contains("/me") && !line.ends_with("Stranger")).collect()
    }

    fn sent(&self, method: &str) -> Vec<Request> {
        self.server.requests().into_iter().filter(|request| request.method == method).collect()
    }
}

fn findings(outcome: &Outcome) -> Vec<String> {
    outcome.list("/findings", &["check_id", "identity", "verdict", "evidence_grade"])
}

fn is(request: &Request, method: &str, sender: Caller) -> bool {
    request.method == method && caller(request) == sender && request.path != "/me"
}

/// Bob's request with this method is carried out as the owner's, and gets this status.
fn takes_effect(method: &'static str, status: u16) -> impl Fn(&Flows, &Request) -> Reply + Send + Sync {
    move |flows, request| {
        if !is(request, method, Bob) {
            return flows.answer(request);
        }
        flows.answer_as(Ann, request);
        Reply::status(status)
    }
}

fn leaks_the_list(flows: &Flows, request: &Request) -> Reply {
    if is(request, "GET", Bob) && request.path == "/flows" {
        flows.answer_as(Ann, request)
    } else {
        flows.answer(request)
    }
}

#[test]
fn the_manuals_example_is_green_and_the_owner_reads_first_and_writes_last() {
    let scene = Scene::new(&manuals_example(), Flows::answer);
    scene.run(0).prints("9/9 probes matched");
    let sent = [
        "POST /flows Ann",
        "GET /flows/1 Ann, GET /flows/1 Bob, GET /flows/1 Anonymous",
        "GET /flows Ann, GET /flows Bob, GET /flows Anonymous",
        "GET /flows/1 Ann",
        "DELETE /flows/1 Bob, GET /flows/1 Ann",
        "DELETE /flows/1 Anonymous, GET /flows/1 Ann",
        // Her DELETE is the teardown's request too, so that is not sent again.
        "DELETE /flows/1 Ann, GET /flows/1 Ann",
    ];
    assert_eq!(scene.traffic().join(", "), sent.join(", "));
}

#[test]
fn a_served_write_that_does_nothing_is_no_finding_and_each_sender_has_his_own_marker() {
    let steps = [CREATE, READ, &with(UPDATE, ONLY_SHE_CHANGES), &with(DELETE, ONLY_SHE_CHANGES)];
    let scene = Scene::new(&sequence(&steps), Flows::answer);
    assert_eq!(findings(&scene.run(0).prints("9/9 probes matched")), [""; 0]);
    let writes = [scene.sent("POST"), scene.sent("PATCH")].concat();
    let bodies: std::collections::HashSet<&str> = writes.iter().map(|write| &*write.body).collect();
    assert_eq!((writes.len(), bodies.len()), (4, 4));
}

#[test]
fn a_delete_is_not_sent_as_another_who_may_change_the_object() {
    let scene = Scene::new(&sequence(&[CREATE, READ, &with(DELETE, "allow: authenticated")]), Flows::answer);
    scene.run(0);
    assert_eq!(scene.sent("DELETE").iter().map(caller).collect::<Vec<_>>(), [Caller::Anonymous, Ann]);
}

#[test]
fn a_write_that_takes_effect_is_graded_by_the_witness_whatever_its_status() {
    let archive = UPDATE.replace(r#"note: "${marker}""#, "archived: true");
    let (update, delete) = (with(UPDATE, ONLY_SHE_CHANGES), with(DELETE, ONLY_SHE_CHANGES));
    for (step, method, status, finding, seen) in [
        (UPDATE, "PATCH", 403, "flow#update bob vulnerable confirmed", "the marker bob.flow.update appeared"),
        (&update, "PATCH", 200, "flow#update bob vulnerable confirmed", "the marker bob.flow.update appeared"),
        (DELETE, "DELETE", 403, "flow#delete bob vulnerable confirmed", "the marker alice.flow is gone"),
        (&delete, "DELETE", 200, "flow#delete bob vulnerable confirmed", "the marker alice.flow is gone"),
        (&archive, "PATCH", 403, "flow#update bob vulnerable suspected", "/archived changed"),
    ] {
        let scene = Scene::new(&sequence(&[CREATE, READ, step]), takes_effect(method, status));
        assert_eq!(findings(&scene.run(1).prints(seen)), [finding], "{step}");
    }
}

#[test]
fn a_witness_without_a_marker_that_is_no_longer_served_is_suspected() {
    let steps = [&CREATE.replace("${marker}", "plain"), READ, DELETE];
    let outcome = Scene::new(&sequence(&steps), takes_effect("DELETE", 403)).run(1);
    assert_eq!(findings(&outcome), ["flow#delete bob vulnerable suspected"]);
}

#[test]
fn a_witness_that_her_own_write_does_not_change_leaves_his_unproven() {
    let blind = with(UPDATE, &format!("{ONLY_SHE_CHANGES}, witness: {{path: /drafts}}"));
    let outcome = Scene::new(&sequence(&[CREATE, READ, &blind]), Flows::answer).run(3);
    assert_eq!(outcome.prints("own write did not change the witness").reasons(), ["unproven"]);
}

#[test]
fn a_witness_that_goes_unanswered_is_inconclusive() {
    let update = with(UPDATE, &format!("{ONLY_SHE_CHANGES}, witness: {{path: /drafts}}"));
    let scene = Scene::new(&sequence(&[CREATE, READ, &update]), |flows, request| {
        if request.path == "/drafts" { Reply::status(503) } else { flows.answer(request) }
    });
    let verdicts = scene.run(3).list("/findings", &["check_id", "identity", "verdict"]);
    assert!(verdicts.contains(&"flow#update bob inconclusive".to_owned()), "{verdicts:?}");
}

#[test]
fn the_default_witness_of_an_action_is_the_read_of_the_nearest_path_above_it() {
    let rename = UPDATE.replace("${flow}", "${flow}/rename");
    let scene = Scene::new(&sequence(&[CREATE, LIST, READ, &rename]), |flows, request| {
        takes_effect("PATCH", 403)(flows, &Request { path: request.path.replace("/rename", ""), ..request.clone() })
    });
    assert_eq!(findings(&scene.run(1)), ["flow#update bob vulnerable confirmed"]);
    assert!(scene.traffic().join(", ").contains("PATCH /flows/1/rename Bob, GET /flows/1 Ann"));
}

#[test]
fn a_destroyed_object_is_one_finding_and_leaves_the_later_probes_unproven() {
    let steps = [CREATE, READ, UPDATE, &READ.replace("id: read", "id: again"), DELETE];
    let scene = Scene::new(&sequence(&steps), |flows, request| {
        if !is(request, "PATCH", Bob) {
            return flows.answer(request);
        }
        flows.answer_as(Ann, &Request { method: "DELETE".to_owned(), ..request.clone() });
        Reply::status(403)
    });
    let outcome = scene.run(1).prints("had destroyed the object");
    assert_eq!(findings(&outcome), ["flow#update bob vulnerable confirmed"]);
}

#[test]
fn a_list_may_show_the_object_to_those_in_sees_or_else_to_those_who_may_read_it() {
    for list in [LIST, &with(LIST, "sees: owner")] {
        Scene::new(&sequence(&[CREATE, READ, list]), Flows::answer).run(0);
        let leak = Scene::new(&sequence(&[CREATE, READ, list]), leaks_the_list).run(1);
        assert_eq!(findings(&leak), ["flow#list bob vulnerable confirmed"], "{list}");
    }
    Scene::new(&sequence(&[CREATE, READ, &with(LIST, "sees: authenticated")]), leaks_the_list).run(0);
}

#[test]
fn a_list_that_does_not_show_the_owner_her_marker_does_not_pass() {
    let elsewhere = with(&LIST.replace("/flows", "/drafts"), "sees: owner");
    let outcome = Scene::new(&sequence(&[CREATE, READ, &elsewhere]), Flows::answer).run(3);
    assert_eq!(outcome.prints("flow#list").reasons(), ["inconclusive"]);
}

#[test]
fn a_public_objects_marker_neither_hides_nor_passes_for_a_private_ones() {
    let publish = r#"{id: publish, role: setup, request: {method: POST, path: /flows, json: {public: true, note: "${marker}"}}, capture: {open: $.id}}"#;
    let read_public = r#"{id: read-public, request: {path: "/flows/${open}"}, allow: authenticated}"#;
    let remove_public = r#"{id: remove-public, role: setup, request: {method: DELETE, path: "/flows/${open}"}}"#;
    for [first, second] in [[CREATE, publish], [publish, CREATE]] {
        let suite = sequence(&[first, second, READ, read_public, LIST, remove_public]);
        Scene::new(&suite, Flows::answer).run(0);
        assert_eq!(findings(&Scene::new(&suite, leaks_the_list).run(1)), ["flow#list bob vulnerable confirmed"]);
    }
}

#[test]
fn what_an_outsider_creates_is_torn_down_as_him_or_else_as_the_owner() {
    let suite = sequence(&[&CREATE.replace("role: setup, ", "").replace("note:", r#"name: "${unique}", note:"#)]);
    let removals = |scene: &Scene| -> Vec<String> {
        scene.run(1).prints("flow#create as bob");
        scene.traffic().into_iter().filter(|line| line.starts_with("DELETE /flows/1")).collect()
    };
    let his_own = Scene::new(&suite, Flows::answer);
    assert_eq!(removals(&his_own), ["DELETE /flows/1 Bob"]);
    let names: std::collections::HashSet<_> =
        his_own.sent("POST").iter().map(|it| it.json()["name"].to_string()).collect();
    assert_eq!(names.len(), 3);

    let in_her_account = Scene::new(&suite, |flows, request| match (caller(request), &*request.method) {
        (Bob, "POST") => flows.answer_as(Ann, request),
        (Bob, "DELETE") => Reply::status(403),
        _ => flows.answer(request),
    });
    assert_eq!(removals(&in_her_account), ["DELETE /flows/1 Bob", "DELETE /flows/1 Ann"]);
}

#[test]
fn under_his_own_parent_an_outsider_asks_for_her_object() {
    let suite = example("shared-steps", "Under one's own parent");
    let correct = Scene::new(&suite, Flows::answer);
    correct.run(0);
    let reads: Vec<String> = correct.traffic().into_iter().filter(|line| line.starts_with("GET")).collect();
    // Anonymous has no project, so he does not send the step.
    assert_eq!(reads, ["GET /projects/2/tasks/3 Ann", "GET /projects/1/tasks/3 Bob"]);

    let ignores_the_parent = Scene::new(&suite, |flows, request| {
        let task = request.path.find("/tasks/").map(|start| &request.path[start..]);
        match flows.paths().into_iter().find(|path| task.is_some_and(|task| path.ends_with(task))) {
            Some(path) if caller(request) == Bob => flows.answer_as(Ann, &Request { path, ..request.clone() }),
            _ => flows.answer(request),
        }
    });
    assert_eq!(findings(&ignores_the_parent.run(1)), ["task-under-own-project#read bob vulnerable confirmed"]);
}

#[test]
fn a_capture_takes_a_whole_value_the_unique_name_or_the_row_with_the_marker() {
    let steps = [
        r#"{role: setup, request: {method: POST, path: /flows, json: {name: "${unique}", note: "${marker}", settings: {tags: [1, a]}}}, capture: {name: {from: unique}, settings: {json_path: $.settings, as_json: true}}}"#,
        r#"{role: setup, request: {path: /flows}, capture: {flow: "$[?@.note=='${marker}'].id"}}"#,
        r#"{role: setup, request: {method: PATCH, path: "/flows/${flow}", json: {was: "${name}", copy: "${settings}"}}}"#,
        READ,
    ];
    let scene = Scene::new(&sequence(&steps), |flows, request| {
        if !is(request, "GET", Ann) || request.path != "/flows" {
            return flows.answer(request);
        }
        // With a second row in the list, only the marker can tell which one the step made.
        let other = Request { method: "POST".to_owned(), body: r#"{"note": "other"}"#.to_owned(), ..request.clone() };
        flows.answer(&other);
        flows.answer(request)
    });
    scene.project.run(&[]).exits(0);
    let (created, patch) = (scene.sent("POST")[0].json(), &scene.sent("PATCH")[0]);
    assert_eq!(patch.path, format!("/flows/{ID_PREFIX}1"));
    assert_eq!(patch.json(), json!({"was": created["name"], "copy": {"tags": [1, "a"]}}));
}

#[test]
fn a_step_that_cannot_be_judged_is_rejected_before_anything_is_sent() {
    let after_create = |step: &str| sequence(&[CREATE, step]);
    for (suite, cause) in [
        (after_create(&with(READ, "allow: owner, as: bob")), "is sent by every identity"),
        (after_create(READ).replace("    as: alice\n", ""), "nothing says who sends this step"),
        (after_create(READ).replace("    allow: owner\n", ""), "this step asserts nothing"),
        (after_create(&with(READ, "allow: 'identity:bob'")), "leave out the owner `alice`"),
        (after_create(&with(READ, "sees: 'identity:bob'")), "leave out the owner `alice`"),
        (after_create(&with(DELETE, "changes: 'identity:bob'")), "leave out the owner `alice`"),
        (after_create(&with(READ, "changes: owner")), "a read changes nothing"),
        (after_create(&with(DELETE, "witness: {method: POST, path: /flows}")), "it must be a read"),
        (after_create(&with(DELETE, ONLY_SHE_CHANGES)), "no read would show a change"),
        (after_create(&with(LIST, "sees: owner")).replace("${marker}", "plain"), "no marker to tell by"),
        (sequence(&[&with(CREATE, "sees: owner"), READ]), "only a shared step has"),
        (after_create(&READ.replace("${flow}", "${marker}")), "only a step that writes"),
        (after_create(READ).replace("$.id", "{from: unique}"), "but sends none"),
    ] {
        let scene = Scene::new(&suite, Flows::answer);
        scene.project.run(&[]).rejects(cause);
        assert_eq!(scene.server.requests(), []);
    }
}

#[test]
fn a_capsule_of_a_shared_step_is_confirmed_until_the_api_is_fixed() {
    let scenes = [
        ("flow#delete", Scene::new(&manuals_example(), takes_effect("DELETE", 200))),
        ("flow#list", Scene::new(&manuals_example(), leaks_the_list)),
    ];
    for (check, scene) in scenes {
        scene.run(1);
        let receiver = Project::empty();
        set_prefixed(&receiver, &hand_over(&scene.project, &receiver, &["--check", check]));
        let verify = || receiver.veridor(&["verify", "proof.json", "--base-url", &scene.server.url]);
        verify().exits(1).prints("\nCONFIRMED");
        let fixed = scene.flows.clone();
        scene.server.deploy(move |request| fixed.answer(request));
        verify().exits(0).prints("\nNOT_REPRODUCED");
        assert_eq!(scene.flows.paths(), [""; 0]);
    }
}

#[test]
fn the_manuals_example_kills_every_mutant() {
    let scene = Scene::new(&manuals_example(), Flows::answer);
    let outcome = scene.project.mutate(&[]).exits(0).prints("score 1.00");
    assert!(with_outcome(&outcome, "killed").iter().any(|mutant| mutant.ends_with("bob")), "{}", outcome.stdout);
    assert_eq!(scene.flows.paths(), [""; 0]);
}

#[test]
fn the_plan_is_a_configuration_that_expands_to_itself_and_sends_the_same() {
    for suite in [manuals_example(), example("shared-steps", "Under one's own parent")] {
        let written = Scene::new(&suite, Flows::answer);
        let plan = written.project.json(&["plan"]).exits(0).document;
        let expanded = Scene::new(&format!("sequences: {}", plan["sequences"]), Flows::answer);
        assert_eq!(expanded.project.json(&["plan"]).exits(0).document["sequences"], plan["sequences"]);
        assert_eq!(written.run(0).document["summary"], expanded.run(0).document["summary"]);
        assert_eq!(written.traffic(), expanded.traffic());
    }
}

#[test]
fn removing_changes_or_widening_sees_loosens_the_suite() {
    let suite = sequence(&[
        CREATE,
        READ,
        &with(LIST, "sees: owner"),
        &with(UPDATE, ONLY_SHE_CHANGES),
        &with(DELETE, ONLY_SHE_CHANGES),
    ]);
    for (strict, loose) in [
        (", changes: owner, id: update", ", id: update"),
        (", changes: owner, id: delete", ", id: delete"),
        ("sees: owner", "sees: authenticated"),
    ] {
        let scene = Scene::new(&suite, Flows::answer);
        let (baseline, project) = (scene.run(0).run_id(), &scene.project);
        let compare = || project.run(&["--baseline", &baseline, "--fail-on-loosened"]);
        compare().exits(0);
        project.write("veridor.yaml", project.read("veridor.yaml").replace(strict, loose));
        assert_eq!(compare().exits(1).reasons(), ["loosened"], "{strict}");
    }
}
