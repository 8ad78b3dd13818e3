//! Finds probes that matched but prove nothing, because the identity may be dead or the request may work for nobody.

use serde::{Deserialize, Serialize};

use super::liveness::Liveness;
use super::self_proving::proves_itself;
use super::twins::Twin;
use super::verdict::CheckCase;
use crate::cell::Cell;
use crate::observation::{Access, Observation, is_redirect};
use crate::suite::Expectation;
use crate::text::Name;

const ACCEPT: &str = "`accept_unproven: REASON`";
const MEND: &str = "Mend the request or the target, so that the twin is served";
const NAME_THE_REDIRECT: &str =
    "If its redirect means success, add `served_when: {status: STATUS, location: /WHERE}` to the request";

#[derive(Clone, Serialize, Deserialize)]
pub struct Unproven {
    #[serde(flatten)]
    pub cell: Cell,
    /// Whether a dead credential would have matched too. This defaults to true, because format 1 had no other cause.
    #[serde(default = "yes")]
    pub lacks_proof_of_life: bool,
    /// Why no twin was served, with the lines that would give it one.
    #[serde(default)]
    pub lacks_twin: Option<String>,
}

fn yes() -> bool {
    true
}

/// A refusal without a twin that `accept_unproven` lets pass.
#[derive(Serialize, Deserialize)]
pub struct Accepted {
    #[serde(flatten)]
    pub cell: Cell,
    pub reason: String,
}

#[derive(Default)]
pub struct Doubts {
    pub unproven: Vec<Unproven>,
    pub accepted: Vec<Accepted>,
}

impl Doubts {
    /// Adds a probe that matched, but that nothing shows could have failed.
    pub fn add_without_twin(&mut self, cell: Cell, why: String, accepted_because: Option<&String>) {
        match (accepted_because, self.unproven.iter_mut().rfind(|it| it.cell == cell)) {
            (Some(reason), _) => self.accepted.push(Accepted { cell, reason: reason.clone() }),
            (None, Some(known)) => known.lacks_twin = Some(why),
            (None, None) => self.unproven.push(Unproven { cell, lacks_proof_of_life: false, lacks_twin: Some(why) }),
        }
    }
}

impl CheckCase<'_, '_> {
    /// Records a probe that matched as unproven or accepted, if it lacks a twin or a live identity.
    pub fn add_doubts(&self, identity: &Name, expected: &Expectation, liveness: Liveness, doubts: &mut Doubts) {
        let answer = &self.evidence.answer(&self.check.id, identity).last;
        if expected.asserts_nothing() || !(answer.access.is_withheld() || expected.excludes_something()) {
            return;
        }
        let cell = || Cell::new(&self.check.id, identity);
        let mut lacks_twin = self.lacks_twin(identity, answer);
        if let Some(reason) = self.check.accept_unproven.clone().filter(|_| lacks_twin.take().is_some()) {
            doubts.accepted.push(Accepted { cell: cell(), reason });
        }
        let lacks_proof_of_life = liveness == Liveness::Unproven && !self.proves_life(identity, answer);
        if lacks_proof_of_life || lacks_twin.is_some() {
            doubts.unproven.push(Unproven { cell: cell(), lacks_proof_of_life, lacks_twin });
        }
    }

    /// A write or a step has no control, so its refusal is compared with those that proved themselves on a read.
    fn proves_life(&self, identity: &Name, answer: &Observation) -> bool {
        match self.control_for(identity) {
            _ if self.declaration.identities[identity].revoked => false,
            Some(_) => proves_itself(self.declaration, self.check, identity, self.evidence),
            None => {
                // Such a read also shows that a dead credential is treated as none is, which a shared step tries too.
                let anonymous = self.check.expect.keys().filter(|name| self.declaration.shape_of(name).is_none());
                let mut statuses = anonymous.map(|name| self.evidence.answer(&self.check.id, name).last.status);
                let is_recognised =
                    self.check.sharing.is_some() && answer.status != Some(401) && statuses.any(|it| it == Some(401));
                self.self_proving_refusals
                    .get(identity)
                    .is_some_and(|known| known.iter().any(|it| is_recognised || it.is_like(answer)))
            }
        }
    }

    /// Says why the answer has no twin and how to give it one. It returns `None` if the answer has a twin or needs
    /// none.
    fn lacks_twin(&self, identity: &Name, answer: &Observation) -> Option<String> {
        let is_signed_in = self.declaration.is_signed_in(identity);
        let needs_no_twin = match answer.status {
            Some(401) => !is_signed_in,
            Some(403) => is_signed_in && self.check.request.is_read(),
            _ => false,
        };
        if needs_no_twin || answer.access.is_served() {
            return None;
        }
        if let Some(removal) = self.twins.removed_by(self.check, identity, self.evidence) {
            return Some(format!(
                "{removal} had removed the object, so anyone would be refused. Send that after this one"
            ));
        }
        Some(match self.twins.of(self.check, self.evidence) {
            // A target checks a CSRF token before it looks for the object, so a missing token cannot cause a 404.
            Twin::Served if answer.status == Some(404) => return None,
            Twin::Served => {
                let token = self.twins.lacking_token(self.check, identity, self.evidence)?;
                format!(
                    "those who were served sent `{token}`. Give it to this identity too, or its lack may be the cause"
                )
            }
            Twin::Failed(twin) => {
                let twins_answer = &self.evidence.answer(&twin.subject, &twin.identity).last;
                let remedy = if is_an_unnamed_redirect(twins_answer) { NAME_THE_REDIRECT } else { MEND };
                format!("its twin, {twin}, drew {twins_answer}. {remedy}")
            }
            Twin::Undeclared if self.someone_was_redirected() => {
                format!("nobody was served this request. {NAME_THE_REDIRECT}; else {}", self.how_to_add_a_twin())
            }
            Twin::Undeclared => {
                format!(
                    "nobody was served this request, so a wrong path, method or body would be refused too. To prove it, {}",
                    self.how_to_add_a_twin()
                )
            }
        })
    }

    fn someone_was_redirected(&self) -> bool {
        let signed_in = self.check.expect.keys().filter(|name| self.declaration.is_signed_in(name));
        let mut answers = signed_in.map(|name| &self.evidence.answer(&self.check.id, name).last);
        answers.any(is_an_unnamed_redirect)
    }

    fn how_to_add_a_twin(&self) -> String {
        let (check, request) = (self.check, &self.check.request);
        if self.is_a_step {
            let payload = if request.payload.is_some() { ", …" } else { "" };
            let request = format!("{{method: {}, path: \"{}\"{payload}}}", request.method, request.path.as_written());
            format!(
                "run the sequence that has its twin too, or add the step `{{as: NAME, request: {request}, expect: \
                 {{access: served}}}}` after it for one who is allowed, or give the step {ACCEPT}"
            )
        } else if !check.expanded {
            format!("add `NAME: {{access: served}}` under `expect` for one who is allowed, or give the check {ACCEPT}")
        } else if request.is_read() || check.expect.len() == self.declaration.identities.len() {
            format!("name someone in the operation's `allow`, or give it {ACCEPT}")
        } else if &*request.method == "DELETE" && self.declaration.identities.len() - check.expect.len() > 1 {
            // `send_allowed` would not help: if several identities are allowed, only the first could delete the object.
            format!("give the object `create` and `teardown`, or give the operation {ACCEPT}")
        } else {
            format!(
                "give the object `create` and `teardown`, or give the operation `send_allowed: true`, which lets the \
                 write take effect, or {ACCEPT}"
            )
        }
    }
}

/// A redirect that no rule names may mean "done", "sign in" or "not found".
fn is_an_unnamed_redirect(answer: &Observation) -> bool {
    answer.access == Access::Other && answer.status.is_some_and(is_redirect)
}

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, check, table};

    #[test]
    fn only_a_401_without_credentials_and_a_403_on_a_read_need_no_twin() {
        let rows = [
            ["GET /admin", "", "bob 403, anonymous 401", "holds"],
            ["GET /admin", "", "bob 404, anonymous 401", "bob lacks a twin"],
            ["GET /admin", "", "bob 401, anonymous 401", "bob lacks a twin"],
            ["GET /admin", "", "bob 403, anonymous 403", "anonymous lacks a twin"],
            ["GET /admin", "", "bob 403, anonymous 404", "anonymous lacks a twin"],
            ["PUT /admin", "", "bob 403, anonymous 401", "bob lacks a twin"],
            ["PUT /admin", "", "bob 405, anonymous 401", "bob lacks a twin"],
            ["DELETE /admin", "", "bob 403, anonymous 401", "bob lacks a twin"],
            ["DELETE /admin", "accept_unproven: nobody may", "bob 403, anonymous 401", "bob accepted"],
            ["GET /admin", "accept_unproven: nobody may", "bob 403, anonymous 401", "holds"],
        ];
        table(&rows, |[request, key, answers, _]| {
            let admin = check("admin", request, "bob: {access: refused}, anonymous: {access: refused}");
            let suite = [IDENTITIES, "checks:", &admin, &format!("    {key}")];
            Run::without_liveness(&suite, &[&format!("admin: {answers}")]).verdicts()
        });
    }

    #[test]
    fn accept_unproven_excuses_a_missing_twin_and_not_a_missing_proof_of_life() {
        let rows = [
            ["", "bob lacks a twin and proof of life"],
            ["accept_unproven: nobody may", "bob lacks proof of life; bob accepted"],
        ];
        table(&rows, |[key, _]| {
            let admin = check("admin", "GET /admin", "bob: {access: refused}");
            Run::new(&[IDENTITIES, "checks:", &admin, &format!("    {key}")], &["admin: bob 404, fake-bob 404"])
                .verdicts()
        });
    }
}
