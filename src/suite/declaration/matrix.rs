//! The `matrix` block: what `map` and `coverage` need besides the API's description.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::api::Pattern;
use crate::suite::template::Template;
use crate::text::Name;

/// What `veridor init` writes where only the user knows the value.
pub const PLACEHOLDER: &str = "REPLACE_ME";

/// Parameter values by name. A value that is still a placeholder is `None`.
pub type Parameters = IndexMap<String, Option<Template>>;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Matrix {
    pub specimens: IndexMap<String, Vec<Specimen>>,
    pub values: Parameters,
    pub peer_groups: IndexMap<Name, Vec<Name>>,
    pub privilege_order: Vec<Name>,
    pub unauthenticated: Option<Name>,
    /// The patterns are not stored, because one may contain a value that is secret.
    #[serde(skip)]
    pub ignore: Vec<Pattern>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Specimen {
    pub label: Name,
    pub values: Parameters,
}

impl Matrix {
    pub fn all_values(&self) -> impl Iterator<Item = (&String, &Option<Template>)> {
        self.values.iter().chain(self.specimens.values().flatten().flat_map(|specimen| &specimen.values))
    }

    pub fn is_empty(&self) -> bool {
        let Self { specimens, values, peer_groups, privilege_order, unauthenticated, ignore } = self;
        specimens.len() + values.len() + peer_groups.len() + privilege_order.len() + ignore.len() == 0
            && unauthenticated.is_none()
    }
}
