//! Sends one task as each of its callers and controls, gives its unanswered reads their second round, and notes what
//! the answers say.

use std::cell::RefCell;
use std::collections::HashMap;

use futures_util::{StreamExt, stream};

use super::dispatch::{Dispatcher, EventLabel};
use super::liveness::{CallerResult, LivenessTracker};
use super::logins::LoginScope;
use super::plan::{Plan, Task};
use super::second_round::SecondRound;
use super::send_task::{Sending, TaskSender};
use crate::judge::{control_access, proves_life, step_holds};
use crate::ledger::Role;
use crate::observation::{Access, Observation, Reason};
use crate::text::Name;

/// A session's answer waits for the requests that overlapped with it, and meanwhile another task uses its job.
const TASKS_PER_JOB_WITH_SESSIONS: usize = 2;

pub struct TaskRunner<'d> {
    pub plan: &'d Plan<'d>,
    pub dispatcher: &'d Dispatcher<'d>,
    pub sender: TaskSender<'d>,
    pub liveness: RefCell<LivenessTracker<'d>>,
    pub tasks_at_once: usize,
    second_round: SecondRound<'d>,
    /// The position of each sequence's first task, by the sequence's id.
    sequence_starts: HashMap<&'d Name, usize>,
}

/// The answers to one task: one for each of its callers, and then one for each of its controls.
pub struct Answers {
    task: usize,
    observations: Vec<Observation>,
}

/// Whether the task's only caller was told no, in a way that its step does not allow for.
pub fn was_turned_away(task: &Task<'_>, answers: &Answers) -> bool {
    let is_a_no = |answer: &Observation| answer.access.is_withheld() || answer.reason == Some(Reason::NoSession);
    let mut answered = task.callers.iter().filter_map(|caller| caller.expected).zip(&answers.observations);
    answered.any(|(expected, answer)| is_a_no(answer) && !step_holds(expected, answer))
}

impl<'d> TaskRunner<'d> {
    pub fn new(plan: &'d Plan<'d>, dispatcher: &'d Dispatcher<'d>) -> Self {
        let in_sequences = plan.tasks.iter().enumerate().filter_map(|(index, task)| Some((task.sequence()?, index)));
        let (jobs, declaration) = (dispatcher.pace.jobs, &dispatcher.suite.declaration);
        let has_sessions = declaration.identities.values().any(|identity| identity.session().is_some());
        Self {
            plan,
            dispatcher,
            sender: TaskSender::new(plan, dispatcher),
            liveness: LivenessTracker::new(plan, declaration).into(),
            tasks_at_once: if has_sessions && jobs > 1 { jobs * TASKS_PER_JOB_WITH_SESSIONS } else { jobs },
            second_round: SecondRound::new(dispatcher),
            sequence_starts: in_sequences.rev().collect(),
        }
    }

    /// Returns the task's callers and then its controls, in the order in which they send.
    fn sendings(&self, index: usize) -> impl Iterator<Item = Sending<'d>> {
        let (task, login_scope) = (&self.plan.tasks[index], self.login_scope_of(index));
        let callers = task.callers.iter().map(move |&caller| Sending::by(caller, login_scope));
        callers.chain(task.controls.iter().map(move |&imitated| Sending::imitating(imitated, login_scope)))
    }

    fn login_scope_of(&self, index: usize) -> LoginScope {
        let task = &self.plan.tasks[index];
        let sequence = task.sequence().filter(|_| task.step.is_some());
        sequence.map_or(LoginScope::Task(index), |id| LoginScope::Sequence(self.sequence_starts[id]))
    }

    pub async fn send_task(&self, index: usize) -> Answers {
        let task = &self.plan.tasks[index];
        let mut label = self.dispatcher.label_of(task);
        let mut observations = Vec::with_capacity(task.callers.len() + task.controls.len());
        for sending in self.sendings(index) {
            label.role = sending.caller.map_or(Role::Control, |_| task.role);
            observations.push(self.sender.send(task, &label, sending).await);
            self.dispatcher.progress.request_done();
        }
        if observations[..task.callers.len()].iter().any(Observation::was_sent) {
            let mut accesses =
                self.sendings(index).zip(&observations).map(|(sending, answer)| self.access(sending, answer));
            self.dispatcher.stop.note_request(accesses.any(Access::is_answer));
        }
        Answers { task: index, observations }
    }

    fn access(&self, sending: Sending<'_>, answer: &Observation) -> Access {
        let identities = &self.dispatcher.suite.declaration.identities;
        let imitated = sending.sender.identity().filter(|_| sending.caller.is_none());
        imitated.map_or(answer.access, |imitated| control_access(answer, &identities[imitated]))
    }

    /// Whether this request went unanswered in a way that a second round may mend.
    fn is_gap(&self, sending: Sending<'_>, answer: &Observation) -> bool {
        self.access(sending, answer) == answer.access
            && self.second_round.applies_to(answer, sending.caller.and_then(|caller| caller.expected))
    }

    pub fn has_gaps(&self, answers: &Answers) -> bool {
        let task = &self.plan.tasks[answers.task];
        let mut observations = self.sendings(answers.task).zip(&answers.observations);
        task.request.is_read()
            && task.role != Role::Teardown
            && observations.any(|(sending, answer)| self.is_gap(sending, answer))
    }

    /// Sends the unanswered reads again, and returns whether any of them was answered this time.
    async fn fill_gaps(&self, waiting: &mut [Answers]) -> bool {
        let fill = async |answers: &mut Answers| {
            let (task, mut filled) = (&self.plan.tasks[answers.task], false);
            let mut label = self.second_round.label(&self.dispatcher.label_of(task));
            for (sending, answer) in self.sendings(answers.task).zip(&mut answers.observations) {
                if self.is_gap(sending, answer) && !self.dispatcher.stop.has_stopped() {
                    label.role = sending.caller.map_or(Role::Control, |_| task.role);
                    *answer = self.sender.send(task, &label, sending).await;
                    filled |= !self.is_gap(sending, answer);
                }
            }
            filled
        };
        let rounds = stream::iter(waiting).map(fill).buffer_unordered(self.tasks_at_once);
        rounds.fold(false, async |any, filled| any || filled).await
    }

    /// Sends the task's follow-ups, and notes what each signed-in caller's answer says about its life.
    pub async fn finish(&self, Answers { task: index, mut observations }: Answers) {
        let (task, dispatcher) = (&self.plan.tasks[index], self.dispatcher);
        let identities = &dispatcher.suite.declaration.identities;
        let controls = observations.split_off(task.callers.len());
        let results = task.callers.iter().zip(observations);
        let mut results: Vec<_> =
            results.map(|(&caller, answer)| CallerResult { caller, answer, proves_life: false }).collect();
        results.iter().for_each(|result| self.sender.note_step(task, result.caller, &result.answer));
        for follow_up in &task.follow_ups {
            let called_for = |result: &CallerResult<'_>| {
                follow_up.sender.identity() == Some(result.caller.identity)
                    && (follow_up.if_access)(result.answer.access)
            };
            if results.iter().any(called_for) {
                self.sender.follow_up(task, follow_up, self.login_scope_of(index)).await;
            }
            dispatcher.progress.request_done();
        }

        let identity_of = |result: &CallerResult<'_>| &identities[result.caller.identity];
        let withheld_from_anonymous =
            results.iter().any(|result| !identity_of(result).has_credentials() && result.answer.access.is_withheld());
        results.retain(|result| identity_of(result).is_signed_in());
        for result in &mut results {
            let mut imitated = task.controls.iter().map(|&imitated| &identities[imitated]).zip(&controls);
            let control = imitated.find(|(imitated, _)| imitated.shape == identity_of(result).shape);
            let control = control.map(|(imitated, answer)| control_access(answer, imitated));
            result.proves_life =
                task.is_independent_read() && proves_life(result.answer.access, control, withheld_from_anonymous);
        }
        self.liveness.borrow_mut().note(index, &results);
    }

    /// Sends a read that later work depends on. If it goes unanswered, its second round follows straight away.
    pub async fn send_with_second_round(
        &self,
        task: &Task<'_>,
        label: &EventLabel,
        sending: Sending<'_>,
    ) -> Observation {
        let mut answer = self.sender.send(task, label, sending).await;
        if self.is_gap(sending, &answer) {
            let again = async || {
                answer = self.sender.send(task, &self.second_round.label(label), sending).await;
                !self.is_gap(sending, &answer)
            };
            self.second_round.after_a_pause(again).await;
        }
        answer
    }

    pub async fn finish_after_a_second_round(&self, waiting: &mut Vec<Answers>) {
        if !waiting.is_empty() {
            self.second_round.after_a_pause(async || self.fill_gaps(waiting).await).await;
        }
        for answers in waiting.drain(..) {
            self.finish(answers).await;
        }
    }
}
