//! Learns a suite on each release that an advisory names, runs it there, and prints the tables of docs/performance.md.

use indexmap::IndexMap;

use crate::advisories::{ADVISORIES, Application, showing};
use crate::trial::{Source, Trial};

/// By application and version.
type Trials = IndexMap<(&'static str, &'static str), (&'static Application, Trial)>;

pub fn main() {
    let mut trials = Trials::new();
    for advisory in &ADVISORIES {
        for version in [advisory.flawed, advisory.fixed] {
            let application = advisory.application;
            let learn = || (application, Trial::of(application, Some(version), Source::Recording, 1));
            trials.entry((application.name, version)).or_insert_with(learn);
        }
    }
    print_advisories(&trials);
    print_other_findings(&trials);
    println!("\n| Release | Learn, s | Run, s | Run's exit | Sequences | Steps | Lines | KiB |");
    println!("|---|---|---|---|---|---|---|---|");
    for ((name, version), (_, Trial { suite, learn_seconds, runs, .. })) in &trials {
        let Some(run) = runs.first() else { continue };
        let [sequences, steps, lines] =
            ["  - id: ", "      - {id: ", ""].map(|start| suite.lines().filter(|line| line.starts_with(start)).count());
        let (seconds, exit, kib) = (run.seconds, run.exit_code, suite.len() as f64 / 1024.0);
        println!(
            "| {name} {version} | {learn_seconds:.1} | {seconds:.1} | {exit} | {sequences} | {steps} | {lines} | {kib:.1} |"
        );
    }
}

fn print_advisories(trials: &Trials) {
    println!("| Advisory | Told apart | Operation | Flawed | Fixed |\n|---|---|---|---|---|");
    let mut told_apart = 0;
    for advisory in &ADVISORIES {
        let name = advisory.application.name;
        let [flawed, fixed] = [advisory.flawed, advisory.fixed].map(|version| trials[&(name, version)].1.cells());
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
    for ((name, version), (application, trial)) in trials {
        if !application.advisories().any(|advisory| advisory.fixed == *version) {
            continue;
        }
        for cell in trial.cells() {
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
