//! One boundary's life, for a person or as one row for each change.

use std::io::{self, Write};

use super::drift;
use super::rows::{Format, markdown_text};
use super::terminal::{BAD, DOUBTFUL, FAINT, PLAIN, STRONG, Terminal, run_with_commit};
use crate::history::drift::{CellTimeline, Change};
use crate::history::{MatrixCell, Run};
use crate::text::counted;

pub fn write(out: &mut dyn Write, subject: &str, lives: &[CellTimeline], format: Format) -> io::Result<()> {
    if format == Format::Table {
        return text(&mut Terminal(out), subject, lives);
    }
    if format == Format::Markdown {
        caveats(lives).try_for_each(|line| writeln!(out, "- {}\n", markdown_text(&line)))?;
    }
    let mut changes: Vec<&Change> = lives.iter().flat_map(|life| &life.changes).collect();
    changes.sort_by_key(|change| (&change.after_at, &change.after_run));
    drift::rows(out, changes, format)
}

/// The cells whose present state is not known.
pub fn caveats(lives: &[CellTimeline]) -> impl Iterator<Item = String> {
    lives.iter().filter_map(|life| Some(format!("{} ({}): {}", life.identity, life.history, blindness(life)?)))
}

fn blindness(life: &CellTimeline) -> Option<String> {
    if life.is_removed {
        return Some("no longer tested: the newest run does not have it".to_owned());
    }
    (life.unmeasured_since > 0).then(|| format!("not measured by the last {}", counted(life.unmeasured_since, "run")))
}

fn text(terminal: &mut Terminal<'_>, subject: &str, lives: &[CellTimeline]) -> io::Result<()> {
    for of_history in lives.chunk_by(|a, b| a.history == b.history) {
        terminal.line(STRONG, &of_history[0].history)?;
        for life in of_history {
            terminal.gap()?;
            terminal.led_by(
                STRONG,
                format_args!("{subject} as {}", life.identity),
                format_args!("(measured by {} of {})", life.measured, counted(life.runs, "run")),
            )?;
            life.span.iter().try_for_each(|[first, _]| measurement(terminal, "first measured", first))?;
            for change in &life.changes {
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
            life.span
                .iter()
                .filter(|_| life.measured > 1)
                .try_for_each(|[_, last]| measurement(terminal, "last measured", last))?;
            blindness(life).iter().try_for_each(|blind| terminal.line(DOUBTFUL, format_args!("  {blind}")))?;
        }
        terminal.gap()?;
    }
    terminal.line(
        FAINT,
        "A change happened at some time between the two runs named. Nothing is known of the time between runs.",
    )
}

fn measurement(terminal: &mut Terminal<'_>, what: &str, (run, cell): &(Run, MatrixCell)) -> io::Result<()> {
    let markers: String = cell.foreign_markers.iter().map(|marker| format!(", with marker {marker}")).collect();
    let seen_in = run_with_commit(&run.run_id, run.git_commit.as_deref());
    terminal.led_by(
        FAINT,
        lead(&run.started_at, what),
        format_args!("{}{markers} in {seen_in}", drift::answer(cell.status, cell.access)),
    )
}

fn lead(at: &str, what: &str) -> String {
    format!("  {}Z  {what:<15}", at.split('.').next().unwrap_or(at))
}
