//! For each write that someone is to be refused: the read that shows whether its object is still intact.

use foldhash::HashMap;

use crate::config::declaration::{Check, PLACEHOLDER};
use crate::config::parse::At;
use crate::config::problem::{Checked, Problem, quoted};
use crate::config::secret::Values;
use crate::text::Name;

/// The sequence that a request uses, its origin, and its path without the query.
type Place<'p> = (&'p Option<Name>, &'p Option<Name>, String);

/// `named` has the witnesses that the file gives, by the id of their write.
pub fn assign(checks: &mut [Check], named: &HashMap<Name, At<Name>>, values: &Values) -> Checked<()> {
    let needs_one =
        |check: &Check| !check.request.is_read() && check.expect.values().any(|expected| !expected.declares_success());
    if named.is_empty() && !checks.iter().any(needs_one) {
        return Ok(());
    }
    let reads = || checks.iter().filter(|check| can_be_a_witness(check));
    let by_id: HashMap<&Name, &Check> = reads().map(|read| (&read.id, read)).collect();
    let mut by_place: HashMap<Place<'_>, &Check> = HashMap::default();
    for read in reads() {
        let best = by_place.entry(place(read, values)).or_insert(read);
        if shows_content(read) && !shows_content(best) {
            *best = read;
        }
    }
    let witness = |write: &Check| match named.get(&write.id) {
        Some(id) => match by_id.get(&id.value).filter(|read| read.uses == write.uses && !write.request.is_read()) {
            Some(read) => Ok(Some(read.id.clone())),
            None => Err(Problem::new(
                id.at,
                format!("{} cannot be the witness of this check", quoted(id)),
                "a witness is the id of a read on which someone is served, and belongs to a write with the same `uses`",
            )),
        },
        None => Ok(needs_one(write).then(|| nearest(place(write, values), &by_place)).flatten()),
    };
    let witnesses: Vec<Option<Name>> = checks.iter().map(witness).collect::<Checked<_>>()?;
    checks.iter_mut().zip(witnesses).for_each(|(check, witness)| check.witness = witness);
    Ok(())
}

fn can_be_a_witness(check: &Check) -> bool {
    check.request.is_read() && check.surest_served().is_some_and(|(_, expected)| expected.must_be_served())
}

fn shows_content(read: &Check) -> bool {
    read.surest_served()
        .is_some_and(|(_, expected)| !expected.contains_marker.is_empty() || !expected.contains_fields.is_empty())
}

fn place<'c>(check: &'c Check, values: &Values) -> Place<'c> {
    let route = values.fill_written(check.request.route());
    (&check.uses, &check.request.origin, route.expose().trim_end_matches('/').to_owned())
}

/// The read of the same path, or else of the nearest path above it, as `/docs/7` is for `/docs/7/archive`.
fn nearest<'c>(mut place: Place<'c>, reads: &HashMap<Place<'c>, &Check>) -> Option<Name> {
    loop {
        if let Some(read) = reads.get(&place).filter(|read| !read.request.path.as_written().contains(PLACEHOLDER)) {
            return Some(read.id.clone());
        }
        place.2.truncate(place.2.rfind('/').filter(|slash| *slash > 0)?);
    }
}
