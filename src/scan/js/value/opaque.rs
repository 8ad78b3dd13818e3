//! Creates opaque values, and answers questions about their origin.

use std::rc::Rc;

use super::types::{Opaque, Trust};
use crate::scan::name_heuristics;
use crate::scan::ownership::OwnershipChecks;

/// The package given to a name that the project does not declare.
pub const GLOBAL: &str = "global";
/// The name of the opaque value that stands for a request's method while a handler's methods are discovered.
pub const UNKNOWN_METHOD: &str = "the method";

impl Opaque {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn session(name: &str) -> Self {
        Self {
            trust: if name_heuristics::is_of_a_tenant(name) { Trust::Owned } else { Trust::Session },
            ..Self::named(name)
        }
    }

    /// The value that a `catch` receives.
    pub fn error() -> Self {
        Self { is_truthy: true, ..Self::named("Error") }
    }

    /// Empty if the value comes from no package.
    pub fn package_name(&self) -> &str {
        self.package.as_deref().unwrap_or_default()
    }

    /// The words that follow the value's name in a gap's reason.
    pub fn package_suffix(&self) -> String {
        match self.package_name() {
            "" | GLOBAL => String::new(),
            package => format!(" of {package}"),
        }
    }

    pub fn as_a_call(&self) -> String {
        let name = [&*self.object_name, &*self.name].join(".");
        format!("`{}`{}", name.trim_start_matches('.'), self.package_suffix())
    }

    pub fn is_a_response(&self) -> bool {
        &*self.object_name == "Response"
    }

    /// Whether the value comes from the environment or the configuration.
    pub fn is_a_setting(&self) -> bool {
        self.keys == 0 && self.if_true.deployment.excludes(self.if_false.deployment)
    }

    pub fn is_trusted(&self) -> bool {
        self.trust >= Trust::Owned && self.keys == 0
    }

    /// Whether the value comes from the session, or all its keys are tied to the caller.
    pub fn is_owned(&self, checks: OwnershipChecks) -> bool {
        self.is_trusted() || (self.keys & checks.really_tied() != 0 && self.keys & !checks.tied_for_writing() == 0)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let compared = |it: &Self| {
            (
                it.keys,
                it.input,
                it.trust,
                it.rows,
                it.if_true,
                it.if_false,
                it.if_any,
                it.is_truthy,
                it.is_converted,
                it.wrapped_functions.len(),
            )
        };
        compared(self) == compared(other)
            && self.name == other.name
            && self.package == other.package
            && self.declared_fields.as_ref().map(Rc::as_ptr) == other.declared_fields.as_ref().map(Rc::as_ptr)
            && self.wrapped_functions.is_empty()
    }

    /// A value computed from this one, which keeps only its origin.
    pub fn derived(&self) -> Self {
        Self {
            keys: self.keys,
            rows: self.rows,
            trust: self.trust,
            is_a_credential: self.is_a_credential,
            ..Self::default()
        }
    }

    pub fn item(&self) -> Self {
        Self {
            if_true: self.if_any.unwrap_or(self.if_true),
            if_any: None,
            is_truthy: false,
            is_converted: true,
            ..self.clone()
        }
    }
}
