//! Draws cells over runs as tiles. Each span is one link, so that the keyboard stops at changes and not at every run.

use maud::{Markup, html};

use super::history_picker::HistoryPicker;
use super::page_url::PageUrl;
use crate::history::drift::{HeatMap, HeatMapRow, RunSpan};
use crate::history::{CellState, Run};
use crate::report::html::grid::{self, class, meaning};
use crate::report::html::parts::{cell_name, commit, formatted};
use crate::report::html::sequences::Steps;
use crate::text::counted;

/// More columns would leave no room for a tile's sign.
pub const MAX_COLUMNS: usize = 90;
const MIN_COLUMNS: usize = 24;
const DATES_SHOWN: usize = 10;

pub struct HeatMapTable<'h> {
    pub heat_map: &'h HeatMap,
    pub picker: &'h HistoryPicker,
}

impl HeatMapTable<'_> {
    pub fn table(&self, rows: &[&HeatMapRow], steps: &Steps<'_>) -> Markup {
        html! {
            (grid::legend(&[CellState::Vulnerable, CellState::Opened, CellState::Differs, CellState::Unmeasured, CellState::Unproven, CellState::Served, CellState::Withheld], false))
            div.scroll role="region" aria-label="Heat map" tabindex="0" {
                table.heat.long[self.shown().len() > MAX_COLUMNS / 2] {
                    colgroup { col.name; col span=(self.shown().len() + self.padding()); col.now; }
                    thead { tr { th.name scope="col" { "Oldest to newest" } (self.dates()) th.now scope="col" { "In the last run" } } }
                    tbody {
                        (self.gravest_of_each_run())
                        (steps.grouped(rows, self.shown().len() + self.padding() + 2, |row| &row.subject, |row| self.row(row, steps)))
                    }
                }
            }
        }
    }

    fn shown(&self) -> std::ops::Range<usize> {
        self.heat_map.runs.len().saturating_sub(MAX_COLUMNS)..self.heat_map.runs.len()
    }

    /// Returns the number of empty columns before a short history, which keep its tiles small.
    fn padding(&self) -> usize {
        MIN_COLUMNS.saturating_sub(self.shown().len())
    }

    fn dates(&self) -> Markup {
        let day = |run: &Run| formatted(&run.started_at, "%-d %b");
        let narrowest = (self.shown().len() + self.padding()).div_ceil(DATES_SHOWN);
        let mut spans: Vec<(String, usize)> = Vec::new();
        for runs in self.heat_map.runs[self.shown()].chunk_by(|a, b| a.day() == b.day()) {
            match spans.last_mut() {
                Some((_, width)) if *width < narrowest => *width += runs.len(),
                _ => spans.push((day(&runs[0]), runs.len())),
            }
        }
        if let [.., (_, before), (_, last)] = &mut spans[..]
            && *last * 2 < narrowest
        {
            *before += *last;
            spans.pop();
        }
        html! { (gap(self.padding())) @for (day, width) in spans { th.day scope="col" colspan=(width) { (day) } } }
    }

    /// This row covers all cells, so that nothing hides on another page or behind a filter.
    fn gravest_of_each_run(&self) -> Markup {
        let at_best = |run: &Run| if run.is_whole_and_finished() { CellState::Skipped } else { CellState::Unmeasured };
        let mut gravest: Vec<CellState> = self.heat_map.runs.iter().map(at_best).collect();
        for span in self.heat_map.rows.iter().flat_map(|row| &row.spans) {
            gravest[span.runs.clone()].iter_mut().for_each(|cell_state| *cell_state = span.cell_state.min(*cell_state));
        }
        html! {
            tr.all {
                th.name scope="row" { "The gravest of " (counted(self.heat_map.rows.len(), "cell")) }
                (gap(self.padding()))
                @for (run, &cell_state) in self.heat_map.runs.iter().zip(&gravest).skip(self.shown().start) {
                    @let label = format!("{}: {}", when(run), meaning(cell_state));
                    td { a.(class(cell_state)) href=(PageUrl::run(&run.run_id)) title=(label) aria-label=(label) tabindex="-1" { i {} } }
                }
                td.now {}
            }
        }
    }

    fn row(&self, row: &HeatMapRow, steps: &Steps<'_>) -> Markup {
        let (timeline, shown) = (self.picker.timeline(&row.subject, &row.identity), self.shown());
        let mut drawn_to = shown.start;
        html! {
            tr {
                th.name scope="row" { a href=(timeline) title={ (row.subject) " as " (row.identity) } { (cell_name(steps.short_name(&row.subject), &row.identity)) } }
                (gap(self.padding()))
                @for span in row.spans.iter().filter(|span| span.runs.end > shown.start) {
                    @let start = span.runs.start.max(shown.start);
                    (gap(start - std::mem::replace(&mut drawn_to, span.runs.end)))
                    (self.span(span, span.runs.end - start, &timeline))
                }
                (gap(shown.end - drawn_to))
                td.now { (self.present(row)) }
            }
        }
    }

    fn span(&self, span: &RunSpan, width: usize, timeline: &PageUrl) -> Markup {
        let first = &self.heat_map.runs[span.runs.start];
        let label = format!(
            "{}; {} from {}",
            grid::described(&span.cell, span.cell_state, span.finding.as_ref()),
            counted(span.runs.len(), "run"),
            when(first)
        );
        let is_a_stop = !span.changes.is_empty();
        html! {
            td colspan=(width) {
                a.(class(span.cell_state)) href={ (timeline) "#" (first.run_id) } title=(label) aria-label=(label) tabindex=[(!is_a_stop).then_some(-1)] {
                    @for _ in 0..width { i {} }
                }
            }
        }
    }

    fn present(&self, row: &HeatMapRow) -> Markup {
        let newest = row.newest();
        let since = row.present_opening().filter(|_| newest.cell_state <= CellState::Opened);
        let since = since.map(|opening| (&self.heat_map.runs[opening.first.runs.start], opening.is_dated));
        html! {
            @match since {
                _ if row.is_removed(&self.heat_map.runs) => span.faint { "No longer tested" },
                _ if newest.runs.end < self.heat_map.runs.len() => span.chip.unmeasured { i {} "left out" },
                Some((run, true)) => span.since.(class(newest.cell_state)) {
                    "Since " (formatted(&run.started_at, "%-d %b")) " " (commit(run.git_commit.as_deref()))
                },
                Some((run, false)) => span.since.(class(newest.cell_state)) { "Since " (formatted(&run.started_at, "%-d %b")) " or before" },
                None => (grid::chip(&newest.cell, newest.cell_state, newest.finding.as_ref())),
            }
            @if row.has_open_finding && (since.is_none() || newest.runs.end < self.heat_map.runs.len()) { " " strong { "still open" } }
        }
    }
}

fn gap(width: usize) -> Markup {
    html! { @if width > 0 { td colspan=(width) {} } }
}

fn when(run: &Run) -> String {
    let commit = run.git_commit.as_ref().map(|commit| format!(", commit {commit}")).unwrap_or_default();
    format!("{}{commit}", formatted(&run.started_at, "%-d %b %Y, %H:%M UTC"))
}
