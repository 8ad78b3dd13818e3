//! Chooses the witness of each write that someone must be refused: a read that shows whether the object is intact.

use foldhash::HashMap;

use crate::suite::declaration::{Check, PLACEHOLDER};
use crate::suite::secret::Values;
use crate::syntax::{ConfigError, ConfigResult, Spanned, quoted};
use crate::text::Name;

/// Identifies an object by the sequence that a request uses, its origin, and its path with or without the query.
type ObjectKey<'p> = (&'p Option<Name>, &'p Option<Name>, String);

/// Sets the `witness` of each check. `named` holds the witnesses that the file names, by the id of their write.
pub fn assign(checks: &mut [Check], named: &HashMap<Name, Spanned<Name>>, values: &Values) -> ConfigResult<()> {
    let needs_witness =
        |check: &Check| !check.request.is_read() && check.expect.values().any(|expected| !expected.declares_success());
    if named.is_empty() && !checks.iter().any(needs_witness) {
        return Ok(());
    }
    let reads = || checks.iter().filter(|check| can_be_a_witness(check));
    let by_id: HashMap<&Name, &Check> = reads().map(|read| (&read.id, read)).collect();
    let mut by_object: HashMap<ObjectKey<'_>, &Check> = HashMap::default();
    for read in reads() {
        for path in [read.request.path.as_written(), read.request.route()] {
            let best = by_object.entry(object_key(read, path, values)).or_insert(read);
            if witness_rank(read) > witness_rank(best) {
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
        None if needs_witness(write) => {
            Ok(match by_object.get(&object_key(write, write.request.path.as_written(), values)) {
                Some(read) if is_filled(read) => Some(read.id.clone()),
                _ => nearest(object_key(write, write.request.route(), values), &by_object),
            })
        }
        None => Ok(None),
    };
    let witnesses: Vec<Option<Name>> = checks.iter().map(witness).collect::<ConfigResult<_>>()?;
    checks.iter_mut().zip(witnesses).for_each(|(check, witness)| check.witness = witness);
    Ok(())
}

fn can_be_a_witness(check: &Check) -> bool {
    check.request.is_read() && check.most_entitled_served().is_some_and(|(_, expected)| expected.must_be_served())
}

/// Ranks a read as a witness. A declared field outranks a marker, because fields are declared to catch writes.
fn witness_rank(read: &Check) -> Option<(bool, bool)> {
    read.most_entitled_served().map(|(_, it)| (!it.contains_fields.is_empty(), !it.contains_marker.is_empty()))
}

fn is_filled(read: &Check) -> bool {
    !read.request.path.as_written().contains(PLACEHOLDER)
}

fn object_key<'c>(check: &'c Check, path: &str, values: &Values) -> ObjectKey<'c> {
    (&check.uses, &check.request.origin, values.fill_written(path).expose().trim_end_matches('/').to_owned())
}

/// Returns the read of the same path, or else of the nearest path above it, as `/docs/7` is for `/docs/7/archive`.
fn nearest<'c>(mut key: ObjectKey<'c>, reads: &HashMap<ObjectKey<'c>, &Check>) -> Option<Name> {
    loop {
        if let Some(read) = reads.get(&key).filter(|read| is_filled(read)) {
            return Some(read.id.clone());
        }
        key.2.truncate(key.2.rfind('/').filter(|slash| *slash > 0)?);
    }
}
