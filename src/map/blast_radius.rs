//! How much each identity reaches. It is a lower bound, and counts operations, never objects.

use std::collections::HashSet;

use serde::Serialize;

use crate::history::{Matrix, MatrixCell};
use crate::judge::{IdentityStatus, Liveness};
use crate::text::Name;

/// In operations. One counts as reached if any of its specimens was served.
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
            let own = |wanted: fn(&MatrixCell) -> bool| {
                operations(matrix, operation_of, &|cell| cell.identity == identity_status.identity && wanted(cell))
            };
            let measured = own(|cell| cell.measured);
            Self {
                identity: identity_status.identity.clone(),
                liveness: identity_status.liveness,
                reached: (measured > 0).then(|| own(|cell| cell.measured_access().is_served())),
                measured,
                unmeasured: own(|cell| !cell.is_skipped()) - measured,
                with_foreign_markers: own(|cell| !cell.foreign_markers.is_empty()),
            }
        };
        identity_statuses.iter().map(of_one).collect()
    }
}

/// How many operations have such a cell.
pub fn operations(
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
