//! Turns operations and the `matrix` block into requests. No id is invented, so a route that lacks a value is skipped.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::api::Operation;
use crate::ledger::{Route, Skip};
use crate::suite::{Matrix, Request, Specimen, Template, encode_path_segment, is_sendable_path};
use crate::text::normalised;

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

    pub fn routes(&mut self, operation: &Operation) -> Vec<Route> {
        let paths = operation.request.spellings();
        let forms =
            [&*operation.request.method, ""].into_iter().flat_map(|method| paths.map(|path| (method.to_owned(), path)));
        let matching: Vec<&'m String> = forms.filter_map(|form| self.keys.get(&form).copied()).collect();
        self.used.extend(&matching);
        match matching.first().map(|key| &self.matrix.specimens[*key]).filter(|listed| !listed.is_empty()) {
            Some(listed) => listed.iter().map(|specimen| route(operation, Some(specimen), self.matrix)).collect(),
            None => vec![route(operation, None, self.matrix)],
        }
    }

    pub fn unused(&self) -> impl Iterator<Item = &'m String> {
        self.matrix.specimens.keys().filter(|key| !self.used.contains(key))
    }
}

/// A specimen's value wins over that of `matrix.values`.
fn route(operation: &Operation, specimen: Option<&Specimen>, matrix: &Matrix) -> Route {
    let value_of = |name: &str| {
        let own = specimen.and_then(|specimen| specimen.values.get(name));
        Some(encode_path_segment(own.or(matrix.values.get(name))?.as_ref()?.as_written()))
    };
    let missing: IndexSet<&str> = operation.request.parameters().filter(|name| value_of(name).is_none()).collect();
    let path = if missing.is_empty() {
        let path = operation.request.path_with(|name| value_of(name).unwrap_or_default());
        Template::parse(&path).expect("each value is a template, and the rest is encoded")
    } else {
        Template::literal(&operation.request.request_path)
    };
    let skipped = if missing.is_empty() {
        (!is_sendable_path(path.as_written())).then_some(Skip::UnsafePath)
    } else {
        Some(Skip::NoValue { parameters: missing.into_iter().map(str::to_owned).collect() })
    };
    let name = &operation.name;
    Route {
        subject: normalised(&specimen.map_or(name.to_string(), |specimen| format!("{name} [{}]", specimen.label))),
        operation: name.clone(),
        security: operation.security,
        request: Request {
            method: operation.request.method.as_str().into(),
            path,
            denied_when: None,
            served_when: None,
            ..Request::get_base_url()
        },
        skipped,
    }
}
