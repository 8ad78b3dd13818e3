//! Follows one subject's cells through history, and lists each change between consecutive measurements.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::changes::{self, Change};
use super::exposure::Exposure;
use super::reading::Reading;
use super::readings::RunReadings;
use crate::error::{Error, Result};
use crate::history::cell_state::RunVerdicts;
use crate::history::matrix::{MatrixCell, MatrixReader};
use crate::history::runs::{HistoryKey, Run, RunFilter};
use crate::history::unknown_subject::unknown_subject;
use crate::ledger::Ledger;
use crate::text::{Name, listed};

pub struct Measurement {
    pub run: Run,
    pub cell: MatrixCell,
    pub exposures: Vec<Exposure>,
}

/// One cell in one history.
pub struct CellTimeline {
    pub history: HistoryKey,
    pub identity: Name,
    /// The cell's first and last measurement, or `None` if it was never measured.
    pub span: Option<[Measurement; 2]>,
    /// The oldest change comes first.
    pub changes: Vec<Change>,
    pub runs: usize,
    pub measured: usize,
    /// How many of the newest runs did not measure the cell.
    pub unmeasured_since: usize,
    /// The cell was open, and its newest answer does not prove it closed.
    pub is_unproven_closing: bool,
    /// The history's newest whole run of that verb no longer has the cell.
    pub is_removed: bool,
}

pub fn timeline(
    ledger: &Ledger,
    subject: &str,
    identity: Option<&str>,
    scope: &RunFilter<'_>,
) -> Result<Vec<CellTimeline>> {
    let mut reader = MatrixReader::new(ledger);
    let mut histories: BTreeMap<HistoryKey, RunReadings> = BTreeMap::new();
    let mut newest_whole = HashMap::new();
    for (order, run) in (0..).zip(scope.find(ledger, usize::MAX, |_| true)?.into_iter().rev()) {
        newest_whole.extend(run.is_whole_and_finished().then(|| ((run.history.clone(), run.verb), order)));
        if let Some(matrix) = reader.read_subject(&run, subject)? {
            let verdicts = RunVerdicts::read(ledger, &run, Some(subject))?;
            histories.entry(run.history.clone()).or_default().add(matrix, verdicts, run, order);
        }
    }
    let with_its_run = |reading: &Reading| Measurement {
        run: reading.run.run.clone(),
        cell: reading.cell.clone(),
        exposures: reading.present_exposures().cloned().collect(),
    };
    let (mut timelines, mut identities) = (Vec::new(), BTreeSet::new());
    for (history, run_readings) in histories {
        let (history, run_readings) = (&history, run_readings.judged(ledger)?);
        for (key, readings) in run_readings.sorted_cells() {
            identities.insert(key.identity.clone());
            let measured = || readings.iter().filter(|reading| reading.is_measured());
            let span = measured().next().zip(measured().next_back());
            timelines.extend(identity.is_none_or(|wanted| *wanted == *key.identity).then(|| CellTimeline {
                history: history.clone(),
                identity: key.identity.clone(),
                span: span.map(|(first, last)| [first, last].map(with_its_run)),
                changes: changes::each_step(key, readings, history),
                runs: readings.len(),
                is_removed: readings.back().is_some_and(|last| {
                    newest_whole.get(&(history.clone(), last.run.run.verb)) > Some(&last.run.order)
                }),
                measured: measured().count(),
                unmeasured_since: readings.iter().rev().take_while(|reading| !reading.is_measured()).count(),
                is_unproven_closing: readings.back().is_some_and(|last| last.is_unproven_closing),
            }));
        }
    }
    match (identity, timelines.is_empty()) {
        (_, false) => Ok(timelines),
        (Some(identity), _) if !identities.is_empty() => Err(Error::new(
            format!("{subject} was never sent as {identity}"),
            format!("its identities are {}", listed(identities)),
        )),
        _ => Err(unknown_subject(ledger, subject, scope)?),
    }
}
