//! Recognizes a package's session helpers, verifiers and access policies by their names and arguments.

use super::Interpreter;
use crate::scan::js::source::syntax::Comparison;
use crate::scan::js::value::{Opaque, Trust, Value};
use crate::scan::name_heuristics::{self, is_one_of};
use crate::scan::ownership::OwnershipChecks;

impl Interpreter<'_> {
    pub(super) fn call_auth_library(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        if self.is_loading() || arguments.iter().any(Value::is_a_function) {
            return None;
        }
        let (name, given) = (&*callee.name, self.taint_of_all(arguments));
        if let Some(verified) = self.verify_signature(callee, &given) {
            return Some(verified);
        }
        // When no row is involved, `verify` checks a token against a key, and not a password against a hash.
        if let [a, b] = arguments
            && name_heuristics::compares_secrets(name)
            && (given.rows != 0 || name != "verify")
        {
            let (a, b) = (self.taint(a), self.taint(b));
            let matches = self.compare(Comparison::Same, &a.into(), &b.into()).when(true).unwrap_or_default();
            return Some(Value::proof_of(matches.and(OwnershipChecks::checked(if given.rows == 0 {
                0
            } else {
                given.keys
            }))));
        }
        if is_a_verifier(callee) {
            return Some(Opaque::session("verified").into());
        }
        self.decide_access(callee, arguments, &given).or_else(|| {
            gives_the_session(callee, &given).then(|| {
                Opaque { is_a_call_result: !name_heuristics::throws_unless_allowed(name), ..Opaque::session(name) }
                    .into()
            })
        })
    }

    fn decide_access(&mut self, callee: &Opaque, arguments: &[Value], given: &Opaque) -> Option<Value> {
        let name = &*callee.name;
        let knows_the_caller = callee.is_trusted()
            || given.trust >= Trust::Owned
            || has_a_request(arguments)
            || name_heuristics::asks_a_policy(name);
        let names_a_privilege = name_heuristics::is_privileged(name)
            || arguments.iter().filter_map(Value::text).any(|role| name_heuristics::is_privileged(role));
        let is_global = callee.trust.max(given.trust) != Trust::Owned;
        let decided = if given.keys == 0 && names_a_privilege && is_global {
            OwnershipChecks::PRIVILEGED
        } else {
            OwnershipChecks::checked(given.keys)
        };
        if decided == OwnershipChecks::NONE || !(knows_the_caller || names_a_privilege) {
            return None;
        }
        if name_heuristics::throws_unless_allowed(name) {
            self.assume(Some(decided));
            return Some(Opaque::session(name).into());
        }
        let allows = name_heuristics::decides_access(name).or(name_heuristics::is_privileged(name).then_some(true))?;
        knows_the_caller.then(|| Value::proof_of(decided).as_a_test(allows))
    }

    /// Whether this call creates a middleware that admits only privileged callers.
    pub(super) fn demands_a_privilege(&self, callee: &Opaque, arguments: &[Value]) -> bool {
        let has_fixed_credentials = is_one_of(&callee.name, "bearerAuth basicAuth")
            && arguments
                .iter()
                .filter_map(Value::object)
                .any(|options| !options.values().iter().any(Value::is_a_function));
        let mut roles =
            arguments.iter().flat_map(|argument| self.items_of(argument).into_iter().chain([argument.clone()]));
        has_fixed_credentials
            || roles
                .any(|role| role.text().is_some_and(|role| name_heuristics::is_privileged(role) && !role.contains('/')))
    }
}

fn is_a_verifier(callee: &Opaque) -> bool {
    match &*callee.name {
        "decode" => callee.package_name().contains("auth"),
        "getUser" => &*callee.object_name == "auth",
        name => name_heuristics::verifies(name),
    }
}

fn gives_the_session(callee: &Opaque, given: &Opaque) -> bool {
    let is_given_only_credentials = given.keys == 0 || given.is_a_credential;
    let is_a_session_store = given.is_a_credential
        && name_heuristics::sounds_like_a_store(&callee.name)
        && !callee.package_name().contains("crypto");
    callee.keys == 0
        && is_given_only_credentials
        && (name_heuristics::gives_the_session(&callee.name) || is_a_session_store)
}

pub fn has_a_request(arguments: &[Value]) -> bool {
    let is_one = |value: &Value| value.object().is_some_and(|object| object.is_a_request);
    arguments.iter().any(|argument| {
        is_one(argument) || argument.object().is_some_and(|options| options.values().iter().any(is_one))
    })
}
