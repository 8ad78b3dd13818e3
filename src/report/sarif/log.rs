//! The one SARIF writer. `run`, `scan` and `triage` each describe their results in these types.

use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use crate::exit::Exit;
use crate::report::json;
use crate::text::counted;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub keeps only this many results of a run, and chooses them itself if there are more.
const MAX_RESULTS: usize = 5_000;
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub struct Log<'l> {
    pub veridor_version: &'l str,
    /// The tool's short description, full description and tags.
    pub about: Option<(&'l str, String, &'l [&'l str])>,
    pub rules: Vec<Rule>,
    /// Code scanning closes the alerts of this category that an upload lacks. A run that tests something else must
    /// therefore use another category.
    pub category: String,
    pub was_measured: bool,
    pub exit_code: Exit,
    /// The times at which the run started and ended.
    pub times: Option<[&'l str; 2]>,
    pub notifications: Vec<(Level, String)>,
    /// The gravest alerts must come first, since only `MAX_RESULTS` are written.
    pub alerts: Vec<Alert<'l>>,
    /// The number of results that a waiver, a comment or a review set aside. They get no alerts, because GitHub ignores
    /// SARIF's `suppressions` and would show them as open.
    pub set_aside: usize,
    pub properties: Value,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    #[default]
    Warning,
    Note,
}

#[derive(Default)]
pub struct Rule {
    pub id: String,
    pub name: Option<&'static str>,
    pub summary: String,
    pub description: String,
    pub help: String,
    pub level: Option<Level>,
    pub properties: Option<Value>,
}

#[derive(Default)]
pub struct Alert<'a> {
    /// The index of the alert's rule in `Log::rules`.
    pub rule: usize,
    pub level: Level,
    pub text: String,
    pub location: Location<'a>,
    /// The key and the value of the alert's entry in `partialFingerprints`.
    pub fingerprint: (&'a str, &'a str),
    /// The code flow that leads to the alert. Each step is a location and what happens there.
    pub steps: Vec<(Location<'a>, &'a str)>,
    /// One of `new`, `unchanged` and `updated`, if the run had a baseline.
    pub baseline_state: Option<&'static str>,
    pub properties: Option<Value>,
}

#[derive(Default)]
pub struct Location<'l> {
    pub file: &'l str,
    pub region: Region,
}

#[derive(Default)]
pub struct Region {
    pub line: u32,
    /// The first column and the one after the last, counted in characters.
    pub columns: Option<[u32; 2]>,
}

impl Log<'_> {
    pub fn write(mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.alerts.len() > MAX_RESULTS {
            self.keep_the_gravest();
        }
        if self.set_aside > 0 {
            let results = counted(self.set_aside, "waived, ignored or dismissed result");
            self.notifications
                .push((Level::Note, format!("This file leaves out {results}. Veridor's JSON has them all.")));
        }
        let notifications =
            self.notifications.iter().map(|(level, text)| json!({"level": level, "message": message(text)}));
        let run = json!({
            "tool": {"driver": self.driver()},
            "automationDetails": {"id": self.category},
            "invocations": [without_nulls(json!({
                "executionSuccessful": self.was_measured,
                "exitCode": self.exit_code,
                "startTimeUtc": self.times.map(|[start, _]| start),
                "endTimeUtc": self.times.map(|[_, end]| end),
                "toolExecutionNotifications": notifications.collect::<Value>(),
            }))],
            "columnKind": "unicodeCodePoints",
            "results": self.alerts.iter().map(|alert| self.result(alert)).collect::<Value>(),
            "properties": self.properties,
        });
        json::write(out, &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
    }

    /// The last place goes to an alert that counts the rest, because most viewers do not show notifications.
    fn keep_the_gravest(&mut self) {
        let (total, kept) = (self.alerts.len(), MAX_RESULTS - 1);
        let Some(gravest_left_out) = self.alerts.drain(kept..).next() else { return };
        let text = format!("Only the gravest {kept} of {total} results are here. Veridor's JSON has them all.");
        self.notifications.push((Level::Warning, text.clone()));
        self.alerts.push(Alert {
            rule: self.rules.len(),
            level: gravest_left_out.level,
            text,
            location: gravest_left_out.location,
            fingerprint: ("veridorOmission/v1", "omitted"),
            ..Alert::default()
        });
        self.rules.push(Rule {
            id: "VERIDOR-OMITTED-001".to_owned(),
            name: Some("ResultsOmitted"),
            summary: "There are more results than code scanning keeps".to_owned(),
            description: format!("Code scanning keeps {MAX_RESULTS} results, so the least grave were left out."),
            help: "Read the rest in Veridor's JSON. They appear here as the graver ones are fixed.".to_owned(),
            ..Rule::default()
        });
    }

    fn driver(&self) -> Value {
        let rule = |rule: &Rule| {
            without_nulls(json!({
                "id": rule.id,
                "name": rule.name,
                "shortDescription": {"text": rule.summary},
                "fullDescription": {"text": rule.description},
                "help": {"text": rule.help},
                "defaultConfiguration": rule.level.map(|level| json!({"level": level})),
                "properties": rule.properties,
            }))
        };
        let about = self.about.as_ref();
        without_nulls(json!({
            "name": "Veridor",
            "semanticVersion": self.veridor_version,
            "shortDescription": about.map(|(summary, ..)| json!({"text": summary})),
            "fullDescription": about.map(|(_, description, _)| json!({"text": description})),
            "rules": self.rules.iter().map(rule).collect::<Value>(),
            "properties": about.map(|(.., tags)| json!({"tags": tags})),
        }))
    }

    fn result(&self, alert: &Alert<'_>) -> Value {
        let (kind, id) = alert.fingerprint;
        let steps = alert.steps.iter().map(
            |(location, what)| json!({"location": {"physicalLocation": location.as_json(), "message": message(what)}}),
        );
        let flows = || json!([{"threadFlows": [{"locations": steps.collect::<Value>()}]}]);
        without_nulls(json!({
            "ruleId": self.rules[alert.rule].id,
            "ruleIndex": alert.rule,
            "level": alert.level,
            "message": message(&alert.text),
            "locations": [{"physicalLocation": alert.location.as_json()}],
            "codeFlows": (!alert.steps.is_empty()).then(flows),
            // GitHub tells alerts apart by `primaryLocationLineHash`. It holds the id, since a line may have several
            // alerts.
            "partialFingerprints": {kind: id, "primaryLocationLineHash": format!("{id}:1")},
            "properties": alert.properties,
            "baselineState": alert.baseline_state,
        }))
    }
}

impl Location<'_> {
    fn as_json(&self) -> Value {
        let region = match self.region {
            Region { line, columns: None } => json!({"startLine": line}),
            Region { line, columns: Some([start, end]) } => {
                json!({"startLine": line, "startColumn": start, "endLine": line, "endColumn": end})
            }
        };
        json!({"artifactLocation": {"uri": uri(self.file)}, "region": region})
    }
}

/// Escapes brackets and braces, which SARIF's plain text would read as a link and a placeholder.
fn message(text: &str) -> Value {
    let escaped = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": escaped.replace('{', "{{").replace('}', "}}")})
}

fn uri(file: &str) -> String {
    match url::Url::from_file_path(Path::new(file)) {
        Ok(outside_the_repository) => outside_the_repository.into(),
        Err(()) => utf8_percent_encode(file, IN_A_PATH).to_string(),
    }
}

fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(keys) = &mut object {
        keys.retain(|_, value| !value.is_null());
    }
    object
}
