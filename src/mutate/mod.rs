//! `veridor mutate` tests whether the suite would notice a regression. Its runs produce no findings, and are not part
//! of the target's history.

mod document;
mod hooks;
mod missing_id;
mod mutant;
mod operators;
mod requests;
mod simulated;
mod with_hooks;

pub use document::MutationDocument;
pub use hooks::Hook;
pub use mutant::{Mutant, Operator, Outcome};
pub use simulated::{from_run, mutate};
pub use with_hooks::with_hooks;

use crate::error::{Error, Result};
use crate::execute::{OpenRun, Plan, Preview, RunContext, RunHeader};
use crate::gate::{Ending, ReasonCode};
use crate::judge::{self, Gate, GateFlags, Judgement, Verdict};
use crate::ledger::Verb;
use crate::run::only;
use crate::suite::Suite;
use crate::text::{Name, listed};
use document::Conclusion;

pub struct Options {
    pub only: Vec<String>,
    pub operators: Vec<Operator>,
    pub read_only: bool,
    pub max_requests: usize,
    pub require_evaluable: bool,
}

impl Options {
    fn select(&self, suite: &Suite, context: &RunContext<'_>) -> Result<Option<Vec<Name>>> {
        Ok(only::without_unfilled(suite, only::select(&suite.declaration, &self.only)?, false, context.progress)?.0)
    }

    /// Rejects a plan that exceeds `--max-requests` when it is sent `times` times, or that breaks `--read-only`.
    fn check_limits(&self, plan: &Plan<'_>, suite: &Suite, times: usize) -> Result<()> {
        let preview = Preview::of(plan, &suite.declaration);
        if preview.requests * times > self.max_requests {
            return Err(Error::new(
                format!(
                    "the plan has {} requests, more than --max-requests {}; nothing was sent",
                    preview.requests * times,
                    self.max_requests
                ),
                "raise it, narrow the suite with --only, or use --from-run, which sends nothing",
            ));
        }
        if self.read_only { preview.reject_writes() } else { Ok(()) }
    }
}

fn header(selected: Option<Vec<Name>>, flags: serde_json::Value) -> RunHeader {
    RunHeader { verb: Verb::Mutate, selected, flags, records: Vec::new(), skipped: Vec::new() }
}

/// Records each identity's status, and warns of what a teardown left behind.
fn record_judgement(open_run: &OpenRun, judgement: &Judgement, context: &RunContext<'_>) {
    open_run.record_identity_statuses(&judgement.identity_statuses);
    judgement.unclean_teardowns.iter().for_each(|unclean| context.progress.notice(&unclean.teardown_warning()));
}

/// Decides as `run` would without a baseline. Unmeasured probes pass, since their mutants report them.
fn default_gate(judgement: &Judgement, ending: Ending) -> Gate {
    judge::decide(judgement, None, GateFlags { allow_unmeasured: true, ..GateFlags::DEFAULT }, ending)
}

fn why_not_green(judgement: &Judgement, ending: Ending) -> Option<String> {
    let gate = default_gate(judgement, ending);
    let findings =
        judgement.findings.iter().filter(|finding| finding.verdict != Verdict::Inconclusive && !finding.waived);
    let findings = listed(findings.map(|finding| format!("{} is {}", finding.cell, finding.verdict)));
    (!gate.reasons.is_empty()).then(|| if findings.is_empty() { gate.explanation() } else { findings })
}

fn not_green(why: String) -> (ReasonCode, String) {
    (ReasonCode::NotGreen, format!("the suite must be green first, and is not: {why}"))
}

fn seal(open_run: OpenRun, mutants: &[Mutant], conclusion: &Conclusion) -> Result<MutationDocument> {
    for mutant in mutants {
        open_run.writer.record(mutant);
    }
    let (ledger, run) = open_run.seal(conclusion, conclusion.exit_code)?;
    MutationDocument::read(&ledger, run)
}
