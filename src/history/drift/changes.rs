//! Applies the rules of drift to each cell's readings, to find its changes and exposure windows.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::exposure::Exposure;
use super::reading::Reading;
use super::readings::RunReadings;
use super::usable_readings::{PlanHistory, UsableReadings};
use crate::cell::Cell;
use crate::history::runs::{HistoryKey, Run};
use crate::ledger::Verb;
use crate::observation::Access;
use crate::text::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    ReachOpened,
    MarkerAppeared,
    GuardPassed,
    FieldAppeared,
    EffectAppeared,
    ReachClosed,
    MarkerGone,
    FieldGone,
    EffectGone,
    StatusChanged,
    Added,
    Removed,
}

impl ChangeKind {
    pub fn is_more_access(self) -> bool {
        matches!(
            self,
            Self::ReachOpened | Self::MarkerAppeared | Self::GuardPassed | Self::FieldAppeared | Self::EffectAppeared
        )
    }

    /// Whether the change is to what is sent, rather than to an answer.
    pub fn is_of_the_plan(self) -> bool {
        matches!(self, Self::Added | Self::Removed)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub subject: Name,
    pub identity: Name,
    pub marker: Option<Name>,
    pub field: Option<String>,
    pub before_run: String,
    pub after_run: String,
    pub before_commit: Option<String>,
    pub after_commit: Option<String>,
    /// This is `None` against a baseline file, which has no times.
    pub before_at: Option<String>,
    pub after_at: String,
    pub before_status: Option<u16>,
    pub after_status: Option<u16>,
    pub before_access: Option<Access>,
    pub after_access: Option<Access>,
    pub request_edited: bool,
    /// The verb of the later run. A saved drift does not have it.
    #[serde(skip)]
    pub verb: Option<Verb>,
    #[serde(flatten)]
    pub history: HistoryKey,
}

impl Change {
    pub fn exposure(&self) -> Option<Exposure> {
        let is_of_an_effect = matches!(self.kind, ChangeKind::EffectAppeared | ChangeKind::EffectGone);
        self.field.clone().map(Exposure::Field).or(is_of_an_effect.then_some(Exposure::Effect))
    }
}

/// Access that opened and closed again inside the period.
#[derive(Serialize, Deserialize)]
pub struct Window {
    pub subject: Name,
    pub identity: Name,
    /// Whether the identity was served during the window, and not before or after it.
    pub reach: bool,
    pub markers: Vec<Name>,
    #[serde(default)]
    pub fields: Vec<String>,
    /// Whether the write took effect during the window.
    #[serde(default)]
    pub effect: bool,
    pub opened_run: String,
    pub closed_run: String,
    pub opened_commit: Option<String>,
    pub closed_commit: Option<String>,
    pub opened_at: String,
    pub closed_at: String,
    pub seconds: u64,
    /// The verb of the run that closed it. A saved drift does not have it.
    #[serde(skip)]
    pub verb: Option<Verb>,
    #[serde(flatten)]
    pub history: HistoryKey,
}

/// Returns each cell's net changes over the period, and its exposure windows.
pub fn find(run_readings: &RunReadings, history: &HistoryKey) -> (Vec<Change>, Vec<Window>) {
    let (mut changes, mut windows) = (Vec::new(), Vec::new());
    let plans = PlanHistory::of_each_verb(run_readings);
    for (key, readings) in run_readings.sorted_cells() {
        let mut cell = CellDrift { key, history, changes: &mut changes, windows: Vec::new() };
        cell.compare_answers(&UsableReadings::of_answers(readings));
        for marker in markers_in(readings) {
            cell.compare_marker(marker, &UsableReadings::of_marker(marker, readings));
        }
        for exposure in exposures_in(readings) {
            cell.compare_exposure(exposure, &UsableReadings::of_exposure(exposure, readings));
        }
        plans.iter().for_each(|plan| cell.compare_plan(&plan.states(readings)));
        windows.append(&mut cell.windows);
    }
    (changes, windows)
}

/// Returns every change between consecutive readings, oldest first. `find` returns only the net change.
pub fn each_step(key: &Cell, readings: &VecDeque<Reading>, history: &HistoryKey) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut cell = CellDrift { key, history, changes: &mut changes, windows: Vec::new() };
    UsableReadings::of_answers(readings).steps().for_each(|step| cell.compare_answers(&step));
    for marker in markers_in(readings) {
        UsableReadings::of_marker(marker, readings).steps().for_each(|step| cell.compare_marker(marker, &step));
    }
    for exposure in exposures_in(readings) {
        UsableReadings::of_exposure(exposure, readings).steps().for_each(|step| cell.compare_exposure(exposure, &step));
    }
    changes.sort_by(|a, b| (&a.after_at, &a.after_run).cmp(&(&b.after_at, &b.after_run)));
    changes
}

fn markers_in(readings: &VecDeque<Reading>) -> BTreeSet<&Name> {
    readings.iter().flat_map(|reading| &reading.cell.foreign_markers).collect()
}

fn exposures_in(readings: &VecDeque<Reading>) -> BTreeSet<&Exposure> {
    readings.iter().flat_map(Reading::present_exposures).collect()
}

struct CellDrift<'c> {
    key: &'c Cell,
    history: &'c HistoryKey,
    changes: &'c mut Vec<Change>,
    windows: Vec<Window>,
}

impl CellDrift<'_> {
    fn compare_answers(&mut self, answers: &UsableReadings<'_>) {
        let is_served = |reading: &Reading| reading.cell.access.is_served();
        if let Some((before, after)) = answers.net_change(is_served) {
            let kind = if is_served(after) { ChangeKind::ReachOpened } else { ChangeKind::ReachClosed };
            self.add_change(kind, before, after);
        } else if let Some((before, after)) = answers
            .net_change(|reading| (reading.cell.status, reading.cell.is_past_the_guard()))
            .filter(|(before, after)| before.cell.access == Access::Refused && after.cell.is_past_the_guard())
        {
            self.add_change(ChangeKind::GuardPassed, before, after);
        } else if let Some((before, after)) = answers.net_change(|reading| reading.cell.status) {
            self.add_change(ChangeKind::StatusChanged, before, after);
        }
        for (opened, closed) in answers.windows(is_served) {
            self.window(&opened.run.run, &closed.run.run).reach = true;
        }
    }

    fn compare_marker(&mut self, marker: &Name, usable: &UsableReadings<'_>) {
        let is_seen = |reading: &Reading| reading.saw(marker);
        if let Some((before, after)) = usable.net_change(is_seen) {
            let kind = if is_seen(after) { ChangeKind::MarkerAppeared } else { ChangeKind::MarkerGone };
            self.add_change(kind, before, after).marker = Some(marker.clone());
        }
        for (opened, closed) in usable.windows(is_seen) {
            self.window(&opened.run.run, &closed.run.run).markers.push(marker.clone());
        }
    }

    fn compare_exposure(&mut self, exposure: &Exposure, usable: &UsableReadings<'_>) {
        let is_present = |reading: &Reading| reading.has(exposure) == Some(true);
        if let Some((before, after)) = usable.net_change(is_present) {
            let kind = match (exposure, is_present(after)) {
                (Exposure::Field(_), true) => ChangeKind::FieldAppeared,
                (Exposure::Field(_), false) => ChangeKind::FieldGone,
                (Exposure::Effect, true) => ChangeKind::EffectAppeared,
                (Exposure::Effect, false) => ChangeKind::EffectGone,
            };
            self.add_change(kind, before, after).field = exposure.field().cloned();
        }
        for (opened, closed) in usable.windows(is_present) {
            let window = self.window(&opened.run.run, &closed.run.run);
            window.fields.extend(exposure.field().cloned());
            window.effect |= *exposure == Exposure::Effect;
        }
    }

    fn compare_plan(&mut self, states: &[(&Run, bool)]) {
        let is_planned = states.last().is_some_and(|(_, is_planned)| *is_planned);
        let was_planned = states.iter().find(|(run, _)| !run.partial).map(|(_, was_planned)| *was_planned);
        if let Some(turn) =
            states.windows(2).rfind(|turn| turn[0].1 != turn[1].1).filter(|_| was_planned == Some(!is_planned))
        {
            let kind = if is_planned { ChangeKind::Added } else { ChangeKind::Removed };
            let change = self.between(kind, turn[0].0, turn[1].0);
            self.changes.push(change);
        }
    }

    fn add_change(&mut self, kind: ChangeKind, before: &Reading, after: &Reading) -> &mut Change {
        let change = Change {
            before_status: before.cell.status,
            after_status: after.cell.status,
            before_access: Some(before.cell.access),
            after_access: Some(after.cell.access),
            request_edited: before.cell.request_version != after.cell.request_version,
            ..self.between(kind, &before.run.run, &after.run.run)
        };
        let position = self.changes.len();
        self.changes.push(change);
        &mut self.changes[position]
    }

    fn between(&self, kind: ChangeKind, before: &Run, after: &Run) -> Change {
        Change {
            kind,
            subject: self.key.subject.clone(),
            identity: self.key.identity.clone(),
            marker: None,
            field: None,
            before_run: before.run_id.clone(),
            after_run: after.run_id.clone(),
            before_commit: before.git_commit.clone(),
            after_commit: after.git_commit.clone(),
            before_at: Some(before.started_at.clone()).filter(|time| !time.is_empty()),
            after_at: after.started_at.clone(),
            before_status: None,
            after_status: None,
            before_access: None,
            after_access: None,
            request_edited: false,
            verb: Some(after.verb),
            history: self.history.clone(),
        }
    }

    /// All that opened and closed together shares one window.
    fn window(&mut self, opened: &Run, closed: &Run) -> &mut Window {
        let known = self
            .windows
            .iter()
            .position(|window| window.opened_run == opened.run_id && window.closed_run == closed.run_id);
        let index = known.unwrap_or_else(|| {
            self.windows.push(Window {
                subject: self.key.subject.clone(),
                identity: self.key.identity.clone(),
                reach: false,
                markers: Vec::new(),
                fields: Vec::new(),
                effect: false,
                opened_run: opened.run_id.clone(),
                closed_run: closed.run_id.clone(),
                opened_commit: opened.git_commit.clone(),
                closed_commit: closed.git_commit.clone(),
                opened_at: opened.started_at.clone(),
                closed_at: closed.started_at.clone(),
                seconds: closed.started_ms.abs_diff(opened.started_ms) / 1000,
                verb: Some(closed.verb),
                history: self.history.clone(),
            });
            self.windows.len() - 1
        });
        &mut self.windows[index]
    }
}
