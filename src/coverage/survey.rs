//! Matches a suite's checks and steps to the operations of a description.

use super::denial::{Diagnostic, DiagnosticCode, asserts_a_denial, diagnostics};
use crate::api::{Destination, Operation, Router, common_prefix};
use crate::suite::{Check, Declaration, StepRole, Values};
use crate::text::Name;

pub struct Survey {
    /// One for each operation, in the same order.
    pub usages: Vec<Usage>,
    /// The checks that carry `_generated_by` or a placeholder.
    pub unreviewed: Vec<Name>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What a suite does with one operation.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// A check or an assert step is for it, whatever that expects.
    pub is_sent: bool,
    pub is_covered: bool,
    /// It is covered, or would be if `_generated_by` were deleted.
    pub is_covered_once_reviewed: bool,
    /// A check with a placeholder asserts a denial on it. Such a check is never sent.
    pub lacks_a_value: bool,
    /// Someone is declared served.
    pub is_served: bool,
}

impl Survey {
    pub fn of(declaration: &Declaration, values: &Values, operations: &[Operation], knows_base_url: bool) -> Self {
        let steps = declaration.sequences.iter().flat_map(|sequence| &sequence.steps);
        let (asserts, setups): (Vec<_>, Vec<_>) = steps.partition(|step| step.role == StepRole::Assert);
        let checks: Vec<&Check> = declaration.checks.iter().chain(asserts.iter().map(|step| &step.check)).collect();
        let find = |router: &Router, check: &Check| {
            // A path that is all one unset variable could be anything.
            let path = values.fill(&check.request.path);
            let path = Some(path.expose()).filter(|path| path.starts_with('/'))?;
            find_operation(router, operations, check, path, declaration)
                .or_else(|| router.find(&check.request.method, path).filter(|_| !knows_base_url))
        };
        let matches = |router: &Router| checks.iter().filter_map(|check| find(router, check)).count();
        let mut router = Router::new(operations, |op| &op.request.request_path);
        if !knows_base_url {
            // The base URL may hold the server's prefix. If that explains nothing, it may hold more of each path.
            let without_prefix = Router::new(operations, |op| &op.request.path);
            router = std::cmp::max_by_key(without_prefix, router, matches);
            let common = common_prefix(operations.iter().map(|op| &*op.request.path));
            for (end, _) in format!("{common}/").match_indices('/').skip(1) {
                if matches(&router) == 0 {
                    router = Router::new(operations, |op| &op.request.path[end..]);
                }
            }
        }
        let router = &router;

        let mut usages = vec![Usage::default(); operations.len()];
        let (mut unreviewed, mut found) = (Vec::new(), Vec::new());
        for check in &checks {
            let Some(operation) = find(router, check) else {
                found.push(Diagnostic::new(DiagnosticCode::NoOperation, check, None));
                continue;
            };
            let (usage, denies) = (&mut usages[operation], asserts_a_denial(check, declaration));
            let is_unfilled = check.is_unfilled(values);
            usage.is_sent = true;
            usage.is_covered_once_reviewed |= denies && !is_unfilled;
            usage.lacks_a_value |= denies && is_unfilled;
            if check.generated || is_unfilled {
                unreviewed.push(check.id.clone());
            } else {
                usage.is_covered |= denies;
                usage.is_served |= check.expect.values().any(|expected| !expected.declares_refusal());
                found.extend(diagnostics(check, declaration));
            }
        }
        for (operation, step) in setups.iter().filter_map(|step| Some((find(router, &step.check)?, step))) {
            usages[operation].is_served |= !step.sender().1.declares_refusal();
        }
        Self { usages, unreviewed, diagnostics: found }
    }
}

/// Finds a check's operation among those at the origin that it is sent to. An origin may also be a tenant's address of
/// the API itself, or stand for a server that it is not named after, so those operations are tried next.
fn find_operation(
    router: &Router,
    operations: &[Operation],
    check: &Check,
    path: &str,
    declaration: &Declaration,
) -> Option<usize> {
    let senders = check.expect.keys().map(|name| declaration.identities.get(name));
    let origins: Vec<&Name> = senders.filter_map(|identity| check.request.origin_for(identity)).collect();
    let among = |accepts: &dyn Fn(&Destination) -> bool| {
        router.find_among(&check.request.method, path, &|index| accepts(&operations[index].request.destination))
    };
    let at_base_url = || among(&|destination| *destination == Destination::BaseUrl);
    if origins.is_empty() {
        return at_base_url();
    }
    among(&|destination| destination.origin().is_some_and(|origin| origins.contains(&origin)))
        .or_else(at_base_url)
        .or_else(|| among(&|destination| destination.undeclared().is_some()))
}
