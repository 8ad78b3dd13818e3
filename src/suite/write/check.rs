//! Converts a declared check or sequence back into the file's types.

use super::request::{captures, statuses};
use crate::suite::declaration::{Check, Expectation, Sequence, Step, StepRole};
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
            request: Spanned::of(&check.request),
            expect: Spanned::of(expect),
            object_ids: Vec::new(),
        }
    }
}

impl From<&Sequence> for file::Sequence {
    fn from(sequence: &Sequence) -> Self {
        let step = |step: &Step| {
            let (identity, expected) = step.sender();
            file::Step {
                id: Some(Spanned::of(
                    step.check.id.strip_prefix(&format!("{}#", sequence.id)).unwrap_or(&step.check.id),
                )),
                role: match step.role {
                    StepRole::Setup => Some(Spanned::of("setup")),
                    StepRole::Assert => Some(Spanned::of("assert")),
                    StepRole::Teardown => None,
                },
                identity: Spanned::of(&**identity),
                request: Spanned::of(&step.check.request),
                expect: Some(expected.into()),
                capture: captures(&step.capture),
                accept_unproven: step.check.accept_unproven.as_ref().map(Spanned::of),
            }
        };
        Self {
            id: Spanned::of(&*sequence.id),
            name: sequence.name.clone(),
            steps: sequence.steps.iter().map(step).collect(),
            teardown: sequence.teardown.iter().map(step).collect(),
        }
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
