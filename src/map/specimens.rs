//! Finds the objects that `matrix.specimens` lists for each operation.

use std::collections::{HashMap, HashSet};

use crate::api::Operation;
use crate::suite::{Matrix, Specimen};

/// Finds the specimens of each operation, and remembers which keys of `matrix.specimens` were used.
pub struct Specimens<'m> {
    matrix: &'m Matrix,
    /// The keys of `matrix.specimens`, by method and path. The method is empty for a key that is only a path.
    keys: HashMap<(String, &'m str), &'m String>,
    used: HashSet<&'m String>,
}

impl<'m> Specimens<'m> {
    pub fn of(matrix: &'m Matrix) -> Self {
        let keys = matrix.specimens.keys().map(|key| {
            let (method, path) = key.split_at(key.find('/').unwrap_or(0));
            ((method.trim().to_ascii_uppercase(), path), key)
        });
        Self { matrix, keys: keys.collect(), used: HashSet::new() }
    }

    /// An operation without specimens gets one `None`, since it is still sent once.
    pub fn of_operation(&mut self, operation: &Operation) -> Vec<Option<&'m Specimen>> {
        let paths = operation.request.spellings();
        let forms =
            [&*operation.request.method, ""].into_iter().flat_map(|method| paths.map(|path| (method.to_owned(), path)));
        let matching: Vec<&'m String> = forms.filter_map(|form| self.keys.get(&form).copied()).collect();
        self.used.extend(&matching);
        match matching.first().map(|key| &self.matrix.specimens[*key]).filter(|listed| !listed.is_empty()) {
            Some(listed) => listed.iter().map(Some).collect(),
            None => vec![None],
        }
    }

    pub fn unused(&self) -> impl Iterator<Item = &'m String> {
        self.matrix.specimens.keys().filter(|key| !self.used.contains(key))
    }
}
