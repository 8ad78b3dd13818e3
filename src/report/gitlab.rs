//! GitLab's two JSON reports: SAST, to schema 15.2, and Code Quality.

use std::io::{self, Write};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::alerts::{self, Alert};
use super::findings::waiver_in_force;
use super::rows::markdown_text;
use super::rule_texts::text_of;
use crate::history::RunDocument;
use crate::judge::{Rule, Verdict};
use crate::text::{printable, shortened};

pub fn sast(out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
    let tool =
        json!({"id": "veridor", "name": "Veridor", "version": document.veridor_version, "vendor": {"name": "Veridor"}});
    let without_zone = |time: &str| time.split(['.', 'Z']).next().unwrap_or_default().to_owned();
    let blind_spots = document.gate.reasons.iter().filter(|reason| !reason.is_failure());
    let report = json!({
        "version": "15.2.1",
        "scan": {
            "analyzer": tool,
            "scanner": tool,
            "type": "sast",
            "start_time": without_zone(&document.started_at),
            "end_time": without_zone(document.ended_at()),
            "status": if document.was_measured() { "success" } else { "failure" },
            "messages": blind_spots.map(|reason| json!({"level": "fatal", "value": reason.message})).collect::<Value>(),
        },
        "vulnerabilities": alerts::of(document).iter().map(|alert| vulnerability(document, alert)).collect::<Value>(),
    });
    super::json::write(out, &report)
}

fn vulnerability(document: &RunDocument, alert: &Alert<'_>) -> Value {
    let (rule, id) = (text_of(alert.rule), fingerprint(document, alert));
    // GitLab merges findings on one line that share any identifier except a CWE, so the rule is not used as one.
    let own = json!({"type": "veridor_finding", "name": format!("{} {}", alert.rule, alert.id), "value": id});
    let weaknesses = rule.tags.iter().filter_map(|tag| tag.strip_prefix("external/cwe/cwe-")).map(|number| {
        json!({"type": "cwe", "name": format!("CWE-{number}"), "value": number, "url": format!("https://cwe.mitre.org/data/definitions/{number}.html")})
    });
    json!({
        "id": format!("{}-{}-{}-{}-{}", &id[..8], &id[8..12], &id[12..16], &id[16..20], &id[20..]),
        "name": shortened(&printable(&with_environment(document, &alert.title)), 255),
        "description": format!("{}\n\n{}", markdown_text(&shortened(&with_environment(document, &described(alert)), 10_000)), markdown_text(&document.interpretation)),
        "solution": rule.help,
        "severity": severities(alert).0,
        "identifiers": std::iter::once(own).chain(weaknesses).collect::<Value>(),
        "location": {"file": alerts::relative_file(document), "start_line": alert.at.line, "end_line": alert.at.line},
    })
}

pub fn code_quality(out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
    let issue = |alert: &Alert<'_>| {
        json!({
            "type": "issue",
            "check_name": alert.rule,
            "description": printable(&with_environment(document, &described(alert))),
            "categories": ["Security"],
            "fingerprint": fingerprint(document, alert),
            "severity": severities(alert).1,
            "location": {"path": alerts::relative_file(document), "lines": {"begin": alert.at.line}},
        })
    };
    super::json::write(out, &alerts::of(document).iter().map(issue).collect::<Value>())
}

fn described(alert: &Alert<'_>) -> String {
    match alert.finding.and_then(waiver_in_force) {
        Some(waiver) => format!("Waived through {} ({}): {}", waiver.expires, waiver.reason, alert.text),
        // The word `Check` comes first, because a name at the start of a line could begin a Markdown heading or list.
        None if alert.finding.is_some() => format!("Check {}", alert.text),
        None => alert.text.clone(),
    }
}

/// GitLab lists the findings of all a pipeline's jobs together, so the text must tell two environments apart.
fn with_environment(document: &RunDocument, text: &str) -> String {
    alerts::named_environment(document).map_or(text.to_owned(), |environment| format!("{text} (in {environment})"))
}

/// Includes the suite and the environment, because GitLab merges a pipeline's reports and a finding's id has neither.
fn fingerprint(document: &RunDocument, alert: &Alert<'_>) -> String {
    let environment = alerts::named_environment(document).map(|name| format!("\0{name}")).unwrap_or_default();
    hex::encode(&Sha256::digest(format!("{} {}{environment}", alert.id, document.suite))[..16])
}

/// Returns the alert's severity in the SAST report and in the Code Quality report.
fn severities(alert: &Alert<'_>) -> (&'static str, &'static str) {
    match alert.rule.verdict() {
        _ if alert.is_waived() => ("Info", "info"),
        _ if alert.rule == Rule::Uncovered => ("Medium", "major"),
        Verdict::Vulnerable if alert.is_leak() => ("Critical", "blocker"),
        Verdict::Vulnerable => ("High", "critical"),
        Verdict::Inconclusive => ("Unknown", "major"),
        Verdict::UnexpectedDenial | Verdict::UnexpectedStatus => ("Low", "minor"),
    }
}
