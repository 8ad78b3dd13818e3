//! The rule that an identity is served where one of higher rank is refused.

use super::candidate::{Explanation, Proposals};
use super::grid::Grid;
use crate::observation::Access;

pub const WRONG_WHEN: &str =
    "the roles are separate duties rather than a ladder, or the lower identity owns the object and has no marker in it";

pub fn propose(grid: &Grid<'_>, proposals: &mut Proposals<'_>) {
    for (row, lower) in grid.served() {
        let refused = row.identities_with(|access| access == Access::Refused);
        let higher: Vec<usize> = refused.filter(|&other| grid.ranks.is_above(other, lower)).collect();
        if higher.is_empty() {
            continue;
        }
        if grid.owns(lower, row) {
            proposals.explain(Explanation::Ownership);
        } else {
            proposals.raise(
                row,
                lower,
                format!("served, and refused to the higher {}", grid.with_statuses(row, &higher)),
            );
        }
    }
}
