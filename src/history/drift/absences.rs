//! Decides which readings show that access is absent. One that merely lacks a finding does not.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, VecDeque};

use super::exposure::Exposure;
use super::reading::Reading;
use crate::error::Result;
use crate::history::events;
use crate::history::recorded_comparison::compare_recorded;
use crate::history::runs::Run;
use crate::judge::{Baseline, Finding, Resolution, Verdict};
use crate::ledger::{Ledger, Verb};

/// Asking the judge reads a whole run, so only this many readings on each side of a finding are tried.
const MAX_READINGS_TRIED: usize = 5;

/// Marks the answers that follow an open cell and prove nothing, as after a deploy that answers 404 to everything.
pub fn mark_unproven_closings(readings: &mut VecDeque<Reading>) {
    let mut is_open = false;
    for reading in readings {
        // A map has no findings, so there a cell is open while it holds another's marker.
        let holds_a_marker = reading.run.run.verb == Verb::Map && !reading.cell.foreign_markers.is_empty();
        if holds_a_marker || reading.vulnerability().is_some() {
            is_open = true;
        } else if is_open && reading.cell.measured {
            is_open = reading.is_in_doubt();
            reading.is_unproven_closing = is_open;
        }
    }
}

/// Asks the judge whether a run would have resolved a finding, which is so only if it looked for the same thing.
pub struct ExposureJudge<'l> {
    ledger: &'l Ledger,
    /// What a run says of the exposures of another, by the numbers of the two and then by the exposure's id.
    fates: HashMap<(i64, i64), HashMap<String, Resolution>>,
}

impl<'l> ExposureJudge<'l> {
    pub fn new(ledger: &'l Ledger) -> Self {
        Self { ledger, fates: HashMap::new() }
    }

    /// Fills in the `exposures` of one cell's readings.
    pub fn mark(&mut self, readings: &mut VecDeque<Reading>) -> Result<()> {
        let exposures: BTreeSet<Exposure> =
            readings.iter().filter_map(Reading::vulnerability).flat_map(Exposure::all_in).collect();
        for exposure in exposures {
            for (position, is_present) in self.states(&exposure, readings)? {
                readings[position].exposures.push((exposure.clone(), is_present));
            }
        }
        Ok(())
    }

    /// Returns the positions of the readings that can tell, each with whether it has the exposure.
    fn states(&mut self, exposure: &Exposure, readings: &VecDeque<Reading>) -> Result<Vec<(usize, bool)>> {
        let state = |(position, reading)| Some((position, apparent_state(exposure, reading)?));
        let apparent: Vec<(usize, bool)> = readings.iter().enumerate().filter_map(state).collect();
        let stretches: Vec<&[(usize, bool)]> = apparent.chunk_by(|a, b| a.1 == b.1).collect();
        let mut states = Vec::new();
        for (index, stretch) in stretches.iter().enumerate() {
            if stretch[0].1 {
                states.extend(*stretch);
                continue;
            }
            // Only the ends of a stretch without the exposure make a change, so only they are judged.
            let positions = || stretch.iter().map(|(position, _)| *position);
            let earlier = index.checked_sub(1).and_then(|index| stretches[index].last());
            let first = earlier.map(|(open, _)| self.nearest_without(exposure, readings, *open, positions()));
            let later = stretches.get(index + 1).map(|stretch| stretch[0]);
            let last = later.map(|(open, _)| self.nearest_without(exposure, readings, open, positions().rev()));
            let (first, last) = (first.transpose()?.flatten(), last.transpose()?.flatten());
            let (Some(from), Some(to)) = (first.or(last), last.or(first)) else { continue };
            let is_kept = |position: &usize| {
                (earlier.is_none() || *position >= from.min(to)) && (later.is_none() || *position <= from.max(to))
            };
            states.extend(positions().filter(is_kept).map(|position| (position, false)));
        }
        Ok(states)
    }

    /// Returns the first of these positions whose run shows that the exposure of the reading at `open` is absent.
    fn nearest_without(
        &mut self,
        exposure: &Exposure,
        readings: &VecDeque<Reading>,
        open: usize,
        positions: impl Iterator<Item = usize>,
    ) -> Result<Option<usize>> {
        let with = &readings[open];
        let Some(finding) = with.vulnerability().map(|finding| exposure.alone(finding)) else { return Ok(None) };
        for position in positions.take(MAX_READINGS_TRIED) {
            let without = &readings[position];
            // An opening is reported although the request was edited, as that of a marker is, and says so.
            let opens_after_an_edit = position < open && without.cell.request_version != with.cell.request_version;
            match self.fates(with, &without.run.run)?.get(&finding.id) {
                Some(Resolution::Resolved) => return Ok(Some(position)),
                Some(Resolution::Redeclared) if opens_after_an_edit => return Ok(Some(position)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Judges all the exposures of one run at once, since a flaw often shows in many cells.
    fn fates(&mut self, with: &Reading, without: &Run) -> Result<&HashMap<String, Resolution>> {
        let (ledger, run) = (self.ledger, &with.run.run);
        let unjudged = match self.fates.entry((run.number, without.number)) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(unjudged) => unjudged,
        };
        let each_alone =
            |finding: &Finding| Vec::from_iter(Exposure::all_in(finding).iter().map(|it| it.alone(finding)));
        let baseline = Baseline {
            run_id: run.run_id.clone(),
            declaration: events::declaration(ledger, run)?,
            findings: with.run.verdicts.vulnerabilities().flat_map(each_alone).collect(),
        };
        let (_, comparison) = compare_recorded(ledger, without, &events::declaration(ledger, without)?, &baseline)?;
        Ok(unjudged.insert(comparison.gone.into_iter().map(|gone| (gone.id, gone.fate)).collect()))
    }
}

/// Returns whether the reading's finding has the exposure, or `None` if the reading plainly cannot tell.
fn apparent_state(exposure: &Exposure, reading: &Reading) -> Option<bool> {
    let finding = reading.vulnerability();
    if finding.is_some_and(|finding| Exposure::all_in(finding).contains(exposure)) {
        return Some(true);
    }
    let is_unclear = finding.zip(exposure.field()).is_some_and(|(finding, field)| finding.may_have_exposed(field))
        || reading.run.verdicts.finding(&reading.cell).is_some_and(|mark| mark.verdict == Verdict::Inconclusive);
    (reading.run.run.verb == Verb::Run && reading.is_measured() && !reading.is_in_doubt() && !is_unclear)
        .then_some(false)
}
