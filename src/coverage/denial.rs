//! Decides whether a check asserts a denial, and says why one that seems to does not.

use serde::{Deserialize, Serialize};

use crate::observation::Access;
use crate::suite::{Check, Declaration, Expectation};
use crate::text::Name;

const DEFAULT_DENIALS: [u16; 2] = [403, 404];
const UNAUTHENTICATED: u16 = 401;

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

impl Diagnostic {
    pub(super) fn new(code: DiagnosticCode, check: &Check, identity: Option<&Name>) -> Self {
        Self { code, check_id: check.id.clone(), identity: identity.cloned() }
    }
}

pub fn asserts_a_denial(check: &Check, declaration: &Declaration) -> bool {
    let denials = declaration.denial_statuses.as_deref().unwrap_or(&DEFAULT_DENIALS);
    check.expect.iter().any(|(identity, expected)| {
        expected.has_no_effect
            || check.asserts_an_exclusion(expected)
            || is_denial(expected, declaration.is_signed_in(identity), denials)
    })
}

pub fn diagnostics(check: &Check, declaration: &Declaration) -> Vec<Diagnostic> {
    let denies = asserts_a_denial(check, declaration);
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

/// Whether the expectation asserts a denial. For a caller with credentials, a list of denial statuses may also have
/// 401, as `access: refused` does.
fn is_denial(expected: &Expectation, has_credentials: bool, denials: &[u16]) -> bool {
    let is_refusal = has_credentials && expected.access == Some(Access::Refused);
    let tolerated = |status: &u16| denials.contains(status) || (has_credentials && *status == UNAUTHENTICATED);
    (is_refusal && expected.status != [UNAUTHENTICATED])
        || (expected.status.iter().any(|status| denials.contains(status)) && expected.status.iter().all(tolerated))
}
