//! One run's cells: each identity on each subject.

mod reader;

use foldhash::HashMap;
use serde::Serialize;

pub use reader::MatrixReader;

use super::runs::Run;
use crate::cell::Cell;
use crate::error::Result;
use crate::ledger::{Ledger, RunState};
use crate::observation::{Access, Reason};
use crate::text::{Name, counted, listed};

pub struct Matrix {
    pub identities: Vec<Name>,
    pub dead: Vec<Name>,
    /// The markers whose absence means something: declared, and not lost.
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
    /// Other identities' markers, seen on any attempt. Sorted.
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

    /// It is not served, and yet has an answer that only a caller who got past the guard draws.
    pub fn is_past_the_guard(&self) -> bool {
        self.access == Access::Other && matches!(self.status, Some(300..=400 | 409 | 415 | 422))
    }

    pub fn measured_access(&self) -> Access {
        if self.measured { self.access } else { Access::Unknown }
    }
}

impl Matrix {
    pub fn of(ledger: &Ledger, run: &Run) -> Result<Self> {
        MatrixReader::new(ledger).read(run).map(Self::sorted)
    }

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

    /// The cells whose body was not read to its end, though there was a marker to look for.
    pub fn partly_scanned(&self) -> usize {
        self.cells.iter().filter(|cell| cell.measured && !cell.scan_complete && !self.sought.is_empty()).count()
    }

    /// Why it would make a poor baseline, whatever its verb.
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

    /// The cells of each subject, once they are sorted.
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
