//! Records a run from its first event to its seal, for every command that sends requests.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{iter, thread};

use serde_json::Value;
use tokio::runtime::Runtime;

use super::conversation::RecordedConversation;
use super::dispatch::Dispatcher;
use super::scheduler::Scheduler;
use super::{Conversation, Pace, Plan, Preview};
use crate::api::Operation;
use crate::coverage::Coverage;
use crate::error::Result;
use crate::exit::Exit;
use crate::gate::Ending;
use crate::git::{Provenance, is_in_a_public_repository};
use crate::history::{self, Reference, Run, RunFilter};
use crate::judge::{Evidence, IdentityStatus};
use crate::ledger::{
    Event, IdentitySummary, Ledger, PlanSummary, ProbeEvent, Record, RunState, RunWriter, Start, Verb,
};
use crate::probe::Prober;
use crate::progress::Progress;
use crate::runtime::{self, Signals};
use crate::suite::Suite;
use crate::text::Name;

/// The options that all commands that send requests have in common.
#[derive(Clone)]
pub struct RunContext<'l> {
    pub ledger: PathBuf,
    pub provenance: Provenance,
    pub label: Option<String>,
    pub allow_commands: bool,
    pub prove_liveness: bool,
    pub pace: Pace,
    pub progress: &'l dyn Progress,
    /// Creates the directories for the outputs. This is called last, so that a rejected run leaves nothing behind.
    pub prepare: &'l dyn Fn() -> Result<()>,
}

/// What a command wants recorded before the first request.
pub struct RunHeader {
    pub verb: Verb,
    /// The subjects that a partial run selected, or `None` for a whole run.
    pub selected: Option<Vec<Name>>,
    pub flags: Value,
    pub records: Vec<Record>,
    pub skipped: Vec<ProbeEvent>,
}

/// A run whose requests are all stored, and that awaits its judgements.
pub struct OpenRun {
    pub ledger: Ledger,
    /// The run, whose `state` is already what the seal will record.
    pub run: Run,
    pub ending: Ending,
    pub writer: RunWriter,
    folded: Folded,
}

/// The evidence of the probes stored so far. The writer thread adds to it while the run goes on, which saves reading
/// them back afterwards.
type Folded = Arc<Mutex<Evidence>>;

/// Starts a run in the ledger and sends the plan. The caller judges the answers and seals the run.
pub fn record(suite: &Suite, plan: &Plan<'_>, context: &RunContext<'_>, header: RunHeader) -> Result<OpenRun> {
    let send = |dispatcher: &Dispatcher<'_>, runtime: &Runtime, signals: &mut Signals| {
        runtime.block_on(Scheduler::new(plan, dispatcher).run(signals))
    };
    record_with(suite, &Preview::of(plan, &suite.declaration), context, header, send)
}

/// Like `record`, for requests that are chosen one by one.
pub fn record_conversation(
    suite: &Suite,
    context: &RunContext<'_>,
    header: RunHeader,
    converse: impl FnOnce(&dyn Conversation),
) -> Result<OpenRun> {
    record_with(suite, &Preview::of_logins(&suite.declaration), context, header, |dispatcher, runtime, signals| {
        let conversation = RecordedConversation::new(dispatcher, runtime, signals);
        converse(&conversation);
        conversation.ending()
    })
}

fn record_with(
    suite: &Suite,
    preview: &Preview<'_>,
    context: &RunContext<'_>,
    header: RunHeader,
    send: impl FnOnce(&Dispatcher<'_>, &Runtime, &mut Signals) -> Ending,
) -> Result<OpenRun> {
    if !context.allow_commands {
        preview.reject_commands()?;
    }
    let prober = Prober::new(suite, !is_in_a_public_repository())?;
    (context.prepare)()?;
    let runtime = runtime::start()?;
    let mut signals = Signals::catch(&runtime)?;

    let verb = header.verb;
    let (mut writer, folded) = open(suite, context, header)?;
    for proxy in prober.proxies() {
        context.progress.notice(&format!("sending through the proxy {proxy}, which the environment names"));
    }
    // The user of `learn` has acknowledged its writes, and would be told of them anew in every round.
    if verb != Verb::Learn {
        preview.announce(context.progress);
    }
    let dispatcher = Dispatcher::new(suite, &prober, &writer, context.pace, context.progress);
    let ending = send(&dispatcher, &runtime, &mut signals);
    // A name lookup that hangs would otherwise hold up the end of the process.
    runtime.shutdown_background();

    writer.flush()?;
    OpenRun::of(writer, folded, context, ending)
}

/// Opens a run that sends nothing and only records judgements.
pub fn record_unsent(suite: &Suite, context: &RunContext<'_>, header: RunHeader, ending: Ending) -> Result<OpenRun> {
    (context.prepare)()?;
    let (writer, folded) = open(suite, context, header)?;
    OpenRun::of(writer, folded, context, ending)
}

fn open(suite: &Suite, context: &RunContext<'_>, header: RunHeader) -> Result<(RunWriter, Folded)> {
    let start = start(suite, context, &header);
    let (declaration, summary) = (&suite.declaration, plan_summary(suite, header.selected));
    let folded = Folded::default();
    let shared = folded.clone();
    let fold = move |event| shared.lock().expect("a panic ends the process").add(event);
    // Serializing a large declaration takes as long as creating the ledger, so the two overlap.
    let writer = thread::scope(|scope| {
        let plan = scope.spawn(|| Record::attaching(declaration, &summary));
        let opening = iter::once_with(|| plan.join().expect("a panic ends the process")).chain(header.records);
        RunWriter::start_with_listener(&context.ledger, &start, opening, fold)
    })?;
    if let seconds @ 1.. = writer.ahead_of_the_clock.as_secs() {
        context.progress.notice(&format!(
            "the clock is behind the ledger's newest run by {}; to keep their order, this run is dated just after that one",
            humantime::format_duration(std::time::Duration::from_secs(seconds))
        ));
    }
    header.skipped.into_iter().for_each(|event| _ = writer.probe(event));
    Ok((writer, folded))
}

/// Returns the records that a run stores when it was given an API description.
pub fn description_records(operations: &[Operation], coverage: &Coverage) -> [Record; 2] {
    [Record::attaching(operations, &operations.len()), Record::attaching(coverage, &coverage.state)]
}

impl OpenRun {
    fn of(writer: RunWriter, folded: Folded, context: &RunContext<'_>, ending: Ending) -> Result<Self> {
        let ledger = Ledger::open(&context.ledger)?;
        let state = if matches!(ending, Ending::Signalled(_)) { RunState::Interrupted } else { RunState::Finished };
        Ok(Self { run: Run { state, ..find_run(&ledger, writer.run_id())? }, ledger, ending, writer, folded })
    }

    /// Hands over what the ledger holds of the run's probes.
    pub fn take_evidence(&mut self) -> Result<Evidence> {
        let probes = std::mem::take(&mut *self.folded.lock().expect("a panic ends the process"));
        history::with_login_failures(probes, &self.ledger, &self.run)
    }

    pub fn record_identity_statuses(&self, identity_statuses: &[IdentityStatus]) {
        for identity_status in identity_statuses {
            self.writer.record(identity_status);
        }
    }

    pub fn seal(self, conclusion: &impl Event, exit: Exit) -> Result<(Ledger, Run)> {
        self.writer.record(conclusion);
        // The writer removes the -wal and -shm files only if it is the last to close.
        let path = self.ledger.close();
        self.writer.seal(self.run.state, exit)?;
        let ledger = Ledger::open(&path)?;
        let sealed = find_run(&ledger, &self.run.run_id)?;
        Ok((ledger, sealed))
    }
}

fn find_run(ledger: &Ledger, run_id: &str) -> Result<Run> {
    Reference::IdPrefix(run_id.to_owned()).resolve(ledger, &RunFilter::of(Verb::ALL))
}

fn start(suite: &Suite, context: &RunContext<'_>, header: &RunHeader) -> Start {
    let mut flags = header.flags.clone();
    flags["prove_liveness"] = context.prove_liveness.into();
    flags["retries"] = context.pace.retries.into();
    flags["jobs"] = context.pace.jobs.into();
    Start {
        verb: header.verb,
        suite: suite.name.clone(),
        environment: suite.environment.clone(),
        base_url: suite.secrets.mask(suite.base_url.as_str()),
        git_commit: context.provenance.commit.as_deref().map(|commit| suite.secrets.mask_known(commit)),
        git_branch: context.provenance.branch.as_deref().map(|branch| suite.secrets.mask_known(branch)),
        label: context.label.as_deref().map(|label| suite.secrets.mask(label)),
        partial: header.selected.is_some(),
        flags,
    }
}

fn plan_summary(suite: &Suite, selected: Option<Vec<Name>>) -> PlanSummary {
    let identities = suite.declaration.identities.iter().map(|(name, identity)| IdentitySummary {
        name: name.clone(),
        tenant: identity.tenant.clone(),
        roles: identity.roles.clone(),
        markers: identity.markers.iter().map(|marker| marker.name.clone()).collect(),
    });
    PlanSummary { identities: identities.collect(), selected }
}
