//! `veridor map`: every operation as every identity, with nothing declared. It proposes; `run` gates.

mod baseline_warnings;
mod blast_radius;
mod document;
mod gate;
mod limits;
mod plan;
mod route;
mod rules;

pub use blast_radius::BlastRadius;
pub use document::MapDocument;
pub use limits::{MAX_REQUESTS, PlanCost, SendLimits};
pub use plan::{MapPlan, RouteFilter};
pub use route::{Route, Skip};
pub use rules::Candidate;

use crate::api::Operation;
use crate::error::{Error, Result};
use crate::execute::{self, BaselineSource, OpenRun, ResolvedBaseline, RunContext, RunHeader};
use crate::history::drift::{self, Before, DriftFlags, FailOnDrift};
use crate::history::{Matrix, Run, SavedRun};
use crate::judge::{self, Coverage};
use crate::ledger::{Kind, Ledger, Record, Verb};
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
    let plan = map_plan.plan(context.prove_liveness);
    options.limits.reject_target(Some(&suite.base_url), &suite.origins, &suite.declaration)?;
    options.limits.reject_excess(&options.limits.load(&plan, &suite.declaration))?;
    let before = options.baseline.map(|source| before(source, suite, options.gate, context)).transpose()?;

    let coverage = Coverage::of(&suite.declaration, &suite.values, options.operations, true);
    let mut records = Vec::from(execute::described(options.operations, &coverage));
    records.push(Record::new(Kind::Routes, &map_plan.routes.len()).with_document(&map_plan.routes));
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
    let mut sent = execute::record(suite, &plan, context, header)?;
    let conclusion = conclude(&mut sent, suite, map_plan, before, options.gate, context.prove_liveness)?;
    sent.seal(&conclusion, conclusion.gate.exit_code)
}

fn before(source: &BaselineSource, suite: &Suite, gate: DriftFlags, context: &RunContext<'_>) -> Result<Before> {
    if gate.fail_on_drift != FailOnDrift::None {
        source.reject_latest()?;
    }
    match source.find(Verb::Map, suite, context)? {
        ResolvedBaseline::Run(_, run) => Ok(Before::Run(*run)),
        ResolvedBaseline::File(path, SavedRun::Exported(file)) if file.verb == Verb::Map => {
            // The default name follows the configuration's place, which may differ on another machine.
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

/// Appends each identity's standing and each candidate.
fn conclude(
    sent: &mut OpenRun,
    suite: &Suite,
    map_plan: &MapPlan<'_>,
    before: Option<Before>,
    flags: DriftFlags,
    prove_liveness: bool,
) -> Result<Conclusion> {
    let subjects = map_plan.sent().map(|route| (&route.subject, route.request.is_read()));
    let standings = judge::map_standings(&suite.declaration, subjects, &sent.evidence()?, prove_liveness);
    sent.record_standings(&standings);
    // The matrix reads from the ledger who was dead.
    sent.writer.flush()?;
    let matrix = Matrix::of(&sent.ledger, &sent.run)?;
    let (candidates, suppressed) =
        rules::candidates(&Grid::new(&suite.declaration, &suite.values, &map_plan.routes, &matrix));
    for candidate in &candidates {
        sent.writer.record(Record {
            subject: Some(candidate.subject.clone()),
            identity: Some(candidate.identity.clone()),
            ..Record::new(Kind::Candidate, candidate)
        });
    }
    let drift = before.map(|before| drift::against(&sent.ledger, sent.run.clone(), before)).transpose()?;
    let measured =
        Measured { declaration: &suite.declaration, matrix: &matrix, standings: &standings, ending: sent.ending };
    Ok(Conclusion { gate: Gate::decide(&measured, drift.as_ref(), flags), suppressed, drift })
}
