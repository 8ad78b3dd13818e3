//! What the summary, the Markdown and the HTML all say about a run, besides its findings.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::coverage::{entry_warnings, gaps, headline};
use crate::cell::Cell;
use crate::history::RunDocument;
use crate::judge::{Note, NoteCode, Verdict, WaiverState};
use crate::text::{Name, counted, listed};

/// Says why the gate ended as it did. For a gate that passed, the text says what was let through.
pub fn outcome(document: &RunDocument) -> String {
    let gate = &document.gate;
    if !gate.reasons.is_empty() {
        return gate.explanation();
    }
    let summary = &document.summary;
    let tolerated = summary.vulnerable + summary.unexpected_denial + summary.unexpected_status;
    let unproven = document.liveness.unproven.len();
    let foreign = document.notes.iter().find(|note| note.code == NoteCode::ForeignMarker);
    let caveats = [
        (tolerated > 0).then(|| format!("{} tolerated", counted(tolerated, "finding"))),
        (summary.inconclusive > 0).then(|| {
            format!("{} not measured (--require-complete fails on that)", counted(summary.inconclusive, "probe"))
        }),
        (unproven > 0).then(|| format!("{} unproven", counted(unproven, "refusal"))),
        (summary.accepted_unproven > 0)
            .then(|| format!("{} accepted unproven", counted(summary.accepted_unproven, "refusal"))),
        foreign.map(|note| format!("{} received a marker that nothing excludes", counted(note.probes.len(), "probe"))),
        (!document.unclean_teardowns.is_empty()).then(|| counted(document.unclean_teardowns.len(), "unclean teardown")),
        (!document.liveness.checked).then(|| "no identity was proven live".to_owned()),
        is_coverage_unchecked(document).then(|| "coverage not checked".to_owned()),
    ];
    let mut text = format!("nothing that --fail-on {} fails on", gate.fail_on);
    caveats.into_iter().flatten().for_each(|caveat| text += &format!("; {caveat}"));
    text
}

/// Returns every note with its label, for the formats that show them as one list.
pub fn all(document: &RunDocument) -> Vec<(&'static str, String)> {
    let mut items = Vec::from_iter(diff(document).map(|diff| ("Diff", diff)));
    if let Some(baseline) = &document.baseline {
        let gone =
            listed(baseline.gone.iter().map(|gone| format!("{} was {} and is {}", gone.cell, gone.verdict, gone.fate)));
        items.extend([
            ("Gone", gone),
            ("Loosened", listed(baseline.loosened.iter().map(|loosening| &loosening.message))),
        ]);
    }
    items.extend(super::unproven::lines(document).into_iter().map(|line| ("Unproven", line)));
    items.extend(accepted(document).map(|accepted| ("Accepted unproven", accepted)));
    items.push(("Unclean teardown", listed(document.unclean_teardowns.iter().map(|unclean| &unclean.message))));
    items.extend(coverage(document).into_iter().map(|line| ("Coverage", line)));
    items.extend(waiver_warnings(document).into_iter().map(|warning| ("Waiver", warning)));
    items.extend(document.notes.iter().map(|each| ("Note", note(each))));
    items.retain(|(_, text)| !text.is_empty());
    items
}

/// Whether a concurrent sequence went wrong in a way that another one could have caused.
pub fn may_be_due_to_overlap(document: &RunDocument) -> bool {
    let concurrent = document.declaration.sequences.iter().filter(|sequence| sequence.concurrent);
    let steps: HashSet<&Name> = concurrent.flat_map(|sequence| &sequence.steps).map(|step| &step.check.id).collect();
    let findings = document.findings.iter().filter(|finding| finding.verdict != Verdict::Vulnerable);
    let setups = document.failed_setups.iter().map(|failure| &failure.step);
    findings.map(|finding| &finding.cell.subject).chain(setups).any(|subject| steps.contains(subject))
}

/// Gives the count of covered operations, then those that fail the gate, then the entries that need attention.
pub fn coverage(document: &RunDocument) -> Vec<String> {
    let Some(coverage) = &document.coverage else {
        let unchecked = "`require: all` was not checked, because the run had no description; pass --openapi PATH";
        return Vec::from_iter(is_coverage_unchecked(document).then(|| unchecked.to_owned()));
    };
    let gaps = gaps(coverage).map(|gap| gap.to_string());
    [headline(coverage)].into_iter().chain(gaps).chain(entry_warnings(coverage)).collect()
}

fn is_coverage_unchecked(document: &RunDocument) -> bool {
    document.declaration.coverage.require_all.is_some() && document.coverage.is_none()
}

/// Lists each check whose refusals `accept_unproven` let pass, with its reason.
pub fn accepted(document: &RunDocument) -> Option<String> {
    let by_check = document.accepted_unproven.chunk_by(|a, b| a.cell.subject == b.cell.subject);
    let checks = listed(by_check.map(|accepted| format!("{} ({})", accepted[0].cell.subject, accepted[0].reason)));
    (!checks.is_empty()).then_some(checks)
}

pub fn diff(document: &RunDocument) -> Option<String> {
    let diff = &document.diff;
    let states = counts([
        (diff.new.len(), "new"),
        (diff.escalated.len(), "escalated"),
        (diff.unchanged.len(), "unchanged"),
        (diff.resolved.len(), "resolved"),
        (diff.not_measured.len(), "not measured"),
        (diff.redeclared.len(), "redeclared"),
    ]);
    match (states, &document.baseline) {
        (Some(states), Some(baseline)) => Some(format!("{states} since {}", baseline.run_id)),
        (None, Some(baseline)) => Some(format!("no findings, as in {}", baseline.run_id)),
        (states, None) => states.map(|states| format!("{states} (no baseline)")),
    }
}

pub fn note(note: &Note) -> String {
    let places = match note.code {
        NoteCode::Unreviewed => {
            listed(note.probes.chunk_by(|a, b| a.subject == b.subject).map(|cells| &cells[0].subject))
        }
        NoteCode::ForeignMarker => by_identity(&note.probes),
        _ => listed(&note.probes),
    };
    format!("{places}: {}", note.message)
}

/// Gives each identity a list of its own, so that the many cells of one cannot push another's out of sight.
fn by_identity(cells: &[Cell]) -> String {
    let mut subjects: IndexMap<&Name, Vec<&Name>> = IndexMap::new();
    cells.iter().for_each(|cell| subjects.entry(&cell.identity).or_default().push(&cell.subject));
    let lists = subjects.iter().map(|(identity, subjects)| format!("{} as {identity}", listed(subjects)));
    lists.collect::<Vec<_>>().join("; ")
}

/// Lists the counts that are not zero, such as `2 new, 1 resolved`.
pub fn counts<T: std::fmt::Display>(counts: impl IntoIterator<Item = (usize, T)>) -> Option<String> {
    let parts: Vec<String> =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

pub fn waiver_warnings(document: &RunDocument) -> Vec<String> {
    let mut warnings = Vec::new();
    for (state, what) in [
        (WaiverState::Expired, "expired"),
        (WaiverState::LeakNotCovered, "does not say `leak: true`, so it does not cover the leak"),
        (WaiverState::Unused, "unused"),
    ] {
        let waivers = document.waivers.iter().filter(|report| report.state == state).map(|report| &report.waiver);
        let named: Vec<String> = waivers
            .map(|waiver| {
                format!("{} as {} (line {}, through {})", waiver.check, waiver.identity, waiver.at.line, waiver.expires)
            })
            .collect();
        if !named.is_empty() {
            warnings.push(format!("{what}: {}", listed(named)));
        }
    }
    warnings
}
