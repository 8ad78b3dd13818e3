//! Expands `resources` into the checks and sequences that a user could have written by hand.

mod allow;
mod expectations;
mod fill;
mod object;
mod operation;
mod sees;
mod writes;

pub use allow::{named_identities, needs_no_credentials};
pub use fill::placeholders;

use super::declaration::Identities;
use super::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Entries};
use expectations::ObjectOperation;
use object::Object;
use operation::Operation;
use sees::MarkerViewers;

#[derive(Default)]
pub struct Expansion {
    pub checks: Vec<file::Check>,
    pub sequences: Vec<file::Sequence>,
}

pub fn expand(resources: &Entries<file::Resource>, identities: &Identities) -> ConfigResult<Expansion> {
    let mut expansion = Expansion::default();
    for (name, resource) in &resources.0 {
        if resource.operations.0.is_empty() {
            return Err(ConfigError::new(name.at, "this resource has no operations", "add them under `operations`"));
        }
        match &resource.objects {
            None => expansion.add(name.trim(), None, resource, identities)?,
            Some(objects) if objects.is_empty() => {
                return Err(ConfigError::new(
                    objects.at,
                    "`objects` is empty, so nothing would be checked",
                    "list an object, or remove the key",
                ));
            }
            Some(objects) => {
                for written in objects.iter() {
                    let id = format!("{}/{}", name.trim(), scalars::name(&written.label, "the label")?);
                    expansion.add(&id, Some(&Object::new(written, identities)?), resource, identities)?;
                }
            }
        }
    }
    Ok(expansion)
}

impl Expansion {
    fn add(
        &mut self,
        id: &str,
        object: Option<&Object<'_>>,
        resource: &file::Resource,
        identities: &Identities,
    ) -> ConfigResult<()> {
        let operations =
            resource.operations.0.iter().map(|(key, written)| Operation::new(key, written, object, identities));
        let operations: Vec<Operation<'_>> = operations.collect::<ConfigResult<_>>()?;
        let viewers = MarkerViewers::of(id, &operations, identities.len());
        let on_object = |operation| ObjectOperation::new(id, operation, &viewers, object, identities);
        let mut operations: Vec<ObjectOperation<'_>> = operations.iter().map(on_object).collect::<ConfigResult<_>>()?;
        operations.sort_by_key(ObjectOperation::may_remove_a_fixture);
        let fixture = object.map(|object| object.fixture(id)).transpose()?.flatten();
        let (checks_before, sequences_before) = (self.checks.len(), self.sequences.len());
        for operation in &operations {
            match object.filter(|object| object.is_created() && !operation.is_read) {
                Some(object) => self.sequences.extend(writes::write_sequences(object, operation, &operations)?),
                None => {
                    let witness = object
                        .filter(|_| !operation.is_read)
                        .and_then(|object| writes::witness(object, operation, &operations));
                    let uses = fixture.as_ref().map(|fixture| fixture.id.clone());
                    self.checks.extend(operation.check(uses, witness.map(|(read, _)| read.id.clone())))
                }
            }
        }
        self.sequences.extend(fixture.filter(|_| self.checks.len() > checks_before));
        self.sequences[sequences_before..].iter_mut().for_each(|sequence| sequence.concurrent = resource.concurrent);
        Ok(())
    }
}

#[cfg(test)]
mod tests;
