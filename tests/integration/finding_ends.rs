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
    /// Returns that run's document.
    #[track_caller]
    fn ends(
        &self,
        outcome: &str,
        target: impl Fn(&Request) -> Reply + Send + Sync + 'static,
        edit: Edit,
        flags: &[&str],
    ) -> Value {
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
        second.document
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
fn an_effect_is_redeclared_when_its_witness_no_longer_follows_the_write() {
    let flaw = || {
        let flaw = after_bobs_write(Reply::status(404));
        move |request: &Request| if request.path == "/other" { correct(request) } else { flaw(request) }
    };
    let flawed = Flawed::new(flaw(), |suite| {
        let expect = json!({"ann": {"status": 200}, "bob": {"status": 404}});
        let request = json!({"method": "DELETE", "path": "/rm"});
        add_check(suite, check("other", "GET", "/other"));
        add_check(suite, json!({"id": "rm", "request": request, "expect": expect, "witness": "invoice"}));
    });
    flawed.ends("resolved", correct, unedited, &[]);
    flawed.ends("redeclared", flaw(), |suite| suite["checks"][2]["witness"] = json!("other"), &[]);
    flawed.ends("redeclared", flaw(), |suite| suite["checks"][2]["expect"]["bob"]["status"] = json!([200, 404]), &[]);
    let dropped = |suite: &mut Value| _ = suite["checks"][2].as_object_mut().unwrap().remove("witness");
    let second = flawed.ends("redeclared", flaw(), dropped, &[]);
    assert_eq!(second["baseline"]["loosened"][0]["kind"], "expectation_loosened");
    let diff = flawed.project.veridor(&["diff", "latest~1", "latest"]).exits(0).stdout;
    assert!(diff.contains("with the witness invoice"), "{diff}");
}

#[test]
fn an_effect_in_a_sequence_is_not_resolved_by_rearranging_its_steps() {
    let flaw = || after_bobs_write(Reply::status(404));
    let flawed = Flawed::new(flaw(), |suite| {
        let steps = [
            ("before", "ann", "GET", 200),
            ("write", "bob", "PUT", 404),
            ("after", "ann", "GET", 200),
            ("twin", "ann", "PUT", 200),
        ];
        let steps = steps.map(|(id, who, method, status)| {
            json!({"id": id, "as": who, "request": {"method": method, "path": "/invoices/1"}, "expect": {"status": status}})
        });
        suite["sequences"] = json!([{"id": "s", "steps": steps}]);
    });
    flawed.ends("redeclared", flaw(), |suite| suite["sequences"][0]["steps"].as_array_mut().unwrap().swap(1, 2), &[]);
    flawed.ends("open", flaw(), |suite| _ = suite["sequences"][0]["steps"].as_array_mut().unwrap().remove(0), &[]);
}

/// Everyone who is signed in gets `public` from /pub, and ann gets `private` from her invoice.
fn publishing(public: Reply, private: Reply) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match (caller(request), &*request.path) {
        (Caller::Ann | Caller::Bob, "/pub") => public.clone(),
        (Caller::Ann, _) => private.clone(),
        _ => correct(request),
    }
}

fn a_leak_of_a_marker_that_another_check_withholds() -> Flawed {
    Flawed::new(publishing(invoice(), invoice()), |suite| {
        let expect = json!({"ann": {"status": 200}, "bob": {"status": 200}});
        add_check(suite, json!({"id": "pub", "request": {"path": "/pub"}, "expect": expect}));
    })
}

#[test]
fn a_leak_ends_only_in_a_run_that_shows_its_marker() {
    let (flawed, empty) = (a_leak_of_a_marker_that_another_check_withholds(), || Reply::status(200));
    flawed.ends("resolved", publishing(empty(), invoice()), unedited, &[]);
    flawed.ends("open", publishing(empty(), empty()), unedited, &[]);
    flawed.ends("open", publishing(empty(), Reply::status(503)), unedited, &[]);
    flawed.ends("open", publishing(empty(), empty()), unedited, &["--only", "pub"]);
}

#[test]
fn a_leak_is_redeclared_when_its_marker_is_deleted_or_redefined() {
    const OTHER: &str = "another-marker-5c1f9e07b2";
    let flawed = a_leak_of_a_marker_that_another_check_withholds();
    let deleted = |suite: &mut Value| {
        suite["identities"]["ann"].as_object_mut().unwrap().remove("marker");
        suite["checks"][0]["expect"] = json!({"ann": {"status": 200}, "bob": {"status": 404}});
    };
    flawed.ends("redeclared", publishing(invoice(), invoice()), deleted, &[]);
    flawed.project.set("OTHER_MARKER", OTHER);
    let redefined = |suite: &mut Value| suite["identities"]["ann"]["marker"] = json!("${OTHER_MARKER}");
    for private in [invoice(), Reply::status(200).text(OTHER)] {
        flawed.ends("redeclared", publishing(invoice(), private), redefined, &[]);
    }
}

#[test]
fn a_query_may_name_finding_periods_ten_times_and_in_a_subquery() {
    let flawed = Flawed::new(bob_gets(invoice()), unedited);
    flawed.ends("resolved", correct, unedited, &[]);
    let counts = |table| vec![format!("SELECT count(*) FROM {table}"); 10].join(" UNION ALL ");
    let kept = format!("WITH kept AS MATERIALIZED (SELECT * FROM finding_periods) {}", counts("kept"));
    for sql in [counts("finding_periods"), kept] {
        assert_eq!(flawed.project.sql(&sql), ["1"; 10]);
    }
    let ended = "SELECT count(*) FROM matrix AS m
                 WHERE EXISTS (SELECT 1 FROM finding_periods AS p WHERE p.ended_run = m.run_id AND p.subject = m.subject)";
    assert_eq!(flawed.project.sql(ended), ["3"]);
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
fn runs_with_the_same_findings_keep_the_date_of_the_first_and_are_all_counted() {
    let (server, project) = scene(correct, unedited);
    let dates = [200, 200, 404, 404, 200, 200, 503, 200, 200].into_iter().enumerate().filter_map(|(number, status)| {
        server.deploy(bob_gets(Reply::status(status)));
        Some(first_commit(&project, &["--commit", &format!("c{number}")])).filter(|_| status == 200)
    });
    assert_eq!(Vec::from_iter(dates), ["c0", "c0", "c4", "c4", "c4", "c4"]);
    let sql = "SELECT first_commit, runs, ended_commit FROM finding_periods ORDER BY 1";
    assert_eq!(project.sql(sql), ["c0 2 c2", "c4 4 -"]);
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
