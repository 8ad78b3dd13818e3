//! Learns a suite on each release that an advisory names, runs it there, and prints the tables of docs/performance.md.

use std::process::{Command, Output};
use std::time::Instant;

use indexmap::IndexMap;
use serde_json::Value;

use crate::advisories::{ADVISORIES, Application, Cell, LEARN, LEARNED, cells, showing, usage_source};
use crate::app_process::{App, run_script};
use crate::measure::VERIDOR;

struct Trial {
    application: &'static Application,
    cells: Vec<Cell>,
    /// Its columns in the table of times and sizes.
    figures: String,
}

/// By application and version.
type Trials = IndexMap<(&'static str, &'static str), Trial>;

pub fn main() {
    let mut trials = Trials::new();
    for advisory in &ADVISORIES {
        for version in [advisory.flawed, advisory.fixed] {
            let application = advisory.application;
            trials.entry((application.name, version)).or_insert_with(|| learn_and_run(application, version));
        }
    }
    print_advisories(&trials);
    print_other_findings(&trials);
    println!("\n| Release | Learn, s | Run, s | Run's exit | Sequences | Steps | Lines | KiB |");
    println!("|---|---|---|---|---|---|---|---|");
    for ((name, version), trial) in &trials {
        println!("| {name} {version} | {} |", trial.figures);
    }
}

fn learn_and_run(application: &'static Application, version: &str) -> Trial {
    eprintln!("learning on {} {version}", application.name);
    run_script(application.name, &["install", version]);
    let app = App::start_release(application.name, Some(version));
    let directory = tempfile::tempdir().unwrap();
    let read = |name: &str| std::fs::read_to_string(directory.path().join(name));
    let veridor = |arguments: &[&str]| -> (Output, f64) {
        let mut command = Command::new(VERIDOR);
        command.args(arguments).current_dir(directory.path()).env_remove("VERIDOR_LEDGER").envs(app.variables());
        let started = Instant::now();
        (command.output().unwrap(), started.elapsed().as_secs_f64())
    };
    // One release that fails should not cost the results of the others, which take minutes.
    let failed = |command: &str, output: Output| {
        eprintln!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        Trial { application, cells: Vec::new(), figures: format!("`{command}` failed, with {}", output.status) }
    };

    std::fs::write(directory.path().join("veridor.yaml"), application.configuration()).unwrap();
    let source = usage_source(application.name);
    let (learning, learn_seconds) = veridor(&[&LEARN[..], &source.each_ref().map(String::as_str)].concat());
    if !learning.status.success() {
        return failed("learn", learning);
    }
    let (run, run_seconds) = veridor(&["run", "--config", LEARNED, "--json", "run.json"]);
    let Ok(document) = read("run.json") else { return failed("run", run) };
    let document: Value = serde_json::from_str(&document).unwrap();
    let stdout = |arguments: &[&str]| String::from_utf8(veridor(arguments).0.stdout).unwrap();

    let suite = read(LEARNED).unwrap();
    let [sequences, steps, lines] =
        ["  - id: ", "      - {id: ", ""].map(|start| suite.lines().filter(|line| line.starts_with(start)).count());
    let (exit, kib) = (run.status.code().unwrap(), suite.len() as f64 / 1024.0);
    Trial {
        application,
        cells: cells(document["run_id"].as_str().unwrap(), stdout),
        figures: format!("{learn_seconds:.1} | {run_seconds:.1} | {exit} | {sequences} | {steps} | {lines} | {kib:.1}"),
    }
}

fn print_advisories(trials: &Trials) {
    println!("| Advisory | Told apart | Operation | Flawed | Fixed |\n|---|---|---|---|---|");
    let mut told_apart = 0;
    for advisory in &ADVISORIES {
        let name = advisory.application.name;
        let [flawed, fixed] = [advisory.flawed, advisory.fixed].map(|version| &trials[&(name, version)].cells);
        let is_told_apart = advisory.is_told_apart(flawed, fixed);
        told_apart += usize::from(is_told_apart);
        let mut heading = format!("{} ({name}) | {}", advisory.id, if is_told_apart { "yes" } else { "no" });
        for operation in advisory.operations {
            let [on_flawed, on_fixed] = [flawed, fixed].map(|cells| showing(operation, cells));
            println!(
                "| {heading} | `{operation}` | {}: {on_flawed} | {}: {on_fixed} |",
                advisory.flawed, advisory.fixed
            );
            heading = "|".to_owned();
        }
    }
    println!("\n{told_apart} of {} advisories were told apart.", ADVISORIES.len());
}

fn print_other_findings(trials: &Trials) {
    println!("\n| Fixed release | Step | Operation | Identity | Finding | Known cause |\n|---|---|---|---|---|---|");
    for ((name, version), Trial { application, cells, .. }) in trials {
        if !application.advisories().any(|advisory| advisory.fixed == *version) {
            continue;
        }
        for cell in cells {
            let Some(verdict) = &cell.verdict else { continue };
            let cause = match application.advisories().find(|advisory| advisory.concerns(cell)) {
                // The first table shows this one.
                Some(advisory) if advisory.fixed == *version && cell.is_vulnerable() => continue,
                Some(advisory) if cell.is_vulnerable() => format!("{}, fixed in {}", advisory.id, advisory.fixed),
                _ if cell.is_vulnerable() && application.is_public(&cell.operation) => "public by design".to_owned(),
                _ => String::new(),
            };
            let grade = cell.grade.as_ref().map(|grade| format!(" ({grade})")).unwrap_or_default();
            let (subject, operation, identity) = (&cell.subject, cell.shape(), &cell.identity);
            println!("| {name} {version} | `{subject}` | `{operation}` | {identity} | {verdict}{grade} | {cause} |");
        }
    }
}
