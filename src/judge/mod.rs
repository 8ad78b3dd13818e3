//! Verdicts, liveness, the diff and the gate: pure functions of the declaration and what was recorded.

mod boundaries;
mod check;
mod claim;
mod coverage;
mod diff;
mod effects;
mod evidence;
mod finding;
mod gate;
mod leaks;
mod liveness;
mod loosening;
mod markers;
mod notes;
mod sequence;
mod twins;
mod unproven;
mod verdict;
mod waivers;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

pub use check::CheckJudge;
pub use claim::{Claim, Reproduction};
pub use coverage::{Coverage, CoverageState, DiagnosticCode};
pub use diff::{Baseline, Comparison, Resolution, compare};
pub use evidence::{Answer, Evidence, LoginFailure};
pub use finding::{DiffState, Finding, FirstSeen, Grade, MarkerState, Rule, Verdict};
pub use gate::{
    Ending, FailOn, Gate, GateFlags, GateReason, ReasonCode, cut_short_or_dead, decide, exit_for, lost_markers,
};
pub use liveness::{IdentityStatus, Liveness, control_access, map_standings, proved_by, proves_life, shows_death};
pub use loosening::{Loosening, LooseningKind};
pub use notes::{Note, NoteCode};
pub use sequence::{StepFailure, step_holds};
pub use unproven::{Accepted, Unproven};
pub use waivers::{WaiverReport, WaiverState};

use crate::exit::Exit;
use crate::suite::Selection;
use crate::text::Name;
use notes::Notes;
use unproven::Doubts;

/// One identity on one subject.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cell {
    pub check_id: Name,
    pub identity: Name,
}

impl Cell {
    pub fn new(check_id: &Name, identity: &Name) -> Self {
        Self { check_id: check_id.clone(), identity: identity.clone() }
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} as {}", self.check_id, self.identity)
    }
}

#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub standings: Vec<IdentityStatus>,
    pub unproven: Vec<Unproven>,
    pub accepted: Vec<Accepted>,
    /// How many boundary probes have a finding that leaves them undecided.
    pub undecided_boundaries: usize,
    /// Which checks were not sent for lack of a value, in words.
    pub unfilled: Option<String>,
    pub notes: Vec<Note>,
    pub failed_setups: Vec<StepFailure>,
    pub unclean_teardowns: Vec<StepFailure>,
    pub waivers: Vec<WaiverReport>,
}

/// What a run concluded, besides its findings and the standing of each identity.
#[derive(Serialize, Deserialize)]
pub struct Conclusion {
    pub comparison: Option<Comparison>,
    pub liveness_checked: bool,
    pub unproven: Vec<Unproven>,
    #[serde(default)]
    pub accepted: Vec<Accepted>,
    #[serde(default)]
    pub undecided_boundaries: usize,
    pub notes: Vec<Note>,
    pub failed_setups: Vec<StepFailure>,
    pub unclean_teardowns: Vec<StepFailure>,
    pub waivers: Vec<WaiverReport>,
    pub gate: Gate,
}

impl Judgement {
    /// Its findings and standings are recorded apart, and are returned.
    pub fn conclude(
        self,
        gate: Gate,
        comparison: Option<Comparison>,
        liveness_checked: bool,
    ) -> (Conclusion, Vec<Finding>, Vec<IdentityStatus>) {
        let Self {
            findings,
            standings,
            unproven,
            accepted,
            undecided_boundaries,
            notes,
            failed_setups,
            unclean_teardowns,
            waivers,
            ..
        } = self;
        let conclusion = Conclusion {
            comparison,
            liveness_checked,
            unproven,
            accepted,
            undecided_boundaries,
            notes,
            failed_setups,
            unclean_teardowns,
            waivers,
            gate,
        };
        (conclusion, findings, standings)
    }

    /// For a run that never came to its own conclusion.
    pub fn of_killed_run(self) -> (Conclusion, Vec<Finding>, Vec<IdentityStatus>) {
        let message = "the run is incomplete: it was killed, or is still going".to_owned();
        let reasons = vec![GateReason { code: ReasonCode::Incomplete, message }];
        self.conclude(Gate { fail_on: FailOn::None, exit_code: Exit::NotMeasured, reasons }, None, true)
    }
}

/// `today` is the day on which the run started, in UTC.
pub fn judge(selection: &Selection<'_>, evidence: &Evidence, prove_liveness: bool, today: NaiveDate) -> Judgement {
    let check_judge = CheckJudge::new(selection, evidence, prove_liveness, today);
    let (mut findings, mut doubts) = (Vec::new(), Doubts::default());
    let mut notes = Notes::new(&check_judge.rights);
    for group in selection.groups() {
        findings.extend(check_judge.findings(group, evidence, &mut doubts));
        notes.consider(group, evidence);
    }
    findings.extend(check_judge.leaks_outside_probes(evidence));
    leaks::drop_repeats(selection.declaration, &mut findings);
    for (name, identity) in &selection.declaration.identities {
        notes.consider_own_probes(name, identity, evidence);
    }
    let (waivers, notes) = (waivers::apply(selection, &mut findings, today), notes.finish(&findings));
    let was_invalid = |cell: &Cell| evidence.answer(&cell.check_id, &cell.identity).last.is_invalid_request();
    Judgement {
        undecided_boundaries: boundaries::count_unmeasured(selection, &findings, was_invalid),
        unfilled: None,
        waivers,
        findings,
        standings: check_judge.standings.into_values().collect(),
        unproven: doubts.unproven,
        accepted: doubts.accepted,
        notes,
        failed_setups: selection
            .all_sequences()
            .filter_map(|sequence| sequence::failed_setup(sequence, evidence))
            .collect(),
        unclean_teardowns: selection
            .all_sequences()
            .flat_map(|sequence| sequence::unclean_teardowns(sequence, evidence))
            .collect(),
    }
}

#[cfg(test)]
mod tests;
