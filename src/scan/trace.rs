//! What following an endpoint through the source found: its inputs, its queries and its gaps.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Serialize;

use super::deployment::Deployment;
use super::files::{Site, SourceFile};
use super::ownership::{Bits, Implication, OwnershipChecks, each_bit};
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

    /// The reason of a `veridor-ignore` comment anywhere on the way to the access.
    pub fn ignore_reason<'f>(&self, access: &Access, files: &'f [SourceFile]) -> Option<&'f str> {
        let calls = access.path.iter().map(|(site, _)| *site);
        let mut sites =
            [self.site].into_iter().chain(calls).chain([access.site]).chain(access.passed_on().map(|it| it.0));
        sites.find_map(|site| files[site.file].ignore_reason(site.line))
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
    /// `None` unless this is an untied write, or an untied read whose content reached the caller.
    pub exposure: Option<Exposure>,
    /// The checks that held when the access was made, or its rows were used, with its key tied.
    pub tied_under: Option<OwnershipChecks>,
    /// The function that was called before the access and that looks like its guard, although it tied nothing.
    pub suspected_guard: Option<(Name, Site)>,
    /// Whether the key comes straight from the request, and not from a row.
    pub has_an_input: bool,
    /// Whether the key was read from a row, and the access writes nothing that the caller sent.
    pub is_incidental: bool,
    /// Whether a check tied the key after the access was exposed.
    pub is_checked_later: bool,
    /// For an insert, the kind of row that the written column refers to.
    pub referent: Option<Referent>,
}

#[derive(Clone)]
pub struct Referent {
    /// The stem of the model's name.
    pub model: String,
    /// Whether a schema shows that such rows belong to other rows.
    pub has_an_owner: bool,
}

#[derive(Clone)]
pub struct Exposure {
    pub deployment: Deployment,
    /// Where a read's rows were copied or sent, if they were not returned.
    pub passed_on: Option<(Site, String)>,
}

impl Access {
    pub fn is_exposed(&self) -> bool {
        self.exposure.is_some()
    }

    pub fn passed_on(&self) -> Option<&(Site, String)> {
        self.exposure.as_ref()?.passed_on.as_ref()
    }

    pub fn expose(&mut self, exposure: Exposure) {
        self.is_checked_later = false;
        self.exposure = Some(match self.exposure.take() {
            Some(earlier) => Exposure {
                deployment: earlier.deployment.or(exposure.deployment),
                passed_on: earlier.passed_on.filter(|_| exposure.passed_on.is_some()),
            },
            None => exposure,
        });
    }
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
    /// For each key, the keys that are fields inside it.
    pub fields_of_keys: Vec<Bits>,
    pub takes_input: bool,
    pub models: IndexSet<Name>,
    /// The place of every query, whether or not it has a key.
    pub queries: IndexSet<Site>,
    pub writes: Vec<(Name, Site)>,
    pub accesses: Vec<Access>,
    /// Whether any key was ever tied by a real check.
    pub checks_its_keys: bool,
    /// Whether the endpoint looked at who is calling.
    pub knows_the_caller: bool,
    pub implications: Vec<Implication>,
    /// The indices in `accesses` of the untied reads. A read's index here is its bit.
    pub reads: Vec<usize>,
    /// For each package, the untied reads whose rows it was given, and whether it writes to the response.
    pub held_by_packages: HashMap<String, (Bits, bool)>,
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
            let key = self.keys.insert_full(name.to_owned()).0;
            self.fields_of_keys.push(0);
            for parent in name.match_indices('.').filter_map(|(end, _)| self.keys.get_index_of(&name[..end])) {
                self.fields_of_keys[parent] |= 1 << key;
            }
            key
        })
    }

    /// Adds to the checks what follows from them. The fields of an absent value are absent too.
    pub fn completed(&self, checks: OwnershipChecks) -> OwnershipChecks {
        let fields =
            each_bit(checks.absent()).map_while(|key| self.fields_of_keys.get(key)).fold(0, |all, own| all | own);
        checks.and(OwnershipChecks::vacuous(fields)).completed(&self.implications)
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

    /// The checks that say that the keys in `then` are tied as soon as one in `given` is.
    pub fn implying(&mut self, given: Bits, then: Bits) -> OwnershipChecks {
        if given == 0 || (given | then).count_ones() < 2 {
            return OwnershipChecks::NONE;
        }
        let implication = Implication { given, then };
        let index = self.implications.iter().position(|known| *known == implication).unwrap_or_else(|| {
            self.implications.push(implication);
            self.implications.len() - 1
        });
        OwnershipChecks::implying(index)
    }

    pub fn key_names(&self, keys: Bits) -> impl Iterator<Item = &str> {
        each_bit(keys).map_while(|key| self.keys.get_index(key).map(String::as_str))
    }

    pub fn has_input(&self) -> bool {
        self.takes_input || !self.accesses.is_empty()
    }

    /// The gaps that keep the endpoint from counting as analyzed. A possible gap does so only if nothing else is known.
    pub fn telling_gaps(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|gap| gap.is_certain || self.models.is_empty() || !self.has_input())
    }

    pub fn exposed(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.is_exposed())
    }

    /// Notes the checks that hold at a return, a query or a response.
    pub fn reach(&mut self, checks: OwnershipChecks) {
        let tied = checks.really_tied();
        self.checks_its_keys |= tied != 0;
        if tied != 0 && !checks.is_privileged() {
            let exposed = self.accesses.iter_mut().filter(|access| access.is_exposed());
            exposed.for_each(|access| access.is_checked_later |= access.keys & tied != 0);
        }
    }

    /// Takes back the exposures that the rest of the trace explains.
    pub fn excuse_exposures(&mut self) {
        self.withdraw_exposures(|trace, access| {
            let Some(exposure) = &access.exposure else { return false };
            let is_guarded_elsewhere = trace.accesses.iter().any(|other| {
                (other.operation, &other.model) == (access.operation, &access.model)
                    && other.keys & access.keys != 0
                    && other
                        .tied_under
                        .is_some_and(|checks| checks.outweighs(OwnershipChecks::only_in(exposure.deployment)))
            });
            // Looking up a licence or writing an audit log often comes before the check of the same key.
            let precedes_its_check = access.is_checked_later && (access.is_incidental || exposure.passed_on.is_some());
            is_guarded_elsewhere || precedes_its_check
        });
    }

    pub fn withdraw_exposures(&mut self, is_excused: impl Fn(&Self, &Access) -> bool) {
        let excused: Vec<bool> = self.accesses.iter().map(|access| is_excused(self, access)).collect();
        self.accesses.iter_mut().zip(excused).filter(|(_, it)| *it).for_each(|(access, _)| access.exposure = None);
    }

    pub fn note(&mut self, gap: Gap) {
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }
}
