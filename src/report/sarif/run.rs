//! A run as SARIF.

use std::io::{self, Write};

use serde_json::json;
use strum::IntoEnumIterator;

use super::{Alert, Level, Location, Log, Region};
use crate::history::RunDocument;
use crate::judge::{DiffState, Finding, Grade, MarkerState, Rule, Verdict};
use crate::report::alerts;
use crate::report::rule_texts::text_of;

const SUMMARY: &str = "Tests an HTTP API's authorization against a declared policy";

pub fn write(out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
    let blind_spots = document.gate.reasons.iter().filter(|reason| !reason.is_failure());
    let (waived, open): (Vec<_>, Vec<_>) = alerts::of(document).into_iter().partition(alerts::Alert::is_waived);
    let log = Log {
        veridor_version: &document.veridor_version,
        about: Some((SUMMARY, format!("{SUMMARY}. {}", document.interpretation), &["security", "authorization"])),
        rules: Rule::iter().map(|each| rule(each, &document.interpretation)).collect(),
        category: category(document),
        was_measured: document.was_measured(),
        exit_code: document.gate.exit_code,
        times: Some([&document.started_at, document.ended_at()]),
        notifications: blind_spots.map(|reason| (Level::Error, reason.message.clone())).collect(),
        alerts: open.into_iter().map(|each| alert(document, each)).collect(),
        set_aside: waived.len(),
        properties: json!({
            "runId": document.run_id,
            "suite": document.suite,
            "environment": document.environment,
            "target": document.target,
            "interpretation": document.interpretation,
        }),
    };
    log.write(out)
}

fn rule(rule: Rule, scope: &str) -> super::Rule {
    let text = text_of(rule);
    super::Rule {
        id: rule.to_string(),
        name: Some(text.name),
        summary: text.summary.to_owned(),
        description: format!("{} {scope}", text.description),
        help: text.help.to_owned(),
        level: Some(level(rule)),
        properties: Some(json!({"tags": text.tags, "security-severity": text.security_severity})),
    }
}

fn category(document: &RunDocument) -> String {
    let environment = alerts::named_environment(document);
    let parts =
        ["veridor", &document.suite].into_iter().chain(environment).chain(document.partial.then_some("partial"));
    parts.map(|part| format!("{part}/")).collect()
}

fn alert<'d>(document: &'d RunDocument, alert: alerts::Alert<'d>) -> Alert<'d> {
    let alerts::Alert { id, rule, text, at, finding, .. } = alert;
    let region = Region { line: at.line, columns: Some([at.column, at.column.saturating_add(at.width)]) };
    let baseline_state = |finding: &Finding| match finding.diff {
        DiffState::New => "new",
        DiffState::Unchanged => "unchanged",
        DiffState::Escalated => "updated",
    };
    let properties = match finding {
        None => {
            json!({"verdict": rule.verdict(), "evidenceGrade": Grade::NotApplicable, "markerState": MarkerState::None})
        }
        Some(finding) => json!({
            "verdict": finding.verdict,
            "evidenceGrade": finding.evidence_grade,
            "markerState": finding.marker_state,
            "checkId": finding.cell.subject,
            "identity": finding.cell.identity,
        }),
    };
    Alert {
        rule: Rule::iter().take_while(|other| *other != rule).count(),
        level: level(rule),
        text,
        location: Location { file: &document.declaration.file, region },
        fingerprint: ("veridorFindingId/v1", id),
        steps: Vec::new(),
        baseline_state: finding.filter(|_| document.baseline.is_some()).map(baseline_state),
        properties: Some(properties),
    }
}

fn level(rule: Rule) -> Level {
    if rule.verdict() == Verdict::Vulnerable || rule == Rule::Uncovered { Level::Error } else { Level::Warning }
}
