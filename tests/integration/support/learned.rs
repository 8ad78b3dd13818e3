//! Learns a suite in a project, reviews it as a user would, and runs it.

use serde::Deserialize;

use super::advisories::{self, Cell, LEARN, LEARNED};
use super::{Outcome, Project};

/// Where an outsider was served, with the edit that accepts it.
#[derive(Debug, Deserialize)]
pub struct Opening {
    sequence: String,
    step: Option<String>,
    key: String,
    allow: String,
    pub operations: Vec<String>,
}

impl Project {
    /// The source is `--har` or `--openapi` and a file, or `--` and a command.
    #[track_caller]
    pub fn learn(&self, configuration: &str, source: &[impl AsRef<str>]) -> Vec<Opening> {
        self.write("veridor.yaml", configuration);
        let source: Vec<&str> = source.iter().map(AsRef::as_ref).collect();
        self.veridor(&[&LEARN[..], &["--json", "learned.json"], &source].concat()).exits(0);
        serde_json::from_value(self.read_json("learned.json")["openings"].take()).unwrap()
    }

    pub fn accept(&self, opening: &Opening) {
        let mut lines: Vec<String> = self.read(LEARNED).lines().map(str::to_owned).collect();
        let heading = format!("  - id: {}", opening.sequence);
        let after_heading = lines.iter_mut().skip_while(|line| **line != heading).skip(1);
        let mut sequence = after_heading.take_while(|line| !line.starts_with("  - "));
        let start = opening.step.as_ref().map_or("    allow: ".to_owned(), |step| format!("      - {{id: {step}, "));
        let line = sequence.find(|line| line.starts_with(&start)).unwrap_or_else(|| panic!("no line for {opening:?}"));
        *line = if opening.step.is_some() {
            let (key, rest) = (&opening.key, &line[start.len()..]);
            let (words, request) = rest.split_once("request: ").unwrap();
            let others: String =
                words.split_inclusive(", ").filter(|it| !it.starts_with(&format!("{key}: "))).collect();
            format!("{start}{others}{key}: {}, request: {request}", opening.allow)
        } else {
            format!("{start}{}", opening.allow)
        };
        self.write(LEARNED, lines.join("\n") + "\n");
    }

    /// Servers on different ports share one history, so that their runs can be compared.
    pub fn run_learned(&self, flags: &[&str]) -> Outcome {
        self.run(&[&["--config", LEARNED, "--env", "test"], flags].concat())
    }

    pub fn cells(&self, run: &Outcome) -> Vec<Cell> {
        advisories::cells(&run.run_id(), |arguments| self.veridor(arguments).exits(0).stdout)
    }
}
