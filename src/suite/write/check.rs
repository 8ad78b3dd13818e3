//! Converts a declared check or sequence back into the file's types.

use super::request::{captures, statuses};
use crate::suite::declaration::{Check, Expectation, Sequence, Sharing, Step, StepRole};
use crate::suite::file;
use crate::syntax::{Entries, NonNull, OneOrMany, Spanned};
use crate::text::Name;

impl From<&Check> for file::Check {
    fn from(check: &Check) -> Self {
        let expect: Entries<_> = check.expect.iter().map(|(identity, expected)| (identity, expected.into())).collect();
        Self {
            id: Spanned::of(&*check.id),
            name: check.name.clone(),
            generated_by: check.generated.then(|| "veridor".into()),
            uses: check.uses.as_deref().map(Spanned::of),
            witness: check.witness.as_deref().map(Spanned::of),
            accept_unproven: check.accept_unproven.as_ref().map(Spanned::of),
            request: Box::new(Spanned::of(&check.request)),
            expect: Spanned::of(expect),
            object_ids: Vec::new(),
        }
    }
}

impl From<&Sequence> for file::Sequence {
    fn from(sequence: &Sequence) -> Self {
        let id = |step: &Step| {
            Some(Spanned::of(step.check.id.strip_prefix(&format!("{}#", sequence.id)).unwrap_or(&step.check.id)))
        };
        let step = |step: &Step| {
            let (identity, expected) = step.sender();
            let for_one = file::Step {
                identity: Some(Spanned::of(&**identity)),
                expect: Some(expected.into()),
                ..Default::default()
            };
            file::Step {
                id: id(step),
                role: Some(Spanned::of(if step.role == StepRole::Setup { "setup" } else { "assert" })),
                request: Spanned::of(&step.check.request),
                capture: captures(&step.capture),
                accept_unproven: step.check.accept_unproven.as_ref().map(Spanned::of),
                ..step.check.sharing.as_deref().map_or(for_one, shared)
            }
        };
        let teardown = |entry: &Step| {
            Spanned::of(file::Teardown {
                id: id(entry),
                identity: Some(Spanned::of(&**entry.sender().0)),
                request: Some(Spanned::of(&entry.check.request)),
                expect: Some(entry.sender().1.into()),
                ..Default::default()
            })
        };
        Self {
            id: Spanned::of(&*sequence.id),
            name: sequence.name.clone(),
            generated_by: sequence.steps.iter().any(|step| step.check.generated).then(|| "veridor".into()),
            owner: sequence.owner.as_deref().map(Spanned::of),
            allow: None,
            concurrent: sequence.concurrent,
            steps: sequence.steps.iter().map(step).collect(),
            teardown: sequence.teardown.iter().filter(|entry| entry.leftover.is_none()).map(teardown).collect(),
        }
    }
}

fn shared(sharing: &Sharing) -> file::Step {
    let words = |names: &Vec<Name>| names.iter().map(|name| Spanned::of(format!("identity:{name}"))).collect();
    file::Step {
        allow: Some(sharing.allow.as_ref().map_or(OneOrMany::one("anyone"), words)),
        sees: sharing.sees.as_ref().map(words),
        changes: sharing.changes.as_ref().map(words),
        watch: sharing.watch.iter().map(|(pointer, value)| (pointer, Spanned::of(value.clone()))).collect(),
        witness: sharing.witness.as_ref().map(|witness| Spanned::of(&witness.request)),
        ..Default::default()
    }
}

impl From<&Expectation> for file::Expectation {
    fn from(expected: &Expectation) -> Self {
        let names = |names: &[Name]| names.iter().map(|name| Spanned::of(&**name)).collect::<OneOrMany<_>>();
        let fields = expected.contains_fields.iter().map(|(pointer, value)| (pointer, Spanned::of(value.clone())));
        Self {
            status: statuses(&expected.status),
            access: expected.access.map(|access| Spanned::of(access.to_string())),
            contains_marker: names(&expected.contains_marker),
            excludes_marker: names(&expected.excludes_marker),
            allows_marker: names(&expected.allows_marker),
            contains_fields: NonNull(fields.collect()),
            excludes_fields: expected.excludes_fields.iter().map(Spanned::of).collect(),
        }
    }
}
