//! Makes the markers that `${marker}` stands for: one for each step that plants it, and each sender of that step.

use crate::suite::declaration::{Identities, Marker};
use crate::suite::marker::new_marker;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::{MARKER, Part, Template};
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, quoted};
use crate::text::Name;

pub fn declare(
    sequences: &[file::Sequence],
    identities: &mut Identities,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<()> {
    // Masking rebuilds its matcher after each new secret, so all the names are made first.
    let mut wanted = Vec::new();
    for sequence in sequences {
        for (step, suffix) in sequence.steps.iter().zip(suffixes(sequence, extractor)) {
            let Some(suffix) = suffix else { continue };
            let senders = match step.identity.as_ref().or(sequence.owner.as_ref()) {
                Some(sender) if step.allowed_in(sequence).is_none() => {
                    vec![scalars::declared(sender, "identity", identities)?.0.clone()]
                }
                _ => identities.keys().cloned().collect(),
            };
            wanted.extend(senders.into_iter().map(|sender| (sender, suffix.clone(), step.request.at)));
        }
    }
    for (sender, suffix, at) in wanted {
        let (name, markers) = (marker_name(&sender, &suffix), &mut identities[&sender].markers);
        if markers.iter().take_while(|it| !it.is_of_a_step).any(|marker| marker.name == name) {
            return Err(ConfigError::new(
                at,
                format!("this step's marker would be named {}, as one of the identity's is", quoted(&name)),
                "rename that marker, or the sequence",
            ));
        }
        let secret_name = SecretName { owner: &name, what: MARKER, at };
        let value = extractor.conceal(&Template::literal(&new_marker()), secret_name);
        extractor.declare_marker(&name, &value);
        markers.push(Marker { name, value, natural: false, auto: true, is_of_a_step: true });
    }
    Ok(())
}

/// For each step that plants a marker, what follows the sender's name in that marker's name.
pub fn suffixes(sequence: &file::Sequence, extractor: &SecretExtractor<'_>) -> Vec<Option<String>> {
    let mut is_first = true;
    let suffix = |(position, step): (usize, &file::Step)| {
        (has_markers(sequence) && has_a_marker(&step.request)).then(|| {
            let (id, own) = (sequence.id.trim(), step.id.as_ref().map_or(position.to_string(), |id| id.trim().into()));
            extractor.mask(&if std::mem::take(&mut is_first) { id.to_owned() } else { format!("{id}.{own}") })
        })
    };
    (1..).zip(&sequence.steps).map(suffix).collect()
}

pub fn marker_name(sender: &str, suffix: &str) -> Name {
    format!("{sender}.{suffix}").into()
}

/// In any other sequence, `${marker}` is a capture or an environment variable.
pub fn has_markers(sequence: &file::Sequence) -> bool {
    let mut captures = sequence.steps.iter().flat_map(|step| &step.capture.0);
    sequence.owner.is_some() && !captures.any(|(name, _)| name.value == MARKER)
}

pub fn has_a_marker(request: &file::Request) -> bool {
    Template::parts_of(&serde_json::json!(request).to_string()).any(|part| part == Part::Variable(MARKER))
}
