//! One sealed map, as `--json` writes it and as its reports read it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::baseline_warnings::weaknesses;
use super::gate::Gate;
use super::reach_counts::{BlastRadius, count_operations};
use super::rules::{Candidate, Suppressed};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::exit::Exit;
use crate::history::drift::Drift;
use crate::history::{self, Matrix, MatrixCell, Run, RunVerdicts};
use crate::judge::IdentityStatus;
use crate::ledger::{Event, Kind, Ledger, Route, RunState, Skip};
use crate::suite::Declaration;
use crate::text::Name;

const INTERPRETATION: &str = "A candidate is a hypothesis, never a finding. A blast radius counts operations, not \
    objects, and is a lower bound: a map sees only the routes described and the values given.";

/// What a map concluded, besides its candidates and the status of each identity.
#[derive(Serialize, Deserialize)]
pub struct Conclusion {
    pub suppressed: Vec<Suppressed>,
    pub drift: Option<Drift>,
    pub gate: Gate,
}

impl Event for Conclusion {
    const KIND: Kind = Kind::Conclusion;
}

#[derive(Serialize)]
pub struct MapDocument {
    schema_version: u32,
    pub run_id: String,
    pub target: String,
    /// The origins other than the target that received requests.
    pub origins: Vec<String>,
    pub interpretation: &'static str,
    pub suite: String,
    pub environment: String,
    pub git_commit: Option<String>,
    pub git_branch: Option<String>,
    label: Option<String>,
    pub started_at: String,
    pub state: RunState,
    pub partial: bool,
    seal: Option<String>,
    pub summary: Summary,
    pub candidates: Vec<Candidate>,
    #[serde(flatten)]
    pub conclusion: Conclusion,
    pub blast_radius: Vec<BlastRadius>,
    identities: Vec<IdentityStatus>,
    /// The reasons why this map would make a poor baseline.
    pub warnings: Vec<String>,
    pub coverage: Coverage,
    skipped: Vec<SkippedRoute>,
    /// The subjects that were answered but served to nobody. A wrong id looks the same, so they show no boundary.
    pub unserved: Vec<Name>,
    #[serde(rename = "cells", serialize_with = "cells_only")]
    pub matrix: Matrix,
    #[serde(skip)]
    pub routes: Vec<Route>,
    #[serde(skip)]
    pub declaration: Declaration,
}

#[derive(Serialize)]
pub struct Summary {
    pub operations: usize,
    pub operations_sent: usize,
    pub cells: usize,
    pub measured: usize,
    pub blind: usize,
    pub skipped: usize,
}

#[derive(Serialize)]
struct SkippedRoute {
    subject: Name,
    #[serde(flatten)]
    why: Skip,
}

fn cells_only<S: serde::Serializer>(matrix: &Matrix, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    matrix.cells.serialize(serializer)
}

impl MapDocument {
    /// A map that failed its gate is unlikely to become a baseline, so its warnings are shown only with `--matrix`.
    pub fn may_be_taken_for_a_baseline(&self) -> bool {
        self.conclusion.gate.exit_code != Exit::Failed
    }

    /// A map with a blind spot must not replace a baseline file, whose measured cells would be lost.
    pub fn may_replace_a_baseline(&self) -> bool {
        self.conclusion.gate.measured
    }

    pub fn read(ledger: &Ledger, run: Run) -> Result<Self> {
        let matrix = Matrix::of(ledger, &run)?;
        let routes: Vec<Route> = history::attachment(ledger, &run)?;
        let identities: Vec<IdentityStatus> = history::records(ledger, &run)?;
        let candidates: Vec<Candidate> = history::records(ledger, &run)?;
        let declaration = history::declaration(ledger, &run)?;
        let coverage: Coverage = history::attachment(ledger, &run)?;
        let operation_of: HashMap<&Name, &Name> =
            routes.iter().map(|route| (&route.subject, &route.operation)).collect();
        let operation_of = |subject: &Name| operation_of[subject].clone();
        let operations_sent = count_operations(&matrix, &operation_of, &|cell| !cell.is_skipped());
        let cells = |wanted: fn(&MatrixCell) -> bool| matrix.cells.iter().filter(|cell| wanted(cell)).count();
        let skipped =
            |route: &Route| Some(SkippedRoute { subject: route.subject.clone(), why: route.skipped.clone()? });
        let mut warnings = matrix.weaknesses(&run);
        warnings.extend(weaknesses(&matrix, &declaration, &identities, &candidates));
        let sent = routes.iter().filter(|route| route.skipped.is_none());
        let sent = sent.flat_map(|route| declaration.identities.keys().map(|name| (&route.request, name)));
        let is_unserved = |row: &&[MatrixCell]| {
            row.iter().any(|cell| cell.status.is_some()) && !row.iter().any(|cell| cell.access.is_served())
        };
        Ok(Self {
            unserved: matrix.rows().filter(is_unserved).map(|row| row[0].subject.clone()).collect(),
            origins: declaration.origins_of(sent, &run.base_url),
            schema_version: 1,
            interpretation: INTERPRETATION,
            summary: Summary {
                operations: coverage.operations,
                operations_sent,
                cells: matrix.cells.len(),
                measured: cells(|cell| cell.measured),
                blind: cells(MatrixCell::is_blind),
                skipped: cells(MatrixCell::is_skipped),
            },
            conclusion: history::only_record(ledger, &run)?,
            blast_radius: BlastRadius::of_each(
                &identities,
                &matrix,
                &RunVerdicts::read(ledger, &run, None)?,
                &operation_of,
            ),
            skipped: routes.iter().filter_map(skipped).collect(),
            run_id: run.run_id,
            target: run.base_url,
            suite: run.history.suite,
            environment: run.history.environment,
            git_commit: run.git_commit,
            git_branch: run.history.branch,
            label: run.label,
            started_at: run.started_at,
            state: run.state,
            partial: run.partial,
            seal: run.seal,
            candidates,
            identities,
            warnings,
            coverage,
            matrix,
            routes,
            declaration,
        })
    }
}
