//! What moved between two points in history. A change is an observation, never a finding.

mod changes;
mod compare;
mod gaps;
mod gate;
mod heat_map;
mod periods;
mod readings;
mod timeline;
mod uncompared;

use serde::{Deserialize, Serialize};

pub use changes::{Change, ChangeKind, Window};
pub use gate::{DriftFlags, DriftGate, FailOnDrift};
pub use heat_map::{Heat, HeatRow, RunSpan};
pub use timeline::{CellTimeline, timeline};

use super::matrix::Matrix;
use super::runs::{HistoryKey, Point, Run};
use super::time_spec::TimeSpec;
use crate::cell::Cell;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::text::Name;
use periods::Period;
use readings::Tracks;
use uncompared::Uncompared;

/// Of the JSON that `drift` and `map --drift` write.
pub const SCHEMA_VERSION: u32 = 1;

pub struct DriftRequest {
    pub since: TimeSpec,
    pub until: Option<TimeSpec>,
    pub suite: Option<String>,
    pub environment: Option<String>,
    pub branch: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Drift {
    pub changes: Vec<Change>,
    pub windows: Vec<Window>,
    pub cells: CellCounts,
    pub histories: Vec<HistorySummary>,
    /// Those with runs in the period that were not reported.
    pub other_histories: Vec<HistoryKey>,
}

#[derive(Serialize, Deserialize)]
pub struct HistorySummary {
    #[serde(flatten)]
    pub key: HistoryKey,
    /// Where the earlier measurements come from, if not from this history.
    pub compared_with: Option<HistoryKey>,
    pub runs: usize,
    pub cells: CellCounts,
    #[serde(with = "crate::cell::each_by_subject")]
    pub blind: Vec<Cell>,
    /// Markers that cross now, in cells with no earlier scan for them.
    pub first_sightings: Vec<FirstSighting>,
    /// Those who received their own marker before and do not now, so that its absence elsewhere says nothing.
    pub owners_without_marker: Vec<Name>,
    /// Those who were planned before the period, are measured in it, and have no cell that was compared.
    pub identities_without_before: Vec<Name>,
    #[serde(default)]
    pub uncompared: Uncompared,
    #[serde(skip)]
    #[serde(with = "crate::cell::each_by_subject")]
    pub late: Vec<Cell>,
}

#[derive(Serialize, Deserialize)]
pub struct FirstSighting {
    #[serde(flatten, with = "crate::cell::BySubject")]
    pub cell: Cell,
    pub marker: Name,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct CellCounts {
    /// Measured by two different runs.
    pub compared: usize,
    /// Not measured by the newest run that planned it.
    pub blind: usize,
    /// First measured inside the period.
    pub late: usize,
    /// Left out by every run of the period, all of them partial.
    pub not_probed: usize,
    /// Not sent by the newest map, on purpose.
    pub skipped: usize,
    /// Those of the skipped that were measured before.
    pub newly_skipped: usize,
}

pub fn drift(ledger: &Ledger, request: &DriftRequest) -> Result<Drift> {
    let (periods, other_histories) = periods::choose(ledger, request)?;
    let mut drift = Drift { other_histories, ..Drift::default() };
    for period in periods {
        let (key, before_from) = (period.key.clone(), period.before_from.clone());
        drift.add(ledger, key, before_from, &Tracks::load(ledger, period)?)?;
    }
    Ok(drift)
}

/// Over runs of one history, oldest first. The earlier measurements are those of `before_from`, up to `start`.
pub fn through(ledger: &Ledger, runs: Vec<Run>, before_from: HistoryKey, start: Point) -> Result<Drift> {
    let mut drift = Drift::default();
    if let Some(key) = runs.first().map(|run| run.history.clone()) {
        let period = Period { key: key.clone(), runs, before_from: before_from.clone(), start };
        drift.add(ledger, key, before_from, &Tracks::load(ledger, period)?)?;
    }
    Ok(drift)
}

/// What one run is compared with.
pub enum Before {
    /// Earlier history fills its gaps.
    Run(Run),
    Exactly(Run),
    File {
        name: String,
        matrix: Matrix,
        partial: bool,
    },
}

/// The drift of one run, passing over any runs between it and its baseline.
pub fn against(ledger: &Ledger, run: Run, before: Before) -> Result<Drift> {
    let (mut drift, key) = (Drift::default(), run.history.clone());
    let (earlier, matrix) = match before {
        Before::Run(baseline) => return through(ledger, vec![run], baseline.history.clone(), baseline.point()),
        Before::Exactly(earlier) => Matrix::of(ledger, &earlier).map(|matrix| (earlier, matrix))?,
        Before::File { name, matrix, partial } => {
            (Run { run_id: name, started_at: String::new(), git_commit: None, partial, ..run.clone() }, matrix)
        }
    };
    let (mut tracks, before_from) = (Tracks::default(), earlier.history.clone());
    tracks.add(matrix, earlier, -1);
    tracks.add(Matrix::of(ledger, &run)?, run, 0);
    drift.add(ledger, key, before_from, &tracks)?;
    Ok(drift)
}

impl Drift {
    /// Those to more access first.
    pub fn gravest_changes_first(&self) -> Vec<&Change> {
        let mut changes: Vec<&Change> = self.changes.iter().collect();
        changes.sort_by_key(|change| !change.kind.is_more_access());
        changes
    }

    fn add(&mut self, ledger: &Ledger, key: HistoryKey, before_from: HistoryKey, tracks: &Tracks) -> Result<()> {
        let mut summary = HistorySummary {
            compared_with: Some(before_from).filter(|from| *from != key),
            key,
            runs: tracks.runs.iter().filter(|run| run.in_period()).count(),
            cells: CellCounts::default(),
            blind: Vec::new(),
            first_sightings: Vec::new(),
            owners_without_marker: Vec::new(),
            identities_without_before: Vec::new(),
            uncompared: uncompared::find(ledger, tracks)?,
            late: Vec::new(),
        };
        changes::find(tracks, &summary.key, self);
        gaps::find(tracks, &mut summary);
        let CellCounts { compared, blind, late, not_probed, skipped, newly_skipped } = summary.cells;
        self.cells.compared += compared;
        self.cells.blind += blind;
        self.cells.late += late;
        self.cells.not_probed += not_probed;
        self.cells.skipped += skipped;
        self.cells.newly_skipped += newly_skipped;
        self.histories.push(summary);
        Ok(())
    }
}
