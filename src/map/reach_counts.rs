//! Counts the operations that each identity reaches. The count is a lower bound, and says nothing about objects.

use std::collections::HashSet;

use serde::Serialize;

use crate::history::{CellState, Matrix, MatrixCell, RunVerdicts};
use crate::judge::{IdentityStatus, Liveness};
use crate::text::Name;

/// Every count is of operations. An operation counts as reached if any of its specimens was served.
#[derive(Serialize)]
pub struct BlastRadius {
    pub identity: Name,
    pub liveness: Liveness,
    /// `None` when nothing was measured.
    pub reached: Option<usize>,
    pub measured: usize,
    /// The operations with a cell that the grid shows as not measured.
    pub unmeasured: usize,
    pub with_foreign_markers: usize,
}

impl BlastRadius {
    pub fn of_each(
        identity_statuses: &[IdentityStatus],
        matrix: &Matrix,
        verdicts: &RunVerdicts,
        operation_of: &dyn Fn(&Name) -> Name,
    ) -> Vec<Self> {
        let is_unmeasured = |cell: &MatrixCell| {
            cell.is_blind() || verdicts.cell_state(cell, !matrix.sought.is_empty()) == CellState::Unmeasured
        };
        let of_one = |identity_status: &IdentityStatus| {
            let count = |wanted: &dyn Fn(&MatrixCell) -> bool| {
                count_operations(matrix, operation_of, &|cell| {
                    cell.identity == identity_status.identity && wanted(cell)
                })
            };
            let unmeasured = count(&is_unmeasured);
            Self {
                identity: identity_status.identity.clone(),
                liveness: identity_status.liveness,
                reached: (count(&|cell| cell.measured) > 0).then(|| count(&|cell| cell.measured_access().is_served())),
                measured: count(&|cell| !cell.is_skipped()) - unmeasured,
                unmeasured,
                with_foreign_markers: count(&|cell| !cell.foreign_markers.is_empty()),
            }
        };
        identity_statuses.iter().map(of_one).collect()
    }
}

/// Counts the operations that have at least one cell for which `wanted` is true.
pub fn count_operations(
    matrix: &Matrix,
    operation_of: &dyn Fn(&Name) -> Name,
    wanted: &dyn Fn(&MatrixCell) -> bool,
) -> usize {
    matrix
        .cells
        .iter()
        .filter(|cell| wanted(cell))
        .map(|cell| operation_of(&cell.subject))
        .collect::<HashSet<_>>()
        .len()
}
