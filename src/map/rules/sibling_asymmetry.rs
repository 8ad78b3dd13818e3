//! The rule that an identity with credentials is served on one route and refused on nearly all its siblings.

use super::candidate::{Explanation, Proposals};
use super::grid::Grid;
use crate::api::Security;

pub const WRONG_WHEN: &str = "this route is the family's intended exception, such as one's own profile";

pub fn propose(grid: &Grid<'_>, proposals: &mut Proposals<'_>) {
    for (row, identity) in grid.served().filter(|(_, identity)| grid.has_credentials(*identity)) {
        match grid.refusing_siblings(identity, row) {
            Some(_) if row.route.security == Security::Public => proposals.explain(Explanation::DeclaredPublic),
            Some(siblings) => {
                let message =
                    format!("served, though {} of the {} routes beside it refuse", siblings.refused, siblings.answered);
                proposals.raise(row, identity, message);
            }
            None => {}
        }
    }
}
