//! The `matrix` block: what `map`, `coverage` and `learn` need besides the API's description.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::{Location, Parameter, Pattern};
use crate::suite::{Template, encode_path_segment};
use crate::text::Name;

/// What `veridor init` writes where only the user knows the value.
pub const PLACEHOLDER: &str = "REPLACE_ME";

/// Parameter values by name. A value that is still a placeholder is `None`.
pub type Parameters = IndexMap<String, Option<Template>>;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Matrix {
    pub specimens: IndexMap<String, Vec<Specimen>>,
    /// No value is stored, because only the description says which of them are cookies or secret headers.
    #[serde(skip)]
    pub values: Parameters,
    pub peer_groups: IndexMap<Name, Vec<Name>>,
    pub privilege_order: Vec<Name>,
    pub unauthenticated: Option<Name>,
    /// The patterns are not stored, because one may contain a value that is secret.
    #[serde(skip)]
    pub ignore: Vec<Pattern>,
    /// Payloads by the name of their operation. Their strings are as written, secrets included, so they are not stored.
    #[serde(skip)]
    pub bodies: IndexMap<String, Value>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Specimen {
    pub label: Name,
    #[serde(skip)]
    pub values: Parameters,
}

impl Matrix {
    pub fn all_values(&self) -> impl Iterator<Item = (&String, &Option<Template>)> {
        self.values.iter().chain(self.specimens.values().flatten().flat_map(|specimen| &specimen.values))
    }

    /// A specimen's value wins over that of `values`.
    pub fn value_for<'m>(&'m self, parameter: Parameter<'_>, specimen: Option<&'m Specimen>) -> Option<&'m Template> {
        let among = |values: &'m Parameters| {
            let spelled_otherwise = || Some(values.iter().find(|(name, _)| parameter.is_named(name))?.1);
            values.get(parameter.name).or_else(spelled_otherwise)
        };
        specimen.and_then(|specimen| among(&specimen.values)).or_else(|| among(&self.values))?.as_ref()
    }

    /// Escapes the literal text of a value, so that it stays in its location.
    pub fn spelled(value: &str, location: Location) -> String {
        match location {
            Location::Header => value.to_owned(),
            Location::Cookie => value.replace(';', "%3B"),
            _ => location.separators().iter().fold(encode_path_segment(value), |encoded, separator| {
                encoded.replace(&format!("%{:02X}", u32::from(*separator)), &separator.to_string())
            }),
        }
    }

    pub fn is_empty(&self) -> bool {
        let Self { specimens, values, peer_groups, privilege_order, unauthenticated, ignore, bodies: _ } = self;
        specimens.len() + values.len() + peer_groups.len() + privilege_order.len() + ignore.len() == 0
            && unauthenticated.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_in_its_location() {
        for (value, location, spelled) in [
            ("a/b c?${D}", Location::Segment, "a%2Fb%20c%3F${D}"),
            ("a/b c?#%2F/${D}", Location::Segments, "a/b%20c%3F%23%252F/${D}"),
            ("a=1&b", Location::Query, "a%3D1%26b"),
            ("a=1 + 2&b=/#", Location::QueryPairs, "a=1%20%2B%202&b=%2F%23"),
            ("a; b=/", Location::Header, "a; b=/"),
            ("YQ==; sid=1", Location::Cookie, "YQ==%3B sid=1"),
        ] {
            assert_eq!(Matrix::spelled(value, location), spelled);
        }
    }
}
