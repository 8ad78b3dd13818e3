//! Learns a suite on a newly started application, and runs it there.

use std::collections::BTreeSet;
use std::process::{Command, Output};
use std::time::Instant;

use serde_json::Value;

use crate::advisories::{Application, Cell, LEARN, LEARNED, cells, usage_source};
use crate::app_process::{App, run_script};
use crate::measure::VERIDOR;

#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
pub enum Source {
    Recording,
    Description,
    Both,
}

#[derive(Default)]
pub struct Trial {
    /// The report of `learn`, and the suite.
    pub report: Value,
    pub suite: String,
    pub learn_seconds: f64,
    pub runs: Vec<Run>,
}

pub struct Run {
    pub exit_code: i32,
    pub seconds: f64,
    pub cells: Vec<Cell>,
}

impl Run {
    pub fn agrees_with(&self, other: &Self) -> bool {
        let outcome = |run: &Self| {
            let of_cell = |it: &Cell| (it.subject.clone(), it.identity.clone(), it.is_a_boundary, it.verdict.clone());
            (run.exit_code, run.cells.iter().map(of_cell).collect::<BTreeSet<_>>())
        };
        outcome(self) == outcome(other)
    }
}

impl Trial {
    /// A command that fails leaves it without runs, so that it does not cost the other results, which take minutes.
    pub fn of(application: &Application, version: Option<&str>, source: Source, runs: usize) -> Self {
        Self::with_flags(application, version, source, &vec![&[][..]; runs])
    }

    /// Makes one run for each list of flags in `runs`.
    pub fn with_flags(application: &Application, version: Option<&str>, source: Source, runs: &[&[&str]]) -> Self {
        eprintln!("learning on {} {} from: {source}", application.name, version.unwrap_or_default());
        run_script(application.name, &[&["install"], version.as_slice()].concat());
        let app = App::start_release(application.name, version);
        let directory = tempfile::tempdir().unwrap();
        let read = |name: &str| std::fs::read_to_string(directory.path().join(name)).unwrap_or_default();
        let veridor = |arguments: &[&str]| -> (Output, f64) {
            let mut command = Command::new(VERIDOR);
            command.args(arguments).current_dir(directory.path()).env_remove("VERIDOR_LEDGER").envs(app.variables());
            let started = Instant::now();
            (command.output().unwrap(), started.elapsed().as_secs_f64())
        };
        let failed = |output: Output| {
            eprintln!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        };

        std::fs::write(directory.path().join("veridor.yaml"), application.configuration()).unwrap();
        let (description, usage) = (app.file("openapi.json"), usage_source(application.name));
        let mut arguments = [&LEARN[..], &["--json", "learned.json"]].concat();
        arguments.extend((source != Source::Recording).then_some(["--openapi", &description]).into_iter().flatten());
        arguments.extend(usage.iter().map(String::as_str).filter(|_| source != Source::Description));
        let (learning, learn_seconds) = veridor(&arguments);
        if !learning.status.success() {
            failed(learning);
            return Self::default();
        }
        let run = |flags: &&[&str]| {
            let (output, seconds) = veridor(&[&["run", "--config", LEARNED, "--json", "run.json"], *flags].concat());
            let exit_code = output.status.code()?;
            let document: Value = serde_json::from_str(&read("run.json")).map_err(|_| failed(output)).ok()?;
            let stdout = |arguments: &[&str]| String::from_utf8(veridor(arguments).0.stdout).unwrap();
            Some(Run { exit_code, seconds, cells: cells(document["run_id"].as_str()?, stdout) })
        };
        let runs = runs.iter().map_while(run).collect();
        Self { report: read("learned.json").parse().unwrap(), suite: read(LEARNED), learn_seconds, runs }
    }

    pub fn cells(&self) -> &[Cell] {
        self.runs.first().map_or(&[], |run| &run.cells)
    }
}
