use aho_corasick::AhoCorasick;
use indexmap::IndexMap;

use crate::suite::declaration::{Identity, Marker};
use crate::suite::marker::{check_marker, new_marker};
use crate::suite::secret::Secret;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Position, quoted};
use crate::text::Name;

/// Adds where each is written to `positions`.
pub fn markers(
    owner: &Name,
    written: &file::Identity,
    positions: &mut Vec<Position>,
    secrets: &mut SecretExtractor<'_>,
) -> ConfigResult<Vec<Marker>> {
    let mut named = Vec::from_iter(written.marker.as_ref().map(|marker| (owner.clone(), "marker".to_owned(), marker)));
    for (key, marker) in &written.markers.0 {
        let suffix = scalars::name(key, "a marker's name")?;
        named.push((format!("{owner}.{suffix}").into(), format!("marker {suffix}"), marker));
    }
    let mut markers = Vec::new();
    for (name, what, marker) in named {
        let (at, auto) = (marker.value.at, marker.value.trim().eq_ignore_ascii_case("auto"));
        let template = secrets.template(&if auto { new_marker() } else { marker.value.trim().to_owned() }, at)?;
        if let Some(value) = secrets.resolve(&template) {
            check_marker(value.expose(), marker.natural).map_err(|error| error.or_at(at))?;
        }
        let value = secrets.conceal(&template, SecretName { owner, what: &what, at });
        secrets.declare_marker(&name, &value);
        positions.push(at);
        markers.push(Marker { name, value, natural: marker.natural, auto });
    }
    Ok(markers)
}

pub fn reject_overlapping_markers(
    identities: &IndexMap<Name, Identity>,
    positions: &[Position],
    secrets: &SecretExtractor<'_>,
) -> ConfigResult<()> {
    let mut markers: IndexMap<&Name, (Position, Secret)> = IndexMap::new();
    for (marker, &at) in identities.values().flat_map(|identity| &identity.markers).zip(positions) {
        let Some(value) = secrets.resolve(&marker.value) else { continue };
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
