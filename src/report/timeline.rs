//! Writes the result of `veridor timeline` as text, or as one row for each change.

use std::io::{self, Write};

use super::drift;
use super::rows::{Format, markdown_text};
use super::terminal::{BAD, DOUBTFUL, FAINT, PLAIN, STRONG, Terminal, run_with_commit};
use crate::history::drift::{CellTimeline, Change, Measurement};
use crate::text::counted;

pub fn write(out: &mut dyn Write, subject: &str, timelines: &[CellTimeline], format: Format) -> io::Result<()> {
    if format == Format::Table {
        return text(&mut Terminal(out), subject, timelines);
    }
    if format == Format::Markdown {
        caveats(timelines).try_for_each(|line| writeln!(out, "- {}\n", markdown_text(&line)))?;
    }
    let mut changes: Vec<&Change> = timelines.iter().flat_map(|timeline| &timeline.changes).collect();
    changes.sort_by_key(|change| (&change.after_at, &change.after_run));
    drift::rows(out, changes, format)
}

/// Returns a warning for each cell whose present state is not known.
pub fn caveats(timelines: &[CellTimeline]) -> impl Iterator<Item = String> {
    timelines.iter().filter_map(|timeline| {
        Some(format!("{} ({}): {}", timeline.identity, timeline.history, unknown_state(timeline)?))
    })
}

fn unknown_state(timeline: &CellTimeline) -> Option<String> {
    if timeline.is_removed {
        return Some("no longer tested: the newest run does not have it".to_owned());
    }
    if timeline.is_unproven_closing {
        return Some(drift::UNPROVEN_CLOSING.to_owned());
    }
    (timeline.unmeasured_since > 0)
        .then(|| format!("not measured by the last {}", counted(timeline.unmeasured_since, "run")))
}

fn text(terminal: &mut Terminal<'_>, subject: &str, timelines: &[CellTimeline]) -> io::Result<()> {
    for of_history in timelines.chunk_by(|a, b| a.history == b.history) {
        terminal.line(STRONG, &of_history[0].history)?;
        for timeline in of_history {
            terminal.gap()?;
            terminal.led_by(
                STRONG,
                format_args!("{subject} as {}", timeline.identity),
                format_args!("(measured by {} of {})", timeline.measured, counted(timeline.runs, "run")),
            )?;
            timeline.span.iter().try_for_each(|[first, _]| measurement(terminal, "first measured", first))?;
            for change in &timeline.changes {
                let edited = if change.request_edited { "; the request was edited in between" } else { "" };
                terminal.led_by(
                    if change.kind.is_more_access() { BAD } else { PLAIN },
                    lead(&change.after_at, change.kind.into()),
                    format_args!(
                        "{} in {}, after {}{edited}",
                        drift::movement(change).unwrap_or_default(),
                        run_with_commit(&change.after_run, change.after_commit.as_deref()),
                        run_with_commit(&change.before_run, change.before_commit.as_deref()),
                    ),
                )?;
            }
            timeline
                .span
                .iter()
                .filter(|_| timeline.measured > 1)
                .try_for_each(|[_, last]| measurement(terminal, "last measured", last))?;
            unknown_state(timeline).iter().try_for_each(|blind| terminal.line(DOUBTFUL, format_args!("  {blind}")))?;
        }
        terminal.gap()?;
    }
    terminal.line(
        FAINT,
        "A change happened at some time between the two runs named. Nothing is known of the time between runs.",
    )
}

fn measurement(terminal: &mut Terminal<'_>, what: &str, measurement: &Measurement) -> io::Result<()> {
    let Measurement { run, cell, exposures } = measurement;
    let markers: String = cell.foreign_markers.iter().map(|marker| format!(", with marker {marker}")).collect();
    let exposures: String = exposures.iter().map(|exposure| format!(", with {exposure}")).collect();
    let seen_in = run_with_commit(&run.run_id, run.git_commit.as_deref());
    terminal.led_by(
        FAINT,
        lead(&run.started_at, what),
        format_args!("{}{markers}{exposures} in {seen_in}", drift::answer(cell.status, cell.access)),
    )
}

fn lead(at: &str, what: &str) -> String {
    format!("  {}Z  {what:<15}", at.split('.').next().unwrap_or(at))
}
