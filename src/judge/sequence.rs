//! Judges the setup steps of a sequence, and whether any step holds.

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use crate::observation::{Observation, Reason, is_redirect};
use crate::suite::{Expectation, Sequence, Step, StepRole};
use crate::text::Name;

#[derive(Serialize, Deserialize)]
pub struct StepFailure {
    /// The step's subject, as `SEQUENCE#STEP`.
    pub step: Name,
    pub message: String,
}

/// Whether the answer has all that the expectation asks for, and the step captured all it should.
pub fn step_holds(expected: &Expectation, answer: &Observation) -> bool {
    meets_requirements(expected, answer)
        && answer.reason != Some(Reason::NothingCaptured)
        && !expected.excludes_marker.iter().any(|marker| answer.saw(marker))
        && !expected.excludes_fields.iter().any(|pointer| answer.has_field(pointer))
        && !answer.has_foreign_rows()
}

/// Whether the answer has the declared status, and the markers and fields that it must contain.
pub fn meets_requirements(expected: &Expectation, answer: &Observation) -> bool {
    // A redirect that `served_when` names satisfies a step that expects that status or any success.
    let is_served_by_redirect = |status: u16| {
        is_redirect(status)
            && answer.access.is_served()
            && expected.access.is_none()
            && (expected.status.contains(&status) || expected.declares_success())
    };
    answer.status.is_some_and(|status| expected.accepts(status, answer.access) || is_served_by_redirect(status))
        && expected.contains_marker.iter().all(|marker| answer.saw(marker))
        && expected.contains_fields.keys().all(|pointer| answer.has_declared_value(pointer))
}

pub fn answer_to<'e>(step: &Step, evidence: &'e Evidence) -> &'e Observation {
    &evidence.answer(&step.check.id, step.sender().0).last
}

pub fn holds(step: &Step, evidence: &Evidence) -> bool {
    step_holds(step.sender().1, answer_to(step, evidence))
}

pub fn describe_failure(step: &Step, evidence: &Evidence) -> StepFailure {
    let ((identity, expected), request) = (step.sender(), &step.check.request);
    let (id, seen) = (&step.check.id, answer_to(step, evidence));
    StepFailure { step: id.clone(), message: format!("{id} ({request} as {identity}) expected {expected}; got {seen}") }
}

/// The first setup step that failed, if it got an unexpected answer. An unanswered setup step is not reported here,
/// since it only leaves the `assert` steps inconclusive.
pub fn failed_setup(sequence: &Sequence, evidence: &Evidence) -> Option<StepFailure> {
    let failed = sequence.steps.iter().find(|step| step.role == StepRole::Setup && !holds(step, evidence))?;
    let answer = answer_to(failed, evidence);
    (answer.access.is_answer() || matches!(answer.reason, Some(Reason::UnsafeValue | Reason::OtherOrigin)))
        .then(|| describe_failure(failed, evidence))
}

impl StepFailure {
    pub fn teardown_warning(&self) -> String {
        format!("teardown failed, so something may be left on the target: {}", self.message)
    }
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, table};

    #[test]
    fn a_setup_fails_on_an_unexpected_answer_and_a_teardown_is_unclean_if_something_may_be_left() {
        let suite = "sequences:
          - id: s
            steps:
              - {role: setup, as: ann, request: {method: POST, path: /docs}, capture: {id: $.id}}
              - {as: ann, request: {path: '/docs/${id}'}, expect: {status: 200}}
            teardown: [{as: ann, request: {method: DELETE, path: '/docs/${id}'}}]";
        // The columns are the answers to the setup step, the `assert` step and the teardown.
        let rows = [
            ["201", "200", "204", "0"],
            ["201", "200", "404", "3 unclean_teardown"],
            ["201", "200", "403", "3 unclean_teardown"],
            ["201", "200", "500", "3 unclean_teardown"],
            ["422", "setup_failed", "missing_value", "3 setup_failed"],
            ["201 nothing_captured", "setup_failed", "missing_value", "3 setup_failed unclean_teardown"],
            ["connection", "setup_failed", "missing_value", "3 identity_unanswered unclean_teardown"],
            ["connect", "setup_failed", "missing_value", "3 identity_unanswered"],
        ];
        table(&rows, |[setup, read, teardown, _]| {
            let answers = format!("s#1: ann {setup}; s#2: ann {read}; s#teardown-1: ann {teardown}");
            Run::without_liveness(&[IDENTITIES, suite], &[&answers]).gate("--require-clean-teardown")
        });
    }
}
