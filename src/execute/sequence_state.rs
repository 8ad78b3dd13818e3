//! What the steps of one sequence have done so far, for the owner and for each other sender of its shared steps.

use std::collections::{HashMap, HashSet};

use super::collisions::Collisions;
use super::plan::{Task, UniqueName};
use crate::judge::step_holds;
use crate::ledger::Role;
use crate::observation::{Observation, Reason};
use crate::probe::{Captured, CapturedValues, callers_own};
use crate::suite::{Expectation, MARKER, Sequence, Step, Suite, UNIQUE, UUID, Unit};
use crate::text::Name;

#[derive(Default)]
pub struct SequenceState {
    /// What the owner got from shared steps, and whoever sent the other steps from those.
    common: Made,
    /// What each sender got from shared steps.
    own: HashMap<Name, Made>,
    collisions: Collisions,
    has_sent: bool,
    setup_failed: bool,
}

#[derive(Default)]
struct Made {
    captured: CapturedValues,
    /// The `${unique}` that each step sent, by the step's id.
    names: HashMap<Name, Captured>,
    /// The steps that were served.
    served: HashSet<Name>,
}

impl SequenceState {
    pub fn new(sequence: &Sequence) -> Self {
        let captured = sequence.steps.iter().flat_map(|step| step.capture.keys()).map(|name| (name.clone(), None));
        Self { common: Made { captured: captured.collect(), ..Made::default() }, ..Self::default() }
    }

    /// Returns why the task must not be sent.
    pub fn obstacle(&self, task: &Task<'_>, sender: Option<(&Name, &Expectation)>) -> Option<Reason> {
        match (task.role, task.step.and_then(|step| step.leftover.as_ref())) {
            (Role::Teardown, Some(leftover)) => {
                let was_made = self.own.get(&leftover.maker).is_some_and(|own| own.served.contains(&leftover.step));
                let was_removed = leftover.after.as_ref().is_some_and(|entry| self.common.served.contains(entry));
                (!was_made || was_removed).then_some(Reason::Skipped)
            }
            (Role::Teardown, None) if self.is_done(task) => Some(Reason::Skipped),
            (Role::Teardown, None) => (!self.has_sent).then_some(Reason::NotSent),
            (Role::Assert, _) if sender.is_some_and(|it| self.collisions.endangers(task.request, it)) => {
                Some(Reason::SendersOwnObject)
            }
            _ => self.setup_failed.then_some(Reason::SetupFailed),
        }
    }

    fn is_done(&self, teardown: &Task<'_>) -> bool {
        let Some((Unit::Sequence(sequence), entry)) = teardown.unit.zip(teardown.step) else { return false };
        sequence.step_that_does(entry).is_some_and(|step| self.common.served.contains(&step.check.id))
    }

    /// Returns the captures, and what `${unique}` and `${marker}` stand for, in one sending of the task.
    pub fn values_for(&self, task: &Task<'_>, sender: Option<&Name>, suite: &Suite) -> CapturedValues {
        let mut values = self.common.captured.clone();
        let maker = task.step.and_then(|step| self.own.get(&step.leftover.as_ref()?.maker));
        values.extend(maker.into_iter().flat_map(|made| made.captured.clone()));
        let own = maker.or_else(|| self.own.get(sender?)).into_iter().flat_map(|made| &made.captured);
        values.extend(own.map(|(name, value)| (callers_own(name), value.clone())));

        let marker =
            task.step.zip(sender).and_then(|(step, sender)| suite.declaration.marker(step.markers.get(sender)?));
        values.extend(
            marker.map(|it| (MARKER.to_owned(), Some(Captured::text(suite.values.fill(&it.value).expose().into())))),
        );
        if matches!(task.unit, Some(Unit::Sequence(sequence)) if sequence.owner.is_some()) {
            values.entry(UUID.to_owned()).or_insert_with(|| Some(Captured::uuid()));
        }
        let name = match task.unique {
            UniqueName::Unused => return values,
            UniqueName::New => Some(Captured::unique()),
            UniqueName::Of(step) => {
                maker.and_then(|made| made.names.get(step)).or(self.common.names.get(step)).cloned()
            }
        };
        values.entry(UNIQUE.to_owned()).or_insert(name);
        values
    }

    /// Keeps what a step's answer gave. `sent` holds the values that its request was filled with.
    pub fn note_answer(
        &mut self,
        (step, sender, expected): (&Step, &Name, &Expectation),
        sent: &CapturedValues,
        answer: &Observation,
        captured: &CapturedValues,
    ) {
        self.has_sent |= answer.was_sent();
        self.collisions.note((step, sender, expected), sent, answer);
        // An error's body may name something that this step did not create, which teardown must not remove.
        let has_failed = !answer.access.is_served() && !step_holds(expected, answer);
        let is_common = step.sender().0 == sender;
        let own = step.check.sharing.is_some().then(|| self.own.entry(sender.clone()).or_default());
        for made in own.into_iter().chain(is_common.then_some(&mut self.common)) {
            made.names.extend(sent.get(UNIQUE).cloned().flatten().map(|name| (step.check.id.clone(), name)));
            made.served.extend(answer.access.is_served().then(|| step.check.id.clone()));
            let is_kept = !has_failed && (is_common || answer.access.is_served());
            let value = |name: &String| captured.get(name).cloned().flatten().filter(|_| is_kept);
            made.captured.extend(step.capture.keys().map(|name| (name.clone(), value(name))));
        }
    }

    /// If the owner's setup step failed, the rest of its sequence is not sent.
    pub fn note_setup(&mut self, step: &Step, sender: &Name, answer: &Observation) {
        let (owner, expected) = step.sender();
        self.setup_failed |= owner == sender && !step_holds(expected, answer);
    }
}
