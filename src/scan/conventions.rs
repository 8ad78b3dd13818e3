//! Counts the session helpers, guards and other conventions that the traces saw the repository use.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::files::{Site, SourceFile};
use crate::text::Name;

/// Counts how often each function or type was met, by its name and place.
#[derive(Default)]
pub struct Tally(BTreeMap<(Name, Site), usize>);

#[derive(Default)]
pub struct Conventions {
    pub session_helpers: Tally,
    pub guards: Tally,
    pub wrappers: Tally,
    pub middleware: Tally,
    brands: Tally,
    owner_columns: BTreeMap<Name, usize>,
}

#[derive(Clone, Serialize)]
pub struct Convention {
    pub name: Name,
    pub file: String,
    pub line: u32,
}

impl Convention {
    pub fn of((name, site): &(Name, Site), files: &[SourceFile]) -> Self {
        Self { name: name.clone(), file: files[site.file].path.clone(), line: site.line }
    }
}

/// In each list, the most used come first.
#[derive(Serialize)]
pub struct ConventionLists {
    pub session_helpers: Vec<Convention>,
    pub guards: Vec<Convention>,
    pub wrappers: Vec<Convention>,
    pub middleware: Vec<Convention>,
    pub branded_types: Vec<Convention>,
    pub tenant_columns: Vec<Name>,
}

impl Tally {
    pub fn note(&mut self, (name, site): (Name, Site)) {
        if !name.is_empty() {
            *self.0.entry((name, site)).or_default() += 1;
        }
    }
}

impl Conventions {
    pub fn with_brands(brands: impl Iterator<Item = (Name, Site)>) -> Self {
        Self { brands: Tally(brands.map(|brand| (brand, 0)).collect()), ..Self::default() }
    }

    pub fn is_a_brand(&self, name: &Name) -> bool {
        self.brands.0.range((name.clone(), Site::default())..).next().is_some_and(|((brand, _), _)| brand == name)
    }

    pub fn note_owner_column(&mut self, column: &Name) {
        *self.owner_columns.entry(column.clone()).or_default() += 1;
    }

    pub fn lists(&self, files: &[SourceFile]) -> ConventionLists {
        fn by_use<K>(tally: &BTreeMap<K, usize>) -> impl Iterator<Item = &K> {
            let mut entries: Vec<_> = tally.iter().collect();
            entries.sort_by_key(|(_, uses)| std::cmp::Reverse(**uses));
            entries.into_iter().map(|(key, _)| key)
        }
        let listed = |tally: &Tally| {
            let mut named = HashSet::new();
            let distinct = by_use(&tally.0).filter(|(name, site)| named.insert((name, site.file)));
            distinct.map(|definition| Convention::of(definition, files)).collect()
        };
        ConventionLists {
            session_helpers: listed(&self.session_helpers),
            guards: listed(&self.guards),
            wrappers: listed(&self.wrappers),
            middleware: listed(&self.middleware),
            branded_types: listed(&self.brands),
            tenant_columns: by_use(&self.owner_columns).cloned().collect(),
        }
    }
}
