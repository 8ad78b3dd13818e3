//! Runs a plan's tasks in order. After a stop, the scheduler still visits the remaining tasks and records them as not
//! sent, so teardown runs however the run ends.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use futures_util::{StreamExt, stream};

use super::dispatch::{Dispatcher, EventLabel};
use super::liveness::{CallerResult, LivenessTracker, Probe, Relogin};
use super::logins::LoginScope;
use super::plan::{Plan, Task};
use super::second_round::SecondRound;
use super::send_task::{Sending, TaskSender};
use crate::gate::Ending;
use crate::judge::{control_access, proves_life};
use crate::ledger::{ResendReason, Role};
use crate::observation::{Access, Observation};
use crate::runtime::Signals;
use crate::text::Name;

pub struct Scheduler<'d> {
    plan: &'d Plan<'d>,
    dispatcher: &'d Dispatcher<'d>,
    sender: TaskSender<'d>,
    second_round: SecondRound<'d>,
    /// The position of each sequence's first task, by the sequence's id.
    sequence_starts: HashMap<&'d Name, usize>,
}

/// The answers to one task: one for each of its callers, and then one for each of its controls.
struct Answers {
    task: usize,
    observations: Vec<Observation>,
}

impl<'d> Scheduler<'d> {
    pub fn new(plan: &'d Plan<'d>, dispatcher: &'d Dispatcher<'d>) -> Self {
        let in_sequences = plan.tasks.iter().enumerate().filter_map(|(index, task)| Some((task.sequence()?, index)));
        let (sender, second_round) = (TaskSender::new(plan, dispatcher), SecondRound::new(dispatcher));
        Self { plan, dispatcher, sender, second_round, sequence_starts: in_sequences.rev().collect() }
    }

    /// After a signal, teardown is sent and the rest is recorded as not sent. A second signal ends teardown too.
    pub async fn run(&self, signals: &mut Signals) -> Ending {
        let (tears_down, mut first_signal) = (self.plan.tasks.iter().any(|task| task.role == Role::Teardown), None);
        let note = |signal| _ = first_signal.get_or_insert(signal);
        self.dispatcher.until_done(self.run_stages(), signals, tears_down, note).await;
        self.dispatcher.ending(first_signal)
    }

    async fn run_stages(&self) {
        let dispatcher = self.dispatcher;
        if let Some(max_wait) = dispatcher.pace.wait_for_target
            && !dispatcher.wait_for_target(max_wait).await
        {
            dispatcher.progress.notice("the target did not answer within --wait-for-target");
        }
        dispatcher.progress.starting(self.plan.requests());
        let jobs = dispatcher.pace.jobs;
        let mut liveness = LivenessTracker::new(self.plan, &dispatcher.suite.declaration);
        let (mut next, mut waiting) = (0, Vec::new());
        for stage in self.plan.stages() {
            let tasks = stream::iter(next..next + stage.len()).map(async |index| match self.send_task(index).await {
                answers if self.has_gaps(&answers) => Err(answers),
                answers => Ok((index, self.finish(answers).await)),
            });
            let mut results = tasks.buffer_unordered(jobs);
            while let Some(result) = results.next().await {
                result.map_or_else(|answers| waiting.push(answers), |(index, callers)| liveness.note(index, &callers));
            }
            next += stage.len();
            // A read cannot wait beyond the next write or step, which may remove its object.
            let may_wait =
                stage[0].is_independent_read() && self.plan.tasks.get(next).is_some_and(Task::is_independent_read);
            if !may_wait && !waiting.is_empty() {
                self.second_round.after_a_pause(async || self.fill_gaps(&mut waiting).await).await;
                for answers in waiting.drain(..) {
                    liveness.note(answers.task, &self.finish(answers).await);
                }
            }
            self.seek_proofs(&mut liveness).await;
            let repeats = stream::iter(liveness.repeats_due_before(next));
            let repeats = repeats.map(async |(proof, occasion)| {
                (proof.1.identity, occasion, self.resend(proof, Role::Proof, occasion).await)
            });
            for (identity, occasion, answer) in repeats.buffer_unordered(jobs).collect::<Vec<_>>().await {
                liveness.note_repeat(identity, occasion, &answer);
            }
            for relogin in liveness.relogins() {
                self.log_in_again(relogin).await;
            }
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

    async fn send_task(&self, index: usize) -> Answers {
        let task = &self.plan.tasks[index];
        let mut label = self.dispatcher.label(task.subject.clone(), task.role, task.request);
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

    fn has_gaps(&self, answers: &Answers) -> bool {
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
            let mut label =
                self.second_round.label(&self.dispatcher.label(task.subject.clone(), task.role, task.request));
            for (sending, answer) in self.sendings(answers.task).zip(&mut answers.observations) {
                if self.is_gap(sending, answer) && !self.dispatcher.stop.has_stopped() {
                    label.role = sending.caller.map_or(Role::Control, |_| task.role);
                    *answer = self.sender.send(task, &label, sending).await;
                    filled |= !self.is_gap(sending, answer);
                }
            }
            filled
        };
        let rounds = stream::iter(waiting).map(fill).buffer_unordered(self.dispatcher.pace.jobs);
        rounds.fold(false, async |any, filled| any || filled).await
    }

    /// Sends the task's follow-ups. Returns the result of each signed-in caller, with whether it proves life.
    async fn finish(&self, Answers { task: index, mut observations }: Answers) -> Vec<CallerResult<'d>> {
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
        results
    }

    /// Sends a read that later work depends on. If it goes unanswered, its second round follows straight away.
    async fn send_with_second_round(&self, task: &Task<'_>, label: &EventLabel, sending: Sending<'_>) -> Observation {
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

    /// Sends controls on the reads that could prove an identity live. A map has no expectations, so only its answers
    /// show where a control is needed.
    async fn seek_proofs(&self, liveness: &mut LivenessTracker<'d>) {
        let identities = &self.dispatcher.suite.declaration.identities;
        let mut sent: HashMap<_, Access> = HashMap::new();
        for reads in liveness.proof_candidates() {
            for (index, caller) in reads {
                let (task, identity) = (&self.plan.tasks[index], &identities[caller.identity]);
                if let Entry::Vacant(unsent) = sent.entry((index, identity.shape)) {
                    let label = self.dispatcher.label(task.subject.clone(), Role::Control, task.request);
                    let answer = self.send_with_second_round(
                        task,
                        &label,
                        Sending::imitating(caller.identity, LoginScope::Repeat),
                    );
                    unsent.insert(control_access(&answer.await, identity));
                }
                if sent[&(index, identity.shape)].is_withheld() {
                    liveness.note_proof((index, caller));
                    break;
                }
            }
        }
    }

    async fn log_in_again(&self, relogin: Relogin<'d>) {
        let dispatcher = self.dispatcher;
        dispatcher
            .progress
            .notice(&format!("{} seems signed out, and logs in again", dispatcher.name_of(relogin.identity)));
        self.sender.logins.sign_out(relogin.identity).await;
        let Some((doubtful, proof)) = relogin.repeats else { return };
        let reads = stream::iter(doubtful);
        reads
            .for_each_concurrent(dispatcher.pace.jobs, async |probe| {
                _ = self.resend(probe, self.plan.tasks[probe.0].role, ResendReason::AfterLogin).await
            })
            .await;
        if let Some(proof) = proof {
            self.resend(proof, Role::Proof, ResendReason::AfterLogin).await;
        }
    }

    async fn resend(&self, (index, caller): Probe<'d>, role: Role, occasion: ResendReason) -> Observation {
        let task = &self.plan.tasks[index];
        let mut label = self.dispatcher.label(task.subject.clone(), role, task.request);
        label.occasion = Some(occasion);
        let login_scope = if role == Role::Proof { LoginScope::Repeat } else { LoginScope::Task(index) };
        self.send_with_second_round(task, &label, Sending::by(caller, login_scope)).await
    }
}
