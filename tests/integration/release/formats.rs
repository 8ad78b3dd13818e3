//! What each format version wrote still opens, verifies and answers the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::demo::{demo_project, serve};
use crate::support::{Project, free_port, in_repository};

fn versions() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(in_repository("fixtures/formats")).unwrap().map(|entry| entry.unwrap().path());
    let versions: Vec<PathBuf> = entries.filter(|path| path.is_dir()).collect();
    assert!(!versions.is_empty());
    versions
}

/// A later version may add keys, and nothing else.
fn still_holds(recorded: &Value, now: &Value) -> bool {
    match (recorded, now) {
        (Value::Object(recorded), Value::Object(now)) => {
            recorded.iter().all(|(key, value)| now.get(key).is_some_and(|now| still_holds(value, now)))
        }
        (Value::Array(recorded), Value::Array(now)) => {
            recorded.len() == now.len() && recorded.iter().zip(now).all(|(a, b)| still_holds(a, b))
        }
        (Value::Number(recorded), Value::Number(now)) => recorded.as_f64() == now.as_f64(),
        _ => recorded == now,
    }
}

fn assert_answers(project: &Project, version: &Path) {
    project.veridor(&["ledger", "verify"]).exits(0);
    for line in std::fs::read_to_string(version.join("answers.jsonl")).unwrap().lines() {
        let recorded: Value = line.parse().unwrap();
        let arguments: Vec<&str> = recorded["ask"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let now = project.json(&arguments).exits(0).document;
        assert!(still_holds(&recorded["answer"], &now), "{} {arguments:?}:\n{now}", version.display());
    }
}

#[test]
fn a_ledger_and_an_export_open_verify_and_answer_the_same() {
    for version in versions() {
        let (stored, imported) = (demo_project(), demo_project());
        stored.write(".veridor/ledger.db", std::fs::read(version.join("ledger.db")).unwrap());
        assert_answers(&stored, &version);
        let export = version.join("export.jsonl").display().to_string();
        imported.veridor(&["ledger", "import", &export]).exits(0);
        assert_answers(&imported, &version);
        stored.veridor(&["ledger", "import", &export]).exits(0).prints("imported 0 runs");
        assert_answers(&stored, &version);

        let from_a_ledger = demo_project();
        let ledger = std::fs::read(version.join("ledger.db")).unwrap();
        from_a_ledger.write("old.db", &ledger);
        from_a_ledger.veridor(&["ledger", "import", "old.db"]).exits(0);
        assert_answers(&from_a_ledger, &version);
        assert!(std::fs::read(from_a_ledger.path("old.db")).unwrap() == ledger);
    }
}

#[test]
fn every_reading_command_answers_as_it_does_after_the_migration_and_leaves_the_file_alone() {
    for version in versions() {
        let (project, ledger) = (demo_project(), std::fs::read(version.join("ledger.db")).unwrap());
        project.write(".veridor/ledger.db", &ledger);
        let leak = project.sql("SELECT run_id FROM runs WHERE git_commit = 'v2' AND verb = 'run'").remove(0);
        let mut commands: Vec<String> = [
            "log --format json",
            "matrix reviewed",
            "timeline invoice-tenant-isolation",
            "drift --since reviewed",
            "diff git:v1 git:v2",
            "baseline list",
            "baseline export reviewed",
            "ledger verify",
            "ledger export",
            "query time-to-fix",
        ]
        .map(str::to_owned)
        .into();
        commands.push(format!("capsule {leak}"));
        commands
            .extend(["json", "sarif", "junit", "markdown", "html"].map(|it| format!("report {leak} --format {it}")));
        let answers = || {
            let ask = |command: &String| project.veridor(&Vec::from_iter(command.split(' '))).exits(0).stdout;
            commands.iter().map(ask).collect::<Vec<_>>()
        };
        let as_stored = answers();
        crate::viewer::Viewer::start(&project, &[]).shows("/runs", 200, "v2");
        assert!(std::fs::read(project.path(".veridor/ledger.db")).unwrap() == ledger);

        project.veridor(&["ledger", "import", &version.join("export.jsonl").display().to_string()]).exits(0);
        assert_eq!(as_stored, answers());
    }
}

#[test]
fn baseline_files_still_gate_and_capsules_still_confirm() {
    let project = demo_project();
    let (_server, url) = serve(&project, &["--vulnerable"]);
    let fixture = |name: &str| in_repository("fixtures").join(name).display().to_string();
    for version in versions() {
        let with = |baseline: &str| {
            [
                "--config",
                &fixture("veridor.demo.json"),
                "--base-url",
                &url,
                "--baseline",
                &version.join(baseline).display().to_string(),
            ]
            .map(str::to_owned)
        };
        for baseline in ["run.json", "run-baseline.json"] {
            project.run(&with(baseline).each_ref().map(String::as_str)).exits(1).prints("1 unchanged");
        }
        project.write("proof.json", std::fs::read(version.join("capsule.json")).unwrap());
        crate::capsules::set_demo_variables(&project);
        project.veridor(&["verify", "proof.json", "--base-url", &url]).exits(1).prints("CONFIRMED");
        let drift = project
            .map(&fixture("openapi.demo.yaml"), &with("map-baseline.json").each_ref().map(String::as_str))
            .exits(0);
        assert_eq!(
            drift.list("/drift/changes", &["kind", "request_edited"]),
            ["reach_opened false", "marker_appeared false"]
        );
    }
}

/// The keys of a file's documents, and of the JSON that they hold as text, by the kind of event.
fn shape(file: &Path) -> BTreeSet<String> {
    let text = std::fs::read_to_string(file).unwrap();
    let documents = serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
    let of_document = |mut document: Value| {
        for inner in ["detail", "json"] {
            document.get_mut(inner).into_iter().for_each(|text| *text = text.as_str().unwrap().parse().unwrap());
        }
        super::keys(&document, document["kind"].as_str().unwrap_or_default(), &|_| false)
    };
    documents.flat_map(of_document).collect()
}

#[test]
#[ignore = "needs bash, git and jq"]
fn the_newest_fixtures_are_of_the_formats_that_this_build_writes() {
    let project = Project::empty();
    let newest = in_repository(&format!("fixtures/formats/{}", versions().len()));
    project.set("BINARY", env!("CARGO_BIN_EXE_veridor"));
    project.set("PORT", &free_port().to_string());
    project.start(project.command(in_repository("fixtures/formats/make.sh")).arg("made")).wait().exits(0);
    for name in ["export.jsonl", "run.json", "run-baseline.json", "map-baseline.json", "capsule.json"] {
        let (kept, made) = (shape(&newest.join(name)), shape(&project.path("made").join(name)));
        assert_eq!(Vec::from_iter(kept.symmetric_difference(&made)), [""; 0], "{name} needs a new format version");
    }
    let schema = |version: &Path| {
        project.write("copy.db", std::fs::read(version.join("ledger.db")).unwrap());
        project.veridor(&["sql", "SELECT sql FROM sqlite_schema ORDER BY name", "--ledger", "copy.db"]).exits(0).stdout
    };
    assert_eq!(schema(&newest), schema(&project.path("made")));
}
