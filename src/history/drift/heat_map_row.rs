//! One cell's row in the heat map, and the times at which that cell was open.

use super::changes::Change;
use crate::history::cell_state::{CellState, FindingMark};
use crate::history::matrix::MatrixCell;
use crate::history::runs::Run;
use crate::text::Name;

pub struct HeatMapRow {
    pub subject: Name,
    pub identity: Name,
    /// The oldest span comes first. The runs between two spans did not plan the cell.
    pub spans: Vec<RunSpan>,
    /// Whether `finding_periods` has a `vulnerable` finding of the cell that was open after the last run.
    pub has_open_finding: bool,
}

pub struct RunSpan {
    /// The span's positions in the heat map's `runs`.
    pub runs: std::ops::Range<usize>,
    pub cell_state: CellState,
    pub cell: MatrixCell,
    pub finding: Option<FindingMark>,
    /// The drift changes that the span's first run brought.
    pub changes: Vec<Change>,
    /// This is `None` if the span's runs cannot tell.
    pub is_open: Option<bool>,
    /// Whether a `vulnerable` finding of the cell was open, even if these runs did not measure it.
    pub has_open_finding: bool,
    /// A finding ended in the span's first run because the suite was edited, and not because it was fixed.
    pub follows_an_edit: bool,
}

/// Consecutive spans in which a cell was open. An outage closes nothing.
pub struct Opening<'r> {
    pub first: &'r RunSpan,
    pub last: &'r RunSpan,
    /// The first span in which the cell was no longer open.
    pub end: Option<&'r RunSpan>,
    /// Whether the cell was seen closed before. If not, it may have been open for longer.
    pub is_dated: bool,
}

impl HeatMapRow {
    pub fn newest(&self) -> &RunSpan {
        &self.spans[self.spans.len() - 1]
    }

    pub fn gravest(&self) -> CellState {
        self.spans.iter().map(|span| span.cell_state).min().unwrap_or(CellState::Skipped)
    }

    pub fn has_moved(&self) -> bool {
        self.spans.iter().any(|span| !span.changes.is_empty())
    }

    pub fn is_open(&self) -> bool {
        self.has_open_finding || self.is_open_without_a_finding()
    }

    /// Whether the cell gave more access than earlier when it was last measured, and no finding says so.
    pub fn is_open_without_a_finding(&self) -> bool {
        let last_known = self.spans.iter().rfind(|span| span.is_open.is_some());
        !self.has_open_finding && last_known.is_some_and(|span| span.is_open == Some(true) && !span.has_open_finding)
    }

    /// The oldest opening comes first.
    pub fn openings(&self) -> Vec<Opening<'_>> {
        let known: Vec<&RunSpan> = self.spans.iter().filter(|span| span.is_open.is_some()).collect();
        let stretches: Vec<&[&RunSpan]> = known.chunk_by(|a, b| a.is_open == b.is_open).collect();
        let open = stretches.iter().enumerate().filter(|(_, spans)| spans[0].is_open == Some(true));
        open.map(|(index, spans)| Opening {
            first: spans[0],
            last: spans[spans.len() - 1],
            end: stretches.get(index + 1).map(|closed| closed[0]),
            is_dated: index > 0 || spans[0].changes.iter().any(|change| change.kind.is_more_access()),
        })
        .collect()
    }

    pub fn present_opening(&self) -> Option<Opening<'_>> {
        self.openings().pop().filter(|opening| opening.end.is_none() && self.is_open())
    }

    pub fn times_closed(&self) -> usize {
        self.openings().iter().filter(|opening| opening.end.is_some_and(|end| !end.follows_an_edit)).count()
    }

    /// Whether a later whole run no longer has the cell. `runs` are those of the heat map.
    pub fn is_removed(&self, runs: &[Run]) -> bool {
        runs[self.newest().runs.end..].iter().any(Run::is_whole_and_finished)
    }

    /// Whether the cell is still in the suite, and the last run left it out or did not measure it.
    pub fn is_unknown(&self, runs: &[Run]) -> bool {
        let newest = self.newest();
        !self.is_removed(runs) && (newest.runs.end < runs.len() || newest.cell_state.is_a_gap())
    }
}
