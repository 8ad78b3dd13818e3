//! `veridor mutate`, tier 1.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::demo::{demo_project, policy, serve};
use crate::support::invoices::*;
use crate::support::past::refused;
use crate::support::{MARKER, Outcome, Project, Reply, Request, Server, in_repository};

/// It has one invoice, and knows that it has no other.
pub fn sound(request: &Request) -> Reply {
    match caller(request) {
        Caller::Ann if !["/invoices/1", "/me"].contains(&&*request.path) => refused(),
        _ => correct(request),
    }
}

pub fn with_outcome(outcome: &Outcome, wanted: &str) -> Vec<String> {
    let mutants = outcome.list("/mutants", &["outcome", "operator", "identity"]);
    mutants.iter().filter_map(|mutant| Some(mutant.strip_prefix(wanted)?.trim().to_owned())).collect()
}

/// The weak suite's survivors are these, and its report names this fix. After the fix, all are killed.
#[track_caller]
fn assert_fix_kills(
    handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    weaken: impl Fn(&mut Value),
    survivors: &[&str],
    advice: &str,
    fix: impl FnOnce(&mut Value),
) {
    let (server, project) = scene(handler, &weaken);
    let weak = project.mutate(&[]).exits(1).prints(advice);
    assert_eq!(with_outcome(&weak, "survived"), survivors);
    assert!(weak.stdout.starts_with("survived ") && weak.document["score"].as_f64().unwrap() < 1.0);
    project.configure(&edited(&server, |suite| {
        weaken(suite);
        fix(suite);
    }));
    let fixed = project.mutate(&[]).exits(0).prints("score 1.00");
    let operator = survivors[0].split(' ').next().unwrap();
    assert!(with_outcome(&fixed, "killed").iter().any(|killed| killed.starts_with(operator)));
}

#[test]
fn the_demos_suites_score_one() {
    let project = demo_project();
    let (_server, url) = serve(&project, &[]);
    let demo = project.mutate(&[
        "--config",
        in_repository("fixtures/veridor.demo.json").to_str().unwrap(),
        "--base-url",
        &url,
        "--require-evaluable",
    ]);
    let demo = demo.exits(0).prints("score 1.00 (16 killed, 1 not_applicable)");
    let operators = |outcome: &Outcome| {
        with_outcome(outcome, "killed")
            .iter()
            .map(|killed| killed.split(' ').next().unwrap().to_owned())
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(operators(&demo).len(), 7);
    assert_eq!(project.sql("SELECT outcome, count(*) FROM mutants GROUP BY 1"), ["killed 16", "not_applicable 1"]);
    assert_eq!(project.sql("SELECT (SELECT count(*) FROM findings), (SELECT count(*) FROM matrix)"), ["0 0"]);
    assert!(!project.path(".veridor/latest.json").exists());

    project.write("veridor.yaml", policy().replace("8765", url.rsplit(':').next().unwrap()));
    let expanded = project.mutate(&[]).exits(0).prints("score 1.00");
    assert_eq!(operators(&expanded).len(), 7);
    assert!(expanded.list("/mutants", &["check_id", "outcome"]).contains(&"own-role#3 killed".to_owned()));
}

#[test]
fn invert_denial() {
    let wide = |suite: &mut Value| expectation(suite, "bob")["status"] = json!([200, 404]);
    assert_fix_kills(sound, wide, &["invert-denial bob"], "`status: [404]` for bob", |suite| {
        expectation(suite, "bob")["status"] = json!([404])
    });
}

#[test]
fn invert_allow() {
    let wide = |suite: &mut Value| expectation(suite, "ann")["status"] = json!([200, 403]);
    assert_fix_kills(sound, wide, &["invert-allow ann"], "`status: [200]` for ann", |suite| {
        expectation(suite, "ann")["status"] = json!([200])
    });
}

#[test]
fn drop_marker() {
    let marker_only_in_full = |request: &Request| match (caller(request), &*request.path) {
        (Caller::Ann, "/notes" | "/invoices/1?full") => invoice(),
        _ => sound(request).text(""),
    };
    let by_probe = |suite: &mut Value| {
        *expectation(suite, "ann") = json!({"status": 200});
        suite["identities"]["ann"]["marker_probe"] = json!({"path": "/notes"});
    };
    assert_fix_kills(
        marker_only_in_full,
        by_probe,
        &["drop-marker bob"],
        "give its owner `contains_marker: ann` here",
        |suite| {
            suite["checks"][0]["request"]["path"] = json!("/invoices/1?full");
            expectation(suite, "ann")["contains_marker"] = json!("ann");
        },
    );
}

#[test]
fn strip_credential_and_sham_credential() {
    for (lookalike, survivor) in
        [(Caller::Anonymous, "strip-credential bob"), (Caller::Stranger, "sham-credential bob")]
    {
        let hides = move |request: &Request| {
            if caller(request) == lookalike && request.path != "/me" { refused() } else { sound(request) }
        };
        let either = |suite: &mut Value| expectation(suite, "anonymous")["status"] = json!([401, 404]);
        assert_fix_kills(hides, either, &[survivor], "give bob a `liveness_probe`", |suite| {
            suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"})
        });
    }
}

#[test]
fn positive_control() {
    let catch_all = |request: &Request| {
        if caller(request) == Caller::Ann && request.path != "/invoices/1" {
            Reply::status(200).text("welcome")
        } else {
            correct(request)
        }
    };
    assert_fix_kills(catch_all, unedited, &["positive-control ann"], "`served_when`", |suite| {
        suite["target"]["served_when"] = json!({"body_contains": "vdr-"})
    });

    let serves_nobody = |suite: &mut Value| {
        suite["checks"][0]["expect"] = json!({"bob": {"status": 404}, "anonymous": {"status": 401}})
    };
    assert_fix_kills(sound, serves_nobody, &["positive-control -"], "add an identity that is served", |suite| {
        *expectation(suite, "ann") = json!({"status": 200})
    });
}

#[test]
fn simulate_leak() {
    let waived = |suite: &mut Value| {
        suite["waivers"] = json!([{"check": "invoice", "identity": "bob", "verdict": "vulnerable", "leak": true, "reason": "r", "expires": "2099-01-01"}]);
    };
    assert_fix_kills(sound, waived, &["simulate-leak bob"], "remove the waiver on line", |suite| {
        suite["waivers"] = json!([])
    });

    let wide = |suite: &mut Value| *expectation(suite, "bob") = json!({"status": [200, 404]});
    assert_fix_kills(
        sound,
        wide,
        &["invert-denial bob", "simulate-leak bob"],
        "bob could be given ann's answer",
        |suite| expectation(suite, "bob")["status"] = json!(404),
    );
}

#[test]
fn the_absent_id_keeps_its_form_and_replaces_a_value_a_capture_or_the_last_segment() {
    const UUID: &str = "123e4567-e89b-42d3-a456-426614174000";
    let (server, project) = scene(
        |request| match &*request.method {
            "POST" => Reply::status(201).json(&json!({"id": UUID})),
            _ => correct(request),
        },
        |suite| {
            suite["checks"] = json!([
                check("digit", "GET", "${PAGE}?page=2"),
                check("none", "GET", "/v2/me"),
                check("write", "PUT", "/invoices/3")
            ]);
            suite["resources"] = json!({"repo": {"objects": [{"label": "a", "owner": "ann", "values": {"name": "secret"}}], "operations": {"GET /repos/{name}/issues/1": {"allow": "owner"}}}});
            let create = json!({"role": "setup", "as": "ann", "request": {"method": "POST", "path": "/notes"}, "capture": {"id": "$.id"}});
            suite["sequences"] = json!([{"id": "s", "steps": [create, {"as": "ann", "request": {"path": "/notes/${id}/text"}, "expect": {"status": 200}}]}]);
        },
    );
    project.set_secret("PAGE", "/private-page/inv-100.pdf/");
    let outcome = project.mutate(&["--operator", "positive-control"]).exits(1);
    assert_eq!(with_outcome(&outcome, "not_applicable").len(), 2);
    let extra: Vec<String> = traffic(&server)
        .into_iter()
        .filter(|line| line.contains("2147480123") || (line.contains("/text") && !line.contains(UUID)))
        .collect();
    assert_eq!(
        extra[..2],
        ["GET /private-page/inv-2147480123.pdf/?page=2 Ann", "GET /repos/absent2147480123/issues/1 Ann"]
    );
    assert!(extra.len() == 3 && extra[2].starts_with("GET /notes/123e4567-e89b-42d3-a456-"), "{extra:?}");
    assert_eq!(
        traffic(&server).iter().filter(|line| !line.starts_with("GET")).count(),
        4,
        "each write goes once for each identity"
    );
    project.mutate(&["--operator", "drop-marker", "--require-evaluable"]).exits(3).prints("no mutant applies to s#2");
}

#[test]
fn a_red_or_unmeasured_suite_has_no_score() {
    for (handler, why) in
        [(bob_gets(invoice()), "invoice as bob is vulnerable"), (bob_gets(Reply::status(401)), "bob is dead")]
    {
        let (_server, project) = scene(handler, unedited);
        let outcome = project.mutate(&[]).exits(2).prints("the suite must be green first").prints(why);
        assert_eq!((&outcome.document["score"], &outcome.document["mutants"]), (&Value::Null, &json!([])));
    }
}

#[test]
fn a_probe_lost_to_a_rate_limit_is_errored_and_stays_in_the_denominator() {
    let (server, project) = scene(sound, unedited);
    let all = with_outcome(&project.mutate(&[]).exits(0), "killed").len() as f64;
    server.deploy(|request| if request.path.contains("2147480123") { Reply::status(429) } else { sound(request) });
    let limited = project.mutate(&["--retries", "1"]).exits(2).prints("the target limited the rate");
    assert_eq!(
        (with_outcome(&limited, "errored"), limited.document["score"].as_f64()),
        (vec!["positive-control ann".to_owned()], Some((all - 1.0) / all))
    );

    server.deploy(|request| if caller(request) == Caller::Bob { Reply::status(429) } else { sound(request) });
    let unobserved = project.mutate(&["--retries", "0"]).exits(2);
    assert_eq!(
        (with_outcome(&unobserved, "errored").len(), unobserved.document["score"].as_f64()),
        (5, Some((all - 5.0) / all))
    );
}

#[test]
fn a_worse_credential_that_is_served_is_aberrant() {
    let guards_only_members =
        |request: &Request| if caller(request) == Caller::Anonymous { Reply::status(200) } else { sound(request) };
    let (server, project) = scene(guards_only_members, |suite| {
        suite["checks"][0]["expect"].as_object_mut().unwrap().remove("anonymous");
        suite["identities"]["bob"]["headers"]["X-Tenant"] = json!("globex");
    });
    assert_eq!(with_outcome(&project.mutate(&[]).exits(2), "aberrant"), ["strip-credential bob"]);
    assert!(
        server
            .requests()
            .iter()
            .any(|request| caller(request) == Caller::Anonymous && request.header("x-tenant") == Some("globex"))
    );
}

#[test]
fn from_a_run_it_sends_nothing_and_needs_no_configuration() {
    let (server, project) = scene(sound, |suite| *expectation(suite, "anonymous") = json!({"status": [200, 401]}));
    let green = project.run(&[]).exits(0).run_id();
    server.deploy(bob_gets(refused().text(MARKER)));
    project.run(&[]).exits(1);
    server.take_requests();
    std::fs::remove_file(project.path("veridor.json")).unwrap();
    let outcome = project.mutate(&["--from-run", &green]).exits(1);
    assert_eq!(with_outcome(&outcome, "survived"), ["invert-denial anonymous", "simulate-leak anonymous"]);
    assert_eq!(
        with_outcome(&outcome, "killed"),
        ["invert-denial bob", "invert-allow ann", "drop-marker bob", "simulate-leak bob"]
    );
    project.mutate(&["--from-run", "latest"]).exits(2).prints("must be green first");
    project.mutate(&["--from-run", &green, "--operator", "sham-credential"]).rejects("needs a request");
    assert_eq!(server.requests(), []);
}

#[test]
fn it_keeps_its_interval_its_budget_and_to_reads_when_asked() {
    let (server, project) = scene(sound, unedited);
    project.mutate(&["--max-requests", "5"]).rejects("the plan has 6 requests");
    project.configure(&edited(&server, |suite| add_check(suite, check("write", "DELETE", "/invoices/1"))));
    project.mutate(&["--read-only"]).rejects("would send writes");
    assert_eq!(server.requests(), []);
    let started = Instant::now();
    project.mutate(&["--only", "invoice", "--min-interval", "0.15"]).exits(0);
    assert!(started.elapsed() >= Duration::from_millis(150) * (server.requests().len() as u32 - 1));
}

#[test]
fn a_dead_token_survives_on_a_list_and_on_a_write() {
    let open_to_strangers = |request: &Request| match (caller(request), &*request.method, &*request.path) {
        (Caller::Anonymous | Caller::Stranger, _, "/me") => Reply::status(401),
        (Caller::Ann, ..) => invoice(),
        (_, "GET", _) => Reply::status(200),
        _ => Reply::status(403),
    };
    for (method, status) in [("GET", 200), ("PATCH", 403)] {
        let declare = |suite: &mut Value| {
            suite["checks"][0]["request"] = json!({"method": method, "path": "/feed"});
            suite["checks"][0]["expect"] = json!({"ann": {"status": 200, "contains_marker": "ann"}, "bob": {"status": status, "excludes_marker": "ann"}});
        };
        let (server, project) = scene(open_to_strangers, declare);
        let weak = project.mutate(&[]).exits(1).prints("give bob a `liveness_probe`");
        assert_eq!(with_outcome(&weak, "survived"), ["strip-credential bob", "sham-credential bob"]);
        project.configure(&edited(&server, |suite| {
            declare(suite);
            suite["identities"]["bob"]["liveness_probe"] = json!({"path": "/me"});
        }));
        project.mutate(&[]).exits(0);
    }
}

#[test]
fn a_request_that_nobody_is_served_needs_its_object_shown_elsewhere() {
    let answer = |request: &Request| match (&*request.method, caller(request)) {
        ("PUT", _) => Reply::status(405),
        ("POST", Caller::Ann) => Reply::status(302),
        (_, Caller::Ann) if request.path == "/invoices/1?page=1" => invoice(),
        _ => sound(request),
    };
    let step = |path: &str| {
        format!(
            "sequences: [{{id: s, steps: [{{as: ann, role: setup, request: {{path: /invoices/1}}}},
               {{as: bob, role: assert, request: {{path: {path}}}, expect: {{status: 404}}}}]}}]"
        )
    };
    let write = |method: &str| {
        ONLY_ANN_READS.replace(
            "{id}': {allow: owner}",
            &format!("{{id}}?page=1': {{allow: owner}}, '{method} /invoices/{{id}}': {{allow: owner}}"),
        )
    };
    let form =
        "checks: [{id: f, request: {method: POST, path: /edit}, expect: {ann: {status: 302}, bob: {status: 404}}}]";
    for (suite, survivor) in [
        (step("/invoices/1"), None),
        (step("/invoicse/1"), Some("nobody is served here")),
        (write("DELETE"), None),
        (write("PUT"), Some("everyone gets 405")),
        (format!("{ONLY_ANN_READS}{form}"), None),
    ] {
        let server = Server::start(answer);
        let project = Project::from_yaml(&server.url, &[IDENTITIES, &suite]);
        project.run(&["--allow-unmeasured"]).exits(0);
        for flags in [&[][..], &["--from-run", "latest"]] {
            project.mutate(flags).exits(survivor.is_some().into()).prints(survivor.unwrap_or("score 1.00"));
        }
    }
}

#[test]
fn from_run_keeps_to_the_suite_and_the_checks_that_are_named() {
    let (server, project) = scene(sound, |suite| add_check(suite, check("second", "GET", "/invoices/1")));
    project.write("other.json", edited(&server, unedited).to_string());
    project.run(&["--only", "second"]).exits(0);
    project.mutate(&["--from-run", "latest", "--config", "other.json"]).rejects("no run in the ledger matches");
    project.mutate(&["--from-run", "latest", "--only", "invoice"]).rejects("sent only second");
    project.mutate(&["--from-run", "latest", "--config", "veridor.json"]).exits(0).warns("tries no worse credential");
}

#[test]
fn a_failed_teardown_is_loud() {
    let (_server, project) = scene(
        |request| if request.method == "DELETE" { Reply::status(500) } else { sound(request) },
        |suite| {
            let as_ann = |method| json!({"as": "ann", "request": {"method": method, "path": "/invoices/1"}});
            let mut setup = as_ann("POST");
            setup["role"] = json!("setup");
            suite["sequences"] = json!([{"id": "s", "steps": [setup], "teardown": [as_ann("DELETE")]}]);
        },
    );
    project.mutate(&[]).warns("something may be left on the target");
}
