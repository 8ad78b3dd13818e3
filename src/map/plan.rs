//! Which routes a map sends, which it records as skipped, and in what order.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::specimens::Specimens;
use crate::api::{Effect, Operation, Pattern};
use crate::error::{Error, Result};
use crate::execute::{Caller, Plan, Task};
use crate::ledger::{ProbeEvent, Role, Route, Skip};
use crate::observation::{Observation, Reason};
use crate::probe::{Captured, CapturedValues};
use crate::suite::{Declaration, Matrix, Ranks, Template, Values};
use crate::text::listed;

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
    /// The environment variables in `matrix` values. They are escaped so that each stays within one path segment.
    escaped: CapturedValues,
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
        for operation in operations {
            for mut route in specimens.routes(operation) {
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
                }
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

        let notices = notices(matrix, operations, filter, &ignore, &specimens);
        let variables = matrix.all_values().flat_map(|(_, value)| value).flat_map(|value| value.variables());
        let escaped = |name: &str| {
            (name.to_owned(), values.get(name).map(|value| Captured::text(value.expose().trim().to_owned())))
        };
        Ok(Self { declaration, routes, is_partial, notices, escaped: variables.map(escaped).collect() })
    }

    pub fn sent(&self) -> impl Iterator<Item = &Route> {
        self.routes.iter().filter(|route| route.skipped.is_none())
    }

    pub fn to_execution_plan(&self, prove_liveness: bool) -> Plan<'_> {
        let ranks = Ranks::of(self.declaration);
        let cells = self.sent().map(|route| {
            let callers = ranks
                .sending_order(route.is_get_or_head())
                .into_iter()
                .map(|identity| Caller { identity, expected: None });
            let task = Task::new(route.subject.clone(), Role::MapProbe, &route.request, callers.collect());
            Task { escaped: Some(&self.escaped), ..task }
        });
        let sends = self.sent().next().is_some();
        let mut tasks = Task::own_probes(self.declaration, |_| sends && prove_liveness, |_| sends);
        tasks.extend(cells);
        Plan { units: Vec::new(), tasks, repeats_proofs: prove_liveness }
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
    let parameters: HashSet<&str> = operations.iter().flat_map(|operation| operation.request.parameters()).collect();
    let filled = || matrix.all_values().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let unused_values = filled().map(|(name, _)| name).filter(|name| !parameters.contains(&***name));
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
