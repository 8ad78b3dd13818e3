//! Sends one task's request as one sender, with its login, its sequence's captures and its later pages.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use super::dispatch::{Dispatcher, EventLabel};
use super::logins::{CredentialGuard, LoginScope, Logins};
use super::plan::{Caller, FollowUp, Inspector, Plan, Task};
use super::sequence_state::SequenceState;
use super::{pages, wait};
use crate::ledger::Role;
use crate::observation::Observation;
use crate::probe::{CapturedValues, Page, ProbeRequest, Sender, Sought};
use crate::suite::{MarkerRights, Unit};
use crate::text::Name;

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
    /// Most runs never need these, which only later pages, streams and reads that wait do.
    rights: OnceCell<MarkerRights<'t>>,
    inspector: Option<Inspector<'t>>,
    /// The state of each sequence, by the sequence's id.
    sequences: HashMap<&'t Name, RefCell<SequenceState>>,
}

impl<'t> TaskSender<'t> {
    pub fn new(plan: &Plan<'t>, dispatcher: &'t Dispatcher<'t>) -> Self {
        let state = |unit: &Unit<'t>| {
            let Unit::Sequence(sequence) = *unit else { return None };
            Some((&sequence.id, RefCell::new(SequenceState::new(sequence))))
        };
        Self {
            dispatcher,
            logins: Logins::new(dispatcher),
            inspector: plan.inspector,
            rights: OnceCell::new(),
            sequences: plan.units.iter().filter_map(state).collect(),
        }
    }

    pub async fn send(&self, task: &Task<'_>, label: &EventLabel, sending: Sending<'_>) -> Observation {
        let Sending { sender, caller, login_scope } = sending;
        let sender = match sender {
            Sender::Identity(identity) if self.logins.is_locked_out(identity, task.request, login_scope).await => {
                Sender::Stripped(identity)
            }
            _ => sender,
        };
        let sequence = self.state_for(task);
        let declared = caller.and_then(|it| Some((self.dispatcher.name_of(it.identity), it.expected?)));
        let obstacle = sequence.and_then(|sequence| sequence.borrow().obstacle(task, declared));
        let (captured, sought) = (self.values_for(task, sender), || self.sought(task, caller));
        let plain = self.dispatcher.probe(task.request, sender, task.escaped.unwrap_or(&captured));
        let teardown_timeout =
            self.dispatcher.suite.declaration.target.teardown_timeout_seconds.filter(|_| label.is_cleanup);
        let probe = ProbeRequest {
            extract: task.extract.filter(|_| caller.is_some()),
            excluded_fields: &task.excluded_fields,
            expected: caller.and_then(|caller| caller.expected),
            timeout: teardown_timeout.map_or(plain.timeout, Duration::from_secs_f64),
            page: if may_be_a_list(task, label, caller) { Page::First } else { Page::Unpaged },
            sought: &sought,
            keeps_answer: self.inspector.is_some() && task.step.is_some() && caller.is_some(),
            ..plain
        };
        let acquire = async || match (obstacle, caller) {
            (Some(reason), _) => Err(reason),
            (None, Some(caller)) => {
                self.logins.acquire(caller.identity, task.request, login_scope, label.is_cleanup).await
            }
            (None, None) => Ok(CredentialGuard::default()),
        };
        let may_wait =
            caller.is_some() && task.request.is_read() && label.occasion.is_none() && task.role != Role::Mutant;
        let is_a_concurrent_write = label.is_concurrent && !task.request.is_read();
        let _writing = if is_a_concurrent_write { Some(self.dispatcher.concurrent_writes.read().await) } else { None };
        let outcome = match task.wait.filter(|_| may_wait) {
            Some(wait) => Box::pin(wait::deliver(self.dispatcher, label, &probe, &acquire, wait)).await,
            None => pages::deliver(self.dispatcher, label, &probe, &acquire, None).await,
        };
        if let Some(((inspect, answer), caller)) = self.inspector.zip(outcome.kept.as_ref()).zip(caller) {
            inspect(&task.subject, self.dispatcher.name_of(caller.identity), answer, &outcome.captured);
        }
        if let Some(((sequence, step), Caller { identity, expected: Some(expected) })) =
            sequence.zip(task.step).filter(|_| task.is_step()).zip(caller)
        {
            let sending = (step, self.dispatcher.name_of(identity), expected);

            sequence.borrow_mut().note_answer(sending, &captured, &outcome.observation, &outcome.captured);
        }
        outcome.observation
    }

    /// Notes a step's final answer.
    pub fn note_step(&self, task: &Task<'_>, caller: Caller<'_>, answer: &Observation) {
        if let Some((sequence, step)) = self.state_for(task).zip(task.step).filter(|_| task.role == Role::Setup) {
            sequence.borrow_mut().note_setup(step, self.dispatcher.name_of(caller.identity), answer);
        }
    }

    /// Sends a follow-up. The event is labelled with the task's request, because the follow-up's own path may hold the
    /// value of a variable.
    pub async fn follow_up(&self, task: &Task<'_>, follow_up: &FollowUp<'_>, login_scope: LoginScope) {
        let mut captured = self.values_for(task, follow_up.sender);
        if let Some((name, alter)) = follow_up.altered_capture
            && let Some(Some(value)) = captured.get_mut(name)
        {
            *value = value.altered(alter);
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

    fn values_for(&self, task: &Task<'_>, sender: Sender) -> CapturedValues {
        let (sender, suite) = (sender.identity().map(|it| self.dispatcher.name_of(it)), self.dispatcher.suite);
        match self.state_for(task) {
            Some(sequence) => sequence.borrow().values_for(task, sender, suite),
            None => SequenceState::default().values_for(task, sender, suite),
        }
    }

    fn sought(&self, task: &Task<'_>, caller: Option<Caller<'_>>) -> Sought {
        let Some(Caller { identity, expected }) = caller else {
            let excluded =
                task.callers.iter().flat_map(|caller| caller.expected).flat_map(|expected| &expected.excludes_marker);
            return Sought { withheld: excluded.cloned().collect(), ..Sought::default() };
        };
        let name = self.dispatcher.name_of(identity);
        let rights = self.rights.get_or_init(|| MarkerRights::of(&self.dispatcher.suite.declaration));
        let withheld = rights.withheld_from(name, task.request);
        let shared = task.step.and_then(|step| Some((step, step.check.sharing.as_ref()?)));
        let any_of = match shared.filter(|(step, _)| step.check.owner() == Some(name)) {
            Some((step, it)) if task.role == Role::Witness => {
                it.markers.iter().chain(step.markers.values()).cloned().collect()
            }
            // `learn` has yet to find out whether any page shows the marker.
            Some((_, it)) if it.sees.is_some() || self.inspector.is_some() => it.markers.clone(),
            _ => Vec::new(),
        };
        match expected {
            None => Sought { required: task.own_markers.iter().copied().cloned().collect(), ..Sought::default() },
            Some(expected) if task.role == Role::Witness => {
                Sought { required: expected.contains_marker.clone(), any_of, ..Sought::default() }
            }
            Some(expected) => Sought {
                required: expected.contains_marker.clone(),
                excluded: expected.excludes_marker.clone(),
                withheld: withheld.map(|withheld| withheld.marker.clone()).collect(),
                any_of,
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
