//! The result of a drift comparison: its changes, and what it could and could not compare in each history.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::changes::{self, Change, Window};
use super::exposure::Exposure;
use super::readings::RunReadings;
use super::uncompared::Uncompared;
use super::usable_readings::{PlanHistory, UsableReadings};
use crate::cell::Cell;
use crate::history::runs::HistoryKey;
use crate::text::Name;

#[derive(Default, Serialize, Deserialize)]
pub struct Drift {
    pub changes: Vec<Change>,
    pub windows: Vec<Window>,
    pub cells: CellCounts,
    pub histories: Vec<HistorySummary>,
    /// The histories that have runs in the period and were not reported.
    pub other_histories: Vec<HistoryKey>,
}

#[derive(Serialize, Deserialize)]
pub struct HistorySummary {
    #[serde(flatten)]
    pub key: HistoryKey,
    /// The history that gave the earlier measurements, if it is not this one.
    pub compared_with: Option<HistoryKey>,
    pub runs: usize,
    pub cells: CellCounts,
    #[serde(with = "crate::cell::each_by_subject")]
    pub blind: Vec<Cell>,
    /// The blind cells that were open, and whose newest answer does not prove them closed.
    #[serde(default, with = "crate::cell::each_by_subject")]
    pub unproven_closings: Vec<Cell>,
    /// The fields and effects that a cell has now, and that no earlier run looked for.
    #[serde(default)]
    pub first_exposures: Vec<FirstExposure>,
    /// The markers that now reach another identity, in cells that were never searched for them before.
    pub first_sightings: Vec<FirstSighting>,
    /// The identities that no longer receive their own marker, so that its absence elsewhere says nothing.
    pub owners_without_marker: Vec<Name>,
    /// The identities that were planned before the period and measured in it, but have no cell that was compared.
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

#[derive(Serialize, Deserialize)]
pub struct FirstExposure {
    #[serde(flatten, with = "crate::cell::BySubject")]
    pub cell: Cell,
    #[serde(flatten)]
    pub exposure: Exposure,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct CellCounts {
    /// Cells that two different runs measured.
    pub compared: usize,
    /// Cells that went unmeasured in the newest run that planned them.
    pub blind: usize,
    /// Cells that were first measured inside the period.
    pub late: usize,
    /// Cells that every run of the period left out, because all those runs were partial.
    pub not_probed: usize,
    /// Cells that the newest map deliberately did not send.
    pub skipped: usize,
    /// Skipped cells that were measured before.
    pub newly_skipped: usize,
}

impl Drift {
    /// Changes that widen access come first, and cells that were added or removed come last.
    pub fn gravest_changes_first(&self) -> Vec<&Change> {
        let mut changes: Vec<&Change> = self.changes.iter().collect();
        changes.sort_by_key(|change| (!change.kind.is_more_access(), change.kind.is_of_the_plan()));
        changes
    }

    /// Compares the readings of one history, and adds the result.
    pub(super) fn add(
        &mut self,
        key: HistoryKey,
        before_from: HistoryKey,
        run_readings: &RunReadings,
        uncompared: Uncompared,
    ) {
        let mut summary = HistorySummary {
            compared_with: Some(before_from).filter(|from| *from != key),
            key,
            runs: run_readings.runs.iter().filter(|run| run.in_period()).count(),
            cells: CellCounts::default(),
            blind: Vec::new(),
            unproven_closings: Vec::new(),
            first_exposures: Vec::new(),
            first_sightings: Vec::new(),
            owners_without_marker: Vec::new(),
            identities_without_before: Vec::new(),
            uncompared,
            late: Vec::new(),
        };
        let (changes, windows) = changes::find(run_readings, &summary.key);
        self.changes.extend(changes);
        self.windows.extend(windows);
        count_cells(run_readings, &mut summary);
        let CellCounts { compared, blind, late, not_probed, skipped, newly_skipped } = summary.cells;
        self.cells.compared += compared;
        self.cells.blind += blind;
        self.cells.late += late;
        self.cells.not_probed += not_probed;
        self.cells.skipped += skipped;
        self.cells.newly_skipped += newly_skipped;
        self.histories.push(summary);
    }
}

/// What all of one identity's cells say together.
#[derive(Default)]
struct Tally {
    was_planned: bool,
    is_late: bool,
    is_compared: bool,
    had_own_marker: bool,
    has_own_marker: bool,
}

/// Counts and lists the cells that were compared, and those that could not be.
fn count_cells(run_readings: &RunReadings, summary: &mut HistorySummary) {
    let plans = PlanHistory::of_each_verb(run_readings);
    let mut tallies: BTreeMap<&Name, Tally> = BTreeMap::new();
    for (cell, readings) in run_readings.sorted_cells() {
        let (answers, tally) = (UsableReadings::of_answers(readings).0, tallies.entry(&cell.identity).or_default());
        let (is_compared, is_late) = (answers.len() > 1, answers.first().is_some_and(|first| first.run.in_period()));
        summary.cells.compared += usize::from(is_compared);
        let name = || cell.clone();
        summary.late.extend(is_late.then(name));
        tally.was_planned |= readings.iter().any(|reading| !reading.run.in_period());
        tally.is_late |= is_late;
        tally.is_compared |= is_compared;
        tally.had_own_marker |= is_compared && answers[0].cell.own_marker;
        tally.has_own_marker |= answers.last().is_some_and(|last| last.run.in_period() && last.cell.own_marker);

        let is_planned = plans.iter().any(|plan| plan.has(readings));
        let Some(newest) = readings.back().filter(|_| is_planned) else { continue };

        if !newest.run.in_period() {
            summary.cells.not_probed += 1;
        } else if newest.cell.is_skipped() {
            summary.cells.skipped += 1;
            summary.cells.newly_skipped += usize::from(!answers.is_empty());
        } else if !newest.is_measured() {
            summary.blind.push(name());
            summary.unproven_closings.extend(newest.is_unproven_closing.then(name));
        }
        let last_judged = readings.iter().rfind(|reading| !reading.exposures.is_empty());
        for exposure in last_judged.iter().flat_map(|reading| reading.present_exposures()) {
            let first = UsableReadings::of_exposure(exposure, readings).0[0];
            if first.run.in_period() && first.has(exposure) == Some(true) {
                summary.first_exposures.push(FirstExposure { cell: name(), exposure: exposure.clone() });
            }
        }
        for marker in &newest.cell.foreign_markers {
            let scans = UsableReadings::of_marker(marker, readings).0;
            if scans.first().is_some_and(|first| first.run.in_period() && first.saw(marker)) {
                summary.first_sightings.push(FirstSighting { cell: cell.clone(), marker: marker.clone() });
            }
        }
    }
    summary.cells.blind = summary.blind.len();
    summary.cells.late = summary.late.len();
    let those = |wanted: fn(&Tally) -> bool| {
        tallies.iter().filter(|(_, tally)| wanted(tally)).map(|(name, _)| (*name).clone()).collect()
    };
    summary.owners_without_marker = those(|tally| tally.had_own_marker && !tally.has_own_marker);
    summary.identities_without_before = those(|tally| tally.was_planned && tally.is_late && !tally.is_compared);
}
