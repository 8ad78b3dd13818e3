//! Adds teardown for the objects that identities other than the owner may create through a shared step.

use indexmap::IndexMap;

use crate::suite::declaration::{Check, Leftover, Sequence, Step, StepRole};
use crate::text::Name;

/// Each such object is removed by its maker or, failing that, by the owner, just before the owner's own.
pub fn add_teardown(sequence: &mut Sequence) {
    let added: Vec<Vec<Step>> = sequence.teardown.iter().map(|entry| entries_for_others(sequence, entry)).collect();
    let entries = added.into_iter().zip(std::mem::take(&mut sequence.teardown));
    sequence.teardown = entries.flat_map(|(added, own)| added.into_iter().chain([own])).collect();
}

fn entries_for_others(sequence: &Sequence, entry: &Step) -> Vec<Step> {
    let creation = sequence.sources_of(&entry.check).filter(|step| !step.check.request.is_read()).last();
    let Some((creation, owner)) = creation.and_then(|step| Some((step, step.check.owner()?))) else {
        return Vec::new();
    };
    let copy = |id: Name, sender: &Name, leftover| {
        let check =
            Check::new(id, entry.check.request.clone(), IndexMap::from([(sender.clone(), entry.sender().1.clone())]));
        Step {
            role: StepRole::Teardown,
            check,
            capture: IndexMap::new(),
            markers: IndexMap::new(),
            leftover: Some(leftover),
        }
    };
    let for_maker = |maker: &Name| {
        let leftover = |after| Leftover { maker: maker.clone(), step: creation.check.id.clone(), after };
        let id: Name = format!("{} (of {maker})", entry.check.id).into();
        let as_owner = format!("{} (of {maker}, as {owner})", entry.check.id).into();
        [copy(id.clone(), maker, leftover(None)), copy(as_owner, owner, leftover(Some(id)))]
    };
    creation.check.expect.keys().skip(1).flat_map(for_maker).collect()
}
