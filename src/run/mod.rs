//! `veridor run` plans the requests, sends them, judges what the ledger recorded, and seals the run.

mod baseline;
pub mod only;
pub mod plan;
mod waits;

use crate::api::Operation;
use crate::baseline::BaselineSource;
use crate::capsule::Claim;
use crate::coverage::Coverage;
use crate::error::Result;
use crate::execute::{self, OpenRun, Preview, RunContext, RunHeader};
use crate::history::{self, Run, RunDocument};
use crate::judge::{self, Baseline, Conclusion, Evidence, GateFlags, Judgement};
use crate::ledger::{Ledger, Verb};
use crate::suite::{Declaration, Selection, Suite};

pub struct Options {
    pub only: Vec<String>,
    pub read_only: bool,
    pub gate: GateFlags,
    pub baseline: Option<BaselineSource>,
    pub described: Option<(Vec<Operation>, Coverage)>,
    /// The claim of a capsule. It decides in place of the gate, and keeps the run out of the target's history.
    pub claim: Option<Claim>,
}

pub fn run(suite: Suite, options: Options, context: &RunContext<'_>) -> Result<RunDocument> {
    let (ledger, run, evidence) = record_run(&suite, &options, context)?;
    history::document_from(&ledger, run, suite.declaration, &evidence)
}

/// Returns what a whole run with the default flags would send.
pub fn preview(declaration: &Declaration) -> Preview<'_> {
    Preview::of(&plan::plan(&Selection::new(declaration, None), true), declaration)
}

fn record_run(suite: &Suite, options: &Options, context: &RunContext<'_>) -> Result<(Ledger, Run, Evidence)> {
    let baseline = options.baseline.as_ref().map(|source| baseline::load(source, suite, context)).transpose()?;
    let selected = only::select(&suite.declaration, &options.only)?;
    let (selected, unfilled) =
        only::without_unfilled(suite, selected, options.gate.require_complete, context.progress)?;
    let selection = Selection::new(&suite.declaration, selected.as_deref());
    let plan = plan::plan(&selection, context.prove_liveness);
    if options.read_only {
        Preview::of(&plan, &suite.declaration).reject_writes()?;
    }
    let described =
        options.described.iter().flat_map(|(operations, coverage)| execute::description_records(operations, coverage));
    let header = RunHeader {
        verb: if options.claim.is_some() { Verb::Verify } else { Verb::Run },
        selected,
        flags: serde_json::json!({"gate": options.gate, "baseline": baseline.as_ref().map(|baseline| &baseline.run_id), "claim": options.claim}),
        records: described.collect(),
        skipped: Vec::new(),
    };
    let mut open_run = execute::record(suite, &plan, context, header)?;
    drop(plan);
    let evidence = open_run.take_evidence()?;
    let uncovered = options.described.as_ref().and_then(|(_, coverage)| coverage.requirement.failure());
    let judgement = Judgement {
        unfilled,
        uncovered,
        ..judge::judge(&selection, &evidence, context.prove_liveness, open_run.run.day())
    };
    let conclusion =
        conclude(&open_run, judgement, &selection, &evidence, options, baseline.as_ref(), context.prove_liveness)?;
    open_run.seal(&conclusion, conclusion.gate.exit_code).map(|(ledger, run)| (ledger, run, evidence))
}

/// Records each finding and each identity's status, and decides the gate.
fn conclude(
    open_run: &OpenRun,
    mut judgement: Judgement,
    selection: &Selection<'_>,
    evidence: &Evidence,
    options: &Options,
    baseline: Option<&Baseline>,
    prove_liveness: bool,
) -> Result<Conclusion> {
    options.claim.iter().for_each(|claim| claim.stand_in_for_twins(&mut judgement));
    let comparison = baseline
        .map(|baseline| judge::compare(&mut judgement, selection, evidence, baseline).for_run_in(open_run.run.state));
    history::date_findings(&open_run.ledger, &open_run.run, &mut judgement.findings, baseline)?;
    for finding in &judgement.findings {
        open_run.writer.record(finding);
    }
    open_run.record_identity_statuses(&judgement.identity_statuses);
    let gate = match &options.claim {
        Some(claim) => claim.decide(&judgement, selection.declaration, evidence, open_run.ending),
        None => judge::decide(&judgement, comparison.as_ref(), options.gate, open_run.ending),
    };
    Ok(judgement.conclude(gate, comparison, prove_liveness).0)
}
