//! Tier 2: weakens the target itself with each hook, runs the suite, and restores it on every path.

use std::time::Duration;

use tokio::runtime::Runtime;

use super::document::Conclusion;
use super::hooks::Hook;
use super::mutant::{Mutant, MutantResult, Operator, Outcome};
use super::{MutationDocument, Options, default_gate, header, not_green, record_judgement, seal, why_not_green};
use crate::cell::Cell;
use crate::error::Result;
use crate::execute::{self, Plan, RunContext};
use crate::exit::Signal;
use crate::gate::{Ending, ReasonCode};
use crate::judge::{self, Judgement, Verdict};
use crate::run::plan;
use crate::runtime::{self, Signals};
use crate::suite::{Selection, Suite};
use crate::text::Name;

pub fn with_hooks(
    suite: &Suite,
    hooks: &[Hook],
    options: &Options,
    context: &RunContext<'_>,
) -> Result<MutationDocument> {
    let selected = options.select(suite, context)?;
    let selection = Selection::new(&suite.declaration, selected.as_deref());
    let plan = plan::plan(&selection, true);
    options.check_limits(&plan, suite, 1 + 2 * hooks.len())?;
    let runtime = runtime::start()?;
    let signals = Signals::catch(&runtime)?;
    // Ignore SIGHUP, as nohup does, so that closing the terminal cannot leave a hook applied.
    #[cfg(unix)]
    let _hangups = runtime.block_on(async { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup()) });
    let mut runner = HookRunner {
        suite,
        selected: &selected,
        selection: &selection,
        plan: &plan,
        context,
        runtime,
        signals,
        signal: None,
    };

    let (mut mutants, mut obstacles) = (Vec::new(), Vec::new());
    let (before, ending) = runner.observe("before")?;
    obstacles.extend(why_not_wholly_green(&before, ending).map(not_green));
    for hook in hooks {
        if !obstacles.is_empty() || runner.poll_signal().is_some() {
            break;
        }
        let mutant = runner.weaken_and_observe(hook);
        if let Err(fault) = runner.restore(hook) {
            let message = format!("THE TARGET MAY STILL BE ALTERED by the hook {}: {fault}", hook.name);
            context.progress.notice(&message);
            obstacles.push((ReasonCode::RestoreFailed, message));
        }
        mutants.push(mutant?);
    }
    let ending = runner.poll_signal().map_or(Ending::Completed, Ending::Signalled);
    obstacles.extend(judge::cut_short_or_dead(&[], ending));
    let conclusion = Conclusion::of(&mutants, obstacles, Vec::new(), false, ending);
    let open_run =
        execute::record_unsent(suite, context, header(selected.clone(), serde_json::json!({"tier": 2})), ending)?;
    seal(open_run, &mutants, &conclusion)
}

fn mutant_of(hook: &Hook, result: MutantResult) -> Mutant {
    Mutant { operator: Operator::Hook, check_id: None, identity: None, hook: Some(hook.name.clone()), result }
}

/// Decides the hook's outcome from what the suite found while the hook was applied.
fn judge_hook(hook: &Hook, judgement: &Judgement, ending: Ending) -> Mutant {
    let killer = judgement.findings.iter().find(|finding| finding.verdict == Verdict::Vulnerable && !finding.waived);
    if let Some(Cell { subject: check_id, identity }) = killer.map(|finding| finding.cell.clone()) {
        return Mutant { check_id: Some(check_id), identity: Some(identity), ..mutant_of(hook, MutantResult::KILLED) };
    }
    let blind_spot = default_gate(judgement, ending).reasons.into_iter().find(|reason| !reason.is_failure());
    if let Some(what) = unmeasured(judgement).or(blind_spot.map(|reason| reason.message)) {
        return mutant_of(hook, MutantResult::errored(format!("with it applied, {what}")));
    }
    let removed = if hook.removes.is_empty() { "what it removes" } else { &hook.removes };
    let but = why_not_green(judgement, ending).map(|why| format!(", only that {why}")).unwrap_or_default();
    let diagnosis = format!("without {removed}, the suite found nothing vulnerable{but}");
    let fix = "add a check in which that guard refuses someone, or see that the hook really removes it";
    mutant_of(hook, MutantResult::new(Outcome::Survived, diagnosis, fix))
}

fn unmeasured(judgement: &Judgement) -> Option<String> {
    let lost = judgement.findings.iter().find(|finding| finding.verdict == Verdict::Inconclusive)?;
    Some(format!("{} drew {}", lost.cell, lost.seen))
}

/// This also counts unanswered probes, since such a probe may be the very one that a hook opens.
fn why_not_wholly_green(judgement: &Judgement, ending: Ending) -> Option<String> {
    why_not_green(judgement, ending).or_else(|| unmeasured(judgement))
}

/// Runs the suite before, during and after each hook. Each time is a run of its own in the ledger.
struct HookRunner<'s> {
    suite: &'s Suite,
    selected: &'s Option<Vec<Name>>,
    selection: &'s Selection<'s>,
    plan: &'s Plan<'s>,
    context: &'s RunContext<'s>,
    runtime: Runtime,
    /// Signals are caught throughout, so that none can end the process between an apply and its restore.
    signals: Signals,
    signal: Option<Signal>,
}

impl HookRunner<'_> {
    fn observe(&mut self, moment: &str) -> Result<(Judgement, Ending)> {
        let flags = serde_json::json!({"tier": 2, "observation": moment});
        let mut open_run = execute::record(self.suite, self.plan, self.context, header(self.selected.clone(), flags))?;
        let (judgement, ending) =
            (judge::judge(self.selection, &open_run.take_evidence()?, true, open_run.run.day()), open_run.ending);
        record_judgement(&open_run, &judgement, self.context);
        let gate = default_gate(&judgement, ending);
        let exit_code = gate.exit_code;
        let (not_evaluable, operators_left_out) = (Vec::new(), Some(Vec::new()));
        open_run
            .seal(&Conclusion { exit_code, reasons: gate.reasons, not_evaluable, operators_left_out }, exit_code)?;
        Ok((judgement, ending))
    }

    /// Returns the first signal that has arrived, if any has.
    fn poll_signal(&mut self) -> Option<Signal> {
        const POLL_TIMEOUT: Duration = Duration::from_millis(1);
        if self.signal.is_none() {
            self.signal =
                self.runtime.block_on(async { tokio::time::timeout(POLL_TIMEOUT, self.signals.next()).await.ok() });
        }
        self.signal
    }

    fn weaken_and_observe(&mut self, hook: &Hook) -> Result<Mutant> {
        self.context.progress.notice(&format!("applying the hook {}", hook.name));
        let applied = self.runtime.block_on(async {
            tokio::select! {
                applied = hook.run(&hook.apply_command) => applied,
                signal = self.signals.next() => {
                    self.signal = Some(signal);
                    Err(format!("was interrupted by {signal}"))
                }
            }
        });
        if let Err(fault) = applied {
            let fix = "correct the command, or raise its timeout_seconds";
            return Ok(mutant_of(hook, MutantResult::new(Outcome::Errored, format!("its apply_command {fault}"), fix)));
        }
        let (judgement, ending) = self.observe(&format!("with {}", hook.name))?;
        Ok(judge_hook(hook, &judgement, ending))
    }

    /// Runs the restore command, and then the suite to check that it worked. Otherwise a flaw that this hook left
    /// behind would count as killing the next one.
    fn restore(&mut self, hook: &Hook) -> std::result::Result<(), String> {
        self.context.progress.notice(&format!("restoring after the hook {}", hook.name));
        self.runtime
            .block_on(hook.run(&hook.restore_command))
            .map_err(|fault| format!("its restore_command {fault}"))?;
        if self.poll_signal().is_some() {
            return Ok(());
        }
        match self.observe(&format!("after {}", hook.name)).map_err(|error| error.cause)? {
            (_, Ending::Signalled(_)) => Ok(()),
            (judgement, ending) => why_not_wholly_green(&judgement, ending)
                .map_or(Ok(()), |why| Err(format!("after its restore_command, the suite is not green: {why}"))),
        }
    }
}
