//! For each write that someone is to be refused: the read that shows whether its object is still intact.

use foldhash::HashMap;

use crate::suite::declaration::{Check, PLACEHOLDER};
use crate::suite::secret::Values;
use crate::syntax::{ConfigError, ConfigResult, Spanned, quoted};
use crate::text::Name;

/// The sequence that a request uses, its origin, and its path, with or without the query.
type Place<'p> = (&'p Option<Name>, &'p Option<Name>, String);

/// `named` has the witnesses that the file gives, by the id of their write.
pub fn assign(checks: &mut [Check], named: &HashMap<Name, Spanned<Name>>, values: &Values) -> ConfigResult<()> {
    let needs_one =
        |check: &Check| !check.request.is_read() && check.expect.values().any(|expected| !expected.declares_success());
    if named.is_empty() && !checks.iter().any(needs_one) {
        return Ok(());
    }
    let reads = || checks.iter().filter(|check| can_be_a_witness(check));
    let by_id: HashMap<&Name, &Check> = reads().map(|read| (&read.id, read)).collect();
    let mut by_place: HashMap<Place<'_>, &Check> = HashMap::default();
    for read in reads() {
        for path in [read.request.path.as_written(), read.request.route()] {
            let best = by_place.entry(place(read, path, values)).or_insert(read);
            if content_shown(read) > content_shown(best) {
                *best = read;
            }
        }
    }
    let witness = |write: &Check| match named.get(&write.id) {
        Some(id) => match by_id.get(&id.value).filter(|read| read.uses == write.uses && !write.request.is_read()) {
            Some(read) => Ok(Some(read.id.clone())),
            None => Err(ConfigError::new(
                id.at,
                format!("{} cannot be the witness of this check", quoted(id)),
                "a witness is the id of a read on which someone is served, and belongs to a write with the same `uses`",
            )),
        },
        None if needs_one(write) => Ok(match by_place.get(&place(write, write.request.path.as_written(), values)) {
            Some(read) if is_filled(read) => Some(read.id.clone()),
            _ => nearest(place(write, write.request.route(), values), &by_place),
        }),
        None => Ok(None),
    };
    let witnesses: Vec<Option<Name>> = checks.iter().map(witness).collect::<ConfigResult<_>>()?;
    checks.iter_mut().zip(witnesses).for_each(|(check, witness)| check.witness = witness);
    Ok(())
}

fn can_be_a_witness(check: &Check) -> bool {
    check.request.is_read() && check.surest_served().is_some_and(|(_, expected)| expected.must_be_served())
}

/// A field is declared for the sake of a write that must not change it, so it ranks above a marker.
fn content_shown(read: &Check) -> Option<(bool, bool)> {
    read.surest_served().map(|(_, it)| (!it.contains_fields.is_empty(), !it.contains_marker.is_empty()))
}

fn is_filled(read: &Check) -> bool {
    !read.request.path.as_written().contains(PLACEHOLDER)
}

fn place<'c>(check: &'c Check, path: &str, values: &Values) -> Place<'c> {
    (&check.uses, &check.request.origin, values.fill_written(path).expose().trim_end_matches('/').to_owned())
}

/// The read of the same path, or else of the nearest path above it, as `/docs/7` is for `/docs/7/archive`.
fn nearest<'c>(mut place: Place<'c>, reads: &HashMap<Place<'c>, &Check>) -> Option<Name> {
    loop {
        if let Some(read) = reads.get(&place).filter(|read| is_filled(read)) {
            return Some(read.id.clone());
        }
        place.2.truncate(place.2.rfind('/').filter(|slash| *slash > 0)?);
    }
}
