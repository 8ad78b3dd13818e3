//! `veridor map`: every operation as every identity, with nothing declared. It proposes; `run` gates.

mod blast_radius;
mod document;
mod gate;
mod posture;
mod route;
mod rules;
mod survey;
mod weaknesses;

pub use blast_radius::BlastRadius;
pub use document::MapDocument;
pub use posture::{Load, MOST_REQUESTS, Posture};
pub use route::{Route, Skip};
pub use rules::Candidate;
pub use survey::{Choice, Survey};

use crate::config::Suite;
use crate::error::{Error, Result};
use crate::execute::{self, BaselineSource, Found, Launch, Opening, Sent};
use crate::history::drift::{self, Before, DriftFlags, FailOnDrift};
use crate::history::{Matrix, Run, SavedRun};
use crate::inventory::Operation;
use crate::judge::{self, Coverage};
use crate::ledger::{Kind, Ledger, Record, Verb};
use document::Conclusion;
use gate::{Gate, Measured};
use rules::Grid;

pub struct Options<'o> {
    pub operations: &'o [Operation],
    pub posture: &'o Posture,
    pub baseline: Option<&'o BaselineSource>,
    pub gate: DriftFlags,
}

pub fn map(suite: &Suite, survey: &Survey<'_>, options: &Options<'_>, launch: &Launch<'_>) -> Result<(Ledger, Run)> {
    let plan = survey.plan(launch.prove_liveness);
    options.posture.refuse_target(Some(&suite.base_url), &suite.origins, &suite.declaration)?;
    options.posture.refuse_excess(&options.posture.load(&plan, &suite.declaration))?;
    let before = options.baseline.map(|source| before(source, suite, options.gate, launch)).transpose()?;

    let coverage = Coverage::of(&suite.declaration, &suite.values, options.operations, true);
    let mut records = Vec::from(execute::described(options.operations, &coverage));
    records.push(Record::new(Kind::Routes, &survey.routes.len()).with_document(&survey.routes));
    let baseline = before.as_ref().map(|before| match before {
        Before::Run(run) | Before::Exactly(run) => &run.run_id,
        Before::File { name, .. } => name,
    });
    let opening = Opening {
        verb: Verb::Map,
        selected: survey.is_partial.then(|| survey.routes.iter().map(|route| route.subject.clone()).collect()),
        flags: serde_json::json!({"gate": options.gate, "baseline": baseline, "rate": options.posture.rate}),
        records,
        skipped: survey.skipped_cells(),
    };
    let mut sent = execute::record(suite, &plan, launch, opening)?;
    let conclusion = conclude(&mut sent, suite, survey, before, options.gate, launch.prove_liveness)?;
    sent.seal(&conclusion, conclusion.gate.exit_code)
}

fn before(source: &BaselineSource, suite: &Suite, gate: DriftFlags, launch: &Launch<'_>) -> Result<Before> {
    if gate.fail_on_drift != FailOnDrift::None {
        source.refuse_latest()?;
    }
    match source.find(Verb::Map, suite, launch)? {
        Found::Run(_, run) => Ok(Before::Run(*run)),
        Found::File(path, SavedRun::Exported(file)) if file.verb == Verb::Map => {
            // The default name follows the configuration's place, which may differ on another machine.
            if file.suite != suite.name {
                launch
                    .watcher
                    .notice(&format!("the baseline is of the suite `{}`, not of `{}`", file.suite, suite.name));
            }
            Ok(Before::File { name: path.display().to_string(), partial: file.partial, matrix: file.into_matrix() })
        }
        Found::File(path, _) => Err(Error::new(
            format!("the baseline {} is of a run, not of a map", path.display()),
            "pass it to `veridor run`; `veridor map --matrix PATH` writes a map's",
        )),
    }
}

/// Appends each identity's standing and each candidate.
fn conclude(
    sent: &mut Sent,
    suite: &Suite,
    survey: &Survey<'_>,
    before: Option<Before>,
    flags: DriftFlags,
    prove_liveness: bool,
) -> Result<Conclusion> {
    let subjects = survey.sent().map(|route| (&route.subject, route.request.is_read()));
    let standings = judge::map_standings(&suite.declaration, subjects, &sent.evidence()?, prove_liveness);
    sent.record_standings(&standings);
    // The matrix reads from the ledger who was dead.
    sent.writer.flush()?;
    let matrix = Matrix::of(&sent.ledger, &sent.run)?;
    let (candidates, suppressed) =
        rules::candidates(&Grid::new(&suite.declaration, &suite.values, &survey.routes, &matrix));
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
