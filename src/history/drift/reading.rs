//! One cell in one run, with what that run concluded.

use std::collections::HashSet;
use std::rc::Rc;

use super::exposure::Exposure;
use crate::cell::Cell;
use crate::history::cell_state::{CellState, RunVerdicts};
use crate::history::matrix::MatrixCell;
use crate::history::runs::Run;
use crate::judge::Finding;
use crate::text::Name;

pub struct OrderedRun {
    pub run: Run,
    /// The run's position, which counts up from 0 through the period and down from -1 before it.
    pub order: isize,
    /// The markers whose absence means something in this run.
    pub sought: HashSet<Name>,
    pub has_lost_a_marker: bool,
    pub verdicts: RunVerdicts,
    /// See `RunVerdicts::cells_in_doubt`.
    pub in_doubt: HashSet<Cell>,
}

impl OrderedRun {
    pub fn in_period(&self) -> bool {
        self.order >= 0
    }
}

pub struct Reading {
    pub run: Rc<OrderedRun>,
    pub cell: MatrixCell,
    /// The cell was open, and this answer does not prove it closed.
    pub is_unproven_closing: bool,
    /// Whether the cell has each exposure, for those of which this run can tell.
    pub exposures: Vec<(Exposure, bool)>,
}

impl Reading {
    pub fn is_measured(&self) -> bool {
        self.cell.measured && !self.is_unproven_closing
    }

    pub fn is_in_doubt(&self) -> bool {
        !self.run.in_doubt.is_empty() && self.run.in_doubt.contains(&self.cell.name())
    }

    pub fn saw(&self, foreign_marker: &Name) -> bool {
        self.cell.foreign_markers.contains(foreign_marker)
    }

    pub fn has(&self, exposure: &Exposure) -> Option<bool> {
        self.exposures.iter().find(|(known, _)| known == exposure).map(|(_, is_present)| *is_present)
    }

    pub fn present_exposures(&self) -> impl Iterator<Item = &Exposure> {
        self.exposures.iter().filter(|(_, is_present)| *is_present).map(|(exposure, _)| exposure)
    }

    pub fn vulnerability(&self) -> Option<&Finding> {
        self.run.verdicts.vulnerability(&self.cell)
    }

    pub fn cell_state(&self) -> CellState {
        self.run.verdicts.cell_state(&self.cell, !self.run.sought.is_empty())
    }
}
