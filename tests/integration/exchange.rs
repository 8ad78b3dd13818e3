//! `ledger export` and `ledger import`.

use serde_json::{Value, json};

use crate::support::forge::Export;
use crate::support::invoices::*;
use crate::support::past::{Past, outage, past, refused};
use crate::support::{Outcome, Project, Reply, saved_in_other_ways, wait_until};

fn ledger(project: &Project, arguments: &[&str]) -> Outcome {
    project.veridor(&[&["ledger"], arguments].concat())
}

fn everything(project: &Project) -> String {
    ledger(project, &["export"]).exits(0).stdout
}

#[test]
fn three_runners_imported_twice_in_any_order_answer_as_one_ledger_would() {
    let (server, project) = scene(correct, unedited);
    let replies = [refused(), invoice(), outage(), invoice(), refused(), Reply::status(200)];
    for (number, reply) in replies.into_iter().enumerate() {
        server.deploy(bob_gets(reply));
        for ledger in ["shared.db", &format!("{}.db", number % 3)] {
            project.run(&["--ledger", ledger, "--retries", "0", "--branch", "main", "--commit", &format!("c{number}")]);
            if number % 4 == 0 {
                project.veridor(&["baseline", "accept", "--name", "good", "--ledger", ledger]).exits(0);
            }
        }
    }
    let answers = |ledger: &str| {
        project.set("VERIDOR_LEDGER", ledger);
        let change = ["kind", "identity", "before_commit", "after_commit"];
        [
            project.sql("SELECT git_commit, finding_id, rule, subject, identity, verdict, evidence_grade, waived FROM findings JOIN runs USING (run_id) ORDER BY 1, 2"),
            project.sql("SELECT finding_id, first_commit, ended_commit, runs, outcome FROM finding_periods ORDER BY first_seen_at"),
            project.sql("SELECT name, git_commit, superseded FROM baselines JOIN runs USING (run_id) ORDER BY accepted_at"),
            project.drift(&["--since", "good"]).list("/changes", &change),
            project.drift(&["--since", "git:c2"]).list("/changes", &change),
            project.drift(&["--since", "1h"]).list("/windows", &["opened_commit", "closed_commit"]),
            project.json(&["log"]).list("", &["verb", "git_commit"]),
        ]
    };
    let shared = answers("shared.db");
    assert!(shared.iter().all(|rows| !rows.is_empty()));
    ledger(&project, &["export", "--ledger", "1.db", "--output", "1.jsonl"]).exits(0).warns("in 3 runs");
    for (number, order) in
        [["0.db", "1.jsonl", "2.db"], ["2.db", "1.db", "0.db"], ["1.jsonl", "2.db", "0.db"]].iter().enumerate()
    {
        let joined = format!("joined-{number}.db");
        order.iter().for_each(|file| _ = ledger(&project, &["import", file, "--ledger", &joined]).exits(0));
        ledger(&project, &[&["import", "--ledger", &joined], &order[..]].concat())
            .exits(0)
            .prints("imported 0 runs (0 events); skipped 8");
        assert_eq!(answers(&joined), shared);
        ledger(&project, &["verify"]).exits(0);
    }
}

#[test]
fn an_export_reads_the_same_however_it_was_saved_or_passed() {
    let mut history = Past::new();
    history.configure(|suite| suite["checks"][0]["id"] = json!("faktura \"č\"\u{1b}\u{2028}\\"));
    history.run(1.0, invoice(), &[]);
    let source = history.finish();
    let export = everything(&source);
    assert!(!export.contains(['\u{1b}', '\u{2028}']));
    let sorted_keys = export.lines().map(|line| {
        let mut object: Value = line.parse().unwrap();
        object.sort_all_objects();
        format!("{object}\n")
    });
    let saved = saved_in_other_ways(&export).into_iter().filter(|saved| saved.contains(&b'\n'));
    for saved in saved.chain([sorted_keys.collect::<String>().into(), format!("\u{feff}{export}").repeat(2).into()]) {
        let project = Project::empty();
        project.write("runs", saved);
        let piped = std::fs::File::open(project.path("runs")).unwrap().into();
        project.spawn_with(&["ledger", "import", "-"], piped).wait().exits(0).prints("imported 1 run");
        assert_eq!(everything(&project), export);
        assert_eq!(project.read(".veridor/.gitignore"), "*\n");
    }
}

#[test]
fn a_cut_or_edited_export_is_refused_and_changes_nothing() {
    let export = everything(&past([(2, refused()), (1, invoice())]));
    let lines: Vec<&str> = export.split_inclusive('\n').collect();
    let project = past([(3, refused())]);
    project.write("good.jsonl", &export);
    let before = std::fs::read(project.path(".veridor/ledger.db")).unwrap();
    let refused = |damaged: String| {
        assert_ne!(damaged, export);
        project.write("bad.jsonl", damaged);
        ledger(&project, &["import", "good.jsonl", "bad.jsonl"]).rejects("bad.jsonl:")
    };
    for line in 0..lines.len() {
        refused(lines[..line].concat());
        refused([&lines[..line], &lines[line + 1..]].concat().concat());
        refused([&lines[..=line], &lines[line..]].concat().concat());
    }
    refused(export[..export.len() - 3].to_owned()).warns("cut short");
    let second_run = lines.iter().rposition(|line| line.contains("last_hash")).unwrap();
    refused([&lines[..second_run], &lines[lines.len() - 1..]].concat().concat()).warns("counts do not fit");
    for (clean, edited, cause) in [
        (r#""status":404"#, r#""status":200"#, "was edited: its hash does not fit"),
        (r#""status":404"#, r#""status":"404""#, "was edited"),
        (r#""status":404"#, r#""status":404,"note":"x""#, "not as it was exported"),
        (r#"\"c1\""#, r#"\"c9\""#, "was edited"),
        (r#"\"status\":[404]"#, r#"\"status\":[200]"#, "document that this event refers to"),
        (r#"{"run_id":"2"#, r#"{"run_id":"1"#, "not as it was exported"),
    ] {
        refused(export.replacen(clean, edited, 1)).warns(cause);
    }
    refused(project.read("veridor.json")).warns("or an export of one");
    project.write("bad.jsonl", export.replacen(r#""schema_version":2"#, r#""schema_version":3"#, 1));
    ledger(&project, &["import", "bad.jsonl"]).rejects("a newer veridor");
    ledger(&project, &["import", "good.jsonl", "missing.jsonl"]).rejects("cannot read missing.jsonl");
    assert!(std::fs::read(project.path(".veridor/ledger.db")).unwrap() == before);

    ledger(&project, &["import", "good.jsonl", "bad.jsonl", "--output-dir", "new"]).exits(2);
    assert!(!project.path("new").exists());
}

#[test]
fn a_rewritten_run_conflicts_with_the_one_that_is_here_and_nothing_is_imported() {
    let project = past([(2, invoice())]);
    let before = everything(&project);
    let export = Export::read(&before);
    let mut rewritten = export.runs[0].clone();
    rewritten.events.retain(|event| event["kind"] != "finding");
    let mut file = Vec::new();
    export.write([export.runs[0].moved(5.0, &json!({})), rewritten], &mut file);
    project.write("other.jsonl", file);
    ledger(&project, &["import", "other.jsonl"]).rejects("differs from the run of that id");
    assert_eq!(everything(&project), before);
}

#[test]
fn a_damaged_ledger_is_neither_exported_nor_imported() {
    let project = past([(2, refused()), (1, invoice())]);
    project.write("runs.jsonl", "an earlier export");
    project
        .ledger()
        .execute_batch(
            "DROP TRIGGER events_no_update; UPDATE events SET status = 404 WHERE status = 200 AND id >> 32 = 2",
        )
        .unwrap();
    ledger(&project, &["export", "--output", "runs.jsonl"]).rejects("is damaged: event");
    assert_eq!(project.read("runs.jsonl"), "an earlier export");
    ledger(&project, &["import", ".veridor/ledger.db", "--ledger", "new.db"]).rejects("is damaged");
    ledger(&project, &["export", "--until", "git:c0"]).exits(0).warns("in 1 run");

    let lost_run = past([(2, invoice()), (1, refused())]);
    lost_run.ledger().execute_batch("DELETE FROM run_index WHERE run = 1").unwrap();
    ledger(&lost_run, &["import", ".veridor/ledger.db", "--ledger", "new.db"])
        .rejects("run number 1 of this ledger is missing");
    ledger(&lost_run, &["export"]).rejects("is missing");
    lost_run.write("cut.db", &std::fs::read(lost_run.path("present.db")).unwrap()[..20_000]);
    ledger(&lost_run, &["verify", "--ledger", "cut.db"]).exits(1).prints("damaged: ");
}

#[test]
fn a_run_that_was_taken_while_it_went_on_is_completed_later() {
    let (server, project) = scene(bob_gets(refused().stalled()), unedited);
    let mut running = project.spawn(&["run"]);
    wait_until("it stalls", || traffic(&server).len() == 2 && project.sql("SELECT count(*) FROM probes") == ["1"]);
    ledger(&project, &["export", "--output", "early.jsonl"]).exits(0);
    running.signal("TERM");
    running.wait();
    let whole = everything(&project);

    project.set("VERIDOR_LEDGER", "joined.db");
    ledger(&project, &["import", "early.jsonl"]).exits(0);
    assert_eq!(project.sql("SELECT state FROM runs"), ["incomplete"]);
    ledger(&project, &["import", ".veridor/ledger.db", "early.jsonl"]).exits(0).prints("and the rest of 1 more");
    assert_eq!((project.sql("SELECT state FROM runs"), everything(&project)), (vec!["interrupted".to_owned()], whole));
}

#[test]
fn filters_choose_whole_runs_and_baselines_always_come_along() {
    let mut history = Past::new();
    for (hours_ago, flags) in
        [(300.0, &[][..]), (200.0, &[]), (30.0, &["--branch", "topic"]), (20.0, &["--env", "live"]), (10.0, &[])]
    {
        history.run(hours_ago, refused(), flags);
    }
    let project = history.finish();
    project.veridor(&["baseline", "accept", "git:c0", "--name", "good"]).exits(0);
    let trimmed = |flags: &[&str]| {
        let new = Project::empty();
        new.write("runs.jsonl", ledger(&project, &[&["export"], flags].concat()).exits(0).stdout);
        ledger(&new, &["import", "runs.jsonl"]).exits(0);
        new.veridor(&["matrix", "good"]).exits(0);
        new.sql("SELECT git_commit FROM runs WHERE verb = 'run' ORDER BY 1").join(" ")
    };
    assert_eq!(trimmed(&["--since", "2d"]), "c0 c2 c3 c4");
    assert_eq!(trimmed(&["--since", "git:c0", "--until", "git:c1"]), "c0 c1");
    assert_eq!(trimmed(&["--branch", "topic"]), "c0 c2");
    assert_eq!(trimmed(&["--env", "live"]), "c0 c3");
    ledger(&project, &["export", "--branch", "mian"]).rejects("no run in the ledger has that");
    for kept in [".veridor/ledger.db", "present.db", "veridor.json"] {
        ledger(&project, &["export", "--output", kept]).rejects("would overwrite");
    }
}
