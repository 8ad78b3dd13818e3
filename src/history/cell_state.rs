//! Combines a cell's answer with the run's verdicts into the one state that grids and heat maps show.

use std::collections::{HashMap, HashSet};

use strum::IntoStaticStr;

use super::document::RunDocument;
use super::events;
use super::matrix::MatrixCell;
use super::read_document::document;
use super::runs::Run;
use crate::cell::Cell;
use crate::error::Result;
use crate::judge::{Conclusion, Finding, IdentityStatus, Liveness, Verdict};
use crate::ledger::{Ledger, RunState, Verb, json_column, named_params};
use crate::text::Name;

/// The states are ordered with the most serious first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum CellState {
    Vulnerable,
    /// The cell gives more access than it did earlier. Only a heat map uses this state, since it needs earlier runs.
    Opened,
    /// The cell has a finding that is neither vulnerable nor inconclusive.
    Differs,
    Unmeasured,
    Unproven,
    Served,
    Withheld,
    Skipped,
}

impl CellState {
    /// Whether the run planned the cell, and did not measure or prove it.
    pub fn is_a_gap(self) -> bool {
        matches!(self, Self::Unmeasured | Self::Unproven)
    }

    pub fn is_known(self) -> bool {
        !self.is_a_gap() && self != Self::Skipped
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct FindingMark {
    pub id: String,
    pub verdict: Verdict,
    pub waived: bool,
    /// The finding is about a fabricated credential that imitated this identity's credential.
    pub is_fabricated: bool,
}

/// What a run concluded, by cell.
#[derive(Default)]
pub struct RunVerdicts {
    findings: HashMap<Cell, FindingMark>,
    /// Each `vulnerable` finding under its own cell, and not under its witnesses.
    vulnerabilities: HashMap<Cell, Finding>,
    unproven_cells: HashSet<Cell>,
    /// A map and a run without proofs record which identities are unproven, and not which cells.
    unproven_identities: Vec<Name>,
}

impl RunVerdicts {
    pub fn read(ledger: &Ledger, run: &Run, subject: Option<&str>) -> Result<Self> {
        if (run.verb, run.state) == (Verb::Run, RunState::Incomplete) {
            return Ok(Self::of(&document(ledger, run.clone())?));
        }
        let findings: Vec<Finding> = match subject {
            Some(subject) => ledger.all(
                include_str!("../../queries/internal/findings_of_subject.sql"),
                named_params! {":run": run.number, ":subject": subject},
                |row| json_column(row, 0),
            )?,
            None => events::records(ledger, run)?,
        };
        let identity_statuses: Vec<IdentityStatus> = events::records(ledger, run)?;
        let conclusion = (run.verb == Verb::Run).then(|| events::only_record::<Conclusion>(ledger, run)).transpose()?;
        let unproven = conclusion.iter().flat_map(|conclusion| &conclusion.unproven).map(|it| &it.cell);
        Ok(Self::new(run.verb, &findings, unproven, &identity_statuses))
    }

    pub fn of(document: &RunDocument) -> Self {
        Self::new(Verb::Run, &document.findings, document.liveness.unproven_cells(), &document.liveness.identities)
    }

    fn new<'c>(
        verb: Verb,
        findings: &[Finding],
        unproven: impl Iterator<Item = &'c Cell>,
        identity_statuses: &[IdentityStatus],
    ) -> Self {
        let is_in_doubt = |identity_status: &&IdentityStatus| {
            matches!((identity_status.liveness, verb), (Liveness::Unchecked, _) | (Liveness::Unproven, Verb::Map))
        };
        let vulnerable = findings.iter().filter(|finding| finding.verdict == Verdict::Vulnerable);
        let mut verdicts = Self {
            findings: HashMap::new(),
            vulnerabilities: vulnerable.map(|finding| (finding.cell.clone(), finding.clone())).collect(),
            unproven_cells: unproven.cloned().collect(),
            unproven_identities: identity_statuses
                .iter()
                .filter(is_in_doubt)
                .map(|identity_status| identity_status.identity.clone())
                .collect(),
        };
        for finding in findings {
            let mark = FindingMark {
                id: finding.id.clone(),
                verdict: finding.verdict,
                waived: finding.waived,
                is_fabricated: finding.stands_for.is_some(),
            };
            for cell in finding.witnesses.iter().cloned().chain([Cell::new(&finding.cell.subject, finding.sender())]) {
                if verdicts.findings.get(&cell).is_none_or(|other| other.verdict > mark.verdict) {
                    verdicts.findings.insert(cell, mark.clone());
                }
            }
        }
        verdicts
    }

    pub fn finding(&self, cell: &MatrixCell) -> Option<&FindingMark> {
        (!self.findings.is_empty()).then(|| self.findings.get(&Cell::new(&cell.subject, &cell.identity)))?
    }

    pub fn vulnerabilities(&self) -> impl Iterator<Item = &Finding> {
        self.vulnerabilities.values()
    }

    pub fn vulnerability(&self, cell: &MatrixCell) -> Option<&Finding> {
        (!self.vulnerabilities.is_empty()).then(|| self.vulnerabilities.get(&cell.name()))?
    }

    /// Returns the cells whose answer proves no refusal: those that the run calls unproven, and those of a request that
    /// was served to nobody, since its object may be gone. In a run, such a request must also have a finding.
    pub fn cells_in_doubt(&self, verb: Verb, cells: &[MatrixCell]) -> HashSet<Cell> {
        let mut unserved: foldhash::HashSet<&Name> = match verb {
            Verb::Map => cells.iter().filter(|cell| cell.measured).map(|cell| &cell.subject).collect(),
            _ => self.findings.keys().map(|cell| &cell.subject).collect(),
        };
        if unserved.is_empty() {
            return self.unproven_cells.clone();
        }
        for served in cells.iter().filter(|cell| cell.access.is_served()) {
            unserved.remove(&served.subject);
        }
        let of_unserved = cells.iter().filter(|cell| cell.measured && unserved.contains(&cell.subject));
        of_unserved.map(MatrixCell::name).chain(self.unproven_cells.iter().cloned()).collect()
    }

    /// If the run looked for markers, an answer that was not searched to its end counts as unmeasured.
    pub fn cell_state(&self, cell: &MatrixCell, seeks_markers: bool) -> CellState {
        let is_unproven = || {
            (cell.access.is_withheld() && self.unproven_identities.contains(&cell.identity))
                || (!self.unproven_cells.is_empty()
                    && self.unproven_cells.contains(&Cell::new(&cell.subject, &cell.identity)))
        };
        match self.finding(cell).map(|finding| finding.verdict) {
            Some(Verdict::Vulnerable) => CellState::Vulnerable,
            _ if cell.is_skipped() => CellState::Skipped,
            _ if !cell.measured => CellState::Unmeasured,
            Some(Verdict::Inconclusive) => CellState::Unmeasured,
            Some(_) => CellState::Differs,
            None if seeks_markers && !cell.scan_complete => CellState::Unmeasured,
            None if is_unproven() => CellState::Unproven,
            None if cell.access.is_served() => CellState::Served,
            None => CellState::Withheld,
        }
    }
}
