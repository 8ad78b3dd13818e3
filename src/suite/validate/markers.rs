//! Validates the markers of identities.

use aho_corasick::AhoCorasick;
use indexmap::IndexMap;

use crate::suite::declaration::{Identities, Marker};
use crate::suite::marker::{check_marker, new_marker};
use crate::suite::secret::Secret;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Position, quoted};
use crate::text::Name;

/// Validates an identity's markers, and appends the position of each to `positions`.
pub fn markers(
    owner: &Name,
    written: &file::Identity,
    positions: &mut Vec<Position>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Vec<Marker>> {
    let mut named = Vec::from_iter(written.marker.as_ref().map(|marker| (owner.clone(), "marker".to_owned(), marker)));
    for (key, marker) in &written.markers.0 {
        let suffix = scalars::name(key, "a marker's name")?;
        named.push((format!("{owner}.{suffix}").into(), format!("marker {suffix}"), marker));
    }
    let mut markers = Vec::new();
    for (name, what, marker) in named {
        let (at, auto) = (marker.value.at, marker.value.trim().eq_ignore_ascii_case("auto"));
        let template = extractor.template(&if auto { new_marker() } else { marker.value.trim().to_owned() }, at)?;
        if let Some(value) = extractor.resolve(&template) {
            check_marker(value.expose(), marker.natural).map_err(|error| error.or_at(at))?;
        }
        let value = extractor.conceal(&template, SecretName { owner, what: &what, at });
        extractor.declare_marker(&name, &value);
        positions.push(at);
        markers.push(Marker { name, value, natural: marker.natural, auto, is_of_a_step: false });
    }
    Ok(markers)
}

pub fn reject_overlapping_markers(
    identities: &Identities,
    positions: &[Position],
    extractor: &SecretExtractor<'_>,
) -> ConfigResult<()> {
    let mut markers: IndexMap<&Name, (Position, Secret)> = IndexMap::new();
    for (marker, &at) in identities.values().flat_map(|identity| &identity.markers).zip(positions) {
        let Some(value) = extractor.resolve(&marker.value) else { continue };
        let folded = Secret::new(value.expose().to_lowercase());
        if markers.insert(&marker.name, (at, folded)).is_some() {
            return Err(ConfigError::new(
                at,
                format!("two markers are named {}", quoted(&marker.name)),
                "rename one of them",
            ));
        }
    }
    let finder = AhoCorasick::new(markers.values().map(|(_, value)| value.expose())).expect("markers are short");
    for (index, (name, (at, value))) in markers.iter().enumerate() {
        if let Some(inner) =
            finder.find_overlapping_iter(value.expose()).find(|found| found.pattern().as_usize() != index)
        {
            let (other, _) = markers.get_index(inner.pattern().as_usize()).expect("one for each pattern");
            return Err(ConfigError::new(
                *at,
                format!("the marker `{name}` contains the marker `{other}`, so their data could not be told apart"),
                "give each its own value from `veridor new-marker`",
            ));
        }
    }
    Ok(())
}
