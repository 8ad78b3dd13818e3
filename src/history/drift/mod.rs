//! Finds how access changed between two points in history. A change is an observation, never a finding.

mod changes;
mod gate;
mod heat_map;
mod periods;
mod readings;
mod summary;
mod timeline;
mod uncompared;
mod usable_readings;

pub use changes::{Change, ChangeKind, Window};
pub use gate::{DriftFlags, DriftGate, FailOnDrift};
pub use heat_map::{HeatMap, HeatMapRow, RunSpan};
pub use periods::DriftRequest;
pub use summary::{CellCounts, Drift, HistorySummary};
pub use timeline::{CellTimeline, timeline};

use super::matrix::Matrix;
use super::runs::{HistoryKey, Point, Run};
use crate::error::Result;
use crate::ledger::Ledger;
use periods::Period;
use readings::RunReadings;

/// The version of the JSON that `drift` and `map --drift` write.
pub const SCHEMA_VERSION: u32 = 1;

pub fn drift(ledger: &Ledger, request: &DriftRequest) -> Result<Drift> {
    let (periods, other_histories) = periods::choose(ledger, request)?;
    let mut drift = Drift { other_histories, ..Drift::default() };
    for period in periods {
        let (key, before_from) = (period.key.clone(), period.before_from.clone());
        add_history(&mut drift, ledger, key, before_from, &RunReadings::load(ledger, period)?)?;
    }
    Ok(drift)
}

/// Compares the runs of one history, given oldest first, with the measurements of `before_from` up to `start`.
pub fn through(ledger: &Ledger, runs: Vec<Run>, before_from: HistoryKey, start: Point) -> Result<Drift> {
    let mut drift = Drift::default();
    if let Some(key) = runs.first().map(|run| run.history.clone()) {
        let period = Period { key: key.clone(), runs, before_from: before_from.clone(), start };
        add_history(&mut drift, ledger, key, before_from, &RunReadings::load(ledger, period)?)?;
    }
    Ok(drift)
}

/// What one run is compared with.
pub enum Before {
    /// A run. Where it did not measure a cell, the runs before it are used.
    Run(Run),
    /// A run alone, without the runs before it.
    Exactly(Run),
    File {
        name: String,
        matrix: Matrix,
        partial: bool,
    },
}

/// Compares one run with its baseline, and ignores any runs between them.
pub fn against(ledger: &Ledger, run: Run, before: Before) -> Result<Drift> {
    let (mut drift, key) = (Drift::default(), run.history.clone());
    let (earlier, matrix) = match before {
        Before::Run(baseline) => return through(ledger, vec![run], baseline.history.clone(), baseline.point()),
        Before::Exactly(earlier) => Matrix::of(ledger, &earlier).map(|matrix| (earlier, matrix))?,
        Before::File { name, matrix, partial } => {
            (Run { run_id: name, started_at: String::new(), git_commit: None, partial, ..run.clone() }, matrix)
        }
    };
    let (mut run_readings, before_from) = (RunReadings::default(), earlier.history.clone());
    run_readings.add(matrix, earlier, -1);
    run_readings.add(Matrix::of(ledger, &run)?, run, 0);
    add_history(&mut drift, ledger, key, before_from, &run_readings)?;
    Ok(drift)
}

fn add_history(
    drift: &mut Drift,
    ledger: &Ledger,
    key: HistoryKey,
    before_from: HistoryKey,
    run_readings: &RunReadings,
) -> Result<()> {
    let uncompared = uncompared::find(run_readings, &|run| uncompared::Declared::read(ledger, run))?;
    drift.add(key, before_from, run_readings, uncompared);
    Ok(())
}

#[cfg(test)]
mod tests;
