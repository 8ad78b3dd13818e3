//! Tests the review of leads against a mock language model.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{LEAKY, scan, sources};
use crate::support::{Outcome, Project, Reply, Request, Server};

/// The mock bills a token for every other byte.
pub(super) fn reply(request: &Request, answer: &Value, finish: &str) -> Reply {
    let usage = json!({"prompt_tokens": request.body.len() / 2, "completion_tokens": 100});
    Reply::status(200).json(
        &json!({"choices": [{"message": {"content": answer.to_string()}, "finish_reason": finish}], "usage": usage}),
    )
}

pub(super) fn verdict(status: &str) -> Value {
    json!({"action": "verdict", "status": status, "reason": "See const where = (req) => ({ id: req.params.id })"})
}

pub(super) fn review(project: &Project, server: &Server, flags: &[&str]) -> Outcome {
    scan(project, &[&["--model-provider", "openai", "--model", "m", "--model-url", &server.url], flags].concat())
}

#[track_caller]
fn assert_statuses(project: &Project, outcome: &Outcome, expected: [&str; 3]) {
    assert_eq!(outcome.list("/leads", &["status"]), expected);
    assert_eq!(
        outcome.document["summary"]["unverified"],
        expected.iter().filter(|status| **status == "unverified").count()
    );
    assert_eq!(
        project.sql(&format!("SELECT status FROM leads WHERE run_id = '{}' ORDER BY line", outcome.run_id())),
        expected
    );
    assert_eq!(outcome.document["exit_code"], outcome.code.unwrap());
}

#[test]
fn a_verdict_sets_the_status_and_the_gate() {
    let project = sources(&[("app.js", LEAKY)]);
    let server = Server::start(|request| {
        reply(
            request,
            &verdict(if request.body.contains("Lead: GET /parcels") { "upheld" } else { "dismissed" }),
            "stop",
        )
    });
    let outcome = review(&project, &server, &["--fail-on", "upheld"]).exits(1);
    assert_statuses(&project, &outcome, ["upheld", "dismissed", "dismissed"]);
    assert_eq!(project.sql("SELECT DISTINCT reason FROM leads"), ["See [source]"]);
    assert!(server.requests()[0].body.contains("Tenant columns: senderId"));
    server.deploy(|request| reply(request, &verdict("dismissed"), "stop"));
    review(&project, &server, &["--fail-on", "lead"]).exits(0);
}

#[test]
fn a_model_that_is_down_or_cut_off_leaves_leads_unverified_and_is_given_up_on() {
    let more = "app.get('/bins/:id', async (req, res) => res.json(await prisma.bin.findFirst({ where: where(req) })));";
    let failures: [fn(&Request) -> Reply; 5] = [
        |_| Reply::status(401),
        |_| Reply::hang_up(),
        |request| reply(request, &verdict("dismissed"), "length"),
        |request| reply(request, &json!({"action": "verdict", "status": "dismissed", "reason": ""}), "stop"),
        |request| reply(request, &json!({"action": "think", "status": "dismissed", "reason": "perhaps"}), "stop"),
    ];
    for failure in failures {
        let (project, server) = (sources(&[("app.js", LEAKY)]), Server::start(failure));
        assert_statuses(&project, &review(&project, &server, &["--fail-on", "upheld"]).exits(3), ["unverified"; 3]);
        project.write("src/app.js", [LEAKY, more].concat());
        server.take_requests();
        review(&project, &server, &[])
            .exits(3)
            .prints("the review left 4 leads unverified")
            .prints("three failures in a row");
        assert_eq!(server.requests().len(), 3);
    }
}

#[test]
fn the_budget_is_never_passed_and_a_resume_repeats_only_what_did_not_finish() {
    let (project, server) =
        (sources(&[("app.js", LEAKY)]), Server::start(|request| reply(request, &verdict("dismissed"), "stop")));
    let estimate = review(&project, &server, &["--dry-run"]).exits(0).warns("a review of 3 leads");
    assert!(server.requests().is_empty() && !project.path(".veridor").exists());
    let reserve: usize = estimate.stderr.split("up to ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    for (budget, calls) in [(100, 0), (reserve + 100, 1)] {
        let outcome =
            review(&project, &server, &["--budget", &budget.to_string()]).exits(3).prints("could pass --budget");
        let billed: Vec<usize> = server.take_requests().iter().map(|request| request.body.len() / 2 + 100).collect();
        assert!(
            billed.len() == calls
                && billed.iter().sum::<usize>() <= budget
                && outcome.document["review"]["tokens"] == billed.iter().sum::<usize>()
        );
    }

    server.deploy(|request| {
        reply(request, &verdict("upheld"), if request.body.contains("Lead: GET /vans") { "length" } else { "stop" })
    });
    assert_statuses(
        &project,
        &review(&project, &server, &["--resume"]).exits(3),
        ["dismissed", "upheld", "unverified"],
    );
    server.deploy(|request| reply(request, &verdict("upheld"), "stop"));
    server.take_requests();
    assert_statuses(&project, &review(&project, &server, &["--resume"]).exits(0), ["dismissed", "upheld", "upheld"]);
    assert_eq!(server.take_requests().len(), 1);
    project.write("src/app.js", format!("{LEAKY}// changed"));
    assert_statuses(&project, &review(&project, &server, &["--resume"]).exits(0), ["upheld"; 3]);
}

#[test]
fn an_absurd_bill_spends_the_budget() {
    let usage = json!({"prompt_tokens": u64::MAX, "completion_tokens": 0});
    let server = Server::start(move |_| Reply::status(200).json(&json!({"usage": usage})));
    review(&sources(&[("app.js", LEAKY)]), &server, &["--budget", "100000"]).exits(3).prints("could pass --budget");
    assert_eq!(server.requests().len(), 1);
}

#[test]
#[cfg(unix)]
fn the_models_tools_read_only_source_inside_the_directory() {
    const PRIVATE: &str = "private-4c1e9";
    let project = sources(&[
        ("app.js", LEAKY),
        (".env", PRIVATE),
        ("prod.env.js", PRIVATE),
        (".gitignore", "local.js"),
        ("local.js", PRIVATE),
        ("schema.prisma", "model Van {}"),
    ]);
    project.write("outside.js", PRIVATE);
    std::os::unix::fs::symlink("../outside.js", project.path("src/link.js")).unwrap();
    let paths = [
        "../outside.js",
        &project.path("outside.js").to_string_lossy(),
        "link.js",
        ".env",
        "prod.env.js",
        "local.js",
        "schema.prisma",
    ]
    .map(str::to_owned);
    let turn = AtomicUsize::new(0);
    let server = Server::start(move |request| {
        let answer = match paths.get(turn.fetch_add(1, Ordering::SeqCst)) {
            Some(path) => json!({"action": "read_file", "path": path, "line": 1}),
            None => json!({"action": "search", "text": "private-"}),
        };
        reply(request, &answer, "stop")
    });
    assert_statuses(
        &project,
        &review(&project, &server, &[]).exits(3).prints("no verdict in 8 turns"),
        ["unverified"; 3],
    );
    let sent: String = server.requests().into_iter().map(|request| request.body).collect();
    assert!(sent.contains("model Van") && sent.contains("No source file holds") && !sent.contains(PRIVATE));
}

#[test]
fn sarif_has_upheld_leads_first_and_no_dismissed_one() {
    let server = Server::start(|request| match request.body.split("Lead: GET /").nth(1).unwrap().split('/').next() {
        Some("parcels") => Reply::status(401),
        Some("depots") => reply(request, &verdict("dismissed"), "stop"),
        _ => reply(request, &verdict("upheld"), "stop"),
    });
    let model = ["--model-provider", "openai", "--model", "m", "--model-url", &server.url];
    let printed = sources(&[("app.js", LEAKY)]).veridor(&[&["scan", "src", "--format", "sarif"], &model[..]].concat());
    let document = printed.stdout.parse().unwrap();
    let sarif = Outcome { document, ..printed }.prints("leaves out 1 waived, ignored or dismissed result.");
    assert_eq!(sarif.list("/runs/0/results", &["level"]), ["error", "warning"]);
}
