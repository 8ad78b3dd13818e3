//! Refusals that prove themselves, because a dead credential would have got a different answer.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::evidence::Evidence;
use super::liveness::{IdentityStatus, Liveness, control_access, proves_life};
use crate::observation::Observation;
use crate::suite::{Check, Declaration, Selection};
use crate::text::Name;

/// For each identity, the refusals that proved themselves on a read.
pub type SelfProvingRefusals<'d> = HashMap<&'d Name, Vec<Observation>>;

/// Only an identity that is unproven for lack of any evidence needs these. If something put it in doubt, they do not
/// help it.
pub fn self_proving_refusals<'d>(
    selection: &Selection<'d>,
    identity_statuses: &IndexMap<&'d Name, IdentityStatus>,
    evidence: &Evidence,
) -> SelfProvingRefusals<'d> {
    let mut refusals = SelfProvingRefusals::default();
    for (&name, _) in identity_statuses.iter().filter(|(_, it)| it.liveness == Liveness::Unproven && it.cause.is_none())
    {
        let known = refusals.entry(name).or_default();
        for check in selection.all_checks().filter(|check| check.expect.contains_key(name)) {
            let answer = &evidence.answer(&check.id, name).last;
            let is_new = answer.access.is_withheld() && !known.iter().any(|it| it.is_like(answer));
            if is_new && proves_itself(selection.declaration, check, name, evidence) {
                known.push(answer.clone());
            }
        }
    }
    refusals
}

/// Whether the target clearly recognised this identity: it treated the control as a stranger, and gave the identity a
/// different answer.
pub fn proves_itself(declaration: &Declaration, check: &Check, identity: &Name, evidence: &Evidence) -> bool {
    let control = evidence.control_for(&check.id, identity, declaration);
    let Some(control) = control.map(|control| &control.last) else { return false };
    let answer = &evidence.answer(&check.id, identity).last;
    let control_access = control_access(control, &declaration.identities[identity]);
    if answer.access.is_served() {
        return proves_life(answer.access, Some(control_access), false);
    }
    let anonymous = check.expect.keys().filter(|name| declaration.shape_of(name).is_none());
    let is_taken_for_a_stranger = control.status == Some(401)
        || anonymous.map(|name| &evidence.answer(&check.id, name).last).any(|it| it.is_like(control));
    control_access.is_withheld() && is_taken_for_a_stranger && answer.status != Some(401) && !answer.is_like(control)
}
