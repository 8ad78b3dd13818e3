//! Finds how access changed between two points in history. A change is an observation, never a finding.

mod absences;
mod changes;
mod exposure;
mod gate;
mod heat_map;
mod heat_map_row;
mod periods;
mod reading;
mod readings;
mod summary;
mod timeline;
mod uncompared;
mod usable_readings;

pub use changes::{Change, ChangeKind, Window};
pub use exposure::Exposure;
pub use gate::{DriftFlags, DriftGate, FailOnDrift};
pub use heat_map::HeatMap;
pub use heat_map_row::{HeatMapRow, Opening, RunSpan};
pub use periods::DriftRequest;
pub use summary::{CellCounts, Drift, HistorySummary};
pub use timeline::{CellTimeline, Measurement, timeline};

use super::cell_state::RunVerdicts;
use super::matrix::Matrix;
use super::runs::{HistoryKey, Run};
use crate::error::Result;
use crate::ledger::Ledger;
use periods::Period;
use readings::RunReadings;

/// The version of the JSON that `drift` and `map --drift` write.
pub const SCHEMA_VERSION: u32 = 1;

pub fn drift(ledger: &Ledger, request: &DriftRequest<'_>) -> Result<Drift> {
    Ok(drift_within(ledger, request, usize::MAX)?.0)
}

/// Of a period with more than `max_runs`, reads only the runs at its two ends. Also returns how many it left unread.
pub fn drift_within(ledger: &Ledger, request: &DriftRequest<'_>, max_runs: usize) -> Result<(Drift, usize)> {
    let (periods, other_histories) = periods::choose(ledger, request)?;
    let (mut drift, mut unread) = (Drift { other_histories, ..Drift::default() }, 0);
    for mut period in periods {
        if period.runs.len() > max_runs {
            unread += period.keep_only_the_ends();
        }
        add_period(&mut drift, ledger, period)?;
    }
    Ok((drift, unread))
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
    let (matrix, verdicts, earlier) = match before {
        Before::Run(baseline) => {
            let period = Period { key, runs: vec![run], start: baseline.point(), before_from: baseline.history };
            return add_period(&mut drift, ledger, period).map(|()| drift);
        }
        Before::Exactly(earlier) => {
            (Matrix::of(ledger, &earlier)?, RunVerdicts::read(ledger, &earlier, None)?, earlier)
        }
        Before::File { name, matrix, partial } => {
            let earlier = Run { run_id: name, started_at: String::new(), git_commit: None, partial, ..run.clone() };
            (matrix, RunVerdicts::default(), earlier)
        }
    };
    let (mut run_readings, before_from) = (RunReadings::default(), earlier.history.clone());
    run_readings.add(matrix, verdicts, earlier, -1);
    run_readings.add(Matrix::of(ledger, &run)?, RunVerdicts::read(ledger, &run, None)?, run, 0);
    add_history(&mut drift, ledger, key, before_from, &run_readings.judged(ledger)?)?;
    Ok(drift)
}

fn add_period(drift: &mut Drift, ledger: &Ledger, period: Period) -> Result<()> {
    let (key, before_from) = (period.key.clone(), period.before_from.clone());
    add_history(drift, ledger, key, before_from, &RunReadings::load(ledger, period)?)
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
