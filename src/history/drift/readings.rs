//! Loads each cell's readings over a period, and as many earlier ones as a comparison needs.

use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use super::periods::Period;
use crate::cell::Cell;
use crate::error::Result;
use crate::history::matrix::{Matrix, MatrixCell, MatrixReader};
use crate::history::runs::{Run, RunFilter};
use crate::ledger::{Ledger, Verb};
use crate::text::Name;

const MAX_RUNS_BACK: usize = 50;

pub struct OrderedRun {
    pub run: Run,
    /// The run's position, which counts up from 0 through the period and down from -1 before it.
    pub order: isize,
    /// The markers whose absence means something in this run.
    pub sought: HashSet<Name>,
}

impl OrderedRun {
    pub fn in_period(&self) -> bool {
        self.order >= 0
    }
}

/// One cell in one run that planned it.
pub struct Reading {
    pub run: Rc<OrderedRun>,
    pub cell: MatrixCell,
}

impl Reading {
    pub fn saw(&self, foreign_marker: &Name) -> bool {
        self.cell.foreign_markers.contains(foreign_marker)
    }
}

#[derive(Default)]
pub struct RunReadings {
    /// The oldest run comes first, here and in each cell's list.
    pub runs: VecDeque<Rc<OrderedRun>>,
    cells: HashMap<Cell, VecDeque<Reading>>,
}

impl RunReadings {
    /// Reads back until each cell has an earlier measurement, and each verb has a whole run to compare plans with.
    pub fn load(ledger: &Ledger, period: Period) -> Result<Self> {
        let (mut run_readings, mut reader) = (Self::default(), MatrixReader::new(ledger));
        let mut verbs_without_plan: HashSet<Verb> = period.runs.iter().map(|run| run.verb).collect();
        for (order, run) in (0..).zip(period.runs) {
            run_readings.add(reader.read(&run)?, run, order);
        }
        let was_sent = |reading: &Reading| !reading.cell.is_skipped();
        let without_before = run_readings.cells.iter().filter(|(_, readings)| readings.iter().any(was_sent));
        let mut without_before: HashSet<Cell> = without_before.map(|(key, _)| key.clone()).collect();
        let earlier = RunFilter { until: period.start, ..RunFilter::of(Verb::PROBING).in_history(&period.before_from) };
        for (back, run) in (1..).zip(earlier.find(ledger, MAX_RUNS_BACK, |_| true)?) {
            if without_before.is_empty() && verbs_without_plan.is_empty() {
                break;
            }
            if !run.partial {
                verbs_without_plan.remove(&run.verb);
            }
            let matrix = reader.read(&run)?;
            if matrix.lost_markers.is_empty() {
                for settled in matrix.cells.iter().filter(|cell| cell.measured && cell.scan_complete) {
                    without_before.remove(&settled.name());
                }
            }
            run_readings.add(matrix, run, -back);
        }
        Ok(run_readings)
    }

    pub fn sorted_cells(&self) -> Vec<(&Cell, &VecDeque<Reading>)> {
        let mut cells: Vec<_> = self.cells.iter().collect();
        cells.sort_unstable_by_key(|(key, _)| *key);
        cells
    }

    /// A run of the period goes after the others, and an earlier one before them.
    pub fn add(&mut self, matrix: Matrix, run: Run, order: isize) {
        fn extend<T>(list: &mut VecDeque<T>, item: T, order: isize) {
            if order >= 0 { list.push_back(item) } else { list.push_front(item) }
        }
        let run = Rc::new(OrderedRun { run, order, sought: matrix.sought.into_iter().collect() });
        for cell in matrix.cells {
            extend(self.cells.entry(cell.name()).or_default(), Reading { run: run.clone(), cell }, order);
        }
        extend(&mut self.runs, run, order);
    }
}
