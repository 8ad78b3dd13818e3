//! The baseline file that a user commits. It is sorted and has no id, time, size or digest, so it changes only when
//! the target's answers or the declaration do.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::events;
use super::matrix::{Matrix, MatrixCell};
use super::runs::Run;
use crate::error::Result;
use crate::judge::{DiffState, Finding};
use crate::ledger::{Ledger, Verb};
use crate::observation::{Access, Reason};
use crate::suite::Declaration;
use crate::text::Name;

pub(super) const FORMAT: &str = "veridor-baseline";
pub(super) const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct BaselineFile {
    format: String,
    schema_version: u32,
    pub verb: Verb,
    pub suite: String,
    pub partial: bool,
    /// The markers that every answer was searched for.
    markers: Vec<Name>,
    cells: Vec<FileCell>,
    /// Only the baseline of a `run` has findings and a declaration.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declaration: Option<Declaration>,
}

/// Unknown keys are rejected, so that a mistyped key is not read as a missing one.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FileCell {
    subject: Name,
    identity: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    access: Access,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    own_marker: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    foreign_markers: Vec<Name>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    partly_scanned: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    skipped: bool,
    /// The request's version, in hexadecimal.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    request: String,
}

impl BaselineFile {
    pub fn of(ledger: &Ledger, run: &Run) -> Result<Self> {
        let Matrix { sought: mut markers, mut cells, .. } = Matrix::of(ledger, run)?;
        markers.sort();
        cells.sort_by(|a, b| (&a.subject, &a.identity).cmp(&(&b.subject, &b.identity)));
        let mut findings: Vec<Finding> = events::records(ledger, run)?;
        findings.sort_by(|a, b| (&a.cell.subject, &a.cell.identity).cmp(&(&b.cell.subject, &b.cell.identity)));
        for finding in &mut findings {
            (finding.diff, finding.first_seen, finding.waiver) = (DiffState::New, None, None);
        }
        let mut declaration = (run.verb == Verb::Run).then(|| events::declaration(ledger, run)).transpose()?;
        declaration.iter_mut().for_each(Declaration::forget_positions);
        Ok(Self {
            format: FORMAT.to_owned(),
            schema_version: VERSION,
            verb: run.verb,
            suite: run.history.suite.clone(),
            partial: run.partial,
            markers,
            cells: cells.into_iter().map(FileCell::from).collect(),
            findings,
            declaration,
        })
    }

    pub fn into_matrix(self) -> Matrix {
        let identities: IndexSet<Name> = self.cells.iter().map(|cell| cell.identity.clone()).collect();
        let cells = self.cells.into_iter().map(MatrixCell::from).collect();
        Matrix {
            identities: identities.into_iter().collect(),
            dead: Vec::new(),
            sought: self.markers,
            lost_markers: Vec::new(),
            cells,
        }
        .sorted()
    }

    /// Returns a cell that the file lists twice, as it may after a careless merge.
    pub(super) fn repeated_cell(&self) -> Option<(&Name, &Name)> {
        let mut seen = std::collections::HashSet::new();
        self.cells.iter().map(|cell| (&cell.subject, &cell.identity)).find(|name| !seen.insert(*name))
    }
}

impl From<MatrixCell> for FileCell {
    fn from(cell: MatrixCell) -> Self {
        Self {
            status: cell.status.filter(|_| cell.measured),
            access: cell.measured_access(),
            partly_scanned: cell.measured && !cell.scan_complete,
            skipped: cell.is_skipped(),
            request: if cell.is_skipped() { String::new() } else { format!("{:08x}", cell.request_version) },
            subject: cell.subject,
            identity: cell.identity,
            own_marker: cell.own_marker,
            foreign_markers: cell.foreign_markers,
        }
    }
}

impl From<FileCell> for MatrixCell {
    fn from(cell: FileCell) -> Self {
        Self {
            status: cell.status,
            access: cell.access,
            reason: cell.skipped.then_some(Reason::Skipped),
            measured: cell.access.is_answer(),
            scan_complete: !cell.partly_scanned,
            request_version: u32::from_str_radix(&cell.request, 16).unwrap_or_default(),
            own_marker: cell.own_marker,
            foreign_markers: cell.foreign_markers,
            ..Self::unsent(cell.subject, cell.identity)
        }
    }
}
