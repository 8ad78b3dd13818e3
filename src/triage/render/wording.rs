//! The lines and phrases that several formats share.

use crate::report::terminal::short_commit;
use crate::text::{counted, listed};
use crate::triage::document::Document;
use crate::triage::oracle::Outcome;
use crate::triage::repository::Revision;

pub const SCOPE_NOTE: &str = "A verdict is about one claim, at one commit, in one configuration.";

pub fn version(revision: &Revision) -> String {
    let commit = short_commit(&revision.commit);
    if revision.commit.starts_with(&revision.reference) {
        format!("commit {commit}")
    } else {
        format!("{} (commit {commit})", revision.reference)
    }
}

/// Replaces backticks with quotes. Markdown pages escape every backtick, since a reporter's text may hold one.
pub fn prose(text: &str) -> String {
    text.replace('`', "\"")
}

/// The labelled lines that both the card and the Markdown list.
pub fn summary_fields(document: &Document) -> Vec<(&'static str, String)> {
    let evidence = &document.evidence;
    let matched = evidence.runs.iter().filter(|reading| reading.outcome == Outcome::Matched).count();
    let proposed = document
        .block_proposed_by
        .as_ref()
        .map(|model| format!(", with a block that {model} proposed"))
        .unwrap_or_default();
    let oracle = evidence.oracle.filter(|_| !evidence.runs.is_empty());
    let inputs = listed(
        evidence
            .inputs
            .iter()
            .map(|input| format!("{} (sha256 {})", crate::text::shortened(&input.path, 80), &input.sha256[..12])),
    );
    let mut lines = vec![
        ("report", Some(format!("{}{proposed}", document.report)).filter(|report| !report.is_empty())),
        ("claim", document.claimed()),
        ("version", document.target.as_ref().map(version)),
        ("inputs", Some(inputs).filter(|inputs| !inputs.is_empty())),
        (
            "oracle",
            oracle.map(|oracle| {
                format!("{oracle}: the claim held in {matched} of {}", counted(evidence.runs.len(), "run"))
            }),
        ),
    ];
    lines.extend(evidence.frames.iter().map(|frame| ("frame", Some(frame.to_string()))));
    lines.push(("compare", document.compare.as_ref().map(|compare| compare.summary.clone())));
    lines.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}
