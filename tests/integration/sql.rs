//! `veridor sql` reads, in five formats, and can do nothing else.

use std::io::Read;

use crate::support::Project;
use crate::support::invoices::*;

fn with_a_run() -> Project {
    let (_server, project) = scene(correct, unedited);
    project.run(&["--commit", "1234567"]).exits(0);
    project
}

#[test]
fn it_cannot_write_attach_or_create_a_file() {
    let project = with_a_run();
    let snapshot = || project.files().into_iter().map(|file| (std::fs::read(&file).unwrap(), file)).collect::<Vec<_>>();
    let before = snapshot();
    for statement in [
        "DELETE FROM run_index",
        "INSERT INTO texts (text) VALUES ('x') RETURNING id",
        "WITH x AS (SELECT 1) UPDATE run_index SET events = 0",
        "DROP TRIGGER events_no_delete",
        "CREATE TABLE mine (x)",
        "CREATE TEMP TABLE mine AS SELECT 1",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "VACUUM",
        "ANALYZE",
        "REINDEX",
        "BEGIN IMMEDIATE",
        "PRAGMA query_only = 0",
        "PRAGMA journal_mode = DELETE",
        "PRAGMA user_version = 5",
        "PRAGMA wal_checkpoint",
        "SELECT load_extension('x')",
        "SELECT 1; DELETE FROM run_index",
        "SELECT 1; PRAGMA query_only = 0",
    ] {
        project.veridor(&["sql", statement]).rejects("error: ");
    }
    assert_eq!(project.sql("SELECT count(*) FROM runs"), ["1"]);
    assert!(snapshot() == before, "a file was changed or created");
}

#[test]
fn a_query_comes_from_an_argument_a_file_or_standard_input() {
    let project = with_a_run();
    let query =
        "-- who was refused?\r\nSELECT identity FROM matrix WHERE status = :status AND git_commit = :commit;\r\n";
    project
        .write("query.sql", format!("\u{feff}{query}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let flags = ["sql", "--param", "status=404", "--param", "commit=1234567", "--format", "csv"];
    let stdin = || std::fs::File::open(project.path("query.sql")).unwrap().into();
    for source in [&[query][..], &["--file", "query.sql"], &["-"]] {
        assert_eq!(project.spawn_with(&[&flags, source].concat(), stdin()).wait().exits(0).stdout, "identity\nbob\n");
    }
}

#[test]
fn a_bad_query_gets_its_cause_and_a_remedy() {
    let project = with_a_run();
    for (arguments, cause) in [
        (&["SELECT * FROM run"][..], "no such table: run"),
        (&[""], "there is no query"),
        (&["SELECT 1; SELECT 2"], "more than one statement"),
        (&["SELECT :who"], "--param who=VALUE"),
        (&["SELECT 1", "--param", "who=bob"], "no parameter :who"),
        (
            &[
                "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n",
                "--timeout",
                "0.2",
            ],
            "ran for more than 200ms",
        ),
    ] {
        project.veridor(&[&["sql"], arguments].concat()).rejects(cause);
    }
}

#[test]
fn text_stays_text_in_every_format() {
    let project = with_a_run();
    let query = "SELECT '=1+1' AS a, -2 AS a, NULL AS n, char(27) || '[2J' || char(155) AS e, '<b>x|y</b> 日本' AS m, x'00ff' AS b";
    let printed = |format| project.veridor(&["sql", query, "--format", format]).exits(0).stdout;
    let object = r#"{"a":"=1+1","a_2":-2,"n":null,"e":"\u001b[2J\u009b","m":"<b>x|y</b> 日本","b":"00ff"}"#;
    assert_eq!(printed("jsonl"), format!("{object}\n"));
    assert_eq!(printed("json"), format!("[\n  {object}\n]\n"));
    assert_eq!(printed("csv"), "a,a_2,n,e,m,b\n'=1+1,-2,,\\u001b[2J\\u009b,<b>x|y</b> 日本,00ff\n");
    assert_eq!(
        printed("markdown").lines().last().unwrap(),
        r"| =1+1 | -2 |  | \\u001b\[2J\\u009b | &lt;b&gt;x\|y&lt;/b&gt; 日本 | 00ff |"
    );
    assert_eq!(
        printed("table"),
        "a     a_2  n  e                m                b\n\
         ----  ---  -  ---------------  ---------------  ----\n\
         =1+1  -2      \\u001b[2J\\u009b  <b>x|y</b> 日本  00ff\n"
    );
    assert_eq!(project.veridor(&["sql", "SELECT 1 WHERE 0", "--format", "json"]).stdout, "[]\n");
}

#[test]
fn rows_stream_and_a_closed_pipe_ends_an_endless_query_quietly() {
    let project = with_a_run();
    for format in ["table", "json", "csv"] {
        let mut running = project.spawn(&[
            "sql",
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n",
            "--format",
            format,
        ]);
        running.child().stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
        assert_eq!(running.wait().exits(0).stderr, "");
    }
}

#[test]
fn no_part_of_a_query_is_dropped_in_silence() {
    let project = with_a_run();
    project.write("query.sql", "SELECT count(*) AS n FROM runs -- all?\rWHERE 0");
    assert_eq!(project.veridor(&["sql", "--file", "query.sql", "--format", "csv"]).stdout, "n\n0\n");
    project.write("query.sql", "SELECT count(*) FROM runs\0 WHERE 0");
    project.veridor(&["sql", "--file", "query.sql"]).rejects("NUL byte");
}

#[test]
fn the_timeout_holds_inside_one_step_and_while_one_value_is_formatted() {
    let project = with_a_run();
    for query in ["SELECT instr(hex(zeroblob(20000000)), hex(zeroblob(10000000)) || 'x')", "SELECT zeroblob(200000000)"]
    {
        project.veridor(&["sql", query, "--timeout", "0.1", "--format", "md"]).rejects("ran for more than 100ms");
    }
    project.veridor(&["ledger", "verify"]).exits(0);
}

#[test]
fn waiting_for_the_reader_does_not_count_against_the_timeout() {
    let project = with_a_run();
    let running = project.spawn(&["sql", "SELECT zeroblob(100000) FROM probes", "--timeout", "2", "--format", "csv"]);
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(running.wait().exits(0).stdout.len() > 600_000);
}
