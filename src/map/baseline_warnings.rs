//! The reasons why a map would make a poor baseline, beyond those that apply to any run.

use std::collections::HashSet;

use super::rules::{Candidate, Rule};
use crate::history::{Matrix, MatrixCell};
use crate::judge::{IdentityStatus, Liveness};
use crate::observation::Access;
use crate::suite::Declaration;
use crate::text::{Name, counted, listed};

pub const FOUND_NOTHING: &str =
    "every identity with credentials drew 404 everywhere; check the base URL, --base-path and matrix.values";

/// Whether signed-in identities got only 404. Wrong paths are refused to everyone, and would look like closed
/// boundaries.
pub fn found_nothing(matrix: &Matrix, declaration: &Declaration) -> bool {
    let signed_in = matrix.cells.iter().filter(|cell| cell.measured && declaration.is_signed_in(&cell.identity));
    let mut statuses = signed_in.map(|cell| cell.status).peekable();
    statuses.peek().is_some() && statuses.all(|status| status == Some(404))
}

/// Lists the map's weaknesses as a baseline. Drift shows only changes, so a baseline needs boundaries that are closed,
/// and markers that would show if one opened.
pub fn weaknesses(
    matrix: &Matrix,
    declaration: &Declaration,
    identity_statuses: &[IdentityStatus],
    candidates: &[Candidate],
) -> Vec<String> {
    let mut weaknesses = Vec::new();
    if identity_statuses.iter().any(|identity_status| identity_status.liveness == Liveness::Unchecked)
        && matrix.cells.iter().any(|cell| cell.measured)
    {
        weaknesses.push("no identity was proven live, so a dead credential passes for a closed boundary".to_owned());
    }
    let is_boundary = |row: &[MatrixCell]| {
        let cells_with = |access| row.iter().filter(move |cell| cell.measured_access() == access);
        let has_credentials = |cell: &MatrixCell| declaration.is_signed_in(&cell.identity);
        cells_with(Access::Served).next().is_some()
            && cells_with(Access::Refused).chain(cells_with(Access::Other)).any(has_credentials)
    };
    if found_nothing(matrix, declaration) {
        weaknesses.push(FOUND_NOTHING.to_owned());
    } else if !matrix.rows().any(is_boundary) && matrix.dead.is_empty() {
        weaknesses.push(
            "no route served one identity and refused another that has credentials; give matrix.values the ids of a private object"
                .to_owned(),
        );
    }
    let receivers: HashSet<&Name> =
        matrix.cells.iter().filter(|cell| cell.own_marker).map(|cell| &cell.identity).collect();
    let owners =
        declaration.identities.iter().filter(|(_, identity)| identity.markers.iter().any(|marker| !marker.auto));
    let unseen: Vec<&Name> =
        owners.map(|(name, _)| name).filter(|name| !receivers.contains(name) && !matrix.dead.contains(name)).collect();
    if !unseen.is_empty() {
        weaknesses
            .push(format!("no route showed {} its own marker, so ownership and crossings go unseen", listed(unseen)));
    }
    let crossings = candidates.iter().filter(|candidate| candidate.rule == Rule::MarkerReach).count();
    if crossings > 0 {
        weaknesses.push(format!(
            "a marker has crossed already in {}, which drift from here will not show",
            counted(crossings, "cell")
        ));
    }
    weaknesses
}
