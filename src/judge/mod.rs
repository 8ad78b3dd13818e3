//! Verdicts, liveness, the diff and the gate: pure functions of the declaration and what was recorded.

mod boundaries;
mod check;
mod conclusion;
mod diff;
mod effects;
mod evidence;
mod finding;
mod gate;
mod leaks;
mod liveness;
mod loosening;
mod notes;
mod positive_controls;
mod self_proving;
mod sequence;
mod shared_writes;
mod teardown;
mod twins;
mod unproven;
mod verdict;
mod waivers;

use chrono::NaiveDate;

pub use check::CheckJudge;
pub use conclusion::Conclusion;
pub use diff::{Baseline, Comparison, Resolution, compare};
pub use evidence::{Answer, Evidence, LoginFailure};
pub use finding::{DiffState, Finding, FirstSeen, Grade, MarkerState, Rule, Verdict};
pub use gate::{FailOn, Gate, GateFlags, all_unmeasured_reasons, cut_short_or_dead, decide, lost_markers};
pub use liveness::{
    IdentityStatus, Liveness, control_access, is_undeclared_401, map_identity_statuses, proved_by, proves_life,
    shows_death,
};
pub use loosening::{Loosening, LooseningKind, loosenings};
pub use notes::{Note, NoteCode};
pub use sequence::{StepFailure, step_holds};
pub use shared_writes::{Change, change_by};
pub use unproven::{Accepted, Unproven};
pub use waivers::{WaiverReport, WaiverState};

use crate::cell::Cell;
use crate::suite::Selection;
use notes::Notes;
use unproven::Doubts;

/// Everything that the judge concludes about a run, before the gate decides.
#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub identity_statuses: Vec<IdentityStatus>,
    pub unproven: Vec<Unproven>,
    pub accepted: Vec<Accepted>,
    /// How many boundary probes have a finding that leaves them undecided.
    pub undecided_boundaries: usize,
    /// A sentence that names the checks that were left out for lack of a value.
    pub unfilled: Option<String>,
    /// Says why the suite fails `coverage.require`. The caller sets it, because only it has the description.
    pub uncovered: Option<String>,
    pub notes: Vec<Note>,
    pub failed_setups: Vec<StepFailure>,
    pub unclean_teardowns: Vec<StepFailure>,
    pub waivers: Vec<WaiverReport>,
}

/// Waivers expire against `today`, which is the day on which the run started, in UTC.
pub fn judge(selection: &Selection<'_>, evidence: &Evidence, prove_liveness: bool, today: NaiveDate) -> Judgement {
    let check_judge = CheckJudge::new(selection, evidence, prove_liveness, today);
    let (mut findings, mut doubts) = (Vec::new(), Doubts::default());
    let mut notes = Notes::new(selection.declaration, &check_judge.rights);
    for unit in selection.units() {
        findings.extend(check_judge.findings(unit, evidence, &mut doubts));
        notes.consider(unit, evidence);
    }
    findings.extend(check_judge.leaks_outside_probes(evidence));
    leaks::drop_repeats(selection.declaration, &mut findings);
    for (name, identity) in &selection.declaration.identities {
        notes.consider_own_probes(name, identity, evidence);
    }
    let (waivers, notes) = (waivers::apply(selection, &mut findings, today), notes.finish(&findings));
    let was_invalid = |cell: &Cell| evidence.answer(&cell.subject, &cell.identity).last.is_invalid_request();
    Judgement {
        undecided_boundaries: boundaries::count_unmeasured(selection, &findings, was_invalid),
        unfilled: None,
        uncovered: None,
        waivers,
        findings,
        identity_statuses: check_judge.identity_statuses.into_values().collect(),
        unproven: doubts.unproven,
        accepted: doubts.accepted,
        notes,
        failed_setups: selection
            .all_sequences()
            .filter_map(|sequence| sequence::failed_setup(sequence, evidence))
            .collect(),
        unclean_teardowns: selection
            .all_sequences()
            .flat_map(|sequence| teardown::unclean_teardowns(selection, sequence, evidence))
            .collect(),
    }
}

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
