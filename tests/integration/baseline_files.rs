//! `veridor baseline`, and the file that is committed.

use serde_json::json;

use crate::support::invoices::{bob_gets, correct, invoice, scene, unedited};
use crate::support::table::*;
use crate::support::{Outcome, Project, Reply, saved_in_other_ways};

fn baseline(project: &Project, arguments: &[&str]) -> Outcome {
    project.veridor(&[&["baseline"], arguments].concat())
}

#[test]
fn accepting_is_an_event_and_a_name_can_move() {
    let table = Table::new(&[CLOSED]);
    baseline(&table.project, &["accept", "--name", "good"]).rejects("ledger");
    assert!(!table.project.path(".veridor").exists());
    let (first, second) = (table.map(&[]).run_id(), table.map(&[]).run_id());
    baseline(&table.project, &["accept", &first, "--name", "good", "--reason", "=1+1 \u{1b}"]).exits(0).prints(&first);
    baseline(&table.project, &["accept", "--name", "good"]).exits(0).prints(&second);
    assert_eq!(
        table.project.sql("SELECT name, run_id, reason, superseded FROM baselines ORDER BY accepted_at"),
        [format!("good {first} =1+1 \u{1b} 1"), format!("good {second} - 0")]
    );
    assert!(!baseline(&table.project, &["list"]).exits(0).prints(&second).stdout.contains(&first));
    baseline(&table.project, &["list", "--all", "--format", "csv"]).prints(r"'=1+1 \u001b");
    table.project.veridor(&["matrix", "good"]).exits(0).prints(&second);
    assert_eq!(table.project.sql("SELECT verb, state FROM runs WHERE label = 'good'"), ["baseline finished"; 2]);
    table.project.veridor(&["ledger", "verify"]).exits(0);
}

#[test]
fn a_name_that_could_be_something_else_is_refused() {
    let table = Table::new(&[CLOSED]);
    table.map(&[]).exits(0);
    for name in ["latest", "7d", "2027-01-05", "20270105", "git:abc", "a/b", "base.json", " "] {
        baseline(&table.project, &["accept", "--name", name]).rejects("could be taken for");
    }
    baseline(&table.project, &["export", "unknown", "--output", "out.json"]).rejects("no run in the ledger matches");
    baseline(&table.project, &["export", "latest", "--output", ".veridor/ledger.db"])
        .rejects("would overwrite the ledger");
    table.project.write("other.yaml", "identities: {a: {headers: {}}}");
    baseline(&table.project, &["export", "latest", "--output", "other.yaml"])
        .rejects("would overwrite the configuration");
    table.map(&["--matrix", "other.yaml"]).rejects("would overwrite the configuration");
}

#[test]
fn each_suite_has_its_own_names() {
    let table = Table::new(&[CLOSED]);
    let accepted = ["one", "two"].map(|suite| {
        table.configure(|file| file["name"] = json!(suite));
        let run_id = table.map(&[]).run_id();
        baseline(&table.project, &["accept", "--name", "good"]).exits(0);
        run_id
    });
    baseline(&table.project, &["export", "good"]).rejects("several suites have a baseline named good: two, one");
    table.project.veridor(&["matrix", "good", "--suite", "one"]).prints(&accepted[0]);
    table.configure(|file| file["name"] = json!("one"));
    table.map(&["--baseline", "good"]).exits(0);
    assert_eq!(table.project.sql("SELECT count(*) FROM baselines WHERE NOT superseded"), ["2"]);
}

#[test]
fn the_file_is_the_same_to_the_byte_until_an_answer_moves_and_then_differs_by_a_line() {
    let rows = [CLOSED, ("POST /invoices", "")];
    let (table, elsewhere) = (Table::new(&rows), Table::new(&[rows[1], rows[0]]));
    table.map(&["--matrix", "first.json", "--commit", "aaaa1111"]).exits(0);
    let first = table.project.read("first.json");
    let longer = answers(&rows);
    elsewhere.server.deploy(move |request| longer(request).header("X-Request", "another"));
    elsewhere.map(&["--commit", "bbbb2222", "--label", "again"]).exits(0);
    assert_eq!(baseline(&elsewhere.project, &["export", "latest"]).exits(0).stdout, first);

    table.deploy(&[OPEN]);
    table.map(&[]).exits(0);
    baseline(&table.project, &["export", "latest", "--output", "new/second.json"]).exits(0);
    let second = table.project.read("new/second.json");
    let moved: Vec<&str> = first.lines().zip(second.lines()).filter(|(a, b)| a != b).map(|(_, line)| line).collect();
    assert_eq!(moved.len(), 1);
    assert!(
        moved[0].contains(r#""identity":"bob","status":200,"access":"served","foreign_markers":["ann"]"#),
        "{moved:?}"
    );
}

#[test]
fn the_file_reads_the_same_however_it_was_saved() {
    let table = Table::new(&[CLOSED]);
    table.map(&["--matrix", "written.json"]).exits(0);
    table.deploy(&[OPEN]);
    let (text, value) = (table.project.read("written.json"), table.project.read_json("written.json"));
    for saved in saved_in_other_ways(&text)
        .into_iter()
        .chain([value.to_string().into_bytes(), format!("// reviewed\n{text}").into_bytes()])
    {
        table.project.write("base.json", saved);
        assert_eq!(table.map(&["--baseline", "base.json", "--fail-on-drift"]).exits(1).changes().len(), 2);
    }
}

#[test]
fn a_damaged_file_is_refused_unsent() {
    let table = Table::new(&[CLOSED]);
    table.map(&["--matrix", "written.json"]).exits(0);
    table.take_traffic();
    let text = table.project.read("written.json");
    let bobs = text.lines().find(|line| line.contains("bob")).unwrap();
    for (damaged, cause) in [
        (text[..text.len() / 2].to_owned(), "not whole, plain JSON"),
        (String::new(), "not whole, plain JSON"),
        (text.replace(bobs, &format!("<<<<<<< HEAD\n{bobs}")), "merge conflict"),
        (text.replace(bobs, &format!("{bobs}\n{bobs}")), "as bob twice"),
        (text.replace("foreign_markers", "foreign_marker"), "misspelt or missing"),
        (text.replace(r#""schema_version": 1"#, r#""schema_version": 2"#), "a newer veridor"),
        (table.project.read("veridor.json"), "not a run document or an exported baseline"),
    ] {
        table.project.write("base.json", damaged);
        table.map(&["--baseline", "base.json"]).rejects(cause);
    }
    assert_eq!(table.take_traffic(), [""; 0]);
}

#[test]
fn an_exported_run_is_a_baseline_for_run_with_no_ledger_and_not_for_map() {
    let (server, project) = scene(bob_gets(Reply::status(200)), unedited);
    let export = || {
        project.run(&[]).exits(1);
        baseline(&project, &["export", "latest", "--output", "base.json"]).exits(0);
        project.read("base.json")
    };
    let first = export();
    project.write("veridor.json", format!("\n\n{}", project.read("veridor.json")));
    assert_eq!(export(), first);

    std::fs::remove_dir_all(project.path(".veridor")).unwrap();
    project.run(&["--baseline", "base.json", "--fail-on-loosened"]).exits(0).prints("1 unchanged");
    server.deploy(bob_gets(invoice()));
    project.run(&["--baseline", "base.json", "--fail-on", "new"]).exits(1).prints("1 escalated");
    server.deploy(correct);
    project.run(&["--baseline", "base.json"]).exits(0).prints("1 resolved");

    project.write("api.yaml", "paths: {/me: {get: {}}}");
    project.map("api.yaml", &["--baseline", "base.json"]).rejects("is of a run, not of a map");
    project.map("api.yaml", &["--matrix", "base.json"]).exits(0);
    project.run(&["--baseline", "base.json"]).rejects("is of a map, not of a run");
}
