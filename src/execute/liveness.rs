//! Remembers which request proved each identity live, when to send it again to catch expiry in mid-run, and
//! which answers a death would put in doubt.

use std::cmp::Reverse;

use super::plan::{Caller, Plan};
use crate::judge::shows_death;
use crate::ledger::{ResendReason, Role};
use crate::observation::{Observation, Reason};
use crate::suite::Declaration;

/// A read that serves everyone may be public, so several are tried.
const MAX_CONTROLS_FOR_A_MAP_PROOF: usize = 10;

pub struct CallerResult<'d> {
    pub caller: Caller<'d>,
    pub answer: Observation,
    pub proves_life: bool,
}

/// A task, by its position in the plan, and one of its callers.
pub type Probe<'d> = (usize, Caller<'d>);

/// An identity that seems dead and can log in again.
pub struct Relogin<'d> {
    pub identity: usize,
    /// The doubtful reads, and then its proof. `None` if a write or a step is in doubt too, which cannot be repeated.
    pub repeats: Option<(Vec<Probe<'d>>, Option<Probe<'d>>)>,
}

#[derive(Clone, Default)]
struct IdentityState<'d> {
    /// The earliest, so that the choice does not depend on timing.
    proof: Option<Probe<'d>>,
    /// The cells that served it and had no control, each with how likely it is to need credentials.
    could_prove: Vec<(Reverse<(bool, bool)>, Probe<'d>)>,
    last_declared_refusal: Option<usize>,
    refused_since_repeat: bool,
    may_log_in_again: bool,
    /// Since it was last shown live.
    doubtful: Vec<Probe<'d>>,
    drew_sign_of_death: bool,
    repeat_showed_death: bool,
}

pub struct LivenessTracker<'p> {
    plan: &'p Plan<'p>,
    /// The first write that could remove the object of a check.
    first_write: Option<usize>,
    identities: Vec<IdentityState<'p>>,
}

impl<'p> LivenessTracker<'p> {
    pub fn new(plan: &'p Plan<'p>, declaration: &Declaration) -> Self {
        let progress = |identity: &crate::suite::Identity| IdentityState {
            may_log_in_again: identity.login.is_some() && !identity.revoked,
            ..IdentityState::default()
        };
        let mut identities: Vec<IdentityState<'p>> = declaration.identities.values().map(progress).collect();
        for (index, task) in plan.tasks.iter().enumerate() {
            for caller in task.callers.iter().filter(|caller| task.may_withhold_from(caller)) {
                identities[caller.identity].last_declared_refusal = Some(index);
            }
        }
        let first_check =
            plan.tasks.iter().position(|task| matches!(task.role, Role::Check | Role::MapProbe)).unwrap_or(0);
        let first_write = (first_check..plan.tasks.len()).find(|&index| !plan.tasks[index].is_independent_read());
        Self { plan, first_write, identities }
    }

    pub fn note(&mut self, index: usize, results: &[CallerResult<'p>]) {
        let task = &self.plan.tasks[index];
        for CallerResult { caller, answer, proves_life } in results {
            let progress = &mut self.identities[caller.identity];
            if *proves_life && progress.proof.is_none_or(|(earlier, _)| index < earlier) {
                progress.proof = Some((index, *caller));
            }
            if matches!(task.role, Role::Proof | Role::Teardown | Role::Witness) {
                continue;
            }
            if task.role == Role::MapProbe
                && progress.proof.is_none()
                && answer.access.is_served()
                && task.is_independent_read()
            {
                let differs =
                    |other: &CallerResult<'_>| (other.answer.access, other.answer.size) != (answer.access, answer.size);
                let looks_guarded = results.iter().any(|other| other.answer.access.is_withheld());
                progress.could_prove.push((Reverse((looks_guarded, results.iter().any(differs))), (index, *caller)));
            }
            let expected = caller.expected;
            // An owner who is refused against the declaration may have died too.
            progress.refused_since_repeat |=
                progress.last_declared_refusal == Some(index) || answer.access.is_withheld();
            let lost_session = answer.reason == Some(Reason::NoSession);
            progress.drew_sign_of_death |= lost_session
                || (answer.status == Some(401) && !expected.is_some_and(|expected| expected.status.contains(&401)));
            let rests_on_absence = answer.access.is_served()
                && expected.is_some_and(|expected| expected.declares_success() && expected.excludes_something());
            let is_doubtful =
                answer.access.is_withheld() || rests_on_absence || (lost_session && task.is_independent_read());
            if progress.may_log_in_again && is_doubtful {
                progress.doubtful.push((index, *caller));
            }
        }
    }

    /// For each identity that a map has not proven: the reads on which a control could, the likeliest first.
    pub fn wanted_controls(&mut self) -> Vec<Vec<Probe<'p>>> {
        let unproven =
            self.identities.iter_mut().filter(|progress| progress.proof.is_none() && self.plan.repeats_proofs);
        let reads = |progress: &mut IdentityState<'p>| {
            progress.could_prove.sort_by_key(|(likelihood, (task, _))| (*likelihood, *task));
            progress.could_prove.drain(..).take(MAX_CONTROLS_FOR_A_MAP_PROOF).map(|(_, probe)| probe).collect()
        };
        unproven.map(reads).collect()
    }

    pub fn note_proof(&mut self, probe: Probe<'p>) {
        self.identities[probe.1.identity].proof = Some(probe);
    }

    /// The repeats to send once every task before `next` is done.
    pub fn due_before(&mut self, next: usize) -> Vec<(Probe<'p>, ResendReason)> {
        let mut due = Vec::new();
        for progress in self.identities.iter_mut().filter(|_| self.plan.repeats_proofs) {
            let Some(proof) = progress.proof else { continue };
            let is_check = self.plan.tasks[proof.0].role != Role::Proof;
            let more_refusals_follow = progress.last_declared_refusal.is_some_and(|last| last >= next);
            let is_last_chance = self.first_write == Some(next) && (is_check || progress.may_log_in_again);
            let needs_answer_now = progress.may_log_in_again && progress.drew_sign_of_death;
            if needs_answer_now || if more_refusals_follow { is_last_chance } else { progress.refused_since_repeat } {
                progress.refused_since_repeat = false;
                let after_write = is_check && self.first_write.is_some_and(|write| write < next);
                due.push((proof, if after_write { ResendReason::RepeatAfterWrite } else { ResendReason::Repeat }));
            }
        }
        due
    }

    pub fn note_repeat(&mut self, identity: usize, occasion: ResendReason, answer: &Observation) {
        let progress = &mut self.identities[identity];
        progress.repeat_showed_death |= shows_death(occasion, answer);
        if answer.access.is_served() {
            progress.doubtful.clear();
            progress.drew_sign_of_death = false;
        }
    }

    /// Each identity gets one in a run.
    pub fn relogins(&mut self) -> Vec<Relogin<'p>> {
        let mut relogins = Vec::new();
        for (identity, progress) in
            self.identities.iter_mut().enumerate().filter(|(_, progress)| progress.may_log_in_again)
        {
            let can_be_asked = progress.proof.is_some() && self.plan.repeats_proofs;
            if !(if can_be_asked { progress.repeat_showed_death } else { progress.drew_sign_of_death }) {
                continue;
            }
            progress.may_log_in_again = false;
            progress.doubtful.sort_by_key(|(task, _)| *task);
            let can_repeat = progress.doubtful.iter().all(|(task, _)| self.plan.tasks[*task].is_independent_read());
            // With no repeat on record that shows its death, a later proof would vouch for what it drew while dead.
            if can_repeat || can_be_asked {
                let repeats = can_repeat
                    .then(|| (std::mem::take(&mut progress.doubtful), progress.proof.filter(|_| can_be_asked)));
                relogins.push(Relogin { identity, repeats });
            }
        }
        relogins
    }
}
