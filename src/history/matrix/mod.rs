//! A matrix holds one run's cells, one for each identity on each subject.

mod reader;

use foldhash::HashMap;
use serde::Serialize;

pub use reader::MatrixReader;

use super::runs::Run;
use crate::cell::Cell;
use crate::ledger::RunState;
use crate::observation::{Access, Reason};
use crate::text::{Name, counted, listed};

pub struct Matrix {
    pub identities: Vec<Name>,
    pub dead: Vec<Name>,
    /// The markers that are declared and were not lost, so that their absence means something.
    pub sought: Vec<Name>,
    pub lost_markers: Vec<Name>,
    /// Every cell that the run planned, in no fixed order.
    pub cells: Vec<MatrixCell>,
}

#[derive(Clone, Serialize)]
pub struct MatrixCell {
    pub subject: Name,
    pub identity: Name,
    pub status: Option<u16>,
    pub access: Access,
    pub reason: Option<Reason>,
    /// See `Matrix::mark_measured`.
    pub measured: bool,
    pub scan_complete: bool,
    #[serde(skip)]
    pub request_version: u32,
    pub own_marker: bool,
    /// The markers of other identities that any attempt saw, in sorted order.
    pub foreign_markers: Vec<Name>,
}

impl MatrixCell {
    pub fn name(&self) -> Cell {
        Cell { subject: self.subject.clone(), identity: self.identity.clone() }
    }

    pub fn unsent(subject: Name, identity: Name) -> Self {
        Self {
            subject,
            identity,
            status: None,
            access: Access::Unknown,
            reason: Some(Reason::NotSent),
            measured: false,
            scan_complete: false,
            request_version: 0,
            own_marker: false,
            foreign_markers: Vec::new(),
        }
    }

    pub fn is_skipped(&self) -> bool {
        self.reason == Some(Reason::Skipped)
    }

    pub fn is_blind(&self) -> bool {
        !self.measured && !self.is_skipped()
    }

    /// Whether the cell is not served, but has a status that a caller gets only after passing the authorization check.
    pub fn is_past_the_guard(&self) -> bool {
        self.access == Access::Other && matches!(self.status, Some(300..=400 | 409 | 415 | 422))
    }

    pub fn measured_access(&self) -> Access {
        if self.measured { self.access } else { Access::Unknown }
    }
}

impl Matrix {
    /// A cell is measured when it was answered, its identity was not dead and its run finished. The view `_cells`
    /// says the same to a stock `sqlite3`, and the history model test holds the two together.
    pub(super) fn mark_measured(mut self, state: RunState) -> Self {
        for cell in &mut self.cells {
            cell.measured =
                cell.access.is_answer() && state == RunState::Finished && !self.dead.contains(&cell.identity);
        }
        self
    }

    pub(super) fn sorted(mut self) -> Self {
        let column: HashMap<&Name, usize> = self.identities.iter().zip(0..).collect();
        self.cells.sort_by(|a, b| {
            by_route(&a.subject)
                .cmp(&by_route(&b.subject))
                .then_with(|| column.get(&a.identity).cmp(&column.get(&b.identity)))
        });
        self
    }

    /// Counts the cells whose body was not read to its end, although there was a marker to look for.
    pub fn partly_scanned(&self) -> usize {
        self.cells.iter().filter(|cell| cell.measured && !cell.scan_complete && !self.sought.is_empty()).count()
    }

    /// Returns the reasons why this run or map would make a poor baseline.
    pub fn weaknesses(&self, run: &Run) -> Vec<String> {
        let blind = self.cells.iter().filter(|cell| cell.is_blind() && !self.dead.contains(&cell.identity)).count();
        let weaknesses = [
            run.partial.then(|| "it is of only a part of the suite".to_owned()),
            (!self.dead.is_empty()).then(|| format!("nothing was measured for the dead {}", listed(&self.dead))),
            (blind > 0).then(|| format!("{} went unmeasured", counted(blind, "cell"))),
            Some(self.partly_scanned())
                .filter(|cells| *cells > 0)
                .map(|cells| format!("{} had a body that was not scanned to its end", counted(cells, "cell"))),
            (!self.lost_markers.is_empty())
                .then(|| format!("no control showed the marker {}", listed(&self.lost_markers))),
        ];
        weaknesses.into_iter().flatten().collect()
    }

    /// Groups the cells by subject. The matrix must be sorted.
    pub fn rows(&self) -> impl Iterator<Item = &[MatrixCell]> {
        self.cells.chunk_by(|a, b| a.subject == b.subject)
    }
}

/// Keeps the methods of one route together.
fn by_route(subject: &str) -> (&str, &str) {
    match subject.split_once(" /") {
        Some((method, route)) if method.bytes().all(|byte| byte.is_ascii_uppercase()) => (route, subject),
        _ => (subject, subject),
    }
}
