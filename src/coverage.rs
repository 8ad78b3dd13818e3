//! Works out on which of an API's operations the suite asserts a denial. Coverage never says that one is enforced.

use serde::{Deserialize, Serialize};

use crate::api::{Destination, Operation, Router, common_prefix};
use crate::error::{Error, Result};
use crate::ledger::{Attachment, Kind};
use crate::observation::Access;
use crate::suite::{Check, Declaration, Expectation, StepRole, Values};
use crate::text::Name;

const INTERPRETATION: &str = "Coverage says that a denial is asserted, never that it is enforced.";
const DEFAULT_DENIALS: [u16; 2] = [403, 404];
const UNAUTHENTICATED: u16 = 401;

#[derive(Serialize, Deserialize)]
pub struct Coverage {
    pub schema_version: u32,
    pub interpretation: String,
    pub state: CoverageState,
    pub operations: usize,
    /// The number of operations with an asserted denial, or `None` when coverage is undefined.
    pub covered: Option<usize>,
    /// The number of covered operations on which someone is also declared served.
    pub corroborated: Option<usize>,
    pub uncovered: Vec<String>,
    /// The checks that carry `_generated_by` or a placeholder, which cover nothing yet.
    pub unreviewed: Vec<Name>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Attachment for Coverage {
    const KIND: Kind = Kind::Coverage;
    type Summary = CoverageState;
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CoverageState {
    Reviewed,
    Unreviewed,
    /// The configuration and the description share no route.
    Undefined,
}

#[derive(Serialize, Deserialize)]
pub struct Diagnostic {
    pub code: DiagnosticCode,
    pub check_id: Name,
    pub identity: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumIter)]
#[serde(rename_all = "snake_case")]
pub enum DiagnosticCode {
    AcceptsBoth,
    AuthenticationOnly,
    NoOperation,
}

#[derive(Clone, Copy, Default)]
struct Asserted {
    denial: bool,
    success: bool,
}

impl Coverage {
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

        let mut asserted = vec![Asserted::default(); operations.len()];
        let (mut unreviewed, mut diagnostics) = (Vec::new(), Vec::new());
        for check in &checks {
            match find(router, check) {
                None => diagnostics.push(Diagnostic::new(DiagnosticCode::NoOperation, check, None)),
                Some(_) if check.generated || check.is_unfilled(values) => unreviewed.push(check.id.clone()),
                Some(operation) => diagnostics.extend(asserted[operation].add(check, declaration)),
            }
        }
        for (operation, step) in setups.iter().filter_map(|step| Some((find(router, &step.check)?, step))) {
            asserted[operation].success |= !step.sender().1.declares_refusal();
        }
        let is_defined = matches(router) > 0;
        let count = |counts: fn(&&Asserted) -> bool| is_defined.then(|| asserted.iter().filter(counts).count());
        let uncovered = operations.iter().zip(&asserted).filter(|(_, asserted)| !asserted.denial);
        Self {
            schema_version: 1,
            interpretation: INTERPRETATION.to_owned(),
            state: match (is_defined, unreviewed.is_empty()) {
                (false, _) => CoverageState::Undefined,
                (true, false) => CoverageState::Unreviewed,
                (true, true) => CoverageState::Reviewed,
            },
            operations: operations.len(),
            covered: count(|asserted| asserted.denial),
            corroborated: count(|asserted| asserted.denial && asserted.success),
            uncovered: uncovered.map(|(operation, _)| operation.name.to_string()).collect(),
            unreviewed,
            diagnostics,
        }
    }

    pub fn reject_undefined(&self) -> Result<()> {
        if self.state != CoverageState::Undefined {
            return Ok(());
        }
        let remedy = if self.diagnostics.is_empty() {
            "it has no checks; declare some, or accept that with --allow-no-matches"
        } else {
            "check that they are of the same API, that variables in paths are set, and the prefix (--base-path); \
             --allow-no-matches accepts it"
        };
        Err(Error::new("the configuration and the description share no route, so coverage is undefined", remedy))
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

impl Diagnostic {
    fn new(code: DiagnosticCode, check: &Check, identity: Option<&Name>) -> Self {
        Self { code, check_id: check.id.clone(), identity: identity.cloned() }
    }
}

impl Asserted {
    fn add(&mut self, check: &Check, declaration: &Declaration) -> Vec<Diagnostic> {
        let denials = declaration.denial_statuses.as_deref().unwrap_or(&DEFAULT_DENIALS);
        let denies = check.expect.iter().any(|(identity, expected)| {
            expected.has_no_effect
                || excludes_a_marker(check, expected)
                || is_denial(expected, declaration.is_signed_in(identity), denials)
        });
        self.denial |= denies;
        self.success |= check.expect.values().any(|expected| !expected.declares_refusal());
        let diagnostic = |(identity, expected): (&Name, &Expectation)| {
            let is_anonymous = !declaration.is_signed_in(identity) && !expected.declares_success();
            let code = if expected.asserts_nothing() {
                DiagnosticCode::AcceptsBoth
            } else if !denies && (expected.status == [UNAUTHENTICATED] || is_anonymous) {
                DiagnosticCode::AuthenticationOnly
            } else {
                return None;
            };
            Some(Diagnostic::new(code, check, Some(identity)))
        };
        check.expect.iter().filter_map(diagnostic).collect()
    }
}

/// A shared step adds exclusions to each refusal by itself, so those declare nothing more than the refusal does.
fn excludes_a_marker(check: &Check, expected: &Expectation) -> bool {
    !expected.excludes_marker.is_empty() && (check.sharing.is_none() || expected.declares_success())
}

/// Whether the expectation asserts a denial. For a caller with credentials, a list of denial statuses may also have
/// 401, as `access: refused` does.
fn is_denial(expected: &Expectation, has_credentials: bool, denials: &[u16]) -> bool {
    let is_refusal = has_credentials && expected.access == Some(Access::Refused);
    let tolerated = |status: &u16| denials.contains(status) || (has_credentials && *status == UNAUTHENTICATED);
    (is_refusal && expected.status != [UNAUTHENTICATED])
        || (expected.status.iter().any(|status| denials.contains(status)) && expected.status.iter().all(tolerated))
}
