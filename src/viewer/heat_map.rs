//! Cells over runs, as tiles. A stretch is one link, so that the keyboard passes through changes and not through runs.

use maud::{Markup, html};

use super::history_picker::HistoryPicker;
use super::page_url::PageUrl;
use crate::history::drift::{Heat, HeatRow, RunSpan};
use crate::history::{CellState, Run};
use crate::report::html::grid::{self, class, meaning};
use crate::report::html::parts::{cell_name, commit, formatted};
use crate::text::counted;

/// More would leave no room for a tile's sign.
pub const MAX_COLUMNS: usize = 90;
const MIN_COLUMNS: usize = 24;
const DATES_SHOWN: usize = 10;

pub struct HeatMap<'h> {
    pub heat: &'h Heat,
    pub lanes: &'h HistoryPicker,
}

impl HeatMap<'_> {
    pub fn table(&self, rows: &[&HeatRow]) -> Markup {
        html! {
            (grid::legend(&[CellState::Vulnerable, CellState::Opened, CellState::Differs, CellState::Unmeasured, CellState::Unproven, CellState::Served, CellState::Withheld], false))
            div.scroll role="region" aria-label="Heat map" tabindex="0" {
                table.heat.long[self.shown().len() > MAX_COLUMNS / 2] {
                    colgroup { col.name; col span=(self.shown().len() + self.padding()); col.now; }
                    thead { tr { th.name scope="col" { "Oldest to newest" } (self.dates()) th.now scope="col" { "In the last run" } } }
                    tbody {
                        (self.gravest_of_each_run())
                        @for row in rows { (self.row(row)) }
                    }
                }
            }
        }
    }

    fn shown(&self) -> std::ops::Range<usize> {
        self.heat.runs.len().saturating_sub(MAX_COLUMNS)..self.heat.runs.len()
    }

    /// Empty columns before a short history, which keep its tiles small.
    fn padding(&self) -> usize {
        MIN_COLUMNS.saturating_sub(self.shown().len())
    }

    fn dates(&self) -> Markup {
        let day = |run: &Run| formatted(&run.started_at, "%-d %b");
        let narrowest = (self.shown().len() + self.padding()).div_ceil(DATES_SHOWN);
        let mut spans: Vec<(String, usize)> = Vec::new();
        for runs in self.heat.runs[self.shown()].chunk_by(|a, b| a.day() == b.day()) {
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

    /// Of all cells, so that nothing hides on another page or behind a filter.
    fn gravest_of_each_run(&self) -> Markup {
        let at_best = |run: &Run| if run.is_whole_and_finished() { CellState::Skipped } else { CellState::Unmeasured };
        let mut gravest: Vec<CellState> = self.heat.runs.iter().map(at_best).collect();
        for stretch in self.heat.rows.iter().flat_map(|row| &row.stretches) {
            gravest[stretch.runs.clone()]
                .iter_mut()
                .for_each(|cell_state| *cell_state = stretch.cell_state.min(*cell_state));
        }
        html! {
            tr.all {
                th.name scope="row" { "The gravest of " (counted(self.heat.rows.len(), "cell")) }
                (gap(self.padding()))
                @for (run, &cell_state) in self.heat.runs.iter().zip(&gravest).skip(self.shown().start) {
                    @let label = format!("{}: {}", when(run), meaning(cell_state));
                    td { a.(class(cell_state)) href=(PageUrl::run(&run.run_id)) title=(label) aria-label=(label) tabindex="-1" { i {} } }
                }
                td.now {}
            }
        }
    }

    fn row(&self, row: &HeatRow) -> Markup {
        let (timeline, shown) = (self.lanes.timeline(&row.subject, &row.identity), self.shown());
        let mut drawn_to = shown.start;
        html! {
            tr {
                th.name scope="row" { a href=(timeline) title={ (row.subject) " as " (row.identity) } { (cell_name(&row.subject, &row.identity)) } }
                (gap(self.padding()))
                @for stretch in row.stretches.iter().filter(|stretch| stretch.runs.end > shown.start) {
                    @let start = stretch.runs.start.max(shown.start);
                    (gap(start - std::mem::replace(&mut drawn_to, stretch.runs.end)))
                    (self.stretch(stretch, stretch.runs.end - start, &timeline))
                }
                (gap(shown.end - drawn_to))
                td.now { (self.present(row)) }
            }
        }
    }

    fn stretch(&self, stretch: &RunSpan, width: usize, timeline: &PageUrl) -> Markup {
        let first = &self.heat.runs[stretch.runs.start];
        let label = format!(
            "{}; {} from {}",
            grid::described(&stretch.cell, stretch.cell_state, stretch.finding.as_ref()),
            counted(stretch.runs.len(), "run"),
            when(first)
        );
        let is_a_stop = !stretch.changes.is_empty();
        html! {
            td colspan=(width) {
                a.(class(stretch.cell_state)) href={ (timeline) "#" (first.run_id) } title=(label) aria-label=(label) tabindex=[(!is_a_stop).then_some(-1)] {
                    @for _ in 0..width { i {} }
                }
            }
        }
    }

    fn present(&self, row: &HeatRow) -> Markup {
        let newest = row.newest();
        let since = row.open_since().filter(|_| newest.cell_state <= CellState::Opened);
        let since = since.map(|(stretch, is_dated)| (&self.heat.runs[stretch.runs.start], is_dated));
        html! {
            @match since {
                _ if row.is_removed(self.heat) => span.faint { "No longer tested" },
                _ if newest.runs.end < self.heat.runs.len() => span.chip.unmeasured { i {} "left out" },
                Some((run, true)) => span.since.(class(newest.cell_state)) {
                    "Since " (formatted(&run.started_at, "%-d %b")) " " (commit(run.git_commit.as_deref()))
                },
                Some((run, false)) => span.since.(class(newest.cell_state)) { "Since " (formatted(&run.started_at, "%-d %b")) " or before" },
                None => (grid::chip(&newest.cell, newest.cell_state, newest.finding.as_ref())),
            }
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
