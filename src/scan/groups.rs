//! Groups the leads that one decision settles, and ranks the groups.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::document::{Group, Lead, Place, Shared, Status};
use super::name_heuristics;
use super::trace::{Access, Operation, Trace};

/// Counts the signs that a lead is an oversight, and weighs what the caller could do with it.
pub fn score(access: &Access, trace: &Trace, has_a_guarded_sibling: bool) -> u8 {
    let harm = match access.operation {
        Operation::Delete | Operation::Update => 2,
        Operation::Read => 1,
        Operation::Insert => 0,
    };
    let names_the_row = access.has_an_input && access.columns.iter().any(|column| name_heuristics::is_an_id(column));
    let signs = [names_the_row, has_a_guarded_sibling, trace.knows_the_caller, access.suspected_guard.is_none()];
    harm + 2 * signs.into_iter().map(u8::from).sum::<u8>()
}

/// A page that anybody may see is usually found by a slug or a domain. A forgotten guard can look the same, so such
/// leads are only grouped.
pub fn looks_public(access: &Access, trace: &Trace) -> bool {
    let is_by_a_name = access.columns.iter().all(|column| name_heuristics::is_a_public_name(column));
    access.operation == Operation::Read && is_by_a_name && !trace.knows_the_caller
}

fn guard_of(lead: &Lead) -> Option<(String, Place)> {
    let guard = lead.suspected_guard.as_ref()?;
    Some((guard.name.to_string(), Place { file: guard.file.clone(), line: guard.line }))
}

/// Leads share a group if they end in the same query, if a suspected guard stands before several queries,
/// or if they look public.
pub fn of(leads: &[Lead]) -> Vec<Group> {
    let mut reported = Vec::from_iter(leads.iter().enumerate().filter(|(_, lead)| lead.is_reported()));
    reported.sort_by_key(|(_, lead)| {
        (lead.status != Status::Upheld, lead.status == Status::Dismissed, Reverse(lead.score))
    });
    let mut queries_behind: HashMap<_, HashSet<&Place>> = HashMap::new();
    for (guard, lead) in reported.iter().filter_map(|(_, lead)| Some((guard_of(lead)?, lead))) {
        queries_behind.entry(guard).or_default().insert(&lead.place);
    }
    let mut groups: IndexMap<(Shared, Option<Place>), Group> = IndexMap::new();
    for (index, lead) in reported {
        let (shares, (name, place)) = match guard_of(lead).filter(|guard| queries_behind[guard].len() > 1) {
            Some(guard) => (Shared::Guard, guard),
            None if lead.looks_public => (Shared::Public, ("no guard".to_owned(), lead.place.clone())),
            None => (Shared::Query, (format!("{} {}", lead.operation, lead.model), lead.place.clone())),
        };
        let group = Group { shares, name, place: place.clone(), leads: Vec::new(), members: Vec::new() };
        let group = groups.entry((shares, (shares != Shared::Public).then_some(place))).or_insert(group);
        group.leads.push(lead.id.clone());
        group.members.push(index);
    }
    groups.into_values().collect()
}
