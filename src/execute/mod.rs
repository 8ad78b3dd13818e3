//! Drives a plan: order, retries, logins, controls, proofs of life and teardown. It records, and makes no finding.

mod baseline;
mod dispatch;
mod liveness;
mod login_attempt;
mod logins;
mod pages;
mod plan;
mod preview;
mod provenance;
mod recording;
mod scheduler;
mod second_round;
mod sending;

use std::time::Duration;

pub use baseline::{BaselineSource, ResolvedBaseline};
pub use plan::{Alteration, Caller, FollowUp, Plan, Task};
pub use preview::Preview;
pub use provenance::Provenance;
pub use recording::{OpenRun, RunContext, RunHeader, described, record, record_unsent};

use crate::judge::Ending;
use crate::ledger::{Role, RunWriter};
use crate::probe::Prober;
use crate::runtime::Signals;
use crate::suite::Suite;
use crate::text::Name;
use dispatch::Dispatcher;
use scheduler::Scheduler;

#[derive(Clone, Copy)]
pub struct Pace {
    pub jobs: usize,
    pub retries: u32,
    /// The least time from the start of one request to the start of the next.
    pub interval: Option<Duration>,
    pub wait_for_target: Option<Duration>,
}

/// Whoever shows the user what is going on.
pub trait Progress {
    fn notice(&self, message: &str);
    fn starting(&self, requests: usize);
    fn request_done(&self);
}

struct Execution<'e> {
    suite: &'e Suite,
    prober: &'e Prober<'e>,
    writer: &'e RunWriter,
    pace: Pace,
    progress: &'e dyn Progress,
}

impl Execution<'_> {
    /// After a signal, teardown is sent and whatever else remains is recorded as not sent. A second signal ends teardown too.
    async fn run(&self, plan: &Plan<'_>, signals: &mut Signals) -> Ending {
        let dispatcher = Dispatcher::new(self);
        let mut work = std::pin::pin!(self.run_plan(plan, &dispatcher));
        let mut first_signal = None;
        loop {
            tokio::select! {
                biased;
                signal = signals.next() => {
                    if first_signal.is_none() && plan.tasks.iter().any(|task| task.role == Role::Teardown) {
                        self.progress.notice("interrupted; tearing down (signal again to skip that)");
                    }
                    first_signal.get_or_insert(signal);
                    dispatcher.interrupt();
                }
                () = &mut work => break,
            }
        }
        first_signal
            .map_or(if dispatcher.has_stopped() { Ending::StoppedEarly } else { Ending::Completed }, Ending::Signalled)
    }

    async fn run_plan(&self, plan: &Plan<'_>, dispatcher: &Dispatcher<'_>) {
        if let Some(patience) = self.pace.wait_for_target
            && !dispatcher.wait_for_target(patience).await
        {
            self.progress.notice("the target did not answer within --wait-for-target");
        }
        self.progress.starting(plan.requests());
        Scheduler::new(plan, dispatcher).run().await;
    }

    fn name_of(&self, identity: usize) -> &Name {
        self.suite.declaration.identities.get_index(identity).expect("plans name declared identities").0
    }
}
