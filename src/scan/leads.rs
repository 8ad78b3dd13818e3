//! Turns exposed accesses into leads: one for each endpoint and key.

use std::collections::{HashMap, HashSet};

use sha2::{Digest, Sha256};

use super::conventions::Convention;
use super::document::{Endpoint, Lead, Place, Sibling, Status, Step};
use super::files::{Site, SourceFile};
use super::ownership::Bits;
use super::since::Comparison;
use super::trace::{Access, Operation, TracedEndpoint};
use super::{groups, name_heuristics};
use crate::text::{Name, listed};

pub struct LeadBuilder<'l> {
    files: &'l [SourceFile],
    traced: &'l [TracedEndpoint],
    endpoints: &'l [Endpoint],
    comparison: Option<Comparison<'l>>,
    models: HashSet<String>,
    /// For each database model, the endpoints that reach it by a key and expose nothing.
    guarded: HashMap<&'l Name, Vec<(&'l Endpoint, Operation)>>,
}

impl<'l> LeadBuilder<'l> {
    pub fn new(
        files: &'l [SourceFile],
        traced: &'l [TracedEndpoint],
        endpoints: &'l [Endpoint],
        comparison: Option<Comparison<'l>>,
    ) -> Self {
        let mut guarded: HashMap<_, Vec<_>> = HashMap::new();
        for (TracedEndpoint { trace, .. }, endpoint) in traced.iter().zip(endpoints) {
            if trace.checks_its_keys && trace.exposed().next().is_none() {
                for access in &trace.accesses {
                    guarded.entry(&access.model).or_default().push((endpoint, access.operation));
                }
            }
        }
        let models =
            traced.iter().flat_map(|traced| &traced.trace.models).map(|model| name_heuristics::stem(model)).collect();
        Self { files, traced, endpoints, comparison, models, guarded }
    }

    /// Deletes and updates come first. A lead that a comment sets aside has that comment's `reason`.
    pub fn all(&self) -> Vec<Lead> {
        let mut leads: Vec<Lead> = self
            .traced
            .iter()
            .zip(self.endpoints)
            .flat_map(|(traced, endpoint)| self.of_endpoint(traced, endpoint))
            .collect();
        leads.sort_by_key(|lead| lead.operation);
        leads
    }

    /// An inserted id may name something outside the database, such as a payment, and then it is not a lead.
    fn names_a_row(&self, access: &Access) -> bool {
        access.referent.as_ref().is_none_or(|referent| {
            referent.has_an_owner
                || self.models.contains(&referent.model)
                || name_heuristics::is_an_owner(&referent.model)
        })
    }

    fn of_endpoint(&self, traced: &TracedEndpoint, endpoint: &Endpoint) -> Vec<Lead> {
        let mut exposed: Vec<&Access> = traced.trace.exposed().filter(|access| self.names_a_row(access)).collect();
        exposed.sort_by_key(|access| access.operation);
        let mut leads: Vec<(Bits, Lead)> = Vec::new();
        for access in exposed {
            let lead = self.lead(access, traced, endpoint);
            match leads.iter_mut().find(|(keys, known)| {
                keys & access.keys != 0 && known.reason.is_some() == lead.reason.is_some() && known.new == lead.new
            }) {
                Some((_, known)) => known
                    .also
                    .extend((known.place != lead.place && !known.also.contains(&lead.place)).then_some(lead.place)),
                None => leads.push((access.keys, lead)),
            }
        }
        leads.into_iter().map(|(_, lead)| lead).collect()
    }

    fn lead(&self, access: &Access, traced: &TracedEndpoint, endpoint: &Endpoint) -> Lead {
        let mut keys: Vec<String> = traced.trace.key_names(access.keys).map(str::to_owned).collect();
        let has_a_field = keys.iter().any(|key| key.contains('.'));
        keys.retain(|key| key.contains('.') || !has_a_field);
        let mut columns = access.columns.clone();
        columns.retain(|column| !column.is_empty());
        columns.dedup();
        let (model, chosen) = (&access.model, listed(&keys));
        let (steps, sibling) = (steps_to(access, traced.site, endpoint), self.sibling(access, endpoint));
        let reason = traced.ignore_reason(access, self.files).map(str::to_owned);
        let identity = format!("{} {} {} {model} {chosen}", endpoint.place.file, endpoint.name(), access.operation);
        Lead {
            id: hex::encode(&Sha256::digest(identity)[..8]),
            place: Place::of(access.site, self.files),
            status: Status::Unverified,
            endpoint: endpoint.clone(),
            operation: access.operation,
            model: model.clone(),
            fields: access.fields.clone(),
            path: steps.into_iter().map(|(site, what)| Step { place: Place::of(site, self.files), what }).collect(),
            also: Vec::new(),
            score: groups::score(access, &traced.trace, sibling.is_some()),
            looks_public: groups::looks_public(access, &traced.trace),
            sibling,
            suspected_guard: access.suspected_guard.as_ref().map(|guard| Convention::of(guard, self.files)),
            new: self.comparison.map(|comparison| comparison.adds_exposure(traced, &endpoint.place.file, access)),
            review_digest: None,
            reason,
            message: message(access, &chosen, &columns),
            columns,
            keys,
        }
    }

    /// Prefers a sibling with the same operation, and then one in the same file.
    fn sibling(&self, access: &Access, endpoint: &Endpoint) -> Option<Sibling> {
        let (other, _) = self.guarded.get(&access.model)?.iter().min_by_key(|(other, operation)| {
            (*operation != access.operation, other.place.file != endpoint.place.file)
        })?;
        Some(Sibling { endpoint: other.name(), place: other.place.clone() })
    }
}

fn message(access: &Access, chosen: &str, columns: &[Name]) -> String {
    let model = &access.model;
    let verb = match access.operation {
        Operation::Read if access.passed_on().is_some() => "copies or sends",
        Operation::Read => "returns",
        Operation::Update => "updates",
        Operation::Delete => "deletes",
        Operation::Insert => {
            return format!(
                "writes a row of {model} whose {} is the caller's {chosen}, and nothing ties that to the caller",
                listed(columns)
            );
        }
    };
    format!("{verb} the {model} that the caller's {chosen} names, and nothing ties it to the caller")
}

fn steps_to(access: &Access, start: Site, endpoint: &Endpoint) -> Vec<(Site, String)> {
    let entered = access
        .path
        .iter()
        .map(|(site, name)| (*site, format!("calls {}", if name.is_empty() { "a function" } else { name })));
    let mut steps = Vec::from_iter([(start, endpoint.name())].into_iter().chain(entered));
    steps.dedup_by_key(|(site, _)| *site);
    steps.push((access.site, format!("{} {}", access.operation, access.model)));
    steps.extend(access.passed_on().cloned());
    steps
}
