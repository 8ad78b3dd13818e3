//! How a write to an object is tested: on a fresh object for each identity, and with a read that shows its effect.

use super::expectations::{IdentityRights, ObjectOperation};
use super::object::Object;
use crate::suite::file;
use crate::syntax::{ConfigResult, Entries, Spanned};

/// One for each identity, each on a fresh object. A refusal is checked by reading the object before and after.
pub fn write_sequences(
    object: &Object<'_>,
    write: &ObjectOperation<'_>,
    rules: &[ObjectOperation<'_>],
) -> ConfigResult<Vec<file::Sequence>> {
    let witness = witness(object, write, rules);
    let sequence = |member: &IdentityRights<'_>| {
        let step = |id, role, rule: &ObjectOperation<'_>, member: &IdentityRights<'_>| file::Step {
            id: Some(Spanned::new(write.id.at, id)),
            role: Some(Spanned::new(write.id.at, role)),
            identity: Spanned::new(write.id.at, &**member.identity),
            request: rule.request.clone(),
            expect: Some(member.expected.clone()),
            capture: Entries::default(),
            accept_unproven: rule.accept_unproven.clone(),
        };
        let is_watched = !member.is_allowed;
        let needs_control = !member.expected.excludes_marker.items.is_empty();
        let before =
            witness.filter(|_| is_watched || needs_control).map(|(read, reader)| step("before", "setup", read, reader));
        let after = witness.filter(|_| is_watched).map(|(read, reader)| step("after", "assert", read, reader));
        Ok(file::Sequence {
            id: Spanned::new(write.id.at, format!("{}@{}", write.id.value, member.identity)),
            name: write.name.clone(),
            steps: [object.source()?, before, Some(step("write", "assert", write, member)), after]
                .into_iter()
                .flatten()
                .collect(),
            teardown: object.teardown()?,
        })
    };
    write.members.iter().map(sequence).collect()
}

/// The read that shows best whether the object is still there, and who may make it.
pub fn witness<'r>(
    object: &Object<'_>,
    write: &ObjectOperation<'_>,
    rules: &'r [ObjectOperation<'r>],
) -> Option<(&'r ObjectOperation<'r>, &'r IdentityRights<'r>)> {
    let path = |rule: &ObjectOperation<'_>| rule.request.path.as_ref().map(|path| path.value.clone());
    let readers =
        rules.iter().filter(|rule| rule.is_read).flat_map(|read| read.members.iter().map(move |member| (read, member)));
    readers.filter(|(_, member)| member.is_allowed).min_by_key(|(read, member)| {
        let lacks_marker = member.expected.contains_marker.items.is_empty();
        (!read.names_object, path(read) != path(write), lacks_marker, member.identity != object.owner)
    })
}
