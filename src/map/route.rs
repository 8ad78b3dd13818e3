//! From operations and the `matrix` block to requests. An id is never invented: without a value, a route is skipped.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::api::{Operation, Security};
use crate::suite::{Matrix, Request, Specimen, Template, in_a_path, is_sendable_path};
use crate::text::{Name, normalised};

/// One operation with one specimen: a row of the matrix.
#[derive(Serialize, Deserialize)]
pub struct Route {
    pub subject: Name,
    pub operation: Name,
    pub security: Security,
    pub request: Request,
    pub skipped: Option<Skip>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Skip {
    Ignored,
    Write,
    NoValue { parameters: Vec<String> },
    UnsafePath,
}

impl Route {
    /// Narrower than the request's `is_read`: a map sends no other method unless it is told to.
    pub fn is_get_or_head(&self) -> bool {
        matches!(&*self.request.method, "GET" | "HEAD")
    }

    pub fn is_delete(&self) -> bool {
        &*self.request.method == "DELETE"
    }

    /// A specimen's value wins over that of `matrix.values`.
    fn new(operation: &Operation, specimen: Option<&Specimen>, matrix: &Matrix) -> Self {
        let value_of = |name: &str| {
            let own = specimen.and_then(|specimen| specimen.values.get(name));
            Some(in_a_path(own.or(matrix.values.get(name))?.as_ref()?.as_written()))
        };
        let missing: IndexSet<&str> = operation.parameters().filter(|name| value_of(name).is_none()).collect();
        let path = if missing.is_empty() {
            let path = operation.path_with(|name| value_of(name).unwrap_or_default());
            Template::parse(&path).expect("each value is a template, and the rest is encoded")
        } else {
            Template::literal(&operation.request_path)
        };
        let skipped = if missing.is_empty() {
            (!is_sendable_path(path.as_written())).then_some(Skip::UnsafePath)
        } else {
            Some(Skip::NoValue { parameters: missing.into_iter().map(str::to_owned).collect() })
        };
        let name = operation.name();
        Self {
            subject: normalised(&specimen.map_or(name.clone(), |specimen| format!("{name} [{}]", specimen.label))),
            operation: name.into(),
            security: operation.security,
            request: Request {
                method: operation.method.as_str().into(),
                path,
                denied_when: None,
                served_when: None,
                ..Request::get_base_url()
            },
            skipped,
        }
    }
}

/// Finds the specimens of each operation, and remembers which keys found none.
pub struct Specimens<'m> {
    matrix: &'m Matrix,
    /// The key `GET /pets/{id}` is under `GET` and `/pets/{id}`, and a bare path under no method.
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
        let paths = operation.spellings();
        let forms = [&*operation.method, ""].into_iter().flat_map(|method| paths.map(|path| (method.to_owned(), path)));
        let matching: Vec<&'m String> = forms.filter_map(|form| self.keys.get(&form).copied()).collect();
        self.used.extend(&matching);
        match matching.first().map(|key| &self.matrix.specimens[*key]).filter(|listed| !listed.is_empty()) {
            Some(listed) => listed.iter().map(|specimen| Route::new(operation, Some(specimen), self.matrix)).collect(),
            None => vec![Route::new(operation, None, self.matrix)],
        }
    }

    pub fn unused(&self) -> impl Iterator<Item = &'m String> {
        self.matrix.specimens.keys().filter(|key| !self.used.contains(key))
    }
}
