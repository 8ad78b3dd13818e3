//! A triage's result as SARIF. Every verdict but `NOT_REPRODUCED` gives an alert, so that an unsettled report never
//! looks clean.

use std::io::{self, Write};

use serde_json::json;

use super::wording::SCOPE_NOTE;
use crate::exit::Exit;
use crate::report::sarif::{Alert, Level, Location, Log, Region, Rule};
use crate::triage::document::Document;
use crate::triage::verdict::Verdict;

pub fn sarif(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let is_settled = matches!(document.exit_code, Exit::Passed | Exit::Failed);
    let level = match document.verdict {
        Verdict::Reproduced => Level::Error,
        _ if is_settled => Level::Note,
        _ => Level::Warning,
    };
    let claimed = document.claimed().unwrap_or_else(|| document.report.clone());
    let text = format!(
        "{}: {claimed}: {}. Not established: {}.",
        document.headline(),
        document.why,
        document.not_established.join("; ")
    );
    let top = document
        .evidence
        .frames
        .first()
        .and_then(|frame| Some((frame.file.as_deref()?, frame.line.unwrap_or(1).max(1))));
    let (file, line) = top.unwrap_or((&document.report, 1));
    let alert = Alert {
        level,
        text,
        location: Location { file, region: Region { line, columns: None } },
        fingerprint: ("veridorReport/v1", &document.digests.report),
        ..Alert::default()
    };
    let rule = Rule {
        id: format!("VERIDOR-TRIAGE-{}", document.verdict),
        summary: format!("A report was triaged as {}", document.verdict),
        description: SCOPE_NOTE.to_owned(),
        help: document.next_action.to_string(),
        ..Rule::default()
    };
    let log = Log {
        veridor_version: document.veridor_version,
        about: None,
        rules: vec![rule],
        category: format!("veridor/triage/{}/", &document.digests.report[..12]),
        was_measured: is_settled,
        exit_code: document.exit_code,
        times: None,
        notifications: Vec::new(),
        alerts: Vec::from_iter((document.verdict != Verdict::NotReproduced).then_some(alert)),
        set_aside: 0,
        properties: json!({
            "runId": document.run_id,
            "verdict": document.verdict,
            "tier": document.tier,
            "why": document.why,
            "notEstablished": document.not_established,
        }),
    };
    log.write(out)
}
