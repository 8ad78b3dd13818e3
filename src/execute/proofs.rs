//! Sends what the liveness tracker asks for: controls, repeats of proofs, and the reads to replace after a new login.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use futures_util::{StreamExt, stream};

use super::dispatch::EventLabel;
use super::liveness::{Probe, Relogin};
use super::logins::LoginScope;
use super::send_task::Sending;
use super::task_runner::TaskRunner;
use crate::judge::control_access;
use crate::ledger::{ResendReason, Role};
use crate::observation::{Access, Observation};

impl<'d> TaskRunner<'d> {
    /// Repeats the proofs that are due before the task at `next`, and logs in again whoever they show to be dead.
    pub async fn confirm_life(&self, next: usize) {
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

    /// Sends controls on the reads that could prove an identity live. A map has no expectations, so only its answers
    /// show where a control is needed.
    pub async fn seek_proofs(&self) {
        let identities = &self.dispatcher.suite.declaration.identities;
        let mut sent: HashMap<_, Access> = HashMap::new();
        let candidates = self.liveness.borrow_mut().proof_candidates();
        for reads in candidates {
            for (index, caller) in reads {
                let (task, identity) = (&self.plan.tasks[index], &identities[caller.identity]);
                if let Entry::Vacant(unsent) = sent.entry((index, identity.shape)) {
                    let label = EventLabel { role: Role::Control, ..self.dispatcher.label_of(task) };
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
        let label = EventLabel { role, occasion: Some(occasion), ..self.dispatcher.label_of(task) };
        let login_scope = if role == Role::Proof { LoginScope::Repeat } else { LoginScope::Task(index) };
        self.send_with_second_round(task, &label, Sending::by(caller, login_scope)).await
    }
}
