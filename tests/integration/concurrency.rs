//! Sessions and sequences that overlap, and that still give the verdicts of one job.

use std::sync::Mutex;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::support::invoices::{self, Caller, IDENTITIES, caller};
use crate::support::shop::{self, AfterOverlap, Behaviour, Shop};
use crate::support::{Outcome, Project, Reply, Server, wait_until};

const SLOW: Behaviour = Behaviour {
    milliseconds: (10, 30),
    rotates_every: None,
    expires_after: None,
    announces_expiry: false,
    hides_sign_outs: false,
    open_collections: 0,
    most_notes: None,
    after_overlap: AfterOverlap::Works,
};

fn project(shop: &Shop, has_sessions: bool, key: &str, units: impl Iterator<Item = Value>) -> Project {
    let mut suite = shop.suite(has_sessions);
    suite[key] = units.collect();
    Project::new(&suite)
}

fn sequences(count: usize, is_concurrent: bool) -> impl Iterator<Item = Value> {
    (0..count).map(move |id| shop::writes(id, 0, is_concurrent))
}

fn run(project: &Project, jobs: usize) -> Outcome {
    project.run(&["--jobs", &jobs.to_string(), "--require-clean-teardown"])
}

#[test]
fn a_sessions_requests_overlap_up_to_the_jobs_unless_its_cookie_rotates() {
    let two_users = |id| json!({"id": format!("c{id}"), "request": {"method": "GET", "path": "/0/old"}, "expect": {"ann": {"status": 200}, "bob": {"status": 404}}});
    for (rotates_every, most) in [(None, 4), (Some(1), 2)] {
        let shop = Shop::start(Behaviour { rotates_every, milliseconds: (60, 60), ..SLOW }, 0);
        let project = project(&shop, true, "checks", (0..16).map(two_users));
        project.run(&["--jobs", "4", "--no-prove-liveness", "--allow-unmeasured"]).exits(0);
        assert_eq!(shop.state().most_under_way, most);
        assert_eq!(project.sql("SELECT max(attempt) FROM probes"), ["1"]);
    }
}

#[test]
fn a_refusal_that_crossed_with_a_new_cookie_is_sent_again_and_hides_no_flaw() {
    let shop = Shop::start(Behaviour { rotates_every: Some(9), hides_sign_outs: true, open_collections: 1, ..SLOW }, 0);
    let project = project(&shop, true, "checks", (0..30).map(|id| shop::read(id, 0)));
    assert_eq!(run(&project, 16).exits(1).findings().len(), 30);
    assert_ne!(project.sql("SELECT count(*) FROM probes WHERE attempt > 1"), ["0"]);
    assert_eq!(shop.state().logins.values().max(), Some(&1));
}

#[test]
fn only_sequences_that_say_so_run_beside_each_other() {
    for (is_concurrent, most) in [(true, 4), (false, 1)] {
        let shop = Shop::start(SLOW, 0);
        let project = project(&shop, false, "sequences", sequences(if is_concurrent { 8 } else { 2 }, is_concurrent));
        project.run(&["--jobs", "4", "--no-prove-liveness", "--allow-unmeasured"]).exits(0);
        assert_eq!(shop.state().most_under_way, most);
        assert!(shop.state().notes.is_empty());
    }
}

#[test]
fn a_teardown_waits_for_the_other_sequences_under_way_and_no_longer() {
    let without_deletion = |mut sequence: Value| {
        sequence["steps"].as_array_mut().unwrap().pop();
        sequence
    };
    for jobs in [1, 4] {
        let shop = Shop::start(Behaviour { milliseconds: (2, 6), ..SLOW }, 0);
        let project = project(&shop, false, "sequences", sequences(16, true).map(without_deletion));
        run(&project, jobs).exits(0);
        let events = project.sql("SELECT subject FROM probes WHERE identity = 'ann' AND subject LIKE 'note-%'");
        let before_any_teardown = events.iter().take_while(|subject| !subject.contains("#teardown"));
        assert!(before_any_teardown.filter(|subject| subject.ends_with("#change")).count() >= jobs, "{events:?}");
        let state = shop.state();
        assert!(state.notes.is_empty() && (jobs..2 * jobs).contains(&state.most_notes), "{}", state.most_notes);
    }
}

/// Bob's list leaks ann's row on its second page. Another sequence deletes the row of the first page while that page is
/// on its way to him, which moves her row onto it.
#[test]
fn a_row_that_another_sequence_moves_to_an_earlier_page_is_still_found() {
    let state = Mutex::new((vec!["older".to_owned()], false));
    let server = Server::start(move |request| {
        let is_so = |test: fn(&(Vec<String>, bool)) -> bool| test(&state.lock().unwrap());
        match (&*request.method, request.route(), caller(request)) {
            ("POST", _, Caller::Ann) => {
                state.lock().unwrap().0.push(request.json().to_string());
                Reply::status(201).json(&json!({"id": 7}))
            }
            ("DELETE", _, Caller::Ann) => {
                wait_until("bob's first page is made", || is_so(|(_, is_made)| *is_made));
                state.lock().unwrap().0.remove(0);
                Reply::status(204)
            }
            ("GET", "/rows", sender @ (Caller::Ann | Caller::Bob)) => {
                let rows = state.lock().unwrap().0.clone();
                let page: usize = request.parameter("page").map_or(0, |page| page.parse().unwrap());
                if sender == Caller::Bob {
                    state.lock().unwrap().1 = true;
                    wait_until("the older row is gone", || is_so(|(rows, _)| rows.len() == 1));
                }
                let next = (page + 1 < rows.len()).then(|| format!("/rows?page={}", page + 1));
                Reply::status(200).json(&json!({"results": Vec::from_iter(rows.get(page)), "next": next}))
            }
            _ => invoices::correct(request),
        }
    });
    let sequences = "
sequences:
  - id: listing
    as: ann
    concurrent: true
    steps:
      - {id: create, role: setup, request: {method: POST, path: /rows, json: {text: '${marker}'}}}
      - {id: list, allow: authenticated, sees: owner, request: {path: /rows}}
  - id: deleting
    as: ann
    concurrent: true
    steps:
      - {id: read, allow: authenticated, request: {path: /me}}
      - {id: delete, role: setup, request: {method: DELETE, path: /rows/older}}
";
    let project = Project::from_yaml(&server.url, &[IDENTITIES, sequences]);
    assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"]);
}

#[test]
fn an_error_in_place_of_the_first_page_that_is_read_again_does_not_end_the_list() {
    let sequence = "sequences: [{id: listing, as: ann, concurrent: true, steps: [
      {id: create, role: setup, request: {method: POST, path: /rows, json: {text: '${marker}'}}},
      {id: list, allow: authenticated, sees: owner, request: {path: /rows}}]}]";
    for error in [json!({"error": "try again"}), json!({"message": "try again"})] {
        let state = Mutex::new((Value::Null, 0));
        let server = Server::start(move |request| {
            let (row, first_pages_to_bob) = &mut *state.lock().unwrap();
            let (sender, page) = (caller(request), |body: &Value| Reply::status(200).json(body));
            match &*request.path {
                _ if !matches!(sender, Caller::Ann | Caller::Bob) => invoices::correct(request),
                "/rows" if request.method == "POST" => {
                    *row = request.json();
                    page(&json!({}))
                }
                "/rows" => {
                    *first_pages_to_bob += usize::from(sender == Caller::Bob);
                    page(&if *first_pages_to_bob == 2 {
                        error.clone()
                    } else {
                        json!({"rows": [1], "next": "/rows?2"})
                    })
                }
                "/rows?2" => page(&json!({"rows": [row], "next": null})),
                _ => invoices::correct(request),
            }
        });
        let project = Project::from_yaml(&server.url, &[IDENTITIES, sequence]);
        assert_eq!(project.run(&[]).exits(1).findings(), ["bob vulnerable confirmed VERIDOR-LEAK-001"]);
    }
}

#[test]
fn a_sequence_that_fails_beside_others_suggests_one_job() {
    let shop = Shop::start(Behaviour { most_notes: Some(1), ..SLOW }, 0);
    let project = project(&shop, false, "sequences", sequences(4, true));
    assert!(project.run(&[]).exits(3).stderr.contains("if it holds with --jobs 1"));
    assert!(!run(&project, 1).exits(0).stderr.contains("--jobs 1"));
}

#[test]
fn a_concurrent_resource_creates_tests_and_removes_its_objects_side_by_side() {
    let shop = Shop::start(SLOW, 0);
    let create = json!({"request": {"method": "POST", "path": "/0", "json": {}}, "capture": {"id": "$.id"}});
    let object = |label| json!({"label": label, "owner": "ann", "create": create, "teardown": {"method": "DELETE", "path": "/0/{id}"}});
    let operations = json!({"GET /0/{id}": {"allow": "owner"}, "DELETE /0/{id}": {"allow": "owner"}});
    let mut suite = shop.suite(false);
    suite["resources"] =
        json!({"note": {"concurrent": true, "objects": (["a", "b", "c"].map(object)), "operations": operations}});
    let project = Project::new(&suite);
    run(&project, 6).exits(0);
    assert_eq!(shop.state().most_under_way, 6);
    assert!(shop.state().notes.is_empty());
    let creations = project.sql("SELECT subject FROM probes WHERE role IN ('setup', 'check') LIMIT 3");
    assert!(creations.iter().all(|subject| subject.ends_with("#create")), "{creations:?}");
}

fn random_suite(random: &mut StdRng, shop: &Shop, has_sessions: bool, has_writes: bool) -> Value {
    let mut suite = shop.suite(has_sessions);
    suite["checks"] = (0..random.random_range(1..25)).map(|id| shop::read(id, random.random_range(0..6))).collect();
    let count = if has_writes { random.random_range(2..9) } else { 0 };
    let sequence = |id| shop::writes(id, random.random_range(0..6), random.random_bool(0.85));
    suite["sequences"] = (0..count).map(sequence).collect();
    suite
}

/// Runs a random suite on a random target, and returns the exit code, the findings and the identities' states.
fn verdicts(seed: u64, jobs: usize) -> (Behaviour, Value, Vec<String>, Vec<String>) {
    let random = &mut StdRng::seed_from_u64(seed);
    let (has_sessions, expires) = (random.random_bool(0.7), random.random_bool(0.4));
    let behaviour = Behaviour {
        milliseconds: (0, 4),
        rotates_every: (has_sessions && random.random_bool(0.7)).then(|| random.random_range(1..40)),
        expires_after: expires.then(|| random.random_range(2..30)),
        announces_expiry: !has_sessions && !expires,
        hides_sign_outs: random.random_bool(0.3),
        open_collections: random.random::<u32>() & random.random::<u32>() & if seed.is_multiple_of(3) { 0 } else { !0 },
        ..SLOW
    };
    // A step cannot be repeated, so which steps an unannounced expiry spoils depends on their order. The next test
    // covers that.
    let shop = Shop::start(behaviour, seed);
    let project = Project::new(&random_suite(random, &shop, has_sessions, !expires));
    let outcome = run(&project, jobs);
    assert!(shop.state().notes.is_empty(), "seed {seed}, {jobs} jobs, {behaviour:?}");
    assert!(!behaviour.announces_expiry || jobs > 1 || shop.state().logins["ann"] > 1, "seed {seed} renewed nothing");
    let mut findings = outcome.list("/findings", &["check_id", "identity", "verdict", "rule"]);
    findings.sort();
    (
        behaviour,
        outcome.document["gate"]["exit_code"].clone(),
        findings,
        project.sql("SELECT identity, liveness FROM identities"),
    )
}

#[test]
fn on_random_suites_and_targets_any_number_of_jobs_gives_the_verdicts_of_one() {
    let seeds = std::env::var("SEEDS").map_or(24, |seeds| seeds.parse().unwrap());
    let mut exits = Vec::new();
    for seed in 0..seeds {
        let (behaviour, exit, findings, identities) = verdicts(seed, 1);
        for jobs in [2 + seed as usize % 5, 32] {
            let (_, other_exit, other_findings, other_identities) = verdicts(seed, jobs);
            let found = (&other_exit, &other_findings, &other_identities);
            assert_eq!(found, (&exit, &findings, &identities), "seed {seed}, {jobs} jobs, {behaviour:?}");
        }
        exits.push(exit);
    }
    assert!(exits.contains(&json!(0)) && exits.contains(&json!(1)), "{exits:?}");
}

#[test]
fn a_credential_that_expires_among_the_sequences_is_no_pass_and_leaves_nothing_behind() {
    for (seed, jobs) in (0..12).zip([1, 4, 16].into_iter().cycle()) {
        let behaviour = Behaviour { milliseconds: (0, 4), expires_after: Some(4 + 2 * seed as u32), ..SLOW };
        let shop = Shop::start(behaviour, seed);
        run(&project(&shop, seed % 2 == 0, "sequences", sequences(12, true)), jobs).exits(3);
        assert!(shop.state().notes.is_empty(), "seed {seed}");
    }
}

#[test]
#[cfg(unix)]
fn after_sigint_with_many_sequences_in_flight_nothing_is_left_behind() {
    for (has_sessions, rotates_every) in [(false, None), (true, None), (true, Some(1)), (true, Some(25))] {
        let shop = Shop::start(Behaviour { rotates_every, ..SLOW }, 0);
        let project = project(&shop, has_sessions, "sequences", sequences(200, true));
        let mut running = project.spawn(&["run", "--jobs", "16"]);
        wait_until("many notes exist", || shop.state().notes.len() >= 14);
        running.signal("INT");
        running.wait().exits(130);
        assert_eq!(shop.state().notes.len(), 0, "{has_sessions} {rotates_every:?}");
    }
}

/// Learns from a recording in which ann makes, reads and deletes a note in each of three collections.
fn learned(behaviour: Behaviour, flags: &[&str]) -> (Shop, Project, Outcome, usize) {
    let shop = Shop::start(behaviour, 0);
    let entry = |method: &str, path: String, sent: Option<Value>, answer: Value| {
        let mut request = json!({"method": method, "url": format!("{}{path}", shop.url)});
        request["headers"] = json!([{"name": "Authorization", "value": "Bearer credential-of-the-recording"}]);
        sent.into_iter()
            .for_each(|it| request["postData"] = json!({"mimeType": "application/json", "text": it.to_string()}));
        let content = json!({"mimeType": "application/json", "text": answer.to_string()});
        json!({"request": request, "response": {"status": 200, "headers": [], "content": content}})
    };
    let of_collection = |collection: u32| {
        let (id, note) = (format!("n7{collection}4412"), json!({"text": "Words of a private note"}));
        [
            entry("POST", format!("/notes{collection}"), Some(note.clone()), json!({"id": id})),
            entry("GET", format!("/notes{collection}/{id}"), None, note),
            entry("DELETE", format!("/notes{collection}/{id}"), None, json!({})),
        ]
    };
    let project = Project::new(&shop.suite(false));
    ["ANN", "BOB"].iter().for_each(|user| project.set(&format!("VERIDOR_{user}_CLIENT_SECRET"), "0d5c1e7a9b"));
    project.write("notes.har", json!({"log": {"entries": Vec::from_iter((0..3).flat_map(of_collection))}}).to_string());
    let learn = ["learn", "--as", "ann", "--acknowledge-mutating", "--har", "notes.har", "--output", "learned.yaml"];
    let learning = project.veridor(&[&learn, flags].concat());
    let concurrent = project.read("learned.yaml").matches("concurrent: true").count();
    (shop, project, learning, concurrent)
}

#[test]
fn learn_marks_sequences_concurrent_only_where_a_run_has_shown_that_to_work() {
    let quota = Behaviour { most_notes: Some(1), ..SLOW };
    for (behaviour, flags, marked) in [(SLOW, &[][..], 3), (SLOW, &["--jobs", "1"], 0), (quota, &[], 0)] {
        let (shop, project, learning, concurrent) = learned(behaviour, flags);
        let notices = learning.exits(0).stderr;
        assert_eq!(concurrent, marked);
        assert_eq!(notices.contains("answered otherwise side by side: "), behaviour.most_notes.is_some());
        assert!(!notices.contains("damaged"), "{notices}");
        project.run(&["--config", "learned.yaml"]).exits(0);
        assert!(shop.state().notes.is_empty());
    }
}

#[test]
fn learn_reports_on_the_target_as_its_trial_has_left_it() {
    let (_, _, learning, _) = learned(Behaviour { after_overlap: AfterOverlap::Conflicts, ..SLOW }, &[]);
    let notices = learning.prints("these keep a run from passing:\n  note-3#read").stderr;
    assert!(notices.contains("overlapping writes may have damaged the target: note-3;"), "{notices}");
}

#[test]
fn learn_keeps_the_suite_if_its_trial_takes_the_target_down() {
    let (_, project, learning, concurrent) =
        learned(Behaviour { after_overlap: AfterOverlap::IsDown, ..SLOW }, &["--retries", "0"]);
    assert!(learning.exits(0).stderr.contains("stopped answering when the sequences ran side by side"));
    assert_eq!((concurrent, project.read("learned.yaml").matches("steps:").count()), (0, 3));
}
