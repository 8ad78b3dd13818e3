//! A run's outcome, findings and doubts.

use maud::{Markup, html};

use super::parts::{
    self, Tone, badge, capitalised, cell_name, commit, count_figure, fact, figure, notice, time, worded,
};
use crate::cell::Cell;
use crate::history::RunDocument;
use crate::judge::{Finding, Grade, Liveness, Verdict};
use crate::report::curl::Script;
use crate::report::findings::{Declared, inconclusive_by_cause, waiver_in_force};
use crate::report::header::ReportHeader;
use crate::report::run_notes;
use crate::text::{counted, listed};

const MAX_LINES: usize = 50;
const MAX_PROBES_IN_A_LINE: usize = 4;

pub fn overview(run: &RunDocument) -> Markup {
    let counts = &run.summary;
    let (others, unproven) = (counts.unexpected_denial + counts.unexpected_status, run.liveness.unproven.len());
    let (tone, word) = parts::gate_outcome(
        run.gate.exit_code,
        counts.vulnerable + others,
        counts.inconclusive + unproven + counts.accepted_unproven > 0 || run.partial || !run.liveness.checked,
    );
    html! {
        h1 { "Run " span.id { (run.run_id) } }
        (notice(tone, html! { strong { (word) } " (exit " (u8::from(run.gate.exit_code)) "): " (run_notes::outcome(run)) "." }))
        (ReportHeader::from(run))
        div.figures {
            (figure(Tone::Plain, &format!("{} of {}", counts.matched, counts.probes), if counts.probes == 1 { "probe matched" } else { "probes matched" }))
            (figure(Tone::Bad.if_any(counts.vulnerable), &counts.vulnerable.to_string(), "vulnerable"))
            (count_figure(Tone::Doubtful, others, "other finding", ""))
            (figure(Tone::Doubtful.if_any(counts.inconclusive), &counts.inconclusive.to_string(), "not measured"))
            @if run.liveness.checked {
                (count_figure(Tone::Doubtful, unproven, "unproven refusal", ""))
            } @else {
                (figure(Tone::Doubtful, "Unknown", "whether the credentials were alive"))
            }
        }
    }
}

pub fn verdict_badge(verdict: &str, waived: bool) -> Markup {
    let tone = if verdict == Verdict::Vulnerable.to_string() && !waived { Tone::Bad } else { Tone::Doubtful };
    badge(tone, &format!("{}{}", worded(verdict), if waived { ", waived" } else { "" }))
}

/// `link` gives the address of a finding's own page.
pub fn findings(run: &RunDocument, findings: &[&Finding], link: impl Fn(&Finding) -> Option<String>) -> Markup {
    let declared = Declared::of(run);
    html! { @for finding in findings { (card(run, &declared, finding, link(finding), findings.len() == 1)) } }
}

fn card(run: &RunDocument, declared: &Declared<'_>, finding: &Finding, link: Option<String>, is_alone: bool) -> Markup {
    let name = cell_name(&finding.cell.subject, &finding.cell.identity);
    html! {
        article.card.finding {
            h3 {
                (verdict_badge(&finding.verdict.to_string(), finding.waived)) " "
                @if let Some(link) = link { a href=(link) { (name) } } @else { (name) }
            }
            p { @if let Some(name) = declared.name(finding) { (name) ": " (finding.message) } @else { (capitalised(&finding.message)) } "." }
            dl.facts {
                (fact("Declared", &finding.declared))
                (fact("Seen", &finding.seen))
                @if finding.evidence_grade != Grade::NotApplicable { (fact("Evidence", finding.evidence_grade.to_string())) }
                @if let Some(first) = &finding.first_seen {
                    (fact("First seen", html! { (time(&first.at)) " " (commit(first.git_commit.as_deref())) }))
                }
                @if run.baseline.is_some() { (fact("Against the baseline", finding.diff.to_string())) }
                @if let Some(place) = declared.file_and_line(finding) { (fact("Declared at", place)) }
                (fact("Rule", finding.rule.to_string()))
                @if let Some(waiver) = waiver_in_force(finding) {
                    (fact("Waived", format!("through {}: {}", waiver.expires, waiver.reason)))
                }
            }
            @if let Some(script) = declared.script(finding) { (to_repeat(&script, is_alone)) }
        }
    }
}

/// Among several findings a sequence is folded away, so that it does not push the others off the screen.
fn to_repeat(script: &Script, is_alone: bool) -> Markup {
    let content = html! {
        @for (label, note) in script.notes() { p.faint { (capitalised(label)) " " (note) "." } }
        (parts::command(&script.lines.join("\n")))
    };
    html! {
        @if script.lines.len() == 1 { (content) }
        @else { details open[is_alone] { summary { "The commands that repeat it" } (content) } }
    }
}

/// Shows what was not measured or not proven, and the status of each identity.
pub fn doubts(run: &RunDocument) -> Markup {
    let (by_cause, mut notes) = (inconclusive_by_cause(run), run_notes::all(run));
    // Coverage that was recorded has a section of its own.
    notes.retain(|(label, _)| *label != "Coverage" || run.coverage.is_none());
    html! {
        @if !by_cause.is_empty() {
            h2 { "Not measured" }
            (parts::table("Not measured", &["Seen", "Why", "Probes"], html! {
                @for ((seen, message), cells) in by_cause.iter().take(MAX_LINES) {
                    tr { td { (badge(Tone::Doubtful, seen)) } td { (message) } td { (probes(cells)) } }
                }
            }))
            (parts::left_out(by_cause.len(), MAX_LINES, "cause"))
        }
        @if !notes.is_empty() {
            h2 { "Notes" }
            dl.card.notes { @for (label, text) in notes.iter().take(MAX_LINES) { (fact(label, text)) } }
            (parts::left_out(notes.len(), MAX_LINES, "note"))
        }
        h2 { "Identities" }
        (parts::table("Identities", &["Identity", "Credentials", "Why"], html! {
            @for identity_status in &run.liveness.identities {
                tr { th scope="row" { (identity_status.identity) } td { (liveness_badge(identity_status.liveness)) } td { @if let Some(cause) = &identity_status.cause { (cause) } } }
            }
        }))
    }
}

fn probes(cells: &[&Cell]) -> Markup {
    html! {
        @if cells.len() <= MAX_PROBES_IN_A_LINE { span.subject { (listed(cells)) } }
        @else {
            details {
                summary.nowrap { (counted(cells.len(), "probe")) }
                (parts::names(&Vec::from_iter(cells.iter().map(ToString::to_string)), "probe"))
            }
        }
    }
}

pub fn liveness_badge(liveness: Liveness) -> Markup {
    match liveness {
        Liveness::Live => badge(Tone::Good, "Proven live"),
        Liveness::Anonymous => badge(Tone::Plain, "Anonymous"),
        Liveness::Revoked => badge(Tone::Plain, "Revoked"),
        Liveness::Dead | Liveness::Unproven | Liveness::Unchecked => {
            badge(Tone::Doubtful, &worded(<&str>::from(liveness)))
        }
    }
}
