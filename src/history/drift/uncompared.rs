//! Finds the cells in which access may have opened although no change shows it. They keep a drift gate from passing.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::reading::Reading;
use super::readings::RunReadings;
use super::usable_readings::{PlanHistory, UsableReadings};
use crate::cell::Cell;
use crate::error::Result;
use crate::history::events;
use crate::history::runs::Run;
use crate::ledger::{Ledger, Route, Skip, Verb};
use crate::suite::{Declaration, Ranks};
use crate::text::Name;

#[derive(Default, Serialize, Deserialize)]
pub struct Uncompared {
    /// Cells that were withheld and are now blind, that now lack a value, or that are no longer searched to the end.
    #[serde(with = "crate::cell::each_by_subject")]
    pub no_longer_measured: Vec<Cell>,
    /// New cells that are served to a caller without working credentials, and are not declared public.
    #[serde(with = "crate::cell::each_by_subject")]
    pub new_and_open: Vec<Cell>,
    /// A map's cells that were not searched before, and hold the marker of an identity that does not rank lower.
    #[serde(with = "crate::cell::each_by_subject")]
    pub new_with_marker: Vec<Cell>,
}

pub fn find(run_readings: &RunReadings, read: &dyn Fn(&Run) -> Result<Declared>) -> Result<Uncompared> {
    let (mut found, mut declared) = (Uncompared::default(), DeclaredByRun { read, runs: HashMap::new() });
    let plans = PlanHistory::of_each_verb(run_readings);
    let first_order_of =
        |verb: Verb| run_readings.runs.iter().find(|ordered| ordered.run.verb == verb).map(|it| it.order);
    for (cell, readings) in run_readings.sorted_cells() {
        let is_planned = || plans.iter().any(|plan| plan.has(readings));
        let Some(newest) = readings.back().filter(|newest| newest.run.in_period()) else { continue };
        let run = &newest.run.run;
        let is_new = |usable: UsableReadings<'_>| {
            usable
                .0
                .first()
                .is_some_and(|first| first.run.in_period() && first_order_of(run.verb) < Some(first.run.order))
        };
        if is_no_longer_measured(cell, readings, newest)
            && is_planned()
            && (!newest.cell.is_skipped() || declared.of(run)?.lacks_a_value(&cell.subject))
        {
            found.no_longer_measured.push(cell.clone());
        }
        let last_answer = readings.iter().rfind(|reading| reading.cell.measured);
        if last_answer.is_some_and(|last| last.cell.access.is_served())
            && is_new(UsableReadings::of_answers(readings))
            && is_planned()
            && declared.of(run)?.should_be_signed_in(cell)
        {
            found.new_and_open.push(cell.clone());
        }
        for marker in newest.cell.foreign_markers.iter().filter(|_| run.verb == Verb::Map) {
            let scans = UsableReadings::of_marker(marker, readings);
            if scans.0[0].saw(marker) && is_new(scans) && !declared.of(run)?.is_above_owner(&cell.identity, marker) {
                found.new_with_marker.push(cell.clone());
                break;
            }
        }
    }
    Ok(found)
}

fn is_no_longer_measured(cell: &Cell, readings: &VecDeque<Reading>, newest: &Reading) -> bool {
    let Some(before) = readings.iter().rev().skip(1).find(|reading| reading.cell.measured) else { return false };
    if !newest.cell.measured && (before.cell.access.is_withheld() || newest.cell.is_skipped()) {
        return true;
    }
    let could_appear = |marker: &Name| marker.split('.').next() != Some(&cell.identity) && !before.saw(marker);
    // This applies only to a map, because a run reports an incomplete search as a finding.
    newest.run.run.verb == Verb::Map
        && !(newest.cell.measured && newest.cell.scan_complete)
        && newest.run.sought.iter().any(could_appear)
        && readings.iter().any(|reading| reading.cell.measured && reading.cell.scan_complete)
}

/// Reads a run's declaration only when one of its cells is in question.
struct DeclaredByRun<'l> {
    read: &'l dyn Fn(&Run) -> Result<Declared>,
    runs: HashMap<i64, Declared>,
}

pub struct Declared {
    declaration: Declaration,
    /// A map's routes, by subject.
    routes: HashMap<Name, Route>,
    /// A run's cells that are declared served.
    served: HashSet<Cell>,
}

impl DeclaredByRun<'_> {
    fn of(&mut self, run: &Run) -> Result<&Declared> {
        Ok(match self.runs.entry(run.number) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unread) => unread.insert((self.read)(run)?),
        })
    }
}

impl Declared {
    pub fn read(ledger: &Ledger, run: &Run) -> Result<Self> {
        let declaration = events::declaration(ledger, run)?;
        let routes: Vec<Route> = events::optional_attachment(ledger, run)?.unwrap_or_default();
        let served = declaration.all_checks().flat_map(|check| {
            let served = check.expect.iter().filter(|(_, expected)| expected.declares_success());
            served.map(|(identity, _)| Cell { subject: check.id.clone(), identity: identity.clone() })
        });
        Ok(Self {
            served: served.collect(),
            routes: routes.into_iter().map(|route| (route.subject.clone(), route)).collect(),
            declaration,
        })
    }

    fn lacks_a_value(&self, subject: &Name) -> bool {
        self.routes
            .get(subject)
            .and_then(|route| route.skipped.as_ref())
            .is_some_and(|skip| matches!(skip, Skip::NoValue { .. } | Skip::NoOrigin { .. }))
    }

    /// Whether the cell's identity is not signed in, and neither the description nor the suite declares it served.
    fn should_be_signed_in(&self, cell: &Cell) -> bool {
        let is_public = self.routes.get(&cell.subject).is_some_and(|route| route.security.is_declared_public());
        !self.declaration.is_signed_in(&cell.identity) && !is_public && !self.served.contains(cell)
    }

    fn is_above_owner(&self, receiver: &Name, marker: &Name) -> bool {
        let identities = &self.declaration.identities;
        let owner = identities.values().position(|identity| identity.markers.iter().any(|own| own.name == *marker));
        let positions = identities.get_index_of(receiver).zip(owner);
        positions.is_some_and(|(receiver, owner)| Ranks::of(&self.declaration).is_above(receiver, owner))
    }
}
