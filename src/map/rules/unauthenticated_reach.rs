//! The rule that an anonymous caller is served although the operation asks for credentials, or although nearly all its
//! siblings refuse.

use super::candidate::{Explanation, Proposals};
use super::grid::Grid;
use crate::api::Security;

pub const WRONG_WHEN: &str = "the route is public on purpose, and its description does not say `security: []`";

pub fn propose(grid: &Grid<'_>, proposals: &mut Proposals<'_>) {
    let is_anonymous = |identity: usize| match &grid.declaration.matrix.unauthenticated {
        _ if grid.declaration.identities[identity].revoked => true,
        Some(name) => grid.name(identity) == name,
        None => !grid.has_credentials(identity),
    };
    for (row, identity) in grid.served().filter(|(_, identity)| is_anonymous(*identity)) {
        let although = match (row.route.security, grid.refusing_siblings(identity, row)) {
            (Security::Required, _) => "the operation's `security` asks for them".to_owned(),
            (Security::RequiredByDefault, _) => "the description's top-level `security` asks for them".to_owned(),
            (Security::Unstated | Security::PublicByDefault, Some(siblings)) => {
                format!("{} of the {} routes beside it refuse", siblings.refused, siblings.answered)
            }
            (Security::Public, Some(_)) => {
                proposals.explain(Explanation::DeclaredPublic);
                continue;
            }
            (_, None) => continue,
        };
        proposals.raise(row, identity, format!("served without credentials, though {although}"));
    }
}
