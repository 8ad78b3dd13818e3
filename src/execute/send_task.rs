//! Sends one task's request as one sender, with its login, its sequence's captures and its later pages.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use super::dispatch::{Dispatcher, EventLabel};
use super::logins::{LoginScope, Logins};
use super::pages::{self, Sought};
use super::plan::{Caller, FollowUp, Plan, Task};
use crate::judge::step_holds;
use crate::ledger::Role;
use crate::observation::{Observation, Reason};
use crate::probe::{Captured, CapturedValues, Page, ProbeRequest, Sender};
use crate::suite::{MarkerRights, Unit};
use crate::text::Name;

/// What the steps of one sequence have done so far.
struct SequenceState {
    captured: CapturedValues,
    has_sent: bool,
    setup_failed: bool,
}

/// Who sends a request, and for which check or sequence.
#[derive(Clone, Copy)]
pub struct Sending<'s> {
    pub sender: Sender,
    /// `None` for a request without real credentials.
    pub caller: Option<Caller<'s>>,
    pub login_scope: LoginScope,
}

impl<'s> Sending<'s> {
    pub fn by(caller: Caller<'s>, login_scope: LoginScope) -> Self {
        Self { sender: Sender::Identity(caller.identity), caller: Some(caller), login_scope }
    }

    pub fn imitating(identity: usize, login_scope: LoginScope) -> Self {
        Self { sender: Sender::FabricatedLike(identity), caller: None, login_scope }
    }
}

pub struct TaskSender<'t> {
    dispatcher: &'t Dispatcher<'t>,
    pub logins: Logins<'t>,
    rights: MarkerRights<'t>,
    /// The state of each sequence, by the sequence's id.
    sequences: HashMap<&'t Name, RefCell<SequenceState>>,
}

impl<'t> TaskSender<'t> {
    pub fn new(plan: &Plan<'t>, dispatcher: &'t Dispatcher<'t>) -> Self {
        let state = |unit: &Unit<'t>| {
            let Unit::Sequence(sequence) = *unit else { return None };
            let names = sequence.steps.iter().flat_map(|step| step.capture.keys());
            let captured = names.map(|name| (name.clone(), None)).collect();
            Some((&sequence.id, RefCell::new(SequenceState { captured, has_sent: false, setup_failed: false })))
        };
        Self {
            dispatcher,
            logins: Logins::new(dispatcher),
            rights: MarkerRights::of(&dispatcher.suite.declaration),
            sequences: plan.units.iter().filter_map(state).collect(),
        }
    }

    pub async fn send(&self, task: &Task<'_>, label: &EventLabel, sending: Sending<'_>) -> Observation {
        let Sending { sender, caller, login_scope } = sending;
        let sender = match sender {
            Sender::Identity(identity) if self.logins.is_locked_out(identity, login_scope).await => {
                Sender::Stripped(identity)
            }
            _ => sender,
        };
        let sequence = self.state_for(task);
        let (captured, obstacle) = sequence.map_or_else(Default::default, |sequence| {
            let sequence = sequence.borrow();
            let obstacle = match task.role {
                Role::Teardown => (!sequence.has_sent).then_some(Reason::NotSent),
                _ => sequence.setup_failed.then_some(Reason::SetupFailed),
            };
            (sequence.captured.clone(), obstacle)
        });
        let plain = self.dispatcher.probe(task.request, sender, task.escaped.unwrap_or(&captured));
        let teardown_timeout =
            self.dispatcher.suite.declaration.target.teardown_timeout_seconds.filter(|_| label.is_cleanup);
        let probe = ProbeRequest {
            extract: task.extract.filter(|_| caller.is_some()),
            excluded_fields: &task.excluded_fields,
            expected: caller.and_then(|caller| caller.expected),
            timeout: teardown_timeout.map_or(plain.timeout, Duration::from_secs_f64),
            page: if may_be_a_list(task, label, caller) { Page::First } else { Page::Unpaged },
            ..plain
        };
        let acquire = async || match (obstacle, caller) {
            (Some(reason), _) => Err(reason),
            (None, Some(caller)) => self.logins.acquire(caller.identity, login_scope, label.is_cleanup).await.map(Some),
            (None, None) => Ok(None),
        };
        let outcome = pages::deliver(self.dispatcher, label, &probe, acquire, || self.sought(task, caller)).await;
        if let Some((sequence, expected)) = sequence.filter(|_| task.is_step()).zip(probe.expected) {
            let mut sequence = sequence.borrow_mut();
            sequence.has_sent |= outcome.observation.was_sent();
            // An error's body may name something that this step did not create, which teardown must not remove.
            let has_failed = !outcome.observation.access.is_served() && !step_holds(expected, &outcome.observation);
            sequence.captured.extend(outcome.captured.into_iter().filter(|_| !has_failed));
        }
        outcome.observation
    }

    /// Notes a step's final answer. If a setup step failed, the rest of its sequence is not sent.
    pub fn note_step(&self, task: &Task<'_>, caller: Caller<'_>, answer: &Observation) {
        if let Some((sequence, expected)) =
            self.state_for(task).zip(caller.expected).filter(|_| task.role == Role::Setup)
        {
            sequence.borrow_mut().setup_failed |= !step_holds(expected, answer);
        }
    }

    /// Sends a follow-up. The event is labelled with the task's request, because the follow-up's own path may hold the
    /// value of a variable.
    pub async fn follow_up(&self, task: &Task<'_>, follow_up: &FollowUp<'_>, login_scope: LoginScope) {
        let mut captured = self.state_for(task).map(|sequence| sequence.borrow().captured.clone()).unwrap_or_default();
        if let Some((name, alter)) = follow_up.altered_capture
            && let Some(Some(value)) = captured.get_mut(name)
        {
            *value = Captured::text(alter(value.text.expose()));
        }
        let varied = Task {
            escaped: Some(&captured),
            ..Task::new(follow_up.subject.clone(), Role::Mutant, follow_up.request, Vec::new())
        };
        let label = self.dispatcher.label(varied.subject.clone(), varied.role, task.request);
        let caller = match follow_up.sender {
            Sender::Identity(identity) => Some(Caller { identity, expected: None }),
            _ => None,
        };
        self.send(&varied, &label, Sending { sender: follow_up.sender, caller, login_scope }).await;
    }

    fn state_for(&self, task: &Task<'_>) -> Option<&RefCell<SequenceState>> {
        task.sequence().map(|id| &self.sequences[id])
    }

    fn sought<'s>(&'s self, task: &'s Task<'_>, caller: Option<Caller<'s>>) -> Sought<'s> {
        let Some(Caller { identity, expected }) = caller else {
            let excluded =
                task.callers.iter().flat_map(|caller| caller.expected).flat_map(|expected| &expected.excludes_marker);
            return Sought { withheld: excluded.collect(), ..Sought::default() };
        };
        let withheld = self.rights.withheld_from(self.dispatcher.name_of(identity), task.request);
        match expected {
            None => Sought { declared: task.own_markers.clone(), ..Sought::default() },
            Some(expected) if task.role == Role::Witness => {
                Sought { declared: expected.contains_marker.iter().collect(), ..Sought::default() }
            }
            Some(expected) => Sought {
                declared: expected.markers().collect(),
                withheld: withheld.map(|withheld| withheld.marker).collect(),
            },
        }
    }
}

/// Whether later pages should be followed. They are not for a repeat that only proves life, or for a map's cell.
fn may_be_a_list(task: &Task<'_>, label: &EventLabel, caller: Option<Caller<'_>>) -> bool {
    let is_a_repeat = label.role == Role::Proof && label.occasion.is_some();
    let may_be_served = match caller {
        None => task.is_probe(),
        Some(Caller { expected: None, .. }) => !task.own_markers.is_empty(),
        Some(Caller { expected: Some(expected), .. }) => {
            expected.declares_success() || !expected.excludes_marker.is_empty()
        }
    };
    task.request.is_read() && !task.request.unpaged && task.role != Role::Teardown && !is_a_repeat && may_be_served
}
