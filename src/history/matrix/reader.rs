//! Folds a run's probe events into its cells. It reads only the columns that a cell needs, since drift reads many runs.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};

use super::{Matrix, MatrixCell};
use crate::error::Result;
use crate::history::events;
use crate::history::runs::Run;
use crate::judge::{IdentityStatus, Liveness};
use crate::ledger::{
    Ledger, Route, RunState, ToSql, Verb, json_column, named_params, optional_word_column, word_column,
};
use crate::observation::{Access, Reason, Sighting};
use crate::suite::Selection;
use crate::text::Name;

const TEXT: &str = include_str!("../../../queries/internal/text.sql");

impl Matrix {
    pub fn of(ledger: &Ledger, run: &Run) -> Result<Self> {
        MatrixReader::new(ledger).read(run).map(Self::sorted)
    }
}

/// Looks each text up once, however many runs repeat it.
pub struct MatrixReader<'l> {
    ledger: &'l Ledger,
    names: HashMap<i64, Name>,
    sightings: HashMap<i64, Vec<Sighting>>,
}

struct Attempt {
    subject: i64,
    identity: i64,
    /// A proof of life that repeats a cell's request adds its sightings to the cell, and not its answer.
    is_proof: bool,
    status: Option<u16>,
    access: Access,
    reason: Option<Reason>,
    scan_complete: bool,
    request_version: u32,
    sightings: Option<i64>,
}

impl<'l> MatrixReader<'l> {
    pub fn new(ledger: &'l Ledger) -> Self {
        Self { ledger, names: HashMap::default(), sightings: HashMap::default() }
    }

    pub fn read(&mut self, run: &Run) -> Result<Matrix> {
        let cells = self.recorded_cells(
            include_str!("../../../queries/internal/cells_of_run.sql"),
            named_params! {":run": run.number},
        )?;
        let mut matrix = self.with_identity_statuses(run, cells)?;
        if run.state == RunState::Incomplete {
            // A killed run has no events for the probes it never came to, but it did plan them.
            let mut missing = self.planned_cells(run)?;
            for cell in &matrix.cells {
                missing.swap_remove(&(cell.subject.clone(), cell.identity.clone()));
            }
            matrix.cells.extend(missing.into_iter().map(|(subject, identity)| MatrixCell::unsent(subject, identity)));
        }
        Ok(matrix)
    }

    /// Returns `None` if the run has no cell of that subject.
    pub fn read_subject(&mut self, run: &Run, subject: &str) -> Result<Option<Matrix>> {
        let sql = include_str!("../../../queries/internal/cells_of_subject.sql");
        let cells = self.recorded_cells(sql, named_params! {":run": run.number, ":subject": subject})?;
        (!cells.is_empty()).then(|| self.with_identity_statuses(run, cells)).transpose()
    }

    /// Whether a cell counts as measured depends on what the run concluded about its identity.
    fn with_identity_statuses(&self, run: &Run, cells: Vec<MatrixCell>) -> Result<Matrix> {
        let plan_summary = events::plan_summary(self.ledger, run)?;
        let identity_statuses: Vec<IdentityStatus> = events::records(self.ledger, run)?;
        let dead = identity_statuses.iter().filter(|identity_status| identity_status.liveness == Liveness::Dead);
        let dead: Vec<Name> = dead.map(|identity_status| identity_status.identity.clone()).collect();
        let lost_markers: Vec<Name> =
            identity_statuses.into_iter().flat_map(|identity_status| identity_status.lost_markers).collect();
        let matrix = Matrix {
            sought: plan_summary.markers().filter(|marker| !lost_markers.contains(marker)).cloned().collect(),
            identities: plan_summary.identities.into_iter().map(|member| member.name).collect(),
            dead,
            lost_markers,
            cells,
        };
        Ok(matrix.mark_measured(run.state))
    }

    fn recorded_cells(&mut self, sql: &str, parameters: &[(&str, &dyn ToSql)]) -> Result<Vec<MatrixCell>> {
        let attempts = self.ledger.all(sql, parameters, |row| {
            Ok(Attempt {
                subject: row.get(0)?,
                identity: row.get(1)?,
                is_proof: row.get(2)?,
                status: row.get(3)?,
                access: word_column(row, 4)?,
                reason: optional_word_column(row, 5)?,
                scan_complete: row.get(6)?,
                request_version: row.get(7)?,
                sightings: row.get(8)?,
            })
        })?;
        let mut cells: IndexMap<(i64, i64), MatrixCell> = IndexMap::with_capacity(attempts.len());
        for attempt in attempts {
            let cell = match cells.entry((attempt.subject, attempt.identity)) {
                indexmap::map::Entry::Occupied(known) => known.into_mut(),
                indexmap::map::Entry::Vacant(_) if attempt.is_proof => continue,
                indexmap::map::Entry::Vacant(new) => {
                    new.insert(MatrixCell::unsent(self.name(attempt.subject)?, self.name(attempt.identity)?))
                }
            };
            if !attempt.is_proof {
                (cell.status, cell.access, cell.reason) = (attempt.status, attempt.access, attempt.reason);
                (cell.scan_complete, cell.request_version) = (attempt.scan_complete, attempt.request_version);
            }
            for seen in attempt.sightings.map(|id| self.sightings(id)).transpose()?.unwrap_or_default() {
                match cell.foreign_markers.binary_search(&seen.marker) {
                    _ if seen.owner == cell.identity => cell.own_marker = true,
                    Err(position) => cell.foreign_markers.insert(position, seen.marker.clone()),
                    Ok(_) => {}
                }
            }
        }
        Ok(cells.into_values().collect())
    }

    fn planned_cells(&self, run: &Run) -> Result<IndexSet<(Name, Name)>> {
        let plan_summary = events::plan_summary(self.ledger, run)?;
        if run.verb == Verb::Map {
            let routes: Vec<Route> = events::attachment(self.ledger, run)?;
            let row = |route: Route| {
                plan_summary.identities.iter().map(move |member| (route.subject.clone(), member.name.clone()))
            };
            return Ok(routes.into_iter().flat_map(row).collect());
        }
        let declaration = events::declaration(self.ledger, run)?;
        let selection = Selection::new(&declaration, plan_summary.selected.as_deref());
        Ok(selection.cells().map(|(subject, identity)| (subject.clone(), identity.clone())).collect())
    }

    fn name(&mut self, id: i64) -> Result<Name> {
        Ok(match self.names.entry(id) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => {
                new.insert(self.ledger.one(TEXT, named_params! {":id": id}, |row| row.get(0))?).clone()
            }
        })
    }

    fn sightings(&mut self, id: i64) -> Result<&[Sighting]> {
        Ok(match self.sightings.entry(id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(self.ledger.one(TEXT, named_params! {":id": id}, |row| json_column(row, 0))?)
            }
        })
    }
}
