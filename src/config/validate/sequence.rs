use super::capture::captures;
use super::check::{Scope, reason};
use crate::config::declaration::{Check, Sequence, Step, StepRole};
use crate::config::file;
use crate::config::parse::{At, Written};
use crate::config::problem::{Checked, Problem};
use crate::config::selection::Group;
use crate::config::vault::{Reach, Vault};

/// The object is gone, whether by this request or before it.
const CLEAN_AFTER_TEARDOWN: [u64; 6] = [200, 201, 202, 204, 404, 410];

impl Scope<'_> {
    pub fn sequence(&mut self, written: &file::Sequence, vault: &mut Vault<'_>) -> Checked<Sequence> {
        if written.steps.is_empty() {
            return Err(Problem::new(written.id.at, "this sequence has no steps", "add them under `steps`"));
        }
        let id = self.new_id(&written.id, "", vault)?;
        let hiding =
            written.steps.iter().flat_map(|step| &step.capture.0).map(|(name, _)| name.value.clone()).collect();
        vault.reach = Reach { caller: true, hiding, assigned: Default::default() };
        let mut steps = Vec::new();
        for (position, step) in (1..).zip(&written.steps) {
            let role = step.role.as_ref().map(|role| super::keyword(role, "role", &["setup", "assert"])).transpose()?;
            steps.push(self.step(step, role.unwrap_or(StepRole::Assert), &id, position.to_string(), vault)?);
        }
        let mut teardown = Vec::new();
        for (position, step) in (1..).zip(&written.teardown) {
            step.role.as_ref().map(|role| super::keyword::<StepRole>(role, "role", &["teardown"])).transpose()?;
            if let Some((name, _)) = step.capture.0.first() {
                return Err(Problem::new(
                    name.at,
                    "a teardown entry captures nothing",
                    "capture it in one of the `steps`",
                ));
            }
            teardown.push(self.step(step, StepRole::Teardown, &id, format!("teardown-{position}"), vault)?);
        }
        let sequence = Sequence { id, name: written.name.as_deref().map(|name| vault.mask(name)), steps, teardown };
        self.refuse_uncontrolled_exclusions(Group::Sequence(&sequence))?;
        Ok(sequence)
    }

    fn step(
        &mut self,
        written: &file::Step,
        role: StepRole,
        sequence: &str,
        default_id: String,
        vault: &mut Vault<'_>,
    ) -> Checked<Step> {
        let at = written.identity.at;
        let id = self.new_id(&written.id.clone().unwrap_or(At::new(at, default_id)), &format!("{sequence}#"), vault)?;
        let expected = match (&written.expect, role) {
            (Some(expected), _) => expected.clone(),
            (None, StepRole::Setup) => file::Expectation { access: Some(At::new(at, "served")), ..Default::default() },
            (None, StepRole::Teardown) => {
                let status = Written(CLEAN_AFTER_TEARDOWN.iter().map(|&status| At::new(at, status)).collect());
                file::Expectation { status, ..Default::default() }
            }
            (None, StepRole::Assert) => {
                return Err(Problem::new(at, "this step asserts nothing", "add `expect`, or `role: setup`"));
            }
        };
        let check = Check {
            accept_unproven: reason(&written.accept_unproven, vault)?,
            ..self.check(id, &written.request, std::iter::once((&written.identity, &expected)), vault)?
        };
        Ok(Step { role, capture: captures(&written.capture, &check.id, vault)?, check })
    }
}
