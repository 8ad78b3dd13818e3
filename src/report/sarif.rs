//! SARIF 2.1.0, for code scanning.

use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::alerts::{self, Alert};
use super::findings::waiver_in_force;
use super::rules::text_of;
use crate::history::RunDocument;
use crate::judge::{DiffState, Grade, MarkerState, Rule, Verdict};
use crate::syntax::Position;

/// GitHub rejects a file with more.
const MAX_RESULTS: usize = 25_000;
const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn write(out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
    let alerts = alerts::of(document);
    let results: Vec<Value> = alerts.iter().take(MAX_RESULTS).map(|alert| result(document, alert)).collect();
    let blind_spots =
        document.gate.reasons.iter().filter(|reason| !reason.is_failure()).map(|reason| reason.message.clone());
    let cut = (alerts.len() > MAX_RESULTS)
        .then(|| format!("only the gravest {MAX_RESULTS} of {} results are here", alerts.len()));
    let notifications: Vec<Value> =
        blind_spots.chain(cut).map(|text| json!({"level": "error", "message": message(&text)})).collect();
    let run = json!({
        "tool": {"driver": driver(document)},
        "automationDetails": {"id": category(document)},
        "invocations": [{
            "executionSuccessful": document.was_measured(),
            "exitCode": document.gate.exit_code,
            "startTimeUtc": document.started_at,
            "endTimeUtc": document.ended_at(),
            "toolExecutionNotifications": notifications,
        }],
        "columnKind": "unicodeCodePoints",
        "results": results,
        "properties": {
            "runId": document.run_id,
            "suite": document.suite,
            "environment": document.environment,
            "target": document.target,
            "interpretation": document.interpretation,
        },
    });
    write_run(out, &run)
}

pub fn write_run(out: &mut dyn Write, run: &Value) -> io::Result<()> {
    const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
    super::json::write(out, &json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
}

fn driver(document: &RunDocument) -> Value {
    const SUMMARY: &str = "Tests an HTTP API's authorization against a declared policy";
    let scope = &document.interpretation;
    let rule = |rule: Rule| {
        let text = text_of(rule);
        json!({
            "id": rule,
            "name": text.name,
            "shortDescription": {"text": text.summary},
            "fullDescription": {"text": format!("{} {scope}", text.description)},
            "help": {"text": text.help},
            "defaultConfiguration": {"level": level(rule.verdict())},
            "properties": {"tags": text.tags, "security-severity": text.security_severity},
        })
    };
    json!({
        "name": "Veridor",
        "semanticVersion": document.veridor_version,
        "shortDescription": {"text": SUMMARY},
        "fullDescription": {"text": format!("{SUMMARY}. {scope}")},
        "rules": Rule::iter().map(rule).collect::<Vec<_>>(),
        "properties": {"tags": ["security", "authorization"]},
    })
}

/// An upload closes the alerts of its category that it lacks, so what was not tested must be in another.
fn category(document: &RunDocument) -> String {
    let environment = Some(&*document.environment).filter(|environment| *environment != document.target);
    let parts =
        ["veridor", &document.suite].into_iter().chain(environment).chain(document.partial.then_some("partial"));
    parts.map(|part| format!("{part}/")).collect()
}

fn result(document: &RunDocument, alert: &Alert<'_>) -> Value {
    let mut result = json!({
        "ruleId": alert.rule,
        "ruleIndex": Rule::iter().position(|rule| rule == alert.rule),
        "level": level(alert.rule.verdict()),
        "message": message(&alert.text),
        "locations": [location(document, alert.at)],
        // GitHub tells alerts apart by the second, and one line may have several findings.
        "partialFingerprints": {"veridorFindingId/v1": alert.id, "primaryLocationLineHash": format!("{}:1", alert.id)},
        "properties": {"verdict": alert.rule.verdict(), "evidenceGrade": Grade::NotApplicable, "markerState": MarkerState::None},
    });
    let Some(finding) = alert.finding else { return result };
    result["properties"] = json!({
        "verdict": finding.verdict,
        "evidenceGrade": finding.evidence_grade,
        "markerState": finding.marker_state,
        "checkId": finding.cell.check_id,
        "identity": finding.cell.identity,
    });
    if let Some(waiver) = waiver_in_force(finding) {
        let justification = format!("{} (through {})", waiver.reason, waiver.expires);
        result["suppressions"] = json!([{"kind": "external", "status": "accepted", "justification": justification}]);
    }
    if document.baseline.is_some() {
        result["baselineState"] = json!(match finding.diff {
            DiffState::New => "new",
            DiffState::Unchanged => "unchanged",
            DiffState::Escalated => "updated",
        });
    }
    result
}

fn level(verdict: Verdict) -> &'static str {
    if verdict == Verdict::Vulnerable { "error" } else { "warning" }
}

/// In SARIF's plain text, brackets make a link and braces a placeholder.
pub fn message(text: &str) -> Value {
    let escaped = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": escaped.replace('{', "{{").replace('}', "}}")})
}

pub fn uri(file: &str) -> String {
    match url::Url::from_file_path(Path::new(file)) {
        Ok(outside_the_repository) => outside_the_repository.into(),
        Err(()) => utf8_percent_encode(file, IN_A_PATH).to_string(),
    }
}

fn location(document: &RunDocument, at: Position) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(&document.declaration.file)},
        "region": {"startLine": at.line, "startColumn": at.column, "endLine": at.line, "endColumn": at.column.saturating_add(at.width)},
    }})
}
