//! Draws one run's matrix, with a row for each request and a column for each identity.

use maud::{Markup, html};

use super::sequences::Steps;
use crate::history::{CellState, FindingMark, Matrix, MatrixCell, RunVerdicts};
use crate::text::{Name, listed};

const FABRICATED_LEAK: &str = "but a made-up credential was served";

pub type CellLink<'l> = &'l dyn Fn(&str, &str) -> String;

pub struct Grid<'g> {
    pub matrix: &'g Matrix,
    pub verdicts: &'g RunVerdicts,
    pub steps: &'g Steps<'g>,
    /// Gives the address of a cell's page from its subject and identity.
    pub link: Option<CellLink<'g>>,
}

impl<'g> Grid<'g> {
    pub fn cell_state(&self, cell: &MatrixCell) -> CellState {
        self.verdicts.cell_state(cell, !self.matrix.sought.is_empty())
    }

    /// Sorts the rows. Findings come first, then doubts, then rows where a marker crossed, and skipped rows last.
    /// Steps that are equally grave keep the order of their sequence.
    pub fn gravest_first(&self) -> Vec<&'g [MatrixCell]> {
        let mut rows: Vec<&[MatrixCell]> = self.matrix.rows().collect();
        let rank = |cell| {
            Some(self.cell_state(cell))
                .filter(|cell_state| *cell_state != CellState::Withheld)
                .unwrap_or(CellState::Served)
        };
        rows.sort_by_cached_key(|row| {
            let position = self.steps.position(&row[0].subject);
            (row.iter().map(rank).min(), position, row.iter().all(|cell| cell.foreign_markers.is_empty()))
        });
        rows
    }

    /// The column of the identity `first` comes before the others.
    pub fn table(&self, rows: &[&[MatrixCell]], first: Option<&str>) -> Markup {
        let mut columns: Vec<&Name> = self.matrix.identities.iter().collect();
        columns.sort_by_key(|identity| first != Some(identity));
        html! {
            (legend(&[CellState::Vulnerable, CellState::Differs, CellState::Unmeasured, CellState::Unproven, CellState::Served, CellState::Withheld], true))
            div.scroll role="region" aria-label="Matrix" tabindex="0" {
                table.grid {
                    thead { tr { th scope="col" { "Request" } @for identity in &columns { th scope="col" { (identity) } } } }
                    tbody { (self.steps.grouped(rows, columns.len() + 1, |row| &row[0].subject, |row| self.row(row, &columns))) }
                }
            }
        }
    }

    fn row(&self, row: &[MatrixCell], columns: &[&Name]) -> Markup {
        let subject = &row[0].subject;
        html! {
            tr {
                th scope="row" {
                    span.subject { (self.steps.short_name(subject)) }
                    @if let Some(step) = self.steps.get(subject) { small.request { (step.check.request.to_string()) } }
                }
                @for &identity in columns {
                    td { @if let Some(cell) = row.iter().find(|cell| cell.identity == *identity) { (self.cell(cell)) } }
                }
            }
        }
    }

    fn cell(&self, cell: &MatrixCell) -> Markup {
        let cell_state = self.cell_state(cell);
        let finding = self.verdicts.finding(cell);
        let title = described(cell, cell_state, finding);
        html! {
            @if let Some(link) = self.link {
                a href=(link(&cell.subject, &cell.identity)) title=(title) { (chip(cell, cell_state, finding)) }
            } @else {
                span title=(title) { (chip(cell, cell_state, finding)) }
            }
        }
    }
}

pub fn class(cell_state: CellState) -> &'static str {
    cell_state.into()
}

pub fn meaning(cell_state: CellState) -> &'static str {
    match cell_state {
        CellState::Vulnerable => "Vulnerable",
        CellState::Opened => "Opened",
        CellState::Differs => "Not as declared",
        CellState::Unmeasured => "Not measured",
        CellState::Unproven => "Unproven",
        CellState::Served => "Served",
        CellState::Withheld => "Not served",
        CellState::Skipped => "Skipped",
    }
}

pub fn legend(states: &[CellState], with_markers: bool) -> Markup {
    html! {
        ul.legend aria-label="Legend" {
            @for &cell_state in states { li.(class(cell_state)) { i {} (meaning(cell_state)) } }
            @if with_markers { li { span.marker { "+name" } "Held that other identity's marker" } }
        }
    }
}

/// Draws a label such as `200 served`, followed by any markers of other identities that the answer held.
pub fn chip(cell: &MatrixCell, cell_state: CellState, finding: Option<&FindingMark>) -> Markup {
    let word = match cell_state {
        _ if finding.is_some_and(|finding| finding.is_fabricated) => format!("{}, {FABRICATED_LEAK}", cell.access),
        CellState::Served | CellState::Withheld => cell.access.to_string(),
        _ => meaning(cell_state).to_lowercase(),
    };
    html! {
        span.chip.(class(cell_state)) { i {} @if let Some(status) = cell.status { b { (status) } " " } (word) }
        @for marker in &cell.foreign_markers { " " span.marker title="The answer held this marker of another identity" { "+" (marker) } }
    }
}

pub fn described(cell: &MatrixCell, cell_state: CellState, finding: Option<&FindingMark>) -> String {
    let parts = [
        Some(meaning(cell_state).to_owned()),
        cell.status.map(|status| format!("status {status}")),
        cell.reason.map(|reason| reason.explanation().to_owned()),
        (!cell.foreign_markers.is_empty()).then(|| format!("with marker {}", listed(&cell.foreign_markers))),
        finding.filter(|finding| finding.is_fabricated).map(|_| FABRICATED_LEAK.to_owned()),
        finding.filter(|finding| finding.waived).map(|_| "waived".to_owned()),
    ];
    listed(parts.into_iter().flatten())
}
