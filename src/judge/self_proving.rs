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

#[cfg(test)]
mod tests {
    use crate::judge::testing::{IDENTITIES, Run, SOUND, check, invoice, table};

    const UNPROVEN: &str = "bob lacks proof of life";

    #[test]
    fn a_refusal_proves_itself_if_the_target_clearly_recognised_the_identity() {
        let rows = [
            ["bob 404, fake-bob 401, anonymous 401", "holds"],
            ["bob 404, fake-bob 401, anonymous 403", "holds"],
            ["bob 404, fake-bob 403, anonymous 403", "holds"],
            ["bob 200 denied_when, fake-bob 401, anonymous 401", "holds"],
            ["bob 404, fake-bob 403, anonymous 401", UNPROVEN],
            ["bob 403, fake-bob 403, anonymous 403", UNPROVEN],
            ["bob 404, fake-bob 404, anonymous 404", UNPROVEN],
            ["bob 404, fake-bob timeout, anonymous 401", UNPROVEN],
            ["bob 200 denied_when, fake-bob 200 denied_when, anonymous 200 denied_when", UNPROVEN],
        ];
        table(&rows, |[answers, _]| {
            Run::new(&[IDENTITIES, &invoice("access: refused")], &[SOUND, &format!("invoice: {answers}")]).verdicts()
        });
    }

    #[test]
    fn an_exclusion_on_a_served_list_is_unproven_if_a_control_is_served_too() {
        table(&[["fake-bob 401", "holds"], ["fake-bob 200", UNPROVEN]], |[control, _]| {
            let suite = [IDENTITIES, &invoice("status: 200, excludes_marker: ann")];
            Run::new(&suite, &[SOUND, &format!("invoice: bob 200, {control}")]).verdicts()
        });
    }

    #[test]
    fn a_refused_write_is_proven_by_the_same_refusal_on_a_read() {
        let rows = [
            ["edit: bob 404", "holds"],
            ["edit: bob 403", "edit as bob lacks proof of life"],
            ["edit: bob 404; invoice: fake-bob 404", "bob lacks proof of life; edit as bob lacks proof of life"],
        ];
        table(&rows, |[answers, _]| {
            let edit = check("edit", "PATCH /drafts/1", "ann: {access: served}, bob: {access: refused}");
            Run::new(&[IDENTITIES, &invoice("access: refused"), &edit], &[SOUND, "edit: ann 200", answers]).verdicts()
        });
    }
}
