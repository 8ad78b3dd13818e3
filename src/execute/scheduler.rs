//! Runs a plan's tasks in order. After a stop, the scheduler still visits the remaining tasks and records them as not
//! sent, so teardown runs however the run ends.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;

use futures_util::{StreamExt, stream};
use tokio::sync::RwLock;

use super::dispatch::{Dispatcher, EventLabel};
use super::liveness::{CallerResult, LivenessTracker, Probe, Relogin};
use super::logins::LoginScope;
use super::plan::{Plan, Task};
use super::second_round::SecondRound;
use super::send_task::{Sending, TaskSender};
use crate::gate::Ending;
use crate::judge::{control_access, proves_life, step_holds};
use crate::ledger::{ResendReason, Role};
use crate::observation::{Access, Observation, Reason};
use crate::runtime::Signals;
use crate::text::Name;

/// A session's answer waits for the requests that overlapped with it, and meanwhile another task uses its job.
const TASKS_PER_JOB_WITH_SESSIONS: usize = 2;

pub struct Scheduler<'d> {
    plan: &'d Plan<'d>,
    dispatcher: &'d Dispatcher<'d>,
    sender: TaskSender<'d>,
    second_round: SecondRound<'d>,
    /// The position of each sequence's first task, by the sequence's id.
    sequence_starts: HashMap<&'d Name, usize>,
    liveness: RefCell<LivenessTracker<'d>>,
    /// Each step shares this lock until its answer is noted. A new login takes it alone, or it could vouch for an
    /// answer that was still on its way from the dead one.
    steps_under_way: RwLock<()>,
    tasks_at_once: usize,
}

/// The answers to one task: one for each of its callers, and then one for each of its controls.
struct Answers {
    task: usize,
    observations: Vec<Observation>,
}

/// Whether the task's only caller was told no, in a way that its step does not allow for.
fn was_turned_away(task: &Task<'_>, answers: &Answers) -> bool {
    let is_a_no = |answer: &Observation| answer.access.is_withheld() || answer.reason == Some(Reason::NoSession);
    let mut answered = task.callers.iter().filter_map(|caller| caller.expected).zip(&answers.observations);
    answered.any(|(expected, answer)| is_a_no(answer) && !step_holds(expected, answer))
}

impl<'d> Scheduler<'d> {
    pub fn new(plan: &'d Plan<'d>, dispatcher: &'d Dispatcher<'d>) -> Self {
        let in_sequences = plan.tasks.iter().enumerate().filter_map(|(index, task)| Some((task.sequence()?, index)));
        let (sender, second_round) = (TaskSender::new(plan, dispatcher), SecondRound::new(dispatcher));
        let (jobs, declaration) = (dispatcher.pace.jobs, &dispatcher.suite.declaration);
        let has_sessions = declaration.identities.values().any(|identity| identity.session().is_some());
        Self {
            plan,
            dispatcher,
            sender,
            second_round,
            sequence_starts: in_sequences.rev().collect(),
            liveness: LivenessTracker::new(plan, declaration).into(),
            steps_under_way: RwLock::default(),
            tasks_at_once: if has_sessions && jobs > 1 { jobs * TASKS_PER_JOB_WITH_SESSIONS } else { jobs },
        }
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
        let (mut next, mut waiting) = (0, Vec::new());
        for stage in self.plan.stages() {
            let tasks = next..next + stage.len();
            next = tasks.end;
            if stage[0].is_independent_read() {
                self.send_reads(tasks, &mut waiting).await;
            } else {
                self.send_sequences(tasks).await;
            }
            self.seek_proofs().await;
            self.confirm_life(next).await;
        }
    }

    /// `waiting` holds the reads that await their second round.
    async fn send_reads(&self, tasks: Range<usize>, waiting: &mut Vec<Answers>) {
        let send = async |index| match self.send_task(index).await {
            answers if self.has_gaps(&answers) => Some(answers),
            answers => {
                self.finish(answers).await;
                None
            }
        };
        let mut results = stream::iter(tasks.clone()).map(send).buffer_unordered(self.tasks_at_once);
        while let Some(unanswered) = results.next().await {
            waiting.extend(unanswered);
        }
        // A read cannot wait beyond the next write or step, which may remove its object.
        if !self.plan.tasks.get(tasks.end).is_some_and(Task::is_independent_read) {
            self.finish_after_a_second_round(waiting).await;
        }
    }

    async fn finish_after_a_second_round(&self, waiting: &mut Vec<Answers>) {
        if !waiting.is_empty() {
            self.second_round.after_a_pause(async || self.fill_gaps(waiting).await).await;
        }
        for answers in waiting.drain(..) {
            self.finish(answers).await;
        }
    }

    /// Sends each sequence's tasks in order, and the sequences beside each other. A write by itself is the simplest case.
    async fn send_sequences(&self, tasks: Range<usize>) {
        let positions = Vec::from_iter(tasks.clone());
        let sequences = positions.chunk_by(|a, b| self.plan.tasks[*a].sequence() == self.plan.tasks[*b].sequence());
        let mut sequences = Vec::from_iter(sequences);
        let at_once = if self.sender.logins.has_one_for_each_check() { 1 } else { self.tasks_at_once };
        // The longest goes first, so that it does not run on alone at the end.
        sequences.sort_by_key(|steps| Reverse(if at_once > 1 { steps.len() } else { 0 }));
        let send = async |steps: &[usize]| {
            for index in steps {
                self.send_step(*index, tasks.start + 1).await;
            }
        };
        stream::iter(sequences).for_each_concurrent(at_once, send).await;
    }

    /// `next` is the position before which every task is known to be done.
    async fn send_step(&self, index: usize, next: usize) {
        let (task, logins) = (&self.plan.tasks[index], &self.sender.logins);
        for is_the_first_try in [true, false] {
            let under_way = self.steps_under_way.read().await;
            let (sign_outs, answers) = (logins.sign_outs(task), self.send_task(index).await);
            let is_unclean = task.role == Role::Teardown && is_the_first_try && was_turned_away(task, &answers);
            if self.has_gaps(&answers) {
                self.finish_after_a_second_round(&mut vec![answers]).await;
            } else {
                self.finish(answers).await;
            }
            drop(under_way);
            if (task.is_concurrent() || is_unclean) && self.liveness.borrow().needs_an_answer_now() {
                let _alone = self.steps_under_way.write().await;
                self.confirm_life(next).await;
            }
            if is_unclean && self.dispatcher.stop.has_stopped() {
                // A request that was given up may have taken the session's next cookie with it.
                logins.sign_out_unless_done_before(task).await;
            }
            if !is_unclean || logins.sign_outs(task) == sign_outs {
                return;
            }
        }
    }

    /// Repeats the proofs that are due before the task at `next`, and logs in again whoever they show to be dead.
    async fn confirm_life(&self, next: usize) {
        let repeats = stream::iter(self.liveness.borrow_mut().repeats_due_before(next));
        let repeats = repeats.map(async |(proof, occasion)| {
            (proof.1.identity, occasion, self.resend(proof, Role::Proof, occasion).await)
        });
        for (identity, occasion, answer) in repeats.buffer_unordered(self.tasks_at_once).collect::<Vec<_>>().await {
            self.liveness.borrow_mut().note_repeat(identity, occasion, &answer);
        }
        let relogins = self.liveness.borrow_mut().relogins();
        for relogin in relogins {
            self.log_in_again(relogin).await;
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
        let rounds = stream::iter(waiting).map(fill).buffer_unordered(self.tasks_at_once);
        rounds.fold(false, async |any, filled| any || filled).await
    }

    /// Sends the task's follow-ups, and notes what each signed-in caller's answer says about its life.
    async fn finish(&self, Answers { task: index, mut observations }: Answers) {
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
    async fn seek_proofs(&self) {
        let identities = &self.dispatcher.suite.declaration.identities;
        let mut sent: HashMap<_, Access> = HashMap::new();
        let candidates = self.liveness.borrow_mut().proof_candidates();
        for reads in candidates {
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
                    self.liveness.borrow_mut().note_proof((index, caller));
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
            .for_each_concurrent(self.tasks_at_once, async |probe| {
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
