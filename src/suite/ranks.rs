//! Ranks identities by privilege. An identity that `matrix` does not rank is neither above nor below any other.

use super::declaration::{Declaration, Identity};
use crate::text::Name;

/// Identities are given by their position in the declaration.
pub struct Ranks<'r> {
    declaration: &'r Declaration,
    levels: Vec<Option<usize>>,
    pub peer_groups: Vec<Vec<usize>>,
}

impl<'r> Ranks<'r> {
    pub fn of(declaration: &'r Declaration) -> Self {
        let (matrix, identities) = (&declaration.matrix, &declaration.identities);
        let positions = |names: &Vec<Name>| names.iter().filter_map(|name| identities.get_index_of(name)).collect();
        let peer_groups: Vec<Vec<usize>> = matrix.peer_groups.values().map(positions).collect();
        let mut levels: Vec<_> =
            identities.keys().map(|name| matrix.privilege_order.iter().position(|ranked| ranked == name)).collect();
        // Peers share a rank, also through groups that overlap.
        while let Some(group) =
            peer_groups.iter().find(|group| group.iter().any(|&peer| levels[peer] != levels[group[0]]))
        {
            let shared = group.iter().filter_map(|&peer| levels[peer]).max();
            group.iter().for_each(|&peer| levels[peer] = shared);
        }
        Self { declaration, levels, peer_groups }
    }

    pub fn is_above(&self, higher: usize, lower: usize) -> bool {
        self.levels[higher].zip(self.levels[lower]).is_some_and(|(higher, lower)| higher > lower)
    }

    /// A read goes to the most entitled first, so that a shared cache holds their answer when an outsider asks.
    /// A write goes to them last, so that their DELETE is not the cause of an outsider's 404.
    pub fn sending_order(&self, is_read: bool) -> Vec<usize> {
        let entitlement = |position: usize| {
            let identity: &Identity = &self.declaration.identities[position];
            (identity.is_signed_in(), self.levels[position], !identity.markers.is_empty())
        };
        let mut order: Vec<usize> = (0..self.levels.len()).collect();
        order.sort_by(
            |&a, &b| if is_read { entitlement(b).cmp(&entitlement(a)) } else { entitlement(a).cmp(&entitlement(b)) },
        );
        order
    }
}
