//! Recognizes the check of a signature on the request. Only the holder of the key can pass it.

use super::Interpreter;
use crate::scan::js::value::{Opaque, Shape, Trust, Value};
use crate::scan::name_heuristics::{self, has_word, is_one_of};
use crate::scan::ownership::{Bits, OwnershipChecks};

impl Interpreter<'_> {
    fn holds_the_whole_body(&self, keys: Bits) -> bool {
        self.trace.key_names(keys).any(|name| name == "body")
    }

    fn holds_a_signature(&self, keys: Bits) -> bool {
        self.trace.key_names(keys).any(name_heuristics::is_a_signature)
    }

    /// Handles a package's function that is given the whole body and a signature, or the headers that hold one.
    pub(super) fn verify_signature(&mut self, callee: &Opaque, given: &Opaque) -> Option<Value> {
        let (name, has_a_signature) = (&*callee.name, self.holds_a_signature(given.keys));
        let has_headers = self.trace.key_names(given.keys).any(|name| name.starts_with("headers"));
        // Node's `Verify` object was given the body by an earlier call.
        let has_the_body =
            self.holds_the_whole_body(given.keys) || is_one_of(&callee.object_name, "createVerify update");
        let returns_the_event = has_word(name, "construct parse unwrap unmarshal");
        let is_a_verifier = name_heuristics::verifies(name)
            || (has_a_signature && (returns_the_event || has_word(name, "valid validate signature")));
        if !(is_a_verifier && has_the_body && (has_headers || has_a_signature)) {
            return None;
        }
        let verified = Value::from(Opaque { if_true: OwnershipChecks::PRIVILEGED, ..Opaque::session("verified") });
        let throws = returns_the_event
            || has_word(callee.package_name(), "svix standardwebhooks resend")
            || name_heuristics::throws_unless_allowed(name);
        let result = if throws { verified.when_true() } else { verified };
        if has_word(name, "async")
            || has_word(callee.package_name(), "octokit qstash")
            || &*callee.object_name == "subtle"
        {
            return Some(Shape::Promise(result).into());
        }
        self.assume(result.checks());
        Some(result)
    }

    /// The checks that hold if the caller's `signature` equals `expected`, a digest of other input under a secret.
    pub(super) fn checks_if_signed(&self, signature: &Opaque, expected: &Opaque) -> OwnershipChecks {
        let is_part_of_a_token =
            signature.trust == Trust::None && self.trace.key_names(signature.keys).any(|name| has_word(name, "token"));
        let is_a_signature = signature.rows == 0 && (self.holds_a_signature(signature.keys) || is_part_of_a_token);
        if !is_a_signature || expected.trust != Trust::Secret || expected.rows != 0 || &*expected.name == "length" {
            OwnershipChecks::NONE
        } else if self.holds_the_whole_body(expected.keys) {
            OwnershipChecks::PRIVILEGED
        } else {
            OwnershipChecks::checked(expected.keys)
        }
    }
}
