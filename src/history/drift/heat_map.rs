//! Each cell over many runs, as stretches in which nothing about it moved.

use std::collections::{HashMap, HashSet, VecDeque};

use super::changes::{self, Change, ChangeKind};
use super::periods::Period;
use super::readings::{Reading, Tracks};
use crate::cell::Cell;
use crate::error::Result;
use crate::history::cell_state::{CellState, FindingMark, RunVerdicts};
use crate::history::matrix::{MatrixCell, MatrixReader};
use crate::history::runs::{HistoryKey, Point, Run, RunFilter};
use crate::judge::Rule;
use crate::ledger::{Ledger, Verb};
use crate::text::Name;

pub struct Heat {
    /// Oldest first.
    pub runs: Vec<Run>,
    /// By subject and identity.
    pub rows: Vec<HeatRow>,
}

pub struct HeatRow {
    pub subject: Name,
    pub identity: Name,
    /// Oldest first. The runs between two of them did not plan the cell.
    pub stretches: Vec<RunSpan>,
}

pub struct RunSpan {
    /// Positions in the heat's `runs`.
    pub runs: std::ops::Range<usize>,
    pub cell_state: CellState,
    pub cell: MatrixCell,
    pub finding: Option<FindingMark>,
    /// By the rules of drift, what its first run changed.
    pub changes: Vec<Change>,
}

impl Heat {
    /// The runs are of one history, oldest first. Earlier ones tell whether the first of them changed anything.
    pub fn of(ledger: &Ledger, key: &HistoryKey, runs: Vec<Run>) -> Result<Self> {
        let Some(first) = runs.first() else { return Ok(Self { runs, rows: Vec::new() }) };
        let (start, long_before) = (Point::at(first.started_ms - 1), map_long_before(ledger, first)?);
        let tracks =
            Tracks::load(ledger, Period { key: key.clone(), runs: runs.clone(), before_from: key.clone(), start })?;
        Self::from_tracks(ledger, &tracks, runs, None, &long_before)
    }

    pub fn of_subject(ledger: &Ledger, runs: Vec<Run>, subject: &str) -> Result<Self> {
        let (mut tracks, mut reader) = (Tracks::default(), MatrixReader::new(ledger));
        for (order, run) in (0..).zip(&runs) {
            reader.read_subject(run, subject)?.into_iter().for_each(|matrix| tracks.add(matrix, run.clone(), order));
        }
        Self::from_tracks(ledger, &tracks, runs, Some(subject), &HashMap::new())
    }

    fn from_tracks(
        ledger: &Ledger,
        tracks: &Tracks,
        runs: Vec<Run>,
        subject: Option<&str>,
        long_before: &HashMap<Cell, MatrixCell>,
    ) -> Result<Self> {
        let judged: Vec<RunVerdicts> =
            runs.iter().map(|run| RunVerdicts::read(ledger, run, subject)).collect::<Result<_>>()?;
        let row = |(key, readings): (&Cell, &VecDeque<Reading>)| {
            let stretches = stretches(key, readings, &judged, long_before.get(key));
            (!stretches.is_empty()).then(|| HeatRow {
                subject: key.subject.clone(),
                identity: key.identity.clone(),
                stretches,
            })
        };
        Ok(Self { rows: tracks.sorted_cells().into_iter().filter_map(row).collect(), runs })
    }
}

/// A map has no findings to keep an older opening in sight. So the cells of one from a month before the first, or else
/// of the oldest, stand for how things were.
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

/// What a cell gives that it did not, or must not. `None` stands for reach, as it does in a change.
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

    /// So that it stays open when only the declaration is loosened.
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

fn stretches(
    key: &Cell,
    readings: &VecDeque<Reading>,
    judged: &[RunVerdicts],
    long_before: Option<&MatrixCell>,
) -> Vec<RunSpan> {
    let mut changes: HashMap<String, Vec<Change>> = HashMap::new();
    for change in changes::each_step(key, readings, &readings[0].run.run.history) {
        changes.entry(change.after_run.clone()).or_default().push(change);
    }
    let mut openings = long_before.map(|before| GainedAccess::since(before, readings)).unwrap_or_default();
    let mut stretches: Vec<RunSpan> = Vec::new();
    for Reading { run, cell } in readings.iter().filter(|reading| reading.run.in_period()) {
        let position = run.order.unsigned_abs();
        let changes = if changes.is_empty() { Vec::new() } else { changes.remove(&run.run.run_id).unwrap_or_default() };
        let (cell_state, finding) =
            (judged[position].cell_state(cell, !run.sought.is_empty()), judged[position].finding(cell));
        // One who was wrongly refused, and is served again as declared, has gained nothing.
        let is_recovery = || {
            finding.is_none()
                && known(&stretches).next_back().is_some_and(|before| before.cell_state == CellState::Differs)
        };
        changes
            .iter()
            .filter(|change| !(change.kind.is_more_access() && is_recovery()))
            .for_each(|change| openings.apply(change));
        finding.iter().for_each(|finding| openings.note(finding, cell));
        let cell_state = if openings.show_in(cell) { cell_state.min(CellState::Opened) } else { cell_state };
        match stretches.last_mut() {
            Some(last)
                if (last.runs.end, last.cell_state, last.finding.as_ref()) == (position, cell_state, finding)
                    && (last.cell.status, last.cell.reason) == (cell.status, cell.reason)
                    && last.cell.foreign_markers == cell.foreign_markers
                    && changes.is_empty() =>
            {
                last.runs.end += 1
            }
            _ => stretches.push(RunSpan {
                runs: position..position + 1,
                cell_state,
                cell: cell.clone(),
                finding: finding.cloned(),
                changes,
            }),
        }
    }
    stretches
}

impl HeatRow {
    pub fn newest(&self) -> &RunSpan {
        &self.stretches[self.stretches.len() - 1]
    }

    pub fn gravest(&self) -> CellState {
        self.stretches.iter().map(|stretch| stretch.cell_state).min().unwrap_or(CellState::Skipped)
    }

    pub fn has_moved(&self) -> bool {
        self.stretches.iter().any(|stretch| !stretch.changes.is_empty())
    }

    /// Whether its last measurement found it open. An outage closes nothing.
    pub fn is_open(&self) -> bool {
        known(&self.stretches).next_back().is_some_and(RunSpan::is_open)
    }

    /// The stretch since which it is open, and whether it was seen closed before that.
    pub fn open_since(&self) -> Option<(&RunSpan, bool)> {
        let first = known(&self.stretches).rev().take_while(|stretch| stretch.is_open()).last()?;
        let follows_a_closed_one = known(&self.stretches).any(|stretch| !stretch.is_open());
        Some((first, follows_a_closed_one || first.changes.iter().any(|change| change.kind.is_more_access())))
    }

    pub fn times_closed(&self) -> usize {
        let pairs = known(&self.stretches).zip(known(&self.stretches).skip(1));
        pairs.filter(|(before, after)| before.is_open() && !after.is_open()).count()
    }

    /// A later whole run no longer has it.
    pub fn is_removed(&self, heat: &Heat) -> bool {
        heat.runs[self.newest().runs.end..].iter().any(Run::is_whole_and_finished)
    }

    /// It is still in the suite, and the last run says nothing of it.
    pub fn is_unknown(&self, heat: &Heat) -> bool {
        let newest = self.newest();
        !self.is_removed(heat) && (newest.runs.end < heat.runs.len() || newest.cell_state.is_a_gap())
    }
}

impl RunSpan {
    fn is_open(&self) -> bool {
        self.cell_state <= CellState::Opened
    }
}

fn known(stretches: &[RunSpan]) -> impl DoubleEndedIterator<Item = &RunSpan> {
    stretches.iter().filter(|stretch| stretch.cell_state.is_known())
}
