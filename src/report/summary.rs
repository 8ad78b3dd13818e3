//! The summary of a run, for a person at a terminal or reading a CI log.

use std::io::{self, Write};

use strum::IntoEnumIterator;

use super::curl::Script;
use super::findings::{Declared, decided, inconclusive_by_cause, waiver_in_force};
use super::rule_texts::REMEDY;
use super::run_notes::{self, counts};
use super::terminal::{BAD, DOUBTFUL, FAINT, PLAIN, Terminal, run_with_commit, style_of};
use crate::exit::Exit;
use crate::history::RunDocument;
use crate::judge::{Finding, Grade, Resolution, Verdict};
use crate::text::listed;

const MAX_FINDINGS_SHOWN: usize = 50;
/// The commands of a sequence fill a screen, so more of them would bury the other findings.
const MAX_SEQUENCES_SHOWN: usize = 5;
const MAX_LIST_LINES: usize = 20;

pub fn write(out: &mut dyn Write, document: &RunDocument) -> io::Result<()> {
    let terminal = &mut Terminal(out);
    heading(terminal, document)?;
    findings(terminal, document)?;
    inconclusive(terminal, document)?;
    if !document.findings.is_empty() {
        terminal.gap()?;
    }
    since_baseline(terminal, document)?;
    unproven(terminal, document)?;
    run_notes::waiver_warnings(document).iter().try_for_each(|warning| terminal.field("waiver", warning))?;
    for unclean in &document.unclean_teardowns {
        terminal.led_by(BAD, "teardown ", format_args!("unclean: {}", unclean.message))?;
    }
    run_notes::coverage(document).iter().try_for_each(|line| terminal.field("coverage", line))?;
    document.notes.iter().try_for_each(|note| terminal.field("note", run_notes::note(note)))?;
    if document.findings.iter().any(|finding| finding.verdict != Verdict::Inconclusive) {
        terminal.field("remedy", REMEDY)?;
    }
    terminal.outcome(document.gate.exit_code, run_notes::outcome(document))?;
    terminal.line(FAINT, &document.interpretation)
}

fn heading(terminal: &mut Terminal<'_>, document: &RunDocument) -> io::Result<()> {
    let summary = &document.summary;
    let verdicts = counts(
        Verdict::iter()
            .map(|verdict| (document.findings.iter().filter(|finding| finding.verdict == verdict).count(), verdict)),
    );
    let style = if summary.matched < summary.probes && document.gate.exit_code == Exit::Passed {
        DOUBTFUL
    } else {
        style_of(document.gate.exit_code)
    };
    let headline = format!("run {}: {}/{} probes matched", document.run_id, summary.matched, summary.probes);
    match verdicts {
        Some(verdicts) => terminal.led_by(style, headline, format_args!("({verdicts})"))?,
        None => terminal.line(style, headline)?,
    }

    terminal.target(&document.into(), "only some of its checks")?;
    run_notes::diff(document).iter().try_for_each(|diff| terminal.field("diff", diff))?;
    let graded = Grade::iter().filter(|grade| *grade != Grade::NotApplicable);
    let grades = counts(
        graded.map(|grade| (document.findings.iter().filter(|finding| finding.evidence_grade == grade).count(), grade)),
    );
    grades.map_or(Ok(()), |grades| terminal.field("grades", grades))
}

fn findings(terminal: &mut Terminal<'_>, document: &RunDocument) -> io::Result<()> {
    let findings = decided(document);
    if findings.is_empty() {
        return Ok(());
    }
    let declared = Declared::of(document);
    let mut sequences = 0;
    for shown in findings.iter().take(MAX_FINDINGS_SHOWN) {
        terminal.gap()?;
        finding(terminal, document, &declared, shown)?;
        let Some(script) = declared.script(shown) else { continue };
        sequences += usize::from(script.lines.len() > 1);
        if script.lines.len() > 1 && sequences > MAX_SEQUENCES_SHOWN {
            terminal.detail("repeat", "`veridor serve` and `veridor report --format html` have its commands")?;
        } else {
            commands(terminal, &script)?;
        }
    }
    if findings.len() > MAX_FINDINGS_SHOWN {
        terminal.gap()?;
        terminal.line(
            BAD,
            format_args!("and {} more, which the run document lists", findings.len() - MAX_FINDINGS_SHOWN),
        )?;
    }
    Ok(())
}

fn finding(
    terminal: &mut Terminal<'_>,
    document: &RunDocument,
    declared: &Declared<'_>,
    finding: &Finding,
) -> io::Result<()> {
    let style = if finding.verdict == Verdict::Vulnerable && !finding.waived { BAD } else { DOUBTFUL };
    terminal.led_by(
        style,
        format_args!("{} ({})", finding.verdict, finding.evidence_grade),
        declared.title(finding),
    )?;
    terminal.detail("declared", &finding.declared)?;
    terminal.detail("seen", format_args!("{}: {}", finding.seen, finding.message))?;
    if let Some(waiver) = waiver_in_force(finding) {
        terminal.detail("waived", format_args!("through {}: {}", waiver.expires, waiver.reason))?;
    }
    let place = declared.file_and_line(finding).unwrap_or_default();
    terminal.detail("where", format_args!("{place} ({}, finding {})", finding.rule, finding.id))?;
    match finding.first_seen.as_ref().filter(|first| first.run_id != document.run_id) {
        Some(first) => terminal.detail(
            "since",
            format_args!("run {}; {}", run_with_commit(&first.run_id, first.git_commit.as_deref()), finding.diff),
        ),
        None => terminal.detail("since", format_args!("this run; {}", finding.diff)),
    }
}

fn commands(terminal: &mut Terminal<'_>, script: &Script) -> io::Result<()> {
    script.notes().iter().try_for_each(|(label, text)| terminal.detail(label, text))?;
    script
        .lines
        .iter()
        .filter(|line| !line.is_empty())
        .try_for_each(|line| terminal.line(PLAIN, format_args!("  {line}")))
}

fn inconclusive(terminal: &mut Terminal<'_>, document: &RunDocument) -> io::Result<()> {
    let by_cause = inconclusive_by_cause(document);
    for ((seen, message), cells) in by_cause.iter().take(MAX_LIST_LINES) {
        terminal.gap()?;
        terminal.led_by(DOUBTFUL, Verdict::Inconclusive, listed(cells))?;
        terminal.detail("seen", format_args!("{seen}: {message}"))?;
    }
    more(terminal, by_cause.len(), MAX_LIST_LINES)
}

fn since_baseline(terminal: &mut Terminal<'_>, document: &RunDocument) -> io::Result<()> {
    let Some(baseline) = &document.baseline else { return Ok(()) };
    for resolution in [Resolution::Resolved, Resolution::NotMeasured, Resolution::Redeclared] {
        let gone: Vec<_> = baseline
            .gone
            .iter()
            .filter(|gone| gone.fate == resolution)
            .map(|gone| format!("{} (was {})", gone.cell, gone.verdict))
            .collect();
        if !gone.is_empty() {
            terminal.field(&resolution.to_string(), listed(gone))?;
        }
    }
    for loosening in baseline.loosened.iter().take(MAX_LIST_LINES) {
        terminal.field("loosened", &loosening.message)?;
    }
    more(terminal, baseline.loosened.len(), MAX_LIST_LINES)
}

fn unproven(terminal: &mut Terminal<'_>, document: &RunDocument) -> io::Result<()> {
    let lines = super::unproven::lines(document);
    lines.iter().take(MAX_LIST_LINES).try_for_each(|line| terminal.field("unproven", line))?;
    more(terminal, lines.len(), MAX_LIST_LINES)?;
    run_notes::accepted(document).iter().try_for_each(|accepted| terminal.field("accepted", accepted))
}

fn more(terminal: &mut Terminal<'_>, total: usize, shown: usize) -> io::Result<()> {
    if total <= shown {
        return Ok(());
    }
    terminal.field("", format_args!("and {} more, which the run document lists", total - shown))
}
