//! What a period compared, and what it could not, which a list of changes does not show.

use std::collections::BTreeMap;

use super::compare::{Plan, Series};
use super::readings::Tracks;
use super::{FirstSighting, HistorySummary};
use crate::text::Name;

/// What all of one identity's cells say together.
#[derive(Default)]
struct Tally {
    was_planned: bool,
    is_late: bool,
    is_compared: bool,
    had_own_marker: bool,
    has_own_marker: bool,
}

pub fn find(tracks: &Tracks, summary: &mut HistorySummary) {
    let plans = Plan::of_each_verb(tracks);
    let mut tallies: BTreeMap<&Name, Tally> = BTreeMap::new();
    for (cell, readings) in tracks.sorted_cells() {
        let (answers, tally) = (Series::of_answers(readings).0, tallies.entry(&cell.identity).or_default());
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
        } else if !newest.cell.measured {
            summary.blind.push(name());
        }
        for marker in &newest.cell.foreign_markers {
            let scans = Series::of_marker(marker, readings).0;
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
