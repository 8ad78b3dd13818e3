//! Writes the result of `veridor diff` as text or as rows.

use std::io::{self, Write};

use serde::Serialize;

use super::drift;
use super::rows::{Format, RowWriter, markdown_text};
use super::terminal::{BAD, DOUBTFUL, PLAIN, STRONG, Terminal, run_with_commit};
use crate::history::{Run, RunDiff};
use crate::judge::Verdict;
use crate::ledger::{RowSink, RunState, ValueRef};
use crate::text::counted;

const NOT_JUDGED: &str = "not compared, because a map or a run that was killed has none";

pub fn write(out: &mut dyn Write, diff: &RunDiff, format: Format) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<'d> {
        schema_version: u32,
        #[serde(flatten)]
        diff: &'d RunDiff,
    }
    match format {
        Format::Table => text(&mut Terminal(out), diff),
        Format::Json => super::json::write(out, &Document { schema_version: 1, diff }),
        Format::Csv | Format::Jsonl => rows(out, diff, format),
        Format::Markdown => {
            caveats(diff).iter().try_for_each(|line| writeln!(out, "- {}", markdown_text(line)))?;
            writeln!(out)?;
            rows(out, diff, format)
        }
    }
}

/// Returns the warnings that the rows cannot carry.
pub fn caveats(diff: &RunDiff) -> Vec<String> {
    let mut lines = vec![format!("before: {}", described(&diff.before)), format!("after: {}", described(&diff.after))];
    lines.extend(diff.findings.is_none().then(|| format!("findings: {NOT_JUDGED}")));
    lines.extend(diff.access.histories.iter().flat_map(drift::gaps_and_counts));
    lines
}

fn described(run: &Run) -> String {
    let state = if run.state == RunState::Finished { String::new() } else { format!(", {}", run.state) };
    let partial = if run.partial { ", partial" } else { "" };
    format!("{} {}, {}{state}{partial}", run.verb, run_with_commit(&run.run_id, run.git_commit.as_deref()), run.history)
}

fn text(terminal: &mut Terminal<'_>, diff: &RunDiff) -> io::Result<()> {
    terminal.field("before", described(&diff.before))?;
    terminal.field("after", described(&diff.after))?;
    terminal.gap()?;
    findings(terminal, diff)?;
    terminal.gap()?;
    terminal.led_by(STRONG, "declaration:", counted(diff.declaration.len(), "edit"))?;
    for edit in &diff.declaration {
        let place =
            [&edit.subject, &edit.identity].into_iter().flatten().map(|name| &**name).collect::<Vec<_>>().join(" as ");
        let sides =
            [&edit.before, &edit.after].into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join(" -> ");
        let text = if place.is_empty() || place == sides { sides } else { format!("{place}: {sides}") };
        let (style, remark) = if edit.loosened { (DOUBTFUL, " (loosened)") } else { (PLAIN, "") };
        terminal.led_by(style, &edit.kind, format_args!("{text}{remark}"))?;
    }
    terminal.gap()?;
    terminal.led_by(STRONG, "access:", counted(diff.access.changes.len(), "change"))?;
    diff.access.histories.iter().try_for_each(|history| drift::in_brief(terminal, &diff.access, history))
}

/// Inconclusive findings are only counted, because the section on access lists the cells that were not measured.
fn findings(terminal: &mut Terminal<'_>, diff: &RunDiff) -> io::Result<()> {
    let Some(findings) = &diff.findings else { return terminal.led_by(STRONG, "findings:", NOT_JUDGED) };
    let (inconclusive, decided): (Vec<_>, Vec<_>) =
        findings.iter().partition(|finding| finding.verdict == Verdict::Inconclusive);
    terminal.led_by(
        STRONG,
        "findings:",
        format_args!("{} in either run, and {} inconclusive", decided.len(), inconclusive.len()),
    )?;
    for finding in decided {
        let style = if finding.diff.is_worse() { BAD } else { STRONG };
        let remark = if finding.measured_before { "" } else { "; the earlier run did not measure it" };
        terminal.led_by(
            style,
            finding.diff,
            format_args!("{}: {} ({}){remark}", finding.cell, finding.verdict, finding.evidence_grade),
        )?;
    }
    Ok(())
}

fn rows(out: &mut dyn Write, diff: &RunDiff, format: Format) -> io::Result<()> {
    let mut writer = RowWriter::new(out, format);
    writer.columns(&["part", "kind", "subject", "identity", "before", "after", "detail"])?;
    let mut row = |cells: [Option<&str>; 7]| writer.row(&cells.map(|cell| cell.map_or(ValueRef::Null, ValueRef::from)));
    for finding in diff.findings.iter().flatten() {
        let verdict = format!("{} ({})", finding.verdict, finding.evidence_grade);
        row([
            Some("finding"),
            Some(&finding.diff.to_string()),
            Some(&finding.cell.subject),
            Some(&finding.cell.identity),
            (!finding.measured_before).then_some("not measured"),
            None,
            Some(&verdict),
        ])?;
    }
    for change in diff.access.gravest_changes_first() {
        let [before, after] = drift::answers(change);
        row([
            Some("access"),
            Some(change.kind.into()),
            Some(&change.subject),
            Some(&change.identity),
            before.as_deref(),
            after.as_deref(),
            change.marker.as_deref().or(change.field.as_deref()),
        ])?;
    }
    for edit in &diff.declaration {
        let detail = edit.loosened.then_some("loosened");
        row([
            Some("declaration"),
            Some(&edit.kind),
            edit.subject.as_deref(),
            edit.identity.as_deref(),
            edit.before.as_deref(),
            edit.after.as_deref(),
            detail,
        ])?;
    }
    writer.finish()
}
