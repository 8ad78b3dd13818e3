//! The readings of a cell, and the runs of a verb, that a comparison may use.

use std::collections::VecDeque;

use super::readings::{Reading, TrackedRun, Tracks};
use crate::history::runs::Run;
use crate::ledger::Verb;
use crate::text::Name;

/// The last usable reading before the period, if there is one, and then those in it.
pub struct Series<'t>(pub Vec<&'t Reading>);

impl<'t> Series<'t> {
    pub fn of_answers(readings: &'t VecDeque<Reading>) -> Self {
        Self::new(readings.iter().filter(|reading| reading.cell.measured))
    }

    /// Presence always counts; absence only from a complete scan that could have found it.
    pub fn of_marker(marker: &Name, readings: &'t VecDeque<Reading>) -> Self {
        let could_be_seen = |reading: &Reading| {
            reading.cell.measured && reading.cell.scan_complete && reading.run.sought.contains(marker)
        };
        Self::new(readings.iter().filter(|reading| reading.saw(marker) || could_be_seen(reading)))
    }

    fn new(usable: impl Iterator<Item = &'t Reading>) -> Self {
        let mut readings: Vec<_> = usable.collect();
        let before = readings.iter().take_while(|reading| !reading.run.in_period()).count();
        readings.drain(..before.saturating_sub(1));
        Self(readings)
    }

    /// Each two consecutive readings.
    pub fn steps(&self) -> impl Iterator<Item = Self> {
        self.0.windows(2).map(|pair| Self(pair.to_vec()))
    }

    /// If the series ends in another state than it began: the last reading in the first state,
    /// and the first reading of the final stretch.
    pub fn net_change<S: PartialEq>(&self, state: impl Fn(&Reading) -> S) -> Option<(&'t Reading, &'t Reading)> {
        let (initial, last) = (state(self.0.first()?), state(self.0.last()?));
        let before = self.0.iter().rfind(|reading| state(reading) == initial && initial != last)?;
        let after = self.0.iter().rev().take_while(|reading| state(reading) == last).last()?;
        Some((before, after))
    }

    /// The first open reading and the first closed one after it, for each opening that closed again.
    pub fn windows(&self, is_open: impl Fn(&Reading) -> bool) -> Vec<(&'t Reading, &'t Reading)> {
        let stretches = self.0.chunk_by(|a, b| is_open(a) == is_open(b));
        let turns: Vec<&Reading> = stretches.map(|stretch| stretch[0]).skip(1).collect();
        turns.windows(2).filter(|turn| is_open(turn[0])).map(|turn| (turn[0], turn[1])).collect()
    }
}

/// One verb's runs, from the whole run that its plan is compared with.
pub struct Plan<'t>(Vec<&'t TrackedRun>);

impl<'t> Plan<'t> {
    pub fn of_each_verb(tracks: &'t Tracks) -> Vec<Self> {
        Verb::PROBING.iter().map(|&verb| Self::new(tracks, verb)).collect()
    }

    /// Each run that says whether the cell with these readings is planned. A partial run removes nothing.
    pub fn states(&self, readings: &VecDeque<Reading>) -> Vec<(&'t Run, bool)> {
        let state = |tracked: &&'t TrackedRun| {
            (&tracked.run, readings.binary_search_by_key(&tracked.order, |reading| reading.run.order).is_ok())
        };
        self.0.iter().map(state).filter(|(run, is_planned)| *is_planned || !run.partial).collect()
    }

    /// Whether the newest run that says so plans the cell.
    pub fn has(&self, readings: &VecDeque<Reading>) -> bool {
        self.states(readings).last().is_some_and(|(_, is_planned)| *is_planned)
    }

    fn new(tracks: &'t Tracks, verb: Verb) -> Self {
        let of_verb = || tracks.runs.iter().map(AsRef::as_ref).filter(|tracked: &&TrackedRun| tracked.run.verb == verb);
        let in_period = of_verb().filter(|tracked| tracked.in_period());
        if in_period.clone().next().is_none() {
            return Self(Vec::new());
        }
        let whole_before = of_verb().rfind(|tracked| !tracked.in_period() && !tracked.run.partial);
        Self(whole_before.into_iter().chain(in_period).collect())
    }
}
