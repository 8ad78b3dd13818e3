//! `veridor map` sends every operation as every identity, without expectations. It proposes candidates, which `veridor
//! run` can then test as checks.

mod baseline_warnings;
mod document;
mod gate;
mod plan;
mod reach_counts;
mod requests;
mod rules;
mod send_limits;
mod specimens;
mod supplied;
mod variables;

pub use specimens::Specimens;
pub use supplied::Supplied;

pub use document::MapDocument;
pub use plan::{MapPlan, RouteFilter};
pub use reach_counts::BlastRadius;
pub use rules::Candidate;
pub use send_limits::{MAX_REMOTE_RATE, MAX_REQUESTS, PlanCost, SendLimits};
pub use variables::RouteVariables;

use crate::api::Operation;
use crate::baseline::{BaselineSource, ResolvedBaseline};
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::execute::{self, OpenRun, RunContext, RunHeader};
use crate::history::drift::{self, Before, DriftFlags, FailOnDrift};
use crate::history::{Matrix, Run, SavedRun};
use crate::judge;
use crate::ledger::{Ledger, Record, Verb};
use crate::suite::Suite;
use document::Conclusion;
use gate::{Gate, Measured};
use rules::Grid;

pub struct Options<'o> {
    pub operations: &'o [Operation],
    pub limits: &'o SendLimits,
    pub baseline: Option<&'o BaselineSource>,
    pub gate: DriftFlags,
}

pub fn map(
    suite: &Suite,
    map_plan: &MapPlan<'_>,
    options: &Options<'_>,
    context: &RunContext<'_>,
) -> Result<(Ledger, Run)> {
    let plan = map_plan.to_execution_plan(context.prove_liveness);
    options.limits.reject_target(Some(&suite.base_url), &suite.origins, map_plan)?;
    options.limits.reject_excess(&options.limits.cost(&plan, &suite.declaration))?;
    let before = options.baseline.map(|source| load_baseline(source, suite, options.gate, context)).transpose()?;

    let coverage = Coverage::of(&suite.declaration, &suite.values, options.operations, true).ungated();
    let mut records = Vec::from(execute::description_records(options.operations, &coverage));
    records.push(Record::attaching(&map_plan.routes, &map_plan.routes.len()));
    let baseline = before.as_ref().map(|before| match before {
        Before::Run(run) | Before::Exactly(run) => &run.run_id,
        Before::File { name, .. } => name,
    });
    let header = RunHeader {
        verb: Verb::Map,
        selected: map_plan.is_partial.then(|| map_plan.routes.iter().map(|route| route.subject.clone()).collect()),
        flags: serde_json::json!({"gate": options.gate, "baseline": baseline, "rate": options.limits.rate}),
        records,
        skipped: map_plan.skipped_cells(),
    };
    let mut open_run = execute::record(suite, &plan, context, header)?;
    let conclusion = conclude(&mut open_run, suite, map_plan, before, options.gate, context.prove_liveness)?;
    open_run.seal(&conclusion, conclusion.gate.exit_code)
}

fn load_baseline(source: &BaselineSource, suite: &Suite, gate: DriftFlags, context: &RunContext<'_>) -> Result<Before> {
    if gate.fail_on_drift != FailOnDrift::None {
        source.reject_latest()?;
    }
    match source.find(Verb::Map, suite, &context.ledger, context.provenance.commit.as_deref())? {
        ResolvedBaseline::Run(_, run) => Ok(Before::Run(*run)),
        ResolvedBaseline::File(path, SavedRun::Exported(file)) if file.verb == Verb::Map => {
            // A different name is only a warning, because a suite's default name comes from its file's path, which may
            // differ on another machine.
            if file.suite != suite.name {
                context
                    .progress
                    .notice(&format!("the baseline is of the suite `{}`, not of `{}`", file.suite, suite.name));
            }
            Ok(Before::File { name: path.display().to_string(), partial: file.partial, matrix: file.into_matrix() })
        }
        ResolvedBaseline::File(path, _) => Err(Error::new(
            format!("the baseline {} is of a run, not of a map", path.display()),
            "pass it to `veridor run`; `veridor map --matrix PATH` writes a map's",
        )),
    }
}

/// Records each identity's status and each candidate, and decides the gate.
fn conclude(
    open_run: &mut OpenRun,
    suite: &Suite,
    map_plan: &MapPlan<'_>,
    before: Option<Before>,
    flags: DriftFlags,
    prove_liveness: bool,
) -> Result<Conclusion> {
    let subjects = map_plan.sent().map(|route| (&route.subject, route.request.is_read()));
    let identity_statuses =
        judge::map_identity_statuses(&suite.declaration, subjects, &open_run.take_evidence()?, prove_liveness);
    open_run.record_identity_statuses(&identity_statuses);
    // `Matrix::of` reads the statuses from the ledger to learn which identities were dead.
    open_run.writer.flush()?;
    let matrix = Matrix::of(&open_run.ledger, &open_run.run)?;
    let (candidates, suppressed) =
        rules::candidates(&Grid::new(&suite.declaration, &suite.values, &map_plan.routes, &matrix));
    for candidate in &candidates {
        open_run.writer.record(candidate);
    }
    let drift = before.map(|before| drift::against(&open_run.ledger, open_run.run.clone(), before)).transpose()?;
    let measured = Measured {
        declaration: &suite.declaration,
        matrix: &matrix,
        identity_statuses: &identity_statuses,
        ending: open_run.ending,
    };
    Ok(Conclusion { gate: Gate::decide(&measured, drift.as_ref(), flags), suppressed, drift })
}
