//! Decides the order of a plan's tasks, and which of them overlap. After a stop, the scheduler still visits the
//! remaining tasks and records them as not sent, so teardown runs however the run ends.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::VecDeque;
use std::iter;
use std::ops::Range;

use futures_util::{StreamExt, stream};
use tokio::sync::RwLock;

use super::dispatch::Dispatcher;
use super::plan::{Plan, Task};
use super::task_runner::{Answers, TaskRunner, was_turned_away};
use crate::gate::Ending;
use crate::ledger::Role;
use crate::runtime::Signals;

pub struct Scheduler<'d> {
    runner: TaskRunner<'d>,
    /// Each step shares this lock until its answer is noted. A new login takes it alone, or it could vouch for an
    /// answer that was still on its way from the dead one.
    steps_under_way: RwLock<()>,
}

impl<'d> Scheduler<'d> {
    pub fn new(plan: &'d Plan<'d>, dispatcher: &'d Dispatcher<'d>) -> Self {
        Self { runner: TaskRunner::new(plan, dispatcher), steps_under_way: RwLock::default() }
    }

    /// After a signal, teardown is sent and the rest is recorded as not sent. A second signal ends teardown too.
    pub async fn run(&self, signals: &mut Signals) -> Ending {
        let TaskRunner { plan, dispatcher, .. } = self.runner;
        let (tears_down, mut first_signal) = (plan.tasks.iter().any(|task| task.role == Role::Teardown), None);
        let note = |signal| _ = first_signal.get_or_insert(signal);
        dispatcher.until_done(self.run_stages(), signals, tears_down, note).await;
        dispatcher.ending(first_signal)
    }

    async fn run_stages(&self) {
        let TaskRunner { plan, dispatcher, .. } = self.runner;
        if let Some(max_wait) = dispatcher.pace.wait_for_target
            && !dispatcher.wait_for_target(max_wait).await
        {
            dispatcher.progress.notice("the target did not answer within --wait-for-target");
        }
        dispatcher.progress.starting(plan.requests());
        let (mut next, mut waiting) = (0, Vec::new());
        for stage in plan.stages() {
            let tasks = next..next + stage.len();
            next = tasks.end;
            if stage[0].is_independent_read() {
                self.send_reads(tasks, &mut waiting).await;
            } else {
                self.send_sequences(tasks).await;
            }
            self.runner.seek_proofs().await;
            self.runner.confirm_life(next).await;
        }
    }

    /// `waiting` holds the reads that await their second round.
    async fn send_reads(&self, tasks: Range<usize>, waiting: &mut Vec<Answers>) {
        let (runner, unsent, unanswered) = (&self.runner, RefCell::new(tasks.clone()), RefCell::new(&mut *waiting));
        // A task's future is large, so each job keeps one for all its tasks.
        let job = async |_| {
            for index in iter::from_fn(|| unsent.borrow_mut().next()) {
                match runner.send_task(index).await {
                    answers if runner.has_gaps(&answers) => unanswered.borrow_mut().push(answers),
                    answers => runner.finish(answers).await,
                }
            }
        };
        stream::iter(0..runner.tasks_at_once.min(tasks.len())).for_each_concurrent(None, job).await;
        // A read cannot wait beyond the next write or step, which may remove its object.
        if !runner.plan.tasks.get(tasks.end).is_some_and(Task::is_independent_read) {
            runner.finish_after_a_second_round(waiting).await;
        }
    }

    /// Sends each sequence's tasks in order, and the sequences beside each other. A write by itself is the simplest case.
    ///
    /// A busy target falls behind with the work that it does after a write, and removing the object meanwhile can leave
    /// its data broken. So teardowns wait in a queue that is as long as the number of sequences under way.
    async fn send_sequences(&self, stage: Range<usize>) {
        let (tasks, positions) = (&self.runner.plan.tasks, Vec::from_iter(stage.clone()));
        let mut sequences = Vec::from_iter(positions.chunk_by(|a, b| tasks[*a].sequence() == tasks[*b].sequence()));
        let at_once = if self.runner.sender.logins.has_one_for_each_check() { 1 } else { self.runner.tasks_at_once };
        // The longest goes first, so that it does not run on alone at the end.
        sequences.sort_by_key(|steps| Reverse(if at_once > 1 { steps.len() } else { 0 }));
        let send = async |steps: &[usize]| {
            for index in steps {
                self.send_step(*index, stage.start + 1).await;
            }
        };
        let teardowns = &RefCell::new(VecDeque::new());
        let send = &send;
        let parts =
            sequences.into_iter().map(|it| it.split_at(it.partition_point(|i| tasks[*i].role != Role::Teardown)));
        let send_steps = async |(steps, teardown)| {
            send(steps).await;
            teardowns.borrow_mut().push_back(teardown);
            let is_one_due = teardowns.borrow().len() >= at_once;
            let due = teardowns.borrow_mut().pop_front_if(|_| is_one_due);
            send(due.unwrap_or_default()).await;
        };
        stream::iter(parts).for_each_concurrent(at_once, send_steps).await;
        stream::iter(teardowns.take()).for_each_concurrent(at_once, send).await;
    }

    /// `next` is the position before which every task is known to be done.
    async fn send_step(&self, index: usize, next: usize) {
        let runner = &self.runner;
        let (task, logins) = (&runner.plan.tasks[index], &runner.sender.logins);
        for is_the_first_try in [true, false] {
            let under_way = self.steps_under_way.read().await;
            let (sign_outs, answers) = (logins.sign_outs(task), runner.send_task(index).await);
            let is_unclean = task.role == Role::Teardown && is_the_first_try && was_turned_away(task, &answers);
            if runner.has_gaps(&answers) {
                runner.finish_after_a_second_round(&mut vec![answers]).await;
            } else {
                runner.finish(answers).await;
            }
            drop(under_way);
            if (task.is_concurrent() || is_unclean) && runner.liveness.borrow().needs_an_answer_now() {
                let _alone = self.steps_under_way.write().await;
                runner.confirm_life(next).await;
            }
            if is_unclean && runner.dispatcher.stop.has_stopped() {
                // A request that was given up may have taken the session's next cookie with it.
                logins.sign_out_unless_done_before(task).await;
            }
            if !is_unclean || logins.sign_outs(task) == sign_outs {
                return;
            }
        }
    }
}
