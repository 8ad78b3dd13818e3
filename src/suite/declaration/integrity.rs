//! Checks a stored declaration as it is deserialized. Anyone may have edited the file, so every name that the
//! declaration refers to must be shown to exist.

use std::collections::HashSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Check, Declaration};

impl Serialize for Declaration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Declaration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut declaration = Self::deserialize(deserializer)?;
        declaration.checks.iter_mut().filter(|check| check.expanded).for_each(fill_in_allowed_markers);
        contradiction(&declaration).map_or(Ok(declaration), |fault| Err(de::Error::custom(fault)))
    }
}

/// Fills in `allows_marker`, which format 1 lacks. In that format, every identity that did not exclude the marker of a
/// resource's object was allowed to see it.
fn fill_in_allowed_markers(check: &mut Check) {
    let marker = check.expect.values().flat_map(|expected| &expected.contains_marker).next().cloned();
    for viewer in check.expect.values_mut().filter(|expected| expected.markers().next().is_none()) {
        viewer.allows_marker = Vec::from_iter(marker.clone());
    }
}

fn contradiction(declaration: &Declaration) -> Option<String> {
    let steps = || declaration.sequences.iter().flat_map(|sequence| sequence.steps.iter().chain(&sequence.teardown));
    if let Some(step) = steps().find(|step| step.check.expect.len() != 1 && step.check.owner().is_none()) {
        return Some(format!("the step `{}` has no single identity", step.check.id));
    }
    let markers: HashSet<_> = declaration.markers().map(|(_, marker)| &marker.name).collect();
    let sequences: HashSet<_> = declaration.sequences.iter().map(|sequence| &sequence.id).collect();
    let serving = declaration.checks.iter().filter(|check| check.most_entitled_served().is_some());
    let witnesses: HashSet<_> = serving.map(|check| &check.id).collect();
    declaration.checks.iter().chain(steps().map(|step| &step.check)).find_map(|check| {
        let identity = check.expect.keys().find(|name| !declaration.identities.contains_key(*name));
        let marker = check.expect.values().flat_map(|expected| expected.markers()).find(|name| !markers.contains(name));
        let sequence = check.uses.as_ref().filter(|name| !sequences.contains(name));
        let of_senders = check.expect.keys().filter_map(|name| declaration.identities.get(name)?.origin.as_ref());
        let origin =
            check.request.origin.iter().chain(of_senders).find(|name| !declaration.target.origins.contains_key(*name));
        let witness = check.witness.as_ref().filter(|id| !witnesses.contains(id));
        let of_steps = check.sharing.iter().flat_map(|it| &it.markers).find(|name| !markers.contains(name));
        let unknown = identity.or(marker).or(of_steps).or(sequence).or(origin).or(witness)?;
        Some(format!("the check `{}` names `{unknown}`, which is not declared", check.id))
    })
}
