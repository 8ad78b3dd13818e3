//! Learns a suite in a project, reviews it as a user would, and runs it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::advisories::{self, Cell, LEARN, LEARNED};
use super::{ANN_TOKEN, Outcome, Project, Server, http};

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
    /// Sends these as ann, and saves them as `use.har`.
    pub fn record(&self, server: &Server, requests: &[(&str, Value)]) {
        let entry = |(line, body): &(&str, Value)| {
            let (bearer, text) =
                (format!("Bearer {ANN_TOKEN}"), if body.is_null() { String::new() } else { body.to_string() });
            let answer = http::request(&server.url, line, &[&format!("Authorization: {bearer}")], &text);
            let (method, path) = line.split_once(' ').unwrap();
            json!({
                "startedDateTime": "2026-01-01T10:00:00.000Z",
                "request": {
                    "method": method, "url": format!("{}{path}", server.url),
                    "headers": [{"name": "Authorization", "value": bearer}],
                    "postData": {"mimeType": "application/json", "text": text},
                },
                "response": {"status": answer.status, "content": {"mimeType": "application/json", "text": answer.body}},
            })
        };
        let entries: Vec<Value> = requests.iter().map(entry).collect();
        self.write("use.har", json!({"log": {"entries": entries}}).to_string());
        server.take_requests();
    }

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
