//! Counts the operations that each identity reaches. The count is a lower bound, and says nothing about objects.

use std::collections::HashSet;

use serde::Serialize;

use crate::history::{Matrix, MatrixCell};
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
    pub unmeasured: usize,
    pub with_foreign_markers: usize,
}

impl BlastRadius {
    pub fn of_each(
        identity_statuses: &[IdentityStatus],
        matrix: &Matrix,
        operation_of: &dyn Fn(&Name) -> Name,
    ) -> Vec<Self> {
        let of_one = |identity_status: &IdentityStatus| {
            let count = |wanted: fn(&MatrixCell) -> bool| {
                count_operations(matrix, operation_of, &|cell| {
                    cell.identity == identity_status.identity && wanted(cell)
                })
            };
            let measured = count(|cell| cell.measured);
            Self {
                identity: identity_status.identity.clone(),
                liveness: identity_status.liveness,
                reached: (measured > 0).then(|| count(|cell| cell.measured_access().is_served())),
                measured,
                unmeasured: count(|cell| !cell.is_skipped()) - measured,
                with_foreign_markers: count(|cell| !cell.foreign_markers.is_empty()),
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
