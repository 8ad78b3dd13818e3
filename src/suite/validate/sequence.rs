//! Validates a sequence, its steps and its teardown.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::capture::captures;
use super::check::{CheckValidator, reason};
use super::{leftovers, shared_step, step_markers};
use crate::suite::declaration::{Capture, Check, DEFAULT_TEARDOWN_STATUSES, Sequence, Step, StepRole};
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::selection::Unit;
use crate::suite::template::{MARKER, TemplateScope, UUID};
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Spanned};
use crate::text::Name;

impl CheckValidator<'_> {
    pub fn sequence(
        &mut self,
        written: &file::Sequence,
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Sequence> {
        if written.steps.is_empty() {
            return Err(ConfigError::new(written.id.at, "this sequence has no steps", "add them under `steps`"));
        }
        let id = self.new_id(&written.id, "", extractor)?;
        let owner = written.owner.as_ref().map(|name| scalars::declared(name, "identity", self.identities));
        let owner = owner.transpose()?.map(|(name, _)| name.clone());
        extractor.scope = scope_of(written);

        let (mut steps, mut planted) = (Vec::new(), IndexMap::<Name, Name>::new());
        for ((position, step), suffix) in (1..).zip(&written.steps).zip(step_markers::suffixes(written, extractor)) {
            let role =
                step.role.as_ref().map(|role| scalars::keyword(role, "role", &["setup", "assert"])).transpose()?;
            let mut step =
                self.step(step, role.unwrap_or(StepRole::Assert), written, (&id, position.to_string()), extractor)?;
            for sender in step.check.expect.keys() {
                planted
                    .extend(suffix.as_ref().map(|suffix| (sender.clone(), step_markers::marker_name(sender, suffix))));
                step.markers.extend(planted.get(sender).map(|marker| (sender.clone(), marker.clone())));
            }
            steps.push(step);
        }
        let mut teardown = Vec::new();
        for (position, entry) in (1..).zip(&written.teardown) {
            let (entry, default_id) = (as_a_step(entry)?, format!("teardown-{position}"));
            teardown.push(self.step(&entry, StepRole::Teardown, written, (&id, default_id), extractor)?);
        }

        let name = written.name.as_deref().map(|name| extractor.mask(name));
        let mut sequence = Sequence { id, name, owner, concurrent: written.concurrent, steps, teardown };
        shared_step::complete(&mut sequence, written, extractor.values())?;
        leftovers::add_teardown(&mut sequence);
        self.reject_uncontrolled_exclusions(Unit::Sequence(&sequence))?;
        Ok(sequence)
    }

    fn step(
        &mut self,
        written: &file::Step,
        role: StepRole,
        sequence: &file::Sequence,
        (sequence_id, default_id): (&str, String),
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Step> {
        let at = written.identity.as_ref().map_or(written.request.at, |identity| identity.at);
        let own_id = written.id.clone().unwrap_or(Spanned::new(at, default_id));
        let id = self.new_id(&own_id, &format!("{sequence_id}#"), extractor)?;
        let may_plant = role != StepRole::Teardown && !written.request.is_read();
        if step_markers::has_markers(sequence) && !may_plant && step_markers::has_a_marker(&written.request) {
            return Err(ConfigError::new(
                written.request.at,
                "`${marker}` plants a new marker, which only a step that writes can do",
                "ask for the object by a capture, or name it with `${unique}`",
            ));
        }
        let check = match written.allowed_in(sequence).filter(|_| role != StepRole::Teardown) {
            Some(allow) => self.shared_check(id, written, allow, sequence, extractor)?,
            None => self.check_with_one_sender(id, written, role, sequence, extractor)?,
        };
        let check = Check {
            accept_unproven: reason(&written.accept_unproven, extractor)?,
            generated: sequence.generated_by.is_some(),
            ..check
        };

        let capture = captures(&written.capture, &check.id, extractor)?;
        if capture.values().any(|source| *source == Capture::Unique) && !check.request.has_unique() {
            return Err(ConfigError::new(
                at,
                "this step captures its `${unique}`, but sends none",
                "put `${unique}` into its request",
            ));
        }
        for name in capture.keys().filter(|_| check.sharing.is_some()) {
            let served = check.expect.iter().filter(|(_, expected)| !expected.is_watched());
            extractor.scope.senders_own.insert(name.clone(), served.map(|(sender, _)| sender.clone()).collect());
        }
        Ok(Step { role, capture, check, markers: IndexMap::new(), leftover: None })
    }

    fn check_with_one_sender(
        &self,
        id: Name,
        written: &file::Step,
        role: StepRole,
        sequence: &file::Sequence,
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Check> {
        let at = written.identity.as_ref().map_or(written.request.at, |identity| identity.at);
        let reject = |cause, remedy| Err(ConfigError::new(at, cause, remedy));
        let Some(sender) = written.identity.as_ref().or(sequence.owner.as_ref()) else {
            return reject("nothing says who sends this step", "add `as` to it, or to its sequence");
        };
        if written.sees.is_some() || written.changes.is_some() || written.witness.is_some() || !written.watch.is_empty()
        {
            return reject(
                "only a shared step has `sees`, `changes` and `witness`",
                "give it `allow`, in place of `as` and `expect`",
            );
        }
        let expected = match (&written.expect, role) {
            (Some(expected), _) => expected.clone(),
            (None, StepRole::Setup) => {
                file::Expectation { access: Some(Spanned::new(at, "served")), ..Default::default() }
            }
            (None, StepRole::Teardown) => {
                let status = DEFAULT_TEARDOWN_STATUSES.iter().map(|&status| Spanned::new(at, status)).collect();
                file::Expectation { status, ..Default::default() }
            }
            (None, StepRole::Assert) => {
                return reject("this step asserts nothing", "add `expect`, `allow`, or `role: setup`");
            }
        };
        self.check(id, &written.request, std::iter::once((&Spanned::new(at, sender.as_str()), &expected)), extractor)
    }
}

fn scope_of(sequence: &file::Sequence) -> TemplateScope {
    let captures: HashSet<String> =
        sequence.steps.iter().flat_map(|step| &step.capture.0).map(|(name, _)| name.value.clone()).collect();
    let made_up = [MARKER, UUID].into_iter().filter(|name| sequence.owner.is_some() && !captures.contains(*name));
    let assigned: HashSet<String> = made_up.map(str::to_owned).collect();
    TemplateScope {
        allows_caller: true,
        is_of_a_sequence: true,
        shadowing: &captures | &assigned,
        assigned,
        ..Default::default()
    }
}

fn as_a_step(entry: &Spanned<file::Teardown>) -> ConfigResult<file::Step> {
    entry.role.as_ref().map(|role| scalars::keyword::<StepRole>(role, "role", &["teardown"])).transpose()?;
    Ok(file::Step {
        id: entry.id.clone(),
        identity: entry.identity.clone(),
        request: entry.whole_request()?,
        expect: entry.expect.clone(),
        ..Default::default()
    })
}
