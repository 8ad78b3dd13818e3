//! How a write to an object is tested: on a fresh object for each identity, and with a read that shows its effect.

use super::expectations::{IdentityRights, ObjectOperation};
use super::object::Object;
use crate::suite::file;
use crate::syntax::{ConfigResult, Spanned};

/// Makes one sequence for each identity, each on a fresh object. If the write should be refused, the object is read
/// before and after it.
pub fn write_sequences(
    object: &Object<'_>,
    write: &ObjectOperation<'_>,
    operations: &[ObjectOperation<'_>],
) -> ConfigResult<Vec<file::Sequence>> {
    let witness = witness(object, write, operations);
    let sequence = |sender: &IdentityRights<'_>| {
        let step = |id, role, operation: &ObjectOperation<'_>, sender: &IdentityRights<'_>| file::Step {
            id: Some(Spanned::new(write.id.at, id)),
            role: Some(Spanned::new(write.id.at, role)),
            identity: Some(Spanned::new(write.id.at, &**sender.identity)),
            request: operation.request.clone(),
            expect: Some(sender.expected.clone()),
            accept_unproven: operation.accept_unproven.clone(),
            ..Default::default()
        };
        let is_watched = !sender.is_allowed;
        let needs_control = !sender.expected.excludes_marker.items.is_empty();
        let before =
            witness.filter(|_| is_watched || needs_control).map(|(read, reader)| step("before", "setup", read, reader));
        let after = witness.filter(|_| is_watched).map(|(read, reader)| step("after", "assert", read, reader));
        Ok(file::Sequence {
            id: Spanned::new(write.id.at, format!("{}@{}", write.id.value, sender.identity)),
            name: write.name.clone(),
            steps: [object.source()?, before, Some(step("write", "assert", write, sender)), after]
                .into_iter()
                .flatten()
                .collect(),
            teardown: object.teardown()?,
            ..Default::default()
        })
    };
    write.rights.iter().map(sequence).collect()
}

/// Picks the read that best shows whether the object is still there, and an identity that is allowed to send it.
pub fn witness<'r>(
    object: &Object<'_>,
    write: &ObjectOperation<'_>,
    operations: &'r [ObjectOperation<'r>],
) -> Option<(&'r ObjectOperation<'r>, &'r IdentityRights<'r>)> {
    let path = |operation: &ObjectOperation<'_>| operation.request.path.as_ref().map(|path| path.value.clone());
    let readers = operations
        .iter()
        .filter(|operation| operation.is_read)
        .flat_map(|read| read.rights.iter().map(move |reader| (read, reader)));
    readers.filter(|(_, reader)| reader.is_allowed).min_by_key(|(read, reader)| {
        let lacks_marker = reader.expected.contains_marker.items.is_empty();
        (!read.names_object, path(read) != path(write), lacks_marker, reader.identity != object.owner)
    })
}
