//! The rule that peers are treated differently, and ownership does not explain it.

use super::candidate::{Explanation, Proposals};
use super::grid::Grid;
use crate::observation::Access;

pub const WRONG_WHEN: &str = "the served peer owns the object and has no marker in it, or was given access to it";

pub fn propose(grid: &Grid<'_>, proposals: &mut Proposals<'_>) {
    for (row, served) in grid.served() {
        let groups = || grid.ranks.peer_groups.iter().filter(|group| group.contains(&served));
        let peers: Vec<usize> = row
            .identities_with(Access::is_withheld)
            .filter(|other| groups().any(|group| group.contains(other)))
            .collect();
        if peers.is_empty() {
            continue;
        }
        if grid.owns(served, row) {
            proposals.explain(Explanation::Ownership);
        } else {
            proposals.raise(row, served, format!("served, unlike its peer {}", grid.with_statuses(row, &peers)));
        }
    }
}
