//! Which routes a map sends, which it records as skipped, and in what order.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::requests::{FilledRoute, RouteBuilder};
use super::specimens::Specimens;
use super::variables::RouteVariables;
use crate::api::{Destination, Effect, Operation, Parameter, Pattern};
use crate::error::{Error, Result};
use crate::execute::{Caller, Plan, Task};
use crate::ledger::{ProbeEvent, Role, Route, Skip};
use crate::observation::{Observation, Reason};
use crate::suite::{Declaration, Matrix, Ranks, Request, Template, Values};
use crate::text::{Name, listed};

pub struct RouteFilter {
    pub include: Vec<Pattern>,
    pub ignore: Vec<Pattern>,
    /// The methods besides GET and HEAD that may be sent.
    pub writes: Vec<String>,
}

pub struct MapPlan<'s> {
    declaration: &'s Declaration,
    /// The routes in the order of sending, including the skipped ones.
    pub routes: Vec<Route>,
    pub is_partial: bool,
    /// Warnings about settings that had no effect, and are probably mistakes.
    pub notices: Vec<String>,
    pub variables: RouteVariables,
    /// What each identity sends, for the subjects where that is not the route's own request.
    by_identity: HashMap<Name, Vec<Request>>,
}

impl<'s> MapPlan<'s> {
    pub fn new(
        declaration: &'s Declaration,
        values: &Values,
        operations: &[Operation],
        filter: &RouteFilter,
    ) -> Result<Self> {
        if declaration.identities.len() < 2 {
            return Err(Error::new(
                format!("a map compares identities, and {} has fewer than two", declaration.file),
                "add another account, or the anonymous caller as `anonymous: {headers: {}}`",
            ));
        }
        let matrix = &declaration.matrix;
        let mut specimens = Specimens::of(matrix);
        let (mut include, mut ignore) =
            (Patterns::of(&filter.include), Patterns::of(matrix.ignore.iter().chain(&filter.ignore)));
        let (mut routes, mut is_partial) = (Vec::new(), false);
        let (mut builder, mut requests) = (RouteBuilder::new(declaration, values), HashMap::new());
        let mut undeclared = IndexSet::new();
        for operation in operations {
            for specimen in specimens.of_operation(operation) {
                let FilledRoute { mut route, by_identity } = builder.route(operation, specimen)?;
                let path = values.fill(&route.request.path);
                let is_ignored = ignore.matches(operation, path.expose());
                if !filter.include.is_empty() && !include.matches(operation, path.expose()) {
                    is_partial = true;
                    continue;
                }
                if is_ignored {
                    route.skipped = Some(Skip::Ignored);
                } else if !route.is_get_or_head() && !filter.writes.contains(&operation.request.method) {
                    route.skipped = Some(Skip::Write);
                } else {
                    undeclared.extend(operation.request.destination.undeclared());
                }
                requests.extend((!by_identity.is_empty()).then(|| (route.subject.clone(), by_identity)));
                routes.push(route);
            }
        }
        let examples = || format!("the operations are {}", listed(operations.iter().map(|operation| &*operation.name)));
        if let Some(pattern) = include.unmatched().next() {
            return Err(Error::new(format!("--include {pattern} matches no operation"), examples()));
        }
        if routes.iter().all(|route| route.skipped == Some(Skip::Ignored)) {
            return Err(Error::new("every operation is ignored, so there is nothing to map", examples()));
        }
        // DELETEs go last, so that they cause no later 404, and deepest first, so that children go before their
        // parents.
        let depth = |route: &Route| route.request.path.as_written().trim_end_matches('/').matches('/').count();
        routes.sort_by_key(|route| {
            (!route.is_get_or_head(), (route.effect() == Effect::Delete).then(|| Reverse(depth(route))))
        });

        let mut notices = notices(matrix, operations, filter, &ignore, &specimens);
        notices.extend(Destination::advice_on_undeclared(&undeclared));
        Ok(Self { declaration, routes, is_partial, notices, variables: builder.variables, by_identity: requests })
    }

    /// Returns the names of the origins that identities and routes send to.
    pub(super) fn origins(&self) -> IndexSet<&Name> {
        let of_identities = self.declaration.identities.values().map(|identity| &identity.origin);
        of_identities.chain(self.sent().map(|route| &route.request.origin)).flatten().collect()
    }

    pub fn sent(&self) -> impl Iterator<Item = &Route> {
        self.routes.iter().filter(|route| route.skipped.is_none())
    }

    pub fn to_execution_plan(&self, prove_liveness: bool) -> Plan<'_> {
        let ranks = Ranks::of(self.declaration);
        let cells = self.sent().flat_map(|route| {
            let by_identity = self.by_identity.get(&route.subject);
            let request_of = |identity: usize| by_identity.map_or(&route.request, |requests| &requests[identity]);
            let task = |senders: &[usize]| {
                let callers = senders.iter().map(|&identity| Caller { identity, expected: None }).collect();
                let task = Task::new(route.subject.clone(), Role::MapProbe, request_of(senders[0]), callers);
                Task { escaped: Some(&self.variables.escaped), ..task }
            };
            let order = ranks.sending_order(route.is_get_or_head());
            order.chunk_by(|a, b| request_of(*a) == request_of(*b)).map(task).collect::<Vec<_>>()
        });
        let sends = self.sent().next().is_some();
        let mut tasks = Task::own_probes(self.declaration, |_| sends && prove_liveness, |_| sends);
        tasks.extend(cells);
        Plan { units: Vec::new(), tasks, repeats_proofs: prove_liveness, inspector: None }
    }

    pub fn skipped_cells(&self) -> Vec<ProbeEvent> {
        let skipped = self.routes.iter().filter(|route| route.skipped.is_some());
        let cells = skipped.flat_map(|route| self.declaration.identities.keys().map(move |identity| (route, identity)));
        cells
            .map(|(route, identity)| ProbeEvent {
                role: Role::MapProbe,
                subject: route.subject.clone(),
                identity: identity.clone(),
                stands_for: None,
                occasion: None,
                method: route.request.method.clone(),
                path: route.request.path.as_written().into(),
                request_version: 0,
                attempt: 1,
                observation: Observation::unanswered(Reason::Skipped),
            })
            .collect()
    }
}

fn notices(
    matrix: &Matrix,
    operations: &[Operation],
    filter: &RouteFilter,
    ignore: &Patterns<'_>,
    specimens: &Specimens<'_>,
) -> Vec<String> {
    let unused_methods =
        filter.writes.iter().filter(|method| !operations.iter().any(|operation| operation.request.method == **method));
    let parameters: HashSet<Parameter<'_>> =
        operations.iter().flat_map(|operation| operation.request.parameters()).collect();
    let filled = || matrix.all_values().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let unused_values = filled().map(|(name, _)| name).filter(|name| !parameters.iter().any(|it| it.is_named(name)));
    let is_shell_syntax = |value: &Template| {
        value.as_written().strip_prefix('$').is_some_and(|name| name.starts_with(char::is_uppercase))
    };
    let unbraced = filled().filter(|(_, value)| is_shell_syntax(value)).map(|(name, _)| name);
    let notices = [
        ("these ignore no operation", listed(ignore.unmatched())),
        ("no operation has the method", listed(unused_methods)),
        ("these keys of matrix.specimens are the path of no operation", listed(specimens.unused())),
        ("no operation has a parameter named", listed(unused_values)),
        ("only ${NAME} reads the environment, and $NAME is sent as it is for", listed(unbraced)),
    ];
    notices.into_iter().filter(|(_, names)| !names.is_empty()).map(|(what, names)| format!("{what}: {names}")).collect()
}

/// A list of patterns, each with whether it has matched anything yet.
struct Patterns<'p>(Vec<(&'p Pattern, bool)>);

impl<'p> Patterns<'p> {
    fn of(patterns: impl IntoIterator<Item = &'p Pattern>) -> Self {
        Self(patterns.into_iter().map(|pattern| (pattern, false)).collect())
    }

    fn matches(&mut self, operation: &Operation, filled_path: &str) -> bool {
        let matching = self.0.iter_mut().filter(|(pattern, _)| pattern.matches(operation, Some(filled_path)));
        matching.map(|(_, has_matched)| *has_matched = true).count() > 0
    }

    fn unmatched(&self) -> impl Iterator<Item = &'p Pattern> {
        self.0.iter().filter(|(_, has_matched)| !has_matched).map(|(pattern, _)| *pattern)
    }
}
