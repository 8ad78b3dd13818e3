//! The rule that an identity received another identity's marker.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::candidate::{Explanation, Proposals};
use super::grid::{Grid, Row};
use crate::suite::Template;
use crate::text::{Name, listed};

pub const WRONG_WHEN: &str =
    "the data is meant to be shared or public, or matrix.privilege_order does not rank this identity above its owner";

pub fn propose(grid: &Grid<'_>, proposals: &mut Proposals<'_>) {
    let identities = grid.declaration.identities.values().enumerate();
    let markers: HashMap<&Name, (usize, &Template)> = identities
        .flat_map(|(owner, identity)| identity.markers.iter().map(move |marker| (&marker.name, (owner, &marker.value))))
        .collect();
    for row in &grid.rows {
        for (identity, cell) in row.cells.iter().enumerate() {
            let mut crossed = Vec::new();
            for marker in &cell.foreign_markers {
                match markers[marker] {
                    (_, value) if was_sent(value, row, grid) => proposals.explain(Explanation::MarkerInRequest),
                    (owner, _) if grid.ranks.is_above(identity, owner) => {
                        proposals.explain(Explanation::RankAboveOwner)
                    }
                    _ => crossed.push(marker.clone()),
                }
            }
            if !crossed.is_empty() {
                let message = format!("the answer ({}) held the marker of {}", row.status(identity), listed(&crossed));
                proposals.raise(row, identity, message).markers = crossed;
            }
        }
    }
}

/// Whether the marker was in the request's path or headers, in which case the answer may only be echoing it.
fn was_sent(marker: &Template, row: &Row<'_>, grid: &Grid<'_>) -> bool {
    let request = &row.route.request;
    let marker = grid.values.fill(marker).expose().to_lowercase();
    let holds_it = |sent: &Template| {
        percent_decode_str(grid.values.fill(sent).expose()).decode_utf8_lossy().to_lowercase().contains(&marker)
    };
    holds_it(&request.path) || request.headers.values().any(holds_it)
}
