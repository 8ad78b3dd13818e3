//! Loads each cell's readings over a period, and as many earlier ones as a comparison needs.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::absences::{ExposureJudge, mark_unproven_closings};
use super::periods::Period;
use super::reading::{OrderedRun, Reading};
use crate::cell::Cell;
use crate::error::Result;
use crate::history::cell_state::RunVerdicts;
use crate::history::matrix::{Matrix, MatrixReader};
use crate::history::runs::{Run, RunFilter};
use crate::ledger::{Ledger, Verb};

const MAX_RUNS_BACK: usize = 50;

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
            run_readings.add(reader.read(&run)?, RunVerdicts::read(ledger, &run, None)?, run, order);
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
            run_readings.add(reader.read(&run)?, RunVerdicts::read(ledger, &run, None)?, run, -back);
            without_before.retain(|key| !has_its_before(&run_readings.cells[key], -back));
        }
        run_readings.judged(ledger)
    }

    /// Marks what each reading shows to be absent, which depends on the readings around it.
    pub fn judged(mut self, ledger: &Ledger) -> Result<Self> {
        let mut judge = ExposureJudge::new(ledger);
        for readings in self.cells.values_mut() {
            mark_unproven_closings(readings);
            judge.mark(readings)?;
        }
        Ok(self)
    }

    pub fn sorted_cells(&self) -> Vec<(&Cell, &VecDeque<Reading>)> {
        let mut cells: Vec<_> = self.cells.iter().collect();
        cells.sort_unstable_by_key(|(key, _)| *key);
        cells
    }

    /// A run of the period goes after the others, and an earlier one before them.
    pub fn add(&mut self, matrix: Matrix, verdicts: RunVerdicts, run: Run, order: isize) {
        fn extend<T>(list: &mut VecDeque<T>, item: T, order: isize) {
            if order >= 0 { list.push_back(item) } else { list.push_front(item) }
        }
        let Matrix { cells, sought, lost_markers, .. } = matrix;
        let (sought, in_doubt) = (sought.into_iter().collect(), verdicts.cells_in_doubt(run.verb, &cells));
        let run =
            Rc::new(OrderedRun { run, order, sought, has_lost_a_marker: !lost_markers.is_empty(), verdicts, in_doubt });
        for cell in cells {
            let readings = self.cells.entry(cell.name()).or_default();
            let reading = Reading { run: run.clone(), cell, is_unproven_closing: false, exposures: Vec::new() };
            extend(readings, reading, order);
        }
        extend(&mut self.runs, run, order);
    }
}

/// Whether the run at `order`, which is the oldest so far, gives the cell all that a comparison needs.
fn has_its_before(readings: &VecDeque<Reading>, order: isize) -> bool {
    let oldest = &readings[0];
    // A doubtful answer may follow an opening that it does not close. If every answer is doubtful, none closes one.
    let is_doubtful = |reading: &Reading| reading.is_in_doubt() || !reading.cell_state().is_known();
    oldest.run.order == order
        && !oldest.run.has_lost_a_marker
        && oldest.cell.measured
        && oldest.cell.scan_complete
        && (!is_doubtful(oldest) || readings.iter().all(is_doubtful))
}
