//! What following an endpoint through the source found: its inputs, its queries and its gaps.

use indexmap::IndexSet;
use serde::Serialize;

use super::files::Site;
use super::ownership::{Bits, OwnershipChecks};
use crate::text::Name;

/// The method of an endpoint whose handler takes every method.
pub const ANY_METHOD: &str = "ALL";
/// Stands for a part of a path that could not be worked out.
pub const UNKNOWN_PART: &str = "{unknown}";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EndpointKind {
    Route,
    PagesApi,
    Action,
    Trpc,
    Express,
    Hono,
}

pub struct TracedEndpoint {
    pub kind: EndpointKind,
    pub method: String,
    /// The path in OpenAPI's notation, or the name of an action or a procedure.
    pub path: String,
    /// The path at which plain HTTP reaches the endpoint, if that is known.
    pub url: Option<String>,
    pub site: Site,
    pub trace: Trace,
}

impl TracedEndpoint {
    pub fn at(kind: EndpointKind, method: &str, path: &str, site: Site, trace: Trace) -> Self {
        let url = (path.starts_with('/') && kind != EndpointKind::Action).then(|| path.to_owned());
        Self { kind, method: method.to_owned(), path: path.to_owned(), url, site, trace }
    }

    pub fn unknown(kind: EndpointKind, method: &str, path: &str, site: Site, reason: String) -> Self {
        Self::at(kind, method, path, site, Trace { gaps: vec![Gap::certain(reason)], ..Trace::default() })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    Delete,
    Update,
    Read,
    /// The write of a row that refers to another row, which the caller names.
    Insert,
}

/// A read or write whose rows are selected by a key.
pub struct Access {
    pub site: Site,
    /// The calls that led to the access, each with the name of the function that it entered.
    pub path: Vec<(Site, Name)>,
    pub operation: Operation,
    pub model: Name,
    pub columns: Vec<Name>,
    /// The columns that a read returns. Empty means all of them.
    pub fields: Vec<Name>,
    pub keys: Bits,
    /// True for an untied write, and for an untied read whose content reached the response.
    pub is_exposed: bool,
}

/// Something that could not be followed.
#[derive(PartialEq)]
pub struct Gap {
    pub reason: String,
    /// If this is false, an endpoint that reaches a known store still counts as analyzed.
    pub is_certain: bool,
}

impl Gap {
    pub fn certain(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), is_certain: true }
    }

    pub fn possible(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), is_certain: false }
    }
}

#[derive(Default)]
pub struct Trace {
    /// The caller's values, such as `params.id`. A key's index is its bit.
    pub keys: IndexSet<String>,
    pub takes_input: bool,
    pub models: IndexSet<Name>,
    pub writes: Vec<(Name, Site)>,
    pub accesses: Vec<Access>,
    /// Whether any key was ever tied by a real check.
    pub checks_its_keys: bool,
    /// The indices in `accesses` of the untied reads. A read's index here is its bit.
    pub reads: Vec<usize>,
    pub gaps: Vec<Gap>,
    /// Whether the handler passes the request to a router whose routes are endpoints themselves.
    pub delegates: bool,
    /// The id of the tRPC router that the handler serves.
    pub served_router: Option<usize>,
    /// The checks that held at each call of the current middleware's `next`.
    pub checks_at_next: Vec<OwnershipChecks>,
    /// The strings that the request's method was compared with.
    pub methods: IndexSet<Name>,
    /// The headers that a middleware set from the session.
    pub trusted_headers: Vec<String>,
}

impl Trace {
    const LAST_BIT: usize = Bits::BITS as usize - 1;

    pub fn key(&mut self, name: &str) -> usize {
        self.keys.get_index_of(name).unwrap_or_else(|| {
            if self.keys.len() > Self::LAST_BIT {
                self.note(Gap::certain(format!(
                    "it reads more than the limit of {} values of the caller's",
                    Bits::BITS
                )));
                return Self::LAST_BIT;
            }
            self.keys.insert_full(name.to_owned()).0
        })
    }

    /// Records an untied read, and returns the bit that stands for it.
    pub fn read(&mut self, access: Access) -> Bits {
        let is_same =
            |known: &Access| (known.site, known.keys, &known.model) == (access.site, access.keys, &access.model);
        if let Some(read) = self.reads.iter().position(|index| is_same(&self.accesses[*index])) {
            return 1 << read;
        }
        if self.reads.len() > Self::LAST_BIT {
            self.note(Gap::certain(format!("it makes more than the limit of {} reads", Bits::BITS)));
            return 0;
        }
        self.reads.push(self.accesses.len());
        self.accesses.push(access);
        1 << (self.reads.len() - 1)
    }

    pub fn read_keys(&self, read: usize) -> Bits {
        self.reads.get(read).map_or(0, |index| self.accesses[*index].keys)
    }

    pub fn note(&mut self, gap: Gap) {
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }
}
