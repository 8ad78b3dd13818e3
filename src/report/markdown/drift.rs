//! Writes the Markdown reports of `veridor drift` and `veridor map`.

use std::io::{self, Write};

use super::page::Page;
use crate::exit::Exit;
use crate::history::drift::{Drift, DriftGate, FailOnDrift};
use crate::map::MapDocument;
use crate::report::drift;
use crate::report::map::reach;
use crate::report::terminal::{run_with_commit, word_for};
use crate::text::counted;

pub fn drift(out: &mut dyn Write, drift: &Drift, gate: &DriftGate) -> io::Result<()> {
    let mut page = Page::default();
    drift_heading(&mut page, "drift", gate);
    changes(&mut page, drift);
    page.paragraph(drift::SCOPE);
    page.write(out)
}

pub fn map(out: &mut dyn Write, map: &MapDocument) -> io::Result<()> {
    let (mut page, counts) = (Page::default(), &map.summary);
    drift_heading(&mut page, "map", &map.conclusion.gate.for_drift());
    let mut items = vec![
        ("Map", format!("{} of {}", run_with_commit(&map.run_id, map.git_commit.as_deref()), map.target)),
        (
            "Sent",
            format!(
                "{} of {}; {} measured, {} not",
                counts.operations_sent,
                counted(counts.operations, "operation"),
                counted(counts.measured, "cell"),
                counts.blind
            ),
        ),
    ];
    items.extend(map.blast_radius.iter().map(|radius| ("Reach", reach(radius))));
    items.extend(map.warnings.iter().map(|warning| ("A poor baseline:", warning.clone())));
    page.list(items);
    map.conclusion.drift.iter().for_each(|drift| changes(&mut page, drift));
    let candidates = map.candidates.iter().map(|candidate| {
        [
            candidate.rule.to_string(),
            format!("{} as {}", candidate.subject, candidate.identity),
            candidate.message.clone(),
        ]
    });
    page.table("candidate", ["Candidate", "Cell", "Why"], candidates);
    page.paragraph(map.interpretation);
    page.write(out)
}

fn drift_heading(page: &mut Page, what: &str, gate: &DriftGate) {
    let is_gated = gate.fail_on_drift != FailOnDrift::None || gate.exit_code != Exit::Passed;
    page.heading(what, if is_gated { word_for(gate.exit_code) } else { "not gated" }, gate.exit_code);
    gate.reason.iter().for_each(|reason| page.paragraph(&format!("Because: {reason}.")));
}

fn changes(page: &mut Page, drift: &Drift) {
    page.list(drift::gaps_and_windows(drift).into_iter().map(|line| ("Drift", line)).collect());
    let rows = drift.gravest_changes_first().into_iter().map(|change| {
        let edited = if change.request_edited { "; the request was edited in between" } else { "" };
        [
            <&str>::from(change.kind).to_owned(),
            format!("{} as {}", change.subject, change.identity),
            drift::movement(change).unwrap_or_default() + edited,
            run_with_commit(&change.before_run, change.before_commit.as_deref()),
            run_with_commit(&change.after_run, change.after_commit.as_deref()),
        ]
    });
    page.table("change", ["Change", "Cell", "What", "Before", "After"], rows);
}
