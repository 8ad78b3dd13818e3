//! Output paths, and users' text in what is printed.

use serde_json::json;

use crate::support::invoices::*;

#[test]
fn output_paths_are_checked_before_anything_is_sent() {
    let (server, project) = scene(correct, unedited);
    project.write("directory/file", "");
    let configuration = project.read_json("veridor.json");
    for (flags, cause) in [
        (&["--json", "veridor.json"][..], "would overwrite the configuration"),
        (&["--sarif", "directory/../veridor.json"], "would overwrite the configuration"),
        (&["--json", ".veridor/ledger.db"], "would overwrite the ledger"),
        (&["--sarif", ".veridor/ledger.db-wal"], "would overwrite the ledger"),
        (&["--ledger", ".veridor/latest.json"], "would overwrite the ledger"),
        (&["--json", "same", "--sarif", "./same"], "would overwrite --json"),
        (&["--sarif", ".veridor/latest.json"], "would overwrite the run document"),
        (&["--json", "-"], "takes a file"),
        (&["--json", "directory"], "cannot write directory"),
        (&["--sarif", "directory/file/out.sarif"], "cannot write"),
        (&["--output-dir", "directory/file"], "cannot write"),
    ] {
        project.run(flags).rejects(cause);
    }
    assert_eq!(server.requests(), []);
    assert_eq!(project.read_json("veridor.json"), configuration);
}

#[cfg(unix)]
#[test]
fn a_link_to_an_input_is_that_input() {
    let (_server, project) = scene(correct, unedited);
    std::os::unix::fs::symlink("veridor.json", project.path("link.json")).unwrap();
    project.run(&["--json", "link.json"]).rejects("would overwrite the configuration");
}

#[test]
fn the_run_document_has_its_promised_keys_and_equals_latest_json() {
    let (server, project) = scene(bob_gets(invoice()), unedited);
    let latest = project.veridor(&["verify", "--json", "new/directory/run.json"]).exits(1).document;
    assert_eq!(project.read_json("new/directory/run.json"), latest);
    let id = &latest["findings"][0]["id"];
    assert_eq!((&latest["schema_version"], &latest["target"]), (&json!(1), &json!(server.url)));
    assert_eq!(
        latest["summary"],
        json!({"probes": 3, "matched": 2, "vulnerable": 1, "unexpected_denial": 0, "unexpected_status": 0, "inconclusive": 0,
            "unmeasured_boundaries": 0, "accepted_unproven": 0})
    );
    assert_eq!(
        latest["diff"],
        json!({"new": [id], "unchanged": [], "escalated": [], "resolved": [], "not_measured": [], "redeclared": []})
    );
    assert_eq!((&latest["gate"]["fail_on"], &latest["gate"]["exit_code"]), (&json!("new+confirmed"), &json!(1)));
    assert_eq!(
        project.sql("SELECT finding_id, subject, identity, waived FROM findings"),
        [format!("{} invoice bob 0", id.as_str().unwrap())]
    );
}

#[test]
fn control_characters_in_names_never_reach_the_terminal() {
    let hostile = "\u{1b}[2J\u{9b}\u{202e}\n::error::";
    let (server, project) = scene(correct, |suite| {
        suite["name"] = json!(format!("suite{hostile}"));
        suite["checks"][0]["id"] = json!(format!("id{hostile}"));
        suite["checks"][0]["name"] = json!(format!("name{hostile}"));
    });
    project.set("CLICOLOR_FORCE", "1");
    project.run(&["--branch", hostile]).exits(0);
    server.deploy(bob_gets(invoice()));
    for command in [
        &["run", "--branch", hostile][..],
        &["drift", "--since", "1h"],
        &["drift", "--since", "1h", "--format", "json"],
        &["log"],
        &["run", "--only", "none"],
    ] {
        let outcome = project.veridor(command);
        let printed = outcome.stdout + &outcome.stderr;
        assert!(printed.contains(r"\u001b[2J\u009b\u202e"), "{command:?}: {printed}");
        assert!(
            !["\u{1b}[2J", "\u{9b}", "\u{202e}", "\n::error"].iter().any(|raw| printed.contains(raw)),
            "{command:?}: {printed}"
        );
    }
}

#[test]
fn a_closed_stdout_changes_neither_the_exit_code_nor_the_reports() {
    let (_server, project) = scene(bob_gets(invoice()), unedited);
    let mut running = project.spawn(&["run", "--sarif", "out.sarif"]);
    drop(running.child().stdout.take());
    running.wait().exits(1);
    assert_eq!(project.read_json("out.sarif")["runs"][0]["results"].as_array().unwrap().len(), 1);
}

#[test]
fn no_earlier_pass_outlives_a_refusal() {
    let (_server, project) = scene(correct, unedited);
    let formats = ["markdown", "junit", "html", "csv", "gitlab-sast", "codequality"];
    let mut flags = formats.map(|format| format!("--report={format}=out/{format}")).to_vec();
    flags.extend(["--json", "out/json", "--sarif", "out/sarif"].map(str::to_owned));
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    let results = || {
        crate::support::files_under(&project.path("out")).len()
            + usize::from(project.path(".veridor/latest.json").exists())
    };
    for mistake in [&["--only", "nothing"][..], &["--no-such-flag"], &["--config", "absent.yaml"]] {
        project.run(&flags).exits(0);
        assert_eq!(results(), 9);
        project.run(&[&flags, mistake].concat()).exits(2);
        assert_eq!(results(), 0, "{mistake:?}");
    }
    project.run(&[]).exits(0);
    project.veridor(&["report", "-oout/later.md"]).exits(0);
    project.veridor(&["report", "-oout/later.md", "--suite", "another"]).exits(2);
    project.veridor(&["verify", "--config", "absent.yaml"]).exits(2);
    assert_eq!(results(), 0);
}

#[test]
fn a_refusal_removes_neither_a_baseline_nor_a_file_that_is_no_result() {
    let (_server, project) = scene(correct, unedited);
    project.run(&["--json", "base.json"]).exits(0);
    project.write("notes.md", "mine");
    project
        .run(&["--baseline", "base.json", "--json", "base.json", "--report", "markdown=notes.md", "--only", "x"])
        .exits(2);
    project.run(&["--json", "veridor.json"]).exits(2);
    assert!(["base.json", "notes.md", "veridor.json"].iter().all(|name| project.path(name).exists()));
}

#[test]
fn no_command_that_sends_overwrites_another_suite_or_ledger() {
    let (server, project) = scene(correct, unedited);
    project.run(&["--ledger", "other.db"]).exits(0);
    let other = suite(&server.url).to_string();
    project.write("other.json", &other);
    for (file, kind) in [("other.json", "configuration"), ("other.db", "ledger")] {
        let cause = format!("would overwrite the {kind} {file}");
        project.run(&["--json", file]).rejects(&cause);
        project.run(&["--report", &format!("csv={file}")]).rejects(&cause);
        project.veridor(&["mutate", "--json", file]).rejects(&cause);
    }
    assert_eq!(project.read("other.json"), other);
}

#[test]
fn force_replaces_no_ledger() {
    let (_server, project) = scene(correct, unedited);
    project.run(&["--ledger", "other.db"]).exits(0);
    project.write("api.json", r#"{"paths": {"/a": {"get": {}}}}"#);
    project.write("app.js", "");
    for command in
        [&["init", "--openapi", "api.json", "--output"][..], &["recipe", "init", "--output"], &["scan", "--checks-out"]]
    {
        project.veridor(&[command, &["other.db", "--force"]].concat()).rejects("would overwrite the ledger other.db");
    }
    project.veridor(&["ledger", "verify", "--ledger", "other.db"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_in_shared_memory_is_replaced_like_any_other() {
    let (_server, project) = scene(correct, unedited);
    let directory = tempfile::tempdir_in("/dev/shm").unwrap();
    let path = directory.path().join("run.json");
    for _ in 0..2 {
        project.run(&["--json", path.to_str().unwrap()]).exits(0);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), project.read(".veridor/latest.json"));
    }
}

#[test]
fn no_name_becomes_a_workflow_command_and_data_keeps_its_values() {
    const NAME: &str = "::error::a ##[warning]b";
    let (server, project) =
        scene(correct, |suite| (suite["name"], suite["checks"][0]["id"]) = (json!(NAME), json!(NAME)));
    project.run(&[]).exits(0);
    server.deploy(bob_gets(invoice()));
    let printed = |arguments: &[&str]| {
        let outcome = project.veridor(arguments);
        let text = format!("{}{}", outcome.stdout, outcome.stderr);
        assert!(text.contains("warning"), "{arguments:?} does not show the name: {text}");
        assert!(text.lines().all(|line| !line.trim_start().starts_with("::") && !line.contains("##[")), "{text}");
        outcome.stdout
    };
    for command in ["run", "plan", "matrix", "log", "drift --since 1h", "diff latest~1 latest", "query open-findings"] {
        printed(&Vec::from_iter(command.split(' ')));
    }
    printed(&["timeline", NAME]);
    for command in [&["capsule"][..], &["ledger", "export"], &["baseline", "export", "latest"], &[NAME]] {
        printed(command);
    }
    printed(&["run", "--config", NAME]);
    for format in ["markdown", "html", "sarif", "gitlab-sast", "codequality"] {
        printed(&["report", "--format", format]);
    }
    assert!(printed(&["report", "--format", "junit"]).contains("::error::a ##&#91;warning]b"));
    let parsed = |arguments: &[&str]| printed(arguments).parse::<serde_json::Value>().unwrap();
    assert_eq!(parsed(&["report", "--format", "json"])["suite"], NAME);
    let query = "SELECT suite, 1 AS n FROM runs LIMIT 1";
    assert_eq!(parsed(&["sql", query, "--format", "jsonl"])["suite"], NAME);
    assert!(printed(&["sql", query]).contains("\n\\u003a:error::a"));
    project.veridor(&["sql", query, "--format", "csv"]).prints(&format!("\n\"{NAME}\",1\n"));
    for command in [
        &["report"][..],
        &["drift", "--since", "1h"],
        &["log"],
        &["matrix"],
        &["plan"],
        &["timeline", NAME],
        &["diff", "latest~1", "latest"],
    ] {
        project.veridor(&[command, &["--format", "csv"]].concat()).prints(NAME);
    }
}
