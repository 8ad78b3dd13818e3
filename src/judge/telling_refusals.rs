//! The refusals that a dead credential could not have drawn.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::evidence::Evidence;
use super::liveness::{IdentityStatus, Liveness, control_access};
use crate::observation::Observation;
use crate::suite::{Check, Declaration, Selection};
use crate::text::Name;

/// By identity, the refusals that a made-up credential did not draw.
pub type TellingRefusals<'d> = HashMap<&'d Name, Vec<Observation>>;

/// For the identities that nothing proved live, and nothing put in doubt.
pub fn telling_refusals<'d>(
    selection: &Selection<'d>,
    identity_statuses: &IndexMap<&'d Name, IdentityStatus>,
    evidence: &Evidence,
) -> TellingRefusals<'d> {
    let mut refusals = TellingRefusals::default();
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
/// Whether the target told this identity from a made-up one, on a request where it takes that one for a stranger.
pub fn proves_itself(declaration: &Declaration, check: &Check, identity: &Name, evidence: &Evidence) -> bool {
    let control = declaration.shape_of(identity).and_then(|shape| evidence.control(&check.id, shape, declaration));
    let Some(control) = control.map(|control| &control.last) else { return false };
    let answer = &evidence.answer(&check.id, identity).last;
    let control_access = control_access(control, &declaration.identities[identity]);
    if answer.access.is_served() {
        return control_access.is_withheld();
    }
    let anonymous = check.expect.keys().filter(|name| declaration.shape_of(name).is_none());
    let is_taken_for_a_stranger = control.status == Some(401)
        || anonymous.map(|name| &evidence.answer(&check.id, name).last).any(|it| it.is_like(control));
    control_access.is_withheld() && is_taken_for_a_stranger && answer.status != Some(401) && !answer.is_like(control)
}
