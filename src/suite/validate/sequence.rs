//! Validates a sequence, its steps and its teardown.

use super::capture::captures;
use super::check::{CheckValidator, reason};
use crate::suite::declaration::{Check, DEFAULT_TEARDOWN_STATUSES, Sequence, Step, StepRole};
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::selection::Unit;
use crate::suite::template::TemplateScope;
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Spanned};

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
        let shadowing =
            written.steps.iter().flat_map(|step| &step.capture.0).map(|(name, _)| name.value.clone()).collect();
        extractor.scope = TemplateScope { allows_caller: true, shadowing, assigned: Default::default() };
        let mut steps = Vec::new();
        for (position, step) in (1..).zip(&written.steps) {
            let role =
                step.role.as_ref().map(|role| scalars::keyword(role, "role", &["setup", "assert"])).transpose()?;
            steps.push(self.step(step, role.unwrap_or(StepRole::Assert), &id, position.to_string(), extractor)?);
        }
        let mut teardown = Vec::new();
        for (position, step) in (1..).zip(&written.teardown) {
            step.role.as_ref().map(|role| scalars::keyword::<StepRole>(role, "role", &["teardown"])).transpose()?;
            if let Some((name, _)) = step.capture.0.first() {
                return Err(ConfigError::new(
                    name.at,
                    "a teardown entry captures nothing",
                    "capture it in one of the `steps`",
                ));
            }
            teardown.push(self.step(step, StepRole::Teardown, &id, format!("teardown-{position}"), extractor)?);
        }
        let sequence = Sequence { id, name: written.name.as_deref().map(|name| extractor.mask(name)), steps, teardown };
        self.reject_uncontrolled_exclusions(Unit::Sequence(&sequence))?;
        Ok(sequence)
    }

    fn step(
        &mut self,
        written: &file::Step,
        role: StepRole,
        sequence: &str,
        default_id: String,
        extractor: &mut SecretExtractor<'_>,
    ) -> ConfigResult<Step> {
        let at = written.identity.at;
        let id = self.new_id(
            &written.id.clone().unwrap_or(Spanned::new(at, default_id)),
            &format!("{sequence}#"),
            extractor,
        )?;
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
                return Err(ConfigError::new(at, "this step asserts nothing", "add `expect`, or `role: setup`"));
            }
        };
        let check = Check {
            accept_unproven: reason(&written.accept_unproven, extractor)?,
            ..self.check(id, &written.request, std::iter::once((&written.identity, &expected)), extractor)?
        };
        Ok(Step { role, capture: captures(&written.capture, &check.id, extractor)?, check })
    }
}
