//! Picks the readings of a cell, and the runs of a verb, that a comparison may use.

use std::collections::VecDeque;

use super::exposure::Exposure;
use super::reading::{OrderedRun, Reading};
use super::readings::RunReadings;
use crate::history::runs::Run;
use crate::ledger::Verb;
use crate::text::Name;

/// Holds the last usable reading before the period, if there is one, and then the usable readings in the period.
pub struct UsableReadings<'t>(pub Vec<&'t Reading>);

impl<'t> UsableReadings<'t> {
    pub fn of_answers(readings: &'t VecDeque<Reading>) -> Self {
        Self::new(readings.iter().filter(|reading| reading.is_measured()))
    }

    /// A marker's presence always counts. Its absence counts only after a complete search that could have found it.
    pub fn of_marker(marker: &Name, readings: &'t VecDeque<Reading>) -> Self {
        let could_be_seen = |reading: &Reading| {
            reading.is_measured() && reading.cell.scan_complete && reading.run.sought.contains(marker)
        };
        Self::new(readings.iter().filter(|reading| reading.saw(marker) || could_be_seen(reading)))
    }

    pub fn of_exposure(exposure: &Exposure, readings: &'t VecDeque<Reading>) -> Self {
        Self::new(readings.iter().filter(|reading| reading.has(exposure).is_some()))
    }

    fn new(usable: impl Iterator<Item = &'t Reading>) -> Self {
        let mut readings: Vec<_> = usable.collect();
        let before = readings.iter().take_while(|reading| !reading.run.in_period()).count();
        readings.drain(..before.saturating_sub(1));
        Self(readings)
    }

    /// Returns each pair of consecutive readings.
    pub fn steps(&self) -> impl Iterator<Item = Self> {
        self.0.windows(2).map(|pair| Self(pair.to_vec()))
    }

    /// If the last state differs from the first, returns the last reading in the first state,
    /// and the reading from which the last state held.
    pub fn net_change<S: PartialEq>(&self, state: impl Fn(&Reading) -> S) -> Option<(&'t Reading, &'t Reading)> {
        let (initial, last) = (state(self.0.first()?), state(self.0.last()?));
        let before = self.0.iter().rfind(|reading| state(reading) == initial && initial != last)?;
        let after = self.0.iter().rev().take_while(|reading| state(reading) == last).last()?;
        Some((before, after))
    }

    /// For each opening that closed again, returns the first open reading and the first closed one after it.
    pub fn windows(&self, is_open: impl Fn(&Reading) -> bool) -> Vec<(&'t Reading, &'t Reading)> {
        let spans = self.0.chunk_by(|a, b| is_open(a) == is_open(b));
        let turns: Vec<&Reading> = spans.map(|span| span[0]).skip(1).collect();
        turns.windows(2).filter(|turn| is_open(turn[0])).map(|turn| (turn[0], turn[1])).collect()
    }
}

/// Holds one verb's last whole run before the period, and its runs in the period.
pub struct PlanHistory<'t>(Vec<&'t OrderedRun>);

impl<'t> PlanHistory<'t> {
    pub fn of_each_verb(run_readings: &'t RunReadings) -> Vec<Self> {
        Verb::PROBING.iter().map(|&verb| Self::new(run_readings, verb)).collect()
    }

    /// Returns whether each run planned the cell with these readings. A partial run that lacks the cell is left out.
    pub fn states(&self, readings: &VecDeque<Reading>) -> Vec<(&'t Run, bool)> {
        let state = |ordered: &&'t OrderedRun| {
            (&ordered.run, readings.binary_search_by_key(&ordered.order, |reading| reading.run.order).is_ok())
        };
        self.0.iter().map(state).filter(|(run, is_planned)| *is_planned || !run.partial).collect()
    }

    /// Whether the cell is still planned, according to the newest run that can tell.
    pub fn has(&self, readings: &VecDeque<Reading>) -> bool {
        self.states(readings).last().is_some_and(|(_, is_planned)| *is_planned)
    }

    fn new(run_readings: &'t RunReadings, verb: Verb) -> Self {
        let of_verb =
            || run_readings.runs.iter().map(AsRef::as_ref).filter(|ordered: &&OrderedRun| ordered.run.verb == verb);
        let in_period = of_verb().filter(|ordered| ordered.in_period());
        if in_period.clone().next().is_none() {
            return Self(Vec::new());
        }
        let whole_before = of_verb().rfind(|ordered| !ordered.in_period() && !ordered.run.partial);
        Self(whole_before.into_iter().chain(in_period).collect())
    }
}
