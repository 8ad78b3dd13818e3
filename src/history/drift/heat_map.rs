//! Builds the data of the viewer's heat map: each cell over many runs, as spans in which it did not change.

use std::collections::{HashMap, HashSet, VecDeque};

use super::changes::{self, Change, ChangeKind};
use super::periods::Period;
use super::readings::{Reading, RunReadings};
use crate::cell::Cell;
use crate::error::Result;
use crate::history::cell_state::{CellState, FindingMark, RunVerdicts};
use crate::history::matrix::{MatrixCell, MatrixReader};
use crate::history::runs::{HistoryKey, Point, Run, RunFilter};
use crate::judge::Rule;
use crate::ledger::{Ledger, Verb};
use crate::text::Name;

pub struct HeatMap {
    /// The oldest run comes first.
    pub runs: Vec<Run>,
    /// The rows are sorted by subject and identity.
    pub rows: Vec<HeatMapRow>,
}

pub struct HeatMapRow {
    pub subject: Name,
    pub identity: Name,
    /// The oldest span comes first. The runs between two spans did not plan the cell.
    pub spans: Vec<RunSpan>,
}

pub struct RunSpan {
    /// The span's positions in the heat map's `runs`.
    pub runs: std::ops::Range<usize>,
    pub cell_state: CellState,
    pub cell: MatrixCell,
    pub finding: Option<FindingMark>,
    /// The drift changes that the span's first run brought.
    pub changes: Vec<Change>,
}

impl HeatMap {
    /// Takes runs of one history, oldest first. Earlier runs are read to tell whether the first changed anything.
    pub fn of(ledger: &Ledger, key: &HistoryKey, runs: Vec<Run>) -> Result<Self> {
        let Some(first) = runs.first() else { return Ok(Self { runs, rows: Vec::new() }) };
        let (start, long_before) = (Point::at(first.started_ms - 1), map_long_before(ledger, first)?);
        let run_readings = RunReadings::load(
            ledger,
            Period { key: key.clone(), runs: runs.clone(), before_from: key.clone(), start },
        )?;
        Self::from_readings(ledger, &run_readings, runs, None, &long_before)
    }

    pub fn of_subject(ledger: &Ledger, runs: Vec<Run>, subject: &str) -> Result<Self> {
        let (mut run_readings, mut reader) = (RunReadings::default(), MatrixReader::new(ledger));
        for (order, run) in (0..).zip(&runs) {
            reader
                .read_subject(run, subject)?
                .into_iter()
                .for_each(|matrix| run_readings.add(matrix, run.clone(), order));
        }
        Self::from_readings(ledger, &run_readings, runs, Some(subject), &HashMap::new())
    }

    fn from_readings(
        ledger: &Ledger,
        run_readings: &RunReadings,
        runs: Vec<Run>,
        subject: Option<&str>,
        long_before: &HashMap<Cell, MatrixCell>,
    ) -> Result<Self> {
        let verdicts: Vec<RunVerdicts> =
            runs.iter().map(|run| RunVerdicts::read(ledger, run, subject)).collect::<Result<_>>()?;
        let row = |(key, readings): (&Cell, &VecDeque<Reading>)| {
            let spans = spans(key, readings, &verdicts, long_before.get(key));
            (!spans.is_empty()).then(|| HeatMapRow {
                subject: key.subject.clone(),
                identity: key.identity.clone(),
                spans,
            })
        };
        Ok(Self { rows: run_readings.sorted_cells().into_iter().filter_map(row).collect(), runs })
    }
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
            ChangeKind::GuardPassed | ChangeKind::StatusChanged | ChangeKind::Added | ChangeKind::Removed => {}
        }
    }

    /// Remembers the access that a finding shows, so that the cell stays open if only the declaration is loosened.
    fn note(&mut self, finding: &FindingMark, cell: &MatrixCell) {
        if !finding.is_fabricated {
            self.0.extend(cell.foreign_markers.iter().filter(|_| finding.leak).cloned().map(Some));
            self.0.extend((finding.rule == Rule::Authz && cell.access.is_served()).then_some(None));
        }
    }

    fn show_in(&self, cell: &MatrixCell) -> bool {
        let shows = |what: &Option<Name>| {
            what.as_ref().map_or(cell.measured_access().is_served(), |marker| cell.foreign_markers.contains(marker))
        };
        self.0.iter().any(shows)
    }
}

fn spans(
    key: &Cell,
    readings: &VecDeque<Reading>,
    verdicts: &[RunVerdicts],
    long_before: Option<&MatrixCell>,
) -> Vec<RunSpan> {
    let mut changes: HashMap<String, Vec<Change>> = HashMap::new();
    for change in changes::each_step(key, readings, &readings[0].run.run.history) {
        changes.entry(change.after_run.clone()).or_default().push(change);
    }
    let mut gained = long_before.map(|before| GainedAccess::since(before, readings)).unwrap_or_default();
    let mut spans: Vec<RunSpan> = Vec::new();
    for Reading { run, cell } in readings.iter().filter(|reading| reading.run.in_period()) {
        let position = run.order.unsigned_abs();
        let changes = if changes.is_empty() { Vec::new() } else { changes.remove(&run.run.run_id).unwrap_or_default() };
        let (cell_state, finding) =
            (verdicts[position].cell_state(cell, !run.sought.is_empty()), verdicts[position].finding(cell));
        // An identity that was wrongly refused, and is served again as declared, has gained nothing.
        let is_recovery = || {
            finding.is_none() && known(&spans).next_back().is_some_and(|before| before.cell_state == CellState::Differs)
        };
        changes
            .iter()
            .filter(|change| !(change.kind.is_more_access() && is_recovery()))
            .for_each(|change| gained.apply(change));
        finding.iter().for_each(|finding| gained.note(finding, cell));
        let cell_state = if gained.show_in(cell) { cell_state.min(CellState::Opened) } else { cell_state };
        match spans.last_mut() {
            Some(last)
                if (last.runs.end, last.cell_state, last.finding.as_ref()) == (position, cell_state, finding)
                    && (last.cell.status, last.cell.reason) == (cell.status, cell.reason)
                    && last.cell.foreign_markers == cell.foreign_markers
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
            }),
        }
    }
    spans
}

impl HeatMapRow {
    pub fn newest(&self) -> &RunSpan {
        &self.spans[self.spans.len() - 1]
    }

    pub fn gravest(&self) -> CellState {
        self.spans.iter().map(|span| span.cell_state).min().unwrap_or(CellState::Skipped)
    }

    pub fn has_moved(&self) -> bool {
        self.spans.iter().any(|span| !span.changes.is_empty())
    }

    /// Whether the cell was open when it was last measured. An outage closes nothing.
    pub fn is_open(&self) -> bool {
        known(&self.spans).next_back().is_some_and(RunSpan::is_open)
    }

    /// Returns the span since which the cell is open, and whether it was seen closed before that.
    pub fn open_since(&self) -> Option<(&RunSpan, bool)> {
        let first = known(&self.spans).rev().take_while(|span| span.is_open()).last()?;
        let follows_a_closed_one = known(&self.spans).any(|span| !span.is_open());
        Some((first, follows_a_closed_one || first.changes.iter().any(|change| change.kind.is_more_access())))
    }

    pub fn times_closed(&self) -> usize {
        let pairs = known(&self.spans).zip(known(&self.spans).skip(1));
        pairs.filter(|(before, after)| before.is_open() && !after.is_open()).count()
    }

    /// Whether a later whole run no longer has the cell.
    pub fn is_removed(&self, heat_map: &HeatMap) -> bool {
        heat_map.runs[self.newest().runs.end..].iter().any(Run::is_whole_and_finished)
    }

    /// Whether the cell is still in the suite, and the last run left it out or did not measure it.
    pub fn is_unknown(&self, heat_map: &HeatMap) -> bool {
        let newest = self.newest();
        !self.is_removed(heat_map) && (newest.runs.end < heat_map.runs.len() || newest.cell_state.is_a_gap())
    }
}

impl RunSpan {
    fn is_open(&self) -> bool {
        self.cell_state <= CellState::Opened
    }
}

fn known(spans: &[RunSpan]) -> impl DoubleEndedIterator<Item = &RunSpan> {
    spans.iter().filter(|span| span.cell_state.is_known())
}
