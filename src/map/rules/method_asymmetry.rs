//! The rule that an identity is refused one method and served another on the same object.

use std::collections::HashMap;

use super::candidate::{Explanation, Proposals};
use super::grid::{Grid, Row};
use crate::observation::Access;
use crate::text::listed;

pub const WRONG_WHEN: &str = "the methods need different rights, as where one may submit to a list but not read it";

const METHOD_NOT_ALLOWED: u16 = 405;

pub fn propose(grid: &Grid<'_>, proposals: &mut Proposals<'_>) {
    let mut objects: HashMap<&str, Vec<&Row<'_>>> = HashMap::new();
    grid.rows.iter().for_each(|row| objects.entry(row.path.expose()).or_default().push(row));
    for (row, identity) in grid.served() {
        let mut refusing = objects[row.path.expose()].clone();
        refusing.retain(|other| {
            let (one, another) = (&row.route.request, &other.route.request);
            one.origin == another.origin && one.method != another.method && other.access[identity] == Access::Refused
        });
        if refusing.is_empty() {
            continue;
        }
        refusing.retain(|other| other.status(identity) != METHOD_NOT_ALLOWED);
        if refusing.is_empty() {
            proposals.explain(Explanation::MethodNotAllowed);
        } else if row.route.is_get_or_head() && refusing.iter().all(|other| !other.route.is_get_or_head()) {
            proposals.explain(Explanation::ReadOnlyAccess);
        } else {
            let methods =
                refusing.iter().map(|other| format!("{} ({})", other.route.request.method, other.status(identity)));
            proposals.raise(row, identity, format!("served, and refused {} on the same path", listed(methods)));
        }
    }
}
