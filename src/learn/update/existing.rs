//! What the suite that is updated tests already.

use foldhash::HashSet;

use crate::api::Operation;
use crate::coverage::{Survey, Usage};
use crate::learn::call::Call;
use crate::learn::operation::Operation as Procedure;
use crate::learn::words;
use crate::suite::{OfflineSuite, Payload, Request, StepRole, operation_name::operation_finder};
use crate::traffic;

pub struct Existing<'e> {
    pub suite: &'e OfflineSuite,
    pub text: &'e str,
    /// The outline of each request that it tests.
    outlines: HashSet<String>,
    /// These three have an entry for each described operation.
    usages: Vec<Usage>,
    is_public: Vec<bool>,
    pub is_excused: Vec<bool>,
}

impl<'e> Existing<'e> {
    pub fn new(suite: &'e OfflineSuite, text: &'e str, operations: &[Operation]) -> Self {
        let (declaration, find) = (&suite.declaration, operation_finder(operations));
        let named = |entries: Vec<&str>| {
            let named: HashSet<usize> = entries.into_iter().filter_map(&find).collect();
            (0..operations.len()).map(|it| named.contains(&it)).collect()
        };
        let steps = declaration.sequences.iter().flat_map(|it| &it.steps).filter(|it| it.role == StepRole::Assert);
        let checks = declaration.checks.iter().chain(steps.map(|it| &it.check));
        Self {
            suite,
            text,
            outlines: checks.map(|it| outline_of_declared(&it.request)).collect(),
            usages: Survey::of(declaration, &suite.values, operations, suite.base_url.is_some()).usages,
            is_public: named(declaration.coverage.public.iter().map(|it| &*it.written).collect()),
            is_excused: named(declaration.coverage.excused.iter().map(|it| &*it.entry.written).collect()),
        }
    }

    pub fn lacks(&self, call: &Call<'_>) -> bool {
        match call.described {
            // A list that had no marker to show may have one now.
            Some(it) if self.sends(it.operation) => {
                it.shows_a_marker && self.is_excused[it.operation] && !self.settles(it.operation)
            }
            Some(it) => !self.is_public[it.operation],
            None => {
                let segments = call
                    .segments()
                    .map(|it| (it.is_literal() && !it.is_chosen_in_the_path(call)).then_some(&*it.value));
                !self.outlines.contains(&outline(&call.exchange.method, segments, call.operation.as_ref()))
            }
        }
    }

    /// Whether the operation needs neither a sequence nor an entry under `coverage`.
    pub fn settles(&self, operation: usize) -> bool {
        self.usages[operation].is_covered_once_reviewed || self.is_public[operation]
    }

    pub fn sends(&self, operation: usize) -> bool {
        self.usages[operation].is_sent
    }

    pub fn ids(&self) -> impl Iterator<Item = String> {
        let declaration = &self.suite.declaration;
        declaration
            .sequences
            .iter()
            .map(|it| &it.id)
            .chain(declaration.checks.iter().map(|it| &it.id))
            .map(|it| it.to_string())
    }
}

/// The method, the path without its ids, and the name of a GraphQL or JSON-RPC operation.
fn outline<'s>(method: &str, segments: impl Iterator<Item = Option<&'s str>>, procedure: Option<&Procedure>) -> String {
    let route: Vec<&str> = segments.map(|it| it.filter(|it| !words::looks_like_an_id(it)).unwrap_or("*")).collect();
    format!("{method} {route:?} {:?}", procedure.map(|it| &it.name))
}

fn outline_of_declared(request: &Request) -> String {
    let procedure = match request.payload.as_deref() {
        Some(Payload::Json(value)) => Procedure::of(&traffic::Payload::Json(value.clone())),
        _ => None,
    };
    let segments = request.route().split('/').filter(|it| !it.is_empty()).map(|it| (!it.contains('{')).then_some(it));
    outline(&request.method, segments, procedure.as_ref())
}
