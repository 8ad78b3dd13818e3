//! Builds the data of the viewer's heat map: each cell over many runs, as spans in which it did not change.

use std::collections::{HashMap, HashSet, VecDeque};

use super::changes::{self, Change, ChangeKind};
use super::heat_map_row::{HeatMapRow, RunSpan};
use super::periods::Period;
use super::reading::Reading;
use super::readings::RunReadings;
use crate::cell::Cell;
use crate::error::Result;
use crate::history::cell_state::{CellState, RunVerdicts};
use crate::history::matrix::{MatrixCell, MatrixReader};
use crate::history::overview::{FindingPeriod, finding_periods};
use crate::history::runs::{HistoryKey, Point, Run, RunFilter};
use crate::judge::{Finding, Rule, Verdict};
use crate::ledger::{Ledger, Verb};
use crate::suite::FABRICATED;
use crate::text::Name;

pub struct HeatMap {
    /// The oldest run comes first.
    pub runs: Vec<Run>,
    /// The rows are sorted by subject and identity.
    pub rows: Vec<HeatMapRow>,
    /// How many `vulnerable` findings were open after the last run. Some may have no row, as that of a setup step.
    pub open_findings: usize,
}

impl HeatMap {
    /// Takes runs of one history, oldest first. Earlier runs are read to tell whether the first changed anything.
    pub fn of(ledger: &Ledger, key: &HistoryKey, runs: Vec<Run>) -> Result<Self> {
        let Some(first) = runs.first() else { return Ok(Self { runs, rows: Vec::new(), open_findings: 0 }) };
        let (start, long_before) = (Point::at(first.started_ms - 1), map_long_before(ledger, first)?);
        let run_readings = RunReadings::load(
            ledger,
            Period { key: key.clone(), runs: runs.clone(), before_from: key.clone(), start },
        )?;
        Self::from_readings(ledger, &run_readings, runs, &long_before)
    }

    pub fn of_subject(ledger: &Ledger, runs: Vec<Run>, subject: &str) -> Result<Self> {
        let (mut run_readings, mut reader) = (RunReadings::default(), MatrixReader::new(ledger));
        for (order, run) in (0..).zip(&runs) {
            if let Some(matrix) = reader.read_subject(run, subject)? {
                run_readings.add(matrix, RunVerdicts::read(ledger, run, Some(subject))?, run.clone(), order);
            }
        }
        Self::from_readings(ledger, &run_readings.judged(ledger)?, runs, &HashMap::new())
    }

    fn from_readings(
        ledger: &Ledger,
        run_readings: &RunReadings,
        runs: Vec<Run>,
        long_before: &HashMap<Cell, MatrixCell>,
    ) -> Result<Self> {
        let last_run = runs.last().filter(|run| run.verb == Verb::Run);
        let mut periods = last_run.map(|run| finding_periods(ledger, &run.history)).transpose()?.unwrap_or_default();
        periods.retain(|period| period.verdict == Verdict::Vulnerable.to_string());
        let is_open = |period: &FindingPeriod| last_run.is_some_and(|run| period.is_open_after(run));
        let mut by_subject: HashMap<&str, Vec<&FindingPeriod>> = HashMap::new();
        periods.iter().for_each(|period| by_subject.entry(&period.subject).or_default().push(period));
        let row = |(key, readings): (&Cell, &VecDeque<Reading>)| {
            let of_subject = by_subject.get(&*key.subject).into_iter().flatten().copied();
            let own: Vec<&FindingPeriod> = of_subject.filter(|period| is_of_the_cell(period, key, readings)).collect();
            let spans = spans(key, readings, &own, long_before.get(key));
            (!spans.is_empty()).then(|| HeatMapRow {
                subject: key.subject.clone(),
                identity: key.identity.clone(),
                spans,
                has_open_finding: own.into_iter().any(is_open),
            })
        };
        let rows = run_readings.sorted_cells().into_iter().filter_map(row).collect();
        Ok(Self { rows, open_findings: periods.iter().filter(|period| is_open(period)).count(), runs })
    }
}

/// A fabricated credential has no row, so its finding is shown in that of the identity that it imitated.
fn is_of_the_cell(period: &FindingPeriod, key: &Cell, readings: &VecDeque<Reading>) -> bool {
    let mut marks = readings.iter().filter_map(|reading| reading.run.verdicts.finding(&reading.cell));
    *period.identity == *key.identity || (period.identity == FABRICATED && marks.any(|it| it.id == period.finding_id))
}

/// A map has no findings that would keep an old opening visible. So this returns the cells of a map from a month
/// before `first`, or else of the oldest map, to compare with.
fn map_long_before(ledger: &Ledger, first: &Run) -> Result<HashMap<Cell, MatrixCell>> {
    const A_MONTH_IN_MS: i64 = 30 * 86_400_000;
    if first.verb != Verb::Map {
        return Ok(HashMap::new());
    }
    let earlier =
        RunFilter { until: Point::at(first.started_ms - 1), ..RunFilter::of(&[Verb::Map]).in_history(&first.history) };
    let earlier = earlier.find(ledger, usize::MAX, Run::is_whole_and_finished)?;
    let map = earlier.iter().find(|map| map.started_ms <= first.started_ms - A_MONTH_IN_MS).or(earlier.last());
    let cells =
        map.map(|map| MatrixReader::new(ledger).read(map)).transpose()?.into_iter().flat_map(|matrix| matrix.cells);
    Ok(cells.filter(|cell| cell.measured).map(|cell| (cell.name(), cell)).collect())
}

/// The markers that a cell has gained since an earlier run, or that a finding forbids. `None` stands for being served.
#[derive(Default)]
struct GainedAccess(HashSet<Option<Name>>);

impl GainedAccess {
    fn since(before: &MatrixCell, readings: &VecDeque<Reading>) -> Self {
        let markers = readings.iter().flat_map(|reading| &reading.cell.foreign_markers);
        let new_markers = markers.filter(|marker| before.scan_complete && !before.foreign_markers.contains(marker));
        Self(new_markers.cloned().map(Some).chain((!before.access.is_served()).then_some(None)).collect())
    }

    fn apply(&mut self, change: &Change) {
        match change.kind {
            ChangeKind::ReachOpened | ChangeKind::MarkerAppeared => _ = self.0.insert(change.marker.clone()),
            ChangeKind::ReachClosed | ChangeKind::MarkerGone => _ = self.0.remove(&change.marker),
            _ => {}
        }
    }

    /// Remembers the access that a finding forbids, so that the cell stays open if only the declaration is loosened.
    fn note(&mut self, finding: &Finding, cell: &MatrixCell) {
        let is_forbidden = |marker: &&Name| finding.leak && finding.may_have_exposed(&marker.to_string());
        self.0.extend(cell.foreign_markers.iter().filter(is_forbidden).cloned().map(Some));
        self.0.extend((finding.rule == Rule::Authz && cell.access.is_served()).then_some(None));
    }

    fn show_in(&self, cell: &MatrixCell) -> bool {
        let shows = |what: &Option<Name>| {
            what.as_ref().map_or(cell.measured_access().is_served(), |marker| cell.foreign_markers.contains(marker))
        };
        self.0.iter().any(shows)
    }
}

/// `periods` are those of the cell's `vulnerable` findings. They alone decide when such a finding has ended.
fn spans(
    key: &Cell,
    readings: &VecDeque<Reading>,
    periods: &[&FindingPeriod],
    long_before: Option<&MatrixCell>,
) -> Vec<RunSpan> {
    let mut changes: HashMap<String, Vec<Change>> = HashMap::new();
    for change in changes::each_step(key, readings, &readings[0].run.run.history) {
        changes.entry(change.after_run.clone()).or_default().push(change);
    }
    let mut gained = long_before.map(|before| GainedAccess::since(before, readings)).unwrap_or_default();
    let (mut spans, mut period) = (Vec::<RunSpan>::new(), None::<&FindingPeriod>);
    for reading in readings.iter().filter(|reading| reading.run.in_period()) {
        let (run, cell, position) = (&reading.run.run, &reading.cell, reading.run.order.unsigned_abs());
        let changes = if changes.is_empty() { Vec::new() } else { changes.remove(&run.run_id).unwrap_or_default() };
        let finding = reading.run.verdicts.finding(cell);
        let earlier_period = std::mem::replace(&mut period, periods.iter().copied().find(|it| it.is_open_after(run)));
        let ended_period = earlier_period.filter(|_| period.is_none());
        // An identity that was wrongly refused, and is served again as declared, has gained nothing.
        let is_recovery = || {
            let before = spans.iter().rfind(|span| span.cell_state.is_known());
            finding.is_none() && before.is_some_and(|before| before.cell_state == CellState::Differs)
        };
        changes
            .iter()
            .filter(|change| !(change.kind.is_more_access() && is_recovery()))
            .for_each(|change| gained.apply(change));
        if ended_period.is_some_and(FindingPeriod::was_resolved) {
            gained.0.clear();
        }
        reading.vulnerability().iter().for_each(|finding| gained.note(finding, cell));
        let has_gained = gained.show_in(cell);
        let cell_state = match reading.cell_state() {
            cell_state if has_gained => cell_state.min(CellState::Opened),
            CellState::Served | CellState::Withheld if period.is_some() || reading.is_unproven_closing => {
                CellState::Unproven
            }
            cell_state => cell_state,
        };
        // A killed run has findings that no period lists. The witness of a write has none of its own.
        let has_own_finding = reading.vulnerability().is_some() || finding.is_some_and(|it| it.is_fabricated);
        let is_open = period.is_some() || has_gained || has_own_finding;
        match spans.last_mut() {
            Some(last)
                if (last.runs.end, last.cell_state, last.finding.as_ref()) == (position, cell_state, finding)
                    && (last.cell.status, last.cell.reason) == (cell.status, cell.reason)
                    && last.cell.foreign_markers == cell.foreign_markers
                    && last.has_open_finding == period.is_some()
                    && changes.is_empty() =>
            {
                last.runs.end += 1
            }
            _ => spans.push(RunSpan {
                runs: position..position + 1,
                cell_state,
                cell: cell.clone(),
                finding: finding.cloned(),
                changes,
                is_open: (is_open || ended_period.is_some() || cell_state.is_known()).then_some(is_open),
                has_open_finding: period.is_some(),
                follows_an_edit: ended_period.is_some_and(|period| !period.was_resolved()),
            }),
        }
    }
    spans
}
