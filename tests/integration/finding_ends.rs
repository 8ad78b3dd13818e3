//! How the rarer kinds of finding begin and end, which `findings_model` does not generate. In each case the run
//! document and the view `finding_periods` must both give the stated answer.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::forge::Export;
use crate::support::invoices::*;
use crate::support::{BOB_TOKEN, Project, Reply, Request, Server};

type Edit = fn(&mut Value);

/// A suite whose first run had exactly one finding.
struct Flawed {
    server: Server,
    project: Project,
    declare: Edit,
    first: Value,
}

impl Flawed {
    fn new(flaw: impl Fn(&Request) -> Reply + Send + Sync + 'static, declare: Edit) -> Self {
        let (server, project) = scene(flaw, declare);
        let first = project.run(&["--retries", "0"]).exits(1).document;
        assert_eq!(first["findings"].as_array().unwrap().len(), 1, "{}", first["findings"]);
        Self { server, project, declare, first }
    }

    /// Makes a second run, which follows the first in a ledger of its own, and checks how the finding ended.
    #[track_caller]
    fn ends(
        &self,
        outcome: &str,
        target: impl Fn(&Request) -> Reply + Send + Sync + 'static,
        edit: Edit,
        flags: &[&str],
    ) {
        self.project.set("VERIDOR_LEDGER", "second.db");
        let _ = std::fs::remove_file(self.project.path("second.db"));
        self.project.veridor(&["ledger", "import", ".veridor/ledger.db"]).exits(0);
        self.server.deploy(target);
        self.project.configure(&edited(&self.server, |suite| [self.declare, edit].iter().for_each(|it| it(suite))));
        let (run_id, id) = (self.first["run_id"].as_str().unwrap(), &self.first["findings"][0]["id"]);
        let second = self.project.run(&[&["--retries", "0", "--baseline", run_id], flags].concat());
        let state = match outcome {
            "open" => "not_measured",
            "removed" => "redeclared",
            same => same,
        };
        assert_eq!(second.document["diff"][state], json!([id]), "{}{}", second.stdout, second.stderr);
        let sql = format!("SELECT outcome FROM finding_periods WHERE first_run = '{run_id}'");
        assert_eq!(self.project.sql(&sql), [outcome]);
    }
}

#[test]
fn a_leak_in_an_identitys_own_probe() {
    let on_me = |reply: Reply| {
        move |request: &Request| {
            if (caller(request), &*request.path) == (Caller::Bob, "/me") { reply.clone() } else { correct(request) }
        }
    };
    let flawed =
        Flawed::new(on_me(invoice()), |suite| suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"}));
    flawed.ends("resolved", correct, unedited, &[]);
    flawed.ends("open", on_me(Reply::status(200).cut()), unedited, &[]);
    flawed.ends("open", correct, unedited, &["--no-prove-liveness"]);
    flawed.ends(
        "redeclared",
        correct,
        |suite| suite["identities"]["bob"]["liveness_probe"]["headers"] = json!({"Accept": "*/*"}),
        &[],
    );
    flawed.ends(
        "removed",
        correct,
        |suite| _ = suite["identities"]["bob"].as_object_mut().unwrap().remove("liveness_probe"),
        &[],
    );
    flawed.project.set("BOB_TOKEN", &BOB_TOKEN.replace('8', "0"));
    flawed.ends("open", correct, unedited, &[]);
}

#[test]
fn a_leak_to_a_made_up_credential() {
    let stranger_gets = |reply: Reply| {
        move |request: &Request| if caller(request) == Caller::Stranger { reply.clone() } else { correct(request) }
    };
    let flawed = Flawed::new(stranger_gets(invoice()), unedited);
    flawed.ends("resolved", correct, unedited, &[]);
    flawed.ends("open", stranger_gets(Reply::status(503)), unedited, &[]);
    flawed.ends("open", stranger_gets(invoice()), unedited, &["--no-prove-liveness"]);
    let bob_first = |suite: &mut Value| {
        for pointer in ["/identities", "/checks/0/expect"] {
            let members = suite.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
            *members = members.clone().into_iter().rev().collect();
        }
    };
    flawed.ends("resolved", correct, bob_first, &[]);
}

/// It refuses every write, but after bob's the owner's read gets this reply.
fn after_bobs_write(reply: Reply) -> impl Fn(&Request) -> Reply + Send + Sync {
    let was_written = AtomicBool::new(false);
    move |request| {
        was_written.fetch_or(request.method != "GET" && caller(request) == Caller::Bob, Ordering::SeqCst);
        let is_affected =
            request.method == "GET" && caller(request) == Caller::Ann && was_written.load(Ordering::SeqCst);
        if is_affected { reply.clone() } else { correct(request) }
    }
}

#[test]
fn an_effect_needs_its_witness() {
    let flawed = Flawed::new(after_bobs_write(Reply::status(404)), |suite| {
        let step = |who, method, expect| json!({"as": who, "request": {"method": method, "path": "/invoices/1"}, "expect": expect});
        let read = step("ann", "GET", json!({"status": 200, "contains_marker": "ann"}));
        let [refused, allowed] =
            [("bob", 404), ("ann", 200)].map(|(who, status)| step(who, "PUT", json!({"status": status})));
        suite["sequences"] = json!([{"id": "s", "steps": [read, refused, read, allowed]}]);
    });
    flawed.ends("resolved", correct, unedited, &[]);
    flawed.ends("open", after_bobs_write(Reply::status(503)), unedited, &[]);
    flawed.ends(
        "redeclared",
        correct,
        |suite| suite["sequences"][0]["steps"][2]["expect"] = json!({"status": 200}),
        &[],
    );
    flawed.ends("removed", correct, |suite| suite["sequences"] = json!([]), &[]);
}

#[test]
fn an_exposed_field_needs_a_body_that_can_be_read() {
    let to_bob = |reply: Reply| {
        move |request: &Request| match caller(request) {
            Caller::Ann => Reply::status(200).json(&json!({"iban": 1})),
            _ => bob_gets(reply.clone())(request),
        }
    };
    let flawed = Flawed::new(to_bob(Reply::status(200).json(&json!({"iban": 1}))), |suite| {
        suite["checks"][0]["expect"] =
            json!({"ann": {"status": 200}, "bob": {"status": 200, "excludes_fields": "/iban"}});
    });
    flawed.ends("resolved", to_bob(Reply::status(200).json(&json!({}))), unedited, &[]);
    flawed.ends("open", to_bob(Reply::status(202)), unedited, &[]);
    flawed.ends(
        "redeclared",
        to_bob(Reply::status(200)),
        |suite| *expectation(suite, "bob") = json!({"status": 200}),
        &[],
    );
}

#[test]
fn only_an_edit_that_changes_the_meaning_redeclares() {
    let flawed = Flawed::new(bob_gets(invoice()), |suite| {
        suite["checks"][0]["request"]["headers"] = json!({"Accept": "*/*", "Accept-Language": "en"});
    });
    let cases: [(&str, Edit); 7] = [
        ("resolved", |suite| {
            suite["checks"][0]["request"]["headers"] = json!({"Accept-Language": "en", "Accept": "*/*"})
        }),
        ("resolved", |suite| suite["identities"]["bob"]["tenant"] = json!("globex")),
        ("resolved", |suite| suite["identities"]["bob"]["marker"] = json!("${BOB_MARKER}")),
        ("resolved", |suite| *expectation(suite, "bob") = json!({"access": "refused", "excludes_marker": "ann"})),
        ("redeclared", |suite| suite["identities"]["bob"]["headers"]["Accept-Charset"] = json!("utf-8")),
        ("redeclared", |suite| suite["identities"]["ann"]["marker"] = json!("${SAME_MARKER}")),
        ("redeclared", |suite| suite["target"]["denied_when"] = json!([{"body_contains": "no such thing"}])),
    ];
    flawed.project.set("SAME_MARKER", crate::support::MARKER);
    for (outcome, edit) in cases {
        flawed.ends(outcome, correct, edit, &[]);
    }
    let to_any_refusal =
        |suite: &mut Value| *expectation(suite, "bob") = json!({"access": "refused", "excludes_marker": "ann"});
    flawed.ends("redeclared", bob_gets(Reply::status(403)), to_any_refusal, &[]);
}

#[test]
fn a_fix_is_resolved_although_another_refusal_differs_and_nobody_must_be_served() {
    let flawed = Flawed::new(bob_gets(Reply::status(200)), |suite| {
        suite["checks"][0]["expect"] = json!({"bob": {"status": 403}, "anonymous": {"status": 401}});
    });
    let forbidden = |request: &Request| Reply::status(if caller(request) == Caller::Stranger { 401 } else { 403 });
    flawed.ends("resolved", forbidden, unedited, &[]);
}

fn first_commit(project: &Project, flags: &[&str]) -> Value {
    project.run(&[&["--retries", "0"], flags].concat()).document["findings"][0]["first_seen"]["git_commit"].clone()
}

#[test]
fn a_finding_keeps_its_date_through_any_number_of_runs_that_did_not_measure_it() {
    let (server, project) = scene(correct, unedited);
    project.set("VERIDOR_LEDGER", "templates.db");
    for (commit, reply) in [("c0", invoice()), ("c1", Reply::status(503))] {
        server.deploy(bob_gets(reply));
        project.run(&["--retries", "0", "--commit", commit]);
    }
    let export = Export::read(&project.veridor(&["ledger", "export"]).exits(0).stdout);
    let moved = |run: usize| export.runs[run.min(1)].moved(100.0 - run as f64, &json!({}));
    let mut history = Vec::new();
    export.write((0..=60).map(moved), &mut history);
    project.write("history.jsonl", history);
    project.set("VERIDOR_LEDGER", "");
    project.veridor(&["ledger", "import", "history.jsonl"]).exits(0);
    server.deploy(bob_gets(invoice()));
    assert_eq!(first_commit(&project, &["--commit", "c2"]), "c0");
    assert_eq!(project.sql("SELECT first_commit, runs FROM finding_periods"), ["c0 2"]);
}

#[test]
fn a_new_branch_takes_the_baselines_date_until_it_measures_the_finding_as_gone() {
    let (server, project) = scene(bob_gets(invoice()), unedited);
    project.run(&["--branch", "main", "--commit", "c0"]);
    let on_topic = |commit, reply| {
        server.deploy(bob_gets(reply));
        first_commit(&project, &["--branch", "topic", "--baseline", "branch:main", "--commit", commit])
    };
    on_topic("c1", Reply::status(503));
    assert_eq!([on_topic("c2", invoice()), on_topic("c3", invoice())], ["c0", "c0"]);
    on_topic("c4", Reply::status(404));
    assert_eq!(on_topic("c5", invoice()), "c5");
}

#[test]
fn a_finding_keeps_its_date_through_an_unproven_refusal() {
    let (server, project) = scene(bob_gets(invoice()), unedited);
    project.run(&["--commit", "c1"]).exits(1);
    server.deploy(|request| if caller(request) == Caller::Stranger { Reply::status(404) } else { correct(request) });
    assert_eq!(project.run(&["--commit", "c2"]).exits(3).list("/liveness/unproven", &["identity"]), ["bob"]);
    server.deploy(bob_gets(invoice()));
    assert_eq!(first_commit(&project, &["--commit", "c3"]), "c1");
}
