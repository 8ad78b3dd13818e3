//! Works out which leads and endpoints a change added or removed. Neither depends on lines, and a file or a path's
//! parameter may be renamed.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::analysis::Analysis;
use super::name_heuristics::is_an_id;
use super::trace::{Access, Operation, TracedEndpoint};

/// For each thing, the places at which one version has it.
#[derive(Default)]
struct Occurrences(HashMap<String, HashSet<String>>);

impl Occurrences {
    fn add(&mut self, (thing, places): (String, Vec<String>)) {
        self.0.entry(thing).or_default().extend(places);
    }

    /// A thing in another place has only moved, unless there are now more of it.
    fn has_more_than(&self, other: &Self, (thing, places): (String, Vec<String>)) -> bool {
        other.0.get(&thing).is_none_or(|theirs| {
            !places.iter().any(|place| theirs.contains(place))
                && self.0.get(&thing).is_some_and(|own| own.len() > theirs.len())
        })
    }
}

/// What one version of the source has, in a form that can be compared with another's.
#[derive(Default)]
pub struct Version {
    endpoints: Occurrences,
    not_analyzed: Occurrences,
    exposures: Occurrences,
}

/// `GET /notes/{id}` and `GET /notes/{noteId}` are the same endpoint.
fn endpoint_key(endpoint: &TracedEndpoint, file: &str) -> (String, Vec<String>) {
    let path: String = endpoint.path.split(['{', '}']).step_by(2).collect::<Vec<_>>().join("*");
    (format!("{} {path}", endpoint.method), vec![file.to_owned()])
}

fn exposure_key(endpoint: &TracedEndpoint, file: &str, access: &Access) -> (String, Vec<String>) {
    let kind = |access: &Access| {
        let selector = match access.operation {
            Operation::Insert => access.columns.join(","),
            _ => access.columns.iter().any(|column| is_an_id(column)).to_string(),
        };
        format!("{} {} {selector}", access.operation, access.model)
    };
    // A second query of the same kind may do far more than the first.
    let alike: IndexSet<_> = endpoint.trace.exposed().filter(|it| kind(it) == kind(access)).map(|it| it.site).collect();
    let number = alike.get_index_of(&access.site).unwrap_or_default();
    let thing = format!("{} {}", endpoint_key(endpoint, file).0, kind(access));
    (thing, endpoint.trace.key_names(access.keys).map(|key| format!("{file} {key} {number}")).collect())
}

impl Version {
    pub fn of(analysis: &Analysis) -> Self {
        let mut version = Self::default();
        for endpoint in &analysis.endpoints {
            let file = &analysis.files[endpoint.site.file].path;
            version.endpoints.add(endpoint_key(endpoint, file));
            if endpoint.trace.telling_gaps().next().is_some() {
                version.not_analyzed.add(endpoint_key(endpoint, file));
            }
            let leads =
                endpoint.trace.exposed().filter(|access| endpoint.ignore_reason(access, &analysis.files).is_none());
            leads.for_each(|access| version.exposures.add(exposure_key(endpoint, file, access)));
        }
        version
    }
}

/// Says of the things in one version whether the other version lacks them.
#[derive(Clone, Copy)]
pub struct Comparison<'v> {
    pub own: &'v Version,
    pub other: &'v Version,
}

impl Comparison<'_> {
    pub fn adds_endpoint(self, endpoint: &TracedEndpoint, file: &str) -> bool {
        self.own.endpoints.has_more_than(&self.other.endpoints, endpoint_key(endpoint, file))
    }

    /// Takes an endpoint that was not analyzed.
    pub fn adds_gap(self, endpoint: &TracedEndpoint, file: &str) -> bool {
        self.own.not_analyzed.has_more_than(&self.other.not_analyzed, endpoint_key(endpoint, file))
    }

    pub fn adds_exposure(self, endpoint: &TracedEndpoint, file: &str, access: &Access) -> bool {
        self.own.exposures.has_more_than(&self.other.exposures, exposure_key(endpoint, file, access))
    }
}
