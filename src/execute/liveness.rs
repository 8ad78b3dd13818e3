//! Tracks liveness while a run is sent: which read proved each identity live, when to repeat that read, and which
//! answers to discard if a credential expires.

use std::cmp::Reverse;

use super::plan::{Caller, Plan};
use crate::judge::{is_undeclared_401, shows_death};
use crate::ledger::{ResendReason, Role};
use crate::observation::{Observation, Reason};
use crate::suite::{Declaration, Expectation, Identity};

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
    /// The doubtful reads to send again, and then the identity's proof. This is `None` if a write or a step is in doubt
    /// too, since those cannot be repeated.
    pub repeats: Option<(Vec<Probe<'d>>, Option<Probe<'d>>)>,
}

#[derive(Clone, Default)]
struct IdentityState<'d> {
    /// The earliest read in the plan that proved the identity live, so that the choice does not depend on timing.
    proof: Option<Probe<'d>>,
    /// The reads of a map that served the identity without a control, each ranked by how likely it is to need
    /// credentials.
    proof_candidates: Vec<(Reverse<(bool, bool)>, Probe<'d>)>,
    last_declared_refusal: Option<usize>,
    refused_since_repeat: bool,
    /// An identity logs in again at most once per run.
    may_log_in_again: bool,
    /// The probes since the identity was last shown live whose answers a dead credential could also have got.
    doubtful: Vec<Probe<'d>>,
    may_be_dead: bool,
    repeat_showed_death: bool,
}

impl IdentityState<'_> {
    fn needs_an_answer_now(&self) -> bool {
        self.may_log_in_again && self.may_be_dead
    }
}

fn shows_no_credentials(answer: &Observation, expected: Option<&Expectation>) -> bool {
    answer.reason == Some(Reason::NoSession) || is_undeclared_401(answer, expected)
}

pub struct LivenessTracker<'p> {
    plan: &'p Plan<'p>,
    /// The first write that could remove the object of a check.
    first_write: Option<usize>,
    identities: Vec<IdentityState<'p>>,
}

impl<'p> LivenessTracker<'p> {
    pub fn new(plan: &'p Plan<'p>, declaration: &Declaration) -> Self {
        let initial_state = |identity: &Identity| IdentityState {
            may_log_in_again: identity.login.is_some() && !identity.revoked,
            ..IdentityState::default()
        };
        let mut identities: Vec<IdentityState<'p>> = declaration.identities.values().map(initial_state).collect();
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
            let state = &mut self.identities[caller.identity];
            if *proves_life && state.proof.is_none_or(|(earlier, _)| index < earlier) {
                state.proof = Some((index, *caller));
            }
            // A teardown cannot wait for a later step to find its sender signed out.
            state.may_be_dead |= task.role == Role::Teardown && shows_no_credentials(answer, caller.expected);
            if matches!(task.role, Role::Proof | Role::Teardown | Role::Witness) {
                continue;
            }
            if task.role == Role::MapProbe
                && state.proof.is_none()
                && answer.access.is_served()
                && task.is_independent_read()
            {
                let differs =
                    |other: &CallerResult<'_>| (other.answer.access, other.answer.size) != (answer.access, answer.size);
                let looks_guarded = results.iter().any(|other| other.answer.access.is_withheld());
                state.proof_candidates.push((Reverse((looks_guarded, results.iter().any(differs))), (index, *caller)));
            }
            let expected = caller.expected;
            // An unexpected refusal also calls for a repeat, because an owner's credential can expire too.
            state.refused_since_repeat |= task.may_withhold_from(caller) || answer.access.is_withheld();
            let lost_session = answer.reason == Some(Reason::NoSession);
            state.may_be_dead |= shows_no_credentials(answer, expected);
            let rests_on_absence = answer.access.is_served()
                && expected.is_some_and(|expected| expected.declares_success() && expected.excludes_something());
            let is_doubtful =
                answer.access.is_withheld() || rests_on_absence || (lost_session && task.is_independent_read());
            if state.may_log_in_again && is_doubtful {
                state.doubtful.push((index, *caller));
            }
        }
    }

    /// For each identity that a map has not proven live, the reads on which a control could prove it, with the
    /// likeliest first.
    pub fn proof_candidates(&mut self) -> Vec<Vec<Probe<'p>>> {
        let unproven = self.identities.iter_mut().filter(|state| state.proof.is_none() && self.plan.repeats_proofs);
        let reads = |state: &mut IdentityState<'p>| {
            state.proof_candidates.sort_by_key(|(likelihood, (task, _))| (*likelihood, *task));
            state.proof_candidates.drain(..).take(MAX_CONTROLS_FOR_A_MAP_PROOF).map(|(_, probe)| probe).collect()
        };
        unproven.map(reads).collect()
    }

    pub fn note_proof(&mut self, probe: Probe<'p>) {
        self.identities[probe.1.identity].proof = Some(probe);
    }

    /// Whether an identity that could log in again has drawn an answer that suggests it should.
    pub fn needs_an_answer_now(&self) -> bool {
        self.identities.iter().any(IdentityState::needs_an_answer_now)
    }

    /// The repeats to send once every task before `next` is done.
    pub fn repeats_due_before(&mut self, next: usize) -> Vec<(Probe<'p>, ResendReason)> {
        let mut due = Vec::new();
        for state in self.identities.iter_mut().filter(|_| self.plan.repeats_proofs) {
            let Some(proof) = state.proof else { continue };
            let is_check = self.plan.tasks[proof.0].role != Role::Proof;
            let more_refusals_follow = state.last_declared_refusal.is_some_and(|last| last >= next);
            let is_before_first_write = self.first_write == Some(next) && (is_check || state.may_log_in_again);
            if state.needs_an_answer_now()
                || if more_refusals_follow { is_before_first_write } else { state.refused_since_repeat }
            {
                state.refused_since_repeat = false;
                let after_write = is_check && self.first_write.is_some_and(|write| write < next);
                due.push((proof, if after_write { ResendReason::RepeatAfterWrite } else { ResendReason::Repeat }));
            }
        }
        due
    }

    pub fn note_repeat(&mut self, identity: usize, occasion: ResendReason, answer: &Observation) {
        let state = &mut self.identities[identity];
        state.repeat_showed_death |= shows_death(occasion, answer);
        if answer.access.is_served() {
            state.doubtful.clear();
            state.may_be_dead = false;
        }
    }

    /// Returns the identities that seem dead and should log in again now.
    pub fn relogins(&mut self) -> Vec<Relogin<'p>> {
        let mut relogins = Vec::new();
        for (identity, state) in self.identities.iter_mut().enumerate().filter(|(_, state)| state.may_log_in_again) {
            let can_repeat_proof = state.proof.is_some() && self.plan.repeats_proofs;
            if !(if can_repeat_proof { state.repeat_showed_death } else { state.may_be_dead }) {
                continue;
            }
            state.may_log_in_again = false;
            state.doubtful.sort_by_key(|(task, _)| *task);
            let can_resend = state.doubtful.iter().all(|(task, _)| self.plan.tasks[*task].is_independent_read());
            // Without a repeat that records the identity's death, a new login is safe only if every doubtful answer can
            // be replaced. Otherwise a later proof would vouch for answers that it got while dead.
            if can_resend || can_repeat_proof {
                let repeats =
                    can_resend.then(|| (std::mem::take(&mut state.doubtful), state.proof.filter(|_| can_repeat_proof)));
                relogins.push(Relogin { identity, repeats });
            }
        }
        relogins
    }
}

#[cfg(test)]
mod tests {
    use super::{Caller, CallerResult, LivenessTracker, Plan, ResendReason, Role};
    use crate::execute::Task;
    use crate::judge::testing::{IDENTITIES, check, declaration, identities_with, observation, table};

    /// Takes the tracker through bob's requests, and lists them together with the repeats and logins that it adds.
    ///
    /// Each request is `KIND STATUS`. A `probe` is bob's `liveness_probe`, and `own` is a read that must serve him.
    /// Either proves him live if he is served. He should be refused a `read` and a `write`. The repeats get the
    /// statuses in `repeated`.
    fn tracked(identities: &str, requests: &str, repeated: &str) -> String {
        let requests: Vec<(&str, &str)> = requests.split(", ").map(|it| it.split_once(' ').unwrap()).collect();
        let kinds = [("own", "GET", "served"), ("read", "GET", "refused"), ("write", "PUT", "refused")];
        let checks = kinds
            .map(|(id, method, access)| check(id, &format!("{method} /{id}"), &format!("bob: {{access: {access}}}")));
        let declaration = declaration(&[identities, "checks:", &checks.join("\n")]);
        let (bob, checks) = (declaration.identities.get_index_of("bob").unwrap(), &declaration.checks);
        let task = |(kind, _): &(&str, &str)| {
            let (role, request, expected) = match checks.iter().find(|check| &*check.id == *kind) {
                Some(check) => (Role::Check, &check.request, check.expect.get("bob")),
                None => (Role::Proof, &checks[0].request, None),
            };
            Task::new((*kind).into(), role, request, vec![Caller { identity: bob, expected }])
        };
        let plan = Plan {
            units: Vec::new(),
            tasks: requests.iter().map(task).collect(),
            repeats_proofs: true,
            inspector: None,
        };
        let (mut tracker, mut sent, mut next) = (LivenessTracker::new(&plan, &declaration), Vec::new(), 0);
        let mut repeated = repeated.split(' ');
        for stage in plan.stages() {
            for task in stage {
                let answer = observation(requests[next].1);
                let proves_life = answer.access.is_served();
                tracker.note(next, &[CallerResult { caller: task.callers[0], answer, proves_life }]);
                sent.push(task.subject.to_string());
                next += 1;
            }
            for (_, occasion) in tracker.repeats_due_before(next) {
                sent.push(if occasion == ResendReason::Repeat { "REPEAT" } else { "REPEAT-AFTER-WRITE" }.to_owned());
                tracker.note_repeat(bob, occasion, &observation(repeated.next().unwrap()));
            }
            for relogin in tracker.relogins() {
                let again = relogin.repeats.into_iter().flat_map(|(doubtful, proof)| doubtful.into_iter().chain(proof));
                sent.push(format!("LOGIN({})", again.map(|(task, _)| requests[task].0).collect::<Vec<_>>().join(" ")));
            }
        }
        sent.join(" ")
    }

    #[test]
    fn a_proof_is_repeated_after_the_last_refusal_and_before_a_write_could_remove_its_object() {
        let rows = [
            ["probe 200, own 200", "probe own"],
            ["probe 200, own 403", "probe own REPEAT"],
            ["probe 200, read 404, read 404", "probe read read REPEAT"],
            ["probe 200, read 404, write 403, write 403, own 200", "probe read write write REPEAT own"],
            ["own 200, read 404", "own read REPEAT"],
            ["own 200, read 404, write 403", "own read REPEAT write REPEAT-AFTER-WRITE"],
            ["write 403, own 200", "write own REPEAT-AFTER-WRITE"],
            ["read 404, write 403", "read write"],
        ];
        table(&rows, |[requests, _]| tracked(IDENTITIES, requests, "200 200"));
    }

    #[test]
    fn an_identity_that_seems_dead_logs_in_again_once_and_repeats_its_doubtful_reads() {
        let rows = [
            ["probe 200, read 404", "200", "probe read REPEAT"],
            ["probe 200, read 401", "200", "probe read REPEAT"],
            ["probe 200, read 404, read 401", "401", "probe read read REPEAT LOGIN(read read probe)"],
            ["probe 200, read 401, write 401", "401 401", "probe read REPEAT LOGIN(read probe) write REPEAT"],
            ["probe 200, read 404, write 401", "200 401", "probe read REPEAT write REPEAT LOGIN()"],
            ["read 401", "", "read LOGIN(read)"],
            ["read 404", "", "read"],
            ["write 401", "", "write"],
        ];
        let identities =
            identities_with("bob", "token: {command: [get-token]}").replace("Authorization: 'Bearer ${BOB}'", "");
        table(&rows, |[requests, repeated, _]| tracked(&identities, requests, repeated));
    }
}
