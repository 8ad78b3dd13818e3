//! The ledger is append-only, tamper-evident, and readable by anyone's SQLite.

use serde_json::json;

use crate::support::Project;
use crate::support::invoices::*;

fn with_two_runs() -> (Project, String) {
    let (server, project) = scene(correct, unedited);
    project.run(&["--label", "first"]).exits(0);
    server.deploy(bob_gets(invoice()));
    let second = project.run(&["--branch", "topic"]).exits(1).run_id();
    (project, second)
}

#[test]
fn update_delete_and_replace_fail() {
    let (project, _) = with_two_runs();
    let ledger = project.ledger();
    for statement in [
        "UPDATE events SET status = 404",
        "UPDATE OR REPLACE events SET id = id + 1",
        "DELETE FROM events",
        "REPLACE INTO events SELECT * FROM events LIMIT 1",
        "INSERT INTO events SELECT * FROM events WHERE true ON CONFLICT DO UPDATE SET status = 404",
        "UPDATE texts SET text = text || 'x'",
        "DELETE FROM texts",
        "REPLACE INTO texts VALUES (1, 'other')",
        "REPLACE INTO texts (text) VALUES ('bob')",
        "UPDATE documents SET json = '{}'",
        "DELETE FROM documents",
        "REPLACE INTO documents (sha256, json) SELECT sha256, '{}' FROM documents",
    ] {
        assert!(
            ledger.execute(statement, []).is_err_and(|error| error.to_string().contains("append-only")),
            "{statement}"
        );
    }
    project.veridor(&["ledger", "verify"]).exits(0).prints("in 2 runs");
}

/// What `ledger verify` says of a copy in which the triggers are dropped and this is done.
fn verdict_after(project: &Project, tampering: &str) -> String {
    std::fs::copy(project.path(".veridor/ledger.db"), project.path("copy.db")).unwrap();
    let copy = rusqlite::Connection::open(project.path("copy.db")).unwrap();
    let sql = "SELECT group_concat('DROP TRIGGER ' || name, ';') FROM sqlite_schema WHERE type = 'trigger'";
    let drops: String = copy.query_row(sql, [], |row| row.get(0)).unwrap();
    copy.execute_batch(&format!("{drops}; {tampering}")).unwrap();
    drop(copy);
    project.veridor(&["ledger", "verify", "--ledger", "copy.db"]).exits(1).stdout
}

#[test]
fn verify_names_any_one_row_that_was_changed_or_removed() {
    let (project, run_id) = with_two_runs();
    let ids = project.sql("SELECT id FROM events WHERE id >> 32 = 2 ORDER BY id");
    assert!(ids.len() > 10);
    for (position, id) in ids.iter().enumerate() {
        let named = format!("event {position} of run {run_id} (events.id {id})");
        assert_eq!(
            verdict_after(&project, &format!("DELETE FROM events WHERE id = {id}")),
            format!("damaged: {named} is missing\n")
        );
        assert_eq!(
            verdict_after(&project, &format!("UPDATE events SET at = at + 1 WHERE id = {id}")),
            format!("damaged: {named} was changed\n")
        );
    }
}

#[test]
fn the_chain_covers_every_column() {
    let (project, _) = with_two_runs();
    let a_probe = "(SELECT min(id) FROM events WHERE kind = 'probe')";
    for column in project.sql("SELECT name, type FROM pragma_table_info('events') WHERE name <> 'id'") {
        let (name, kind) = column.split_once(' ').unwrap();
        let verdict =
            verdict_after(&project, &format!("UPDATE events SET {name} = CAST(77 AS {kind}) WHERE id = {a_probe}"));
        assert!(verdict.contains("event 2 of run") && verdict.contains("was changed"), "{name}: {verdict}");
    }
}

#[test]
fn verify_sees_damage_outside_the_events_themselves() {
    let (project, _) = with_two_runs();
    for (tampering, fault) in [
        ("UPDATE texts SET text = 'mallory' WHERE text = 'bob'", "was changed"),
        ("UPDATE documents SET json = replace(json, '404', '200')", "event 1 of run"),
        ("UPDATE run_index SET started_at = 0 WHERE run = 2", "disagrees with the index of runs"),
        ("UPDATE run_index SET git_branch = 'main' WHERE run = 2", "disagrees with the index of runs"),
        ("DELETE FROM events WHERE id >> 32 = 2", "event 0 of run"),
        ("SELECT 1", "the trigger documents_no_delete was dropped or changed"),
        (
            "DELETE FROM events WHERE id >> 32 = 1; DELETE FROM run_index WHERE run = 1",
            "run number 1 of this ledger is missing",
        ),
        (
            "DELETE FROM events WHERE id >> 32 = 2; DELETE FROM run_index WHERE run = 2",
            "run number 2 of this ledger is missing",
        ),
        ("INSERT INTO events (kind, at, hash) VALUES ('probe', 0, x'00')", "was added after the run"),
        ("INSERT INTO events (id, kind, at, hash) VALUES (5, 'probe', 0, x'00')", "belongs to no run"),
    ] {
        let verdict = verdict_after(&project, tampering);
        assert!(verdict.contains(fault), "{tampering}: {verdict}");
    }
}

#[test]
fn the_run_document_carries_the_seal_and_an_unchanged_declaration_is_stored_once() {
    let (project, run_id) = with_two_runs();
    let seal = project.read_json(".veridor/latest.json")["seal"].as_str().unwrap().to_owned();
    assert_eq!(
        (seal.len(), project.sql(&format!("SELECT seal FROM runs WHERE run_id = '{run_id}'"))),
        (64, vec![seal.clone()])
    );
    assert_eq!(project.sql("SELECT count(*) FROM documents"), ["1"]);
}

#[test]
fn a_sealed_ledger_is_one_file_in_a_directory_that_ignores_itself() {
    let (project, _) = with_two_runs();
    assert!(!project.path(".veridor/ledger.db-wal").exists());
    assert_eq!(std::fs::read_to_string(project.path(".veridor/.gitignore")).unwrap(), "*\n");
}

#[test]
fn the_flag_wins_over_the_variable_and_that_over_the_output_directory() {
    let (_server, project) = scene(correct, unedited);
    project.run(&["--output-dir", "."]).exits(0);
    assert!(project.path("ledger.db").exists() && !project.path(".gitignore").exists());
    project.set("VERIDOR_LEDGER", "history/by variable?.db");
    project.run(&[]).exits(0);
    project.run(&["--ledger", "by-flag.db"]).exits(0);
    assert_eq!(project.sql("SELECT count(*) FROM runs"), ["1"]);
    assert!(project.path("by-flag.db").exists() && !project.path(".veridor/ledger.db").exists());
}

#[test]
fn commands_that_only_read_never_create_a_ledger() {
    let project = Project::empty();
    for command in [
        &["sql", "SELECT 1"][..],
        &["log"],
        &["drift", "--since", "1d"],
        &["ledger", "verify"],
        &["ledger", "export"],
        &["matrix"],
        &["diff", "latest"],
        &["timeline", "a"],
        &["query", "open-findings"],
        &["baseline", "list"],
    ] {
        project.veridor(command).rejects("there is no ledger");
    }
    assert_eq!(project.files().len(), 0);
}

#[test]
fn a_file_that_is_not_this_versions_ledger_is_left_alone() {
    let (server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    server.take_requests();
    project.write("notes.txt", "some notes that are long enough to be taken for a database's header, were they one");
    rusqlite::Connection::open(project.path("app.db")).unwrap().execute_batch("CREATE TABLE users (name)").unwrap();
    project
        .ledger()
        .execute_batch("INSERT INTO refinery_schema_history VALUES (99, 'future', '2099-01-01T00:00:00Z', '1')")
        .unwrap();
    for (file, cause) in [
        ("notes.txt", "not a database"),
        ("app.db", "another program's database"),
        (".veridor/ledger.db", "a newer veridor wrote"),
    ] {
        let before = std::fs::read(project.path(file)).unwrap();
        project.run(&["--ledger", file]).rejects(cause);
        project.veridor(&["log", "--ledger", file]).rejects(cause);
        assert_eq!(std::fs::read(project.path(file)).unwrap(), before);
    }
    assert_eq!(server.requests(), []);
}

#[test]
fn log_lists_runs_newest_first_with_filters() {
    let (project, second) = with_two_runs();
    let log = |flags: &[&str]| {
        project.json(&[&["log"], flags].concat()).exits(0).list("", &["exit_code", "findings", "git_branch", "label"])
    };
    assert_eq!(log(&[]), ["1 1 topic -", "0 0 - first"]);
    for flags in [&["--branch", "topic"][..], &["--limit", "1"], &["--since", "latest~1"]] {
        assert_eq!(log(flags), ["1 1 topic -"]);
    }
    assert_eq!(log(&["--until", "1h"]), [""; 0]);
    project.veridor(&["log"]).prints(&second);
}

#[test]
#[ignore = "needs sqlite3"]
fn a_stock_sqlite3_reads_every_view_as_veridor_does() {
    let (server, project) = scene(correct, unedited);
    project.run(&[]).exits(0);
    project.veridor(&["mutate", "--from-run", "latest"]).exits(0);
    server.deploy(bob_gets(invoice()));
    project.run(&[]).exits(1);
    let waiver =
        json!({"check": "invoice", "identity": "bob", "verdict": "vulnerable", "reason": "r", "expires": "2020-01-01"});
    project.configure(&edited(&server, |suite| suite["waivers"] = json!([waiver])));
    project.run(&[]).exits(1);
    project.write("api.yaml", "paths: {/me: {get: {}}, /invoices/1: {get: {}}}");
    project.map("api.yaml", &[]).exits(0);
    project.veridor(&["baseline", "accept", "--name", "reviewed"]).exits(0);
    project.write("app/[id]/route.js", "export const GET = (_, { params }) => db.note.findUnique({ where: params });");
    project.veridor(&["scan", "."]).exits(0);
    assert!(project.command("git").args(["init", "--quiet"]).status().unwrap().success());
    project.write("veridor.triage.yaml", "build: []");
    project.veridor(&["triage", "api.yaml", "--sandbox", "local"]).exits(3);
    let views = project.sql("SELECT name FROM sqlite_schema WHERE type = 'view' AND name NOT LIKE '\\_%' ESCAPE '\\'");
    assert_eq!(views.len(), 15);
    for view in views {
        let query = format!("SELECT * FROM {view}");
        let stock = project.command("sqlite3").args(["-json", ".veridor/ledger.db", &query]).output().unwrap();
        let own = project.veridor(&["sql", &query, "--format", "json"]).stdout;
        let rows = |json: &[u8]| -> Vec<serde_json::Map<_, _>> {
            let mut rows: Vec<serde_json::Map<_, _>> = serde_json::from_slice(json).unwrap();
            rows.iter_mut().for_each(|row| _ = row.remove("duration_ms"));
            rows
        };
        assert!(!rows(&stock.stdout).is_empty());
        assert_eq!(rows(&stock.stdout), rows(own.as_bytes()), "{view}");
    }
}
