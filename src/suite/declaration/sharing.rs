//! What a shared step declares besides its expectations. Every identity sends such a step, about the owner's object.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Expectation, Request};
use crate::text::Name;

#[derive(Debug, Serialize, Deserialize)]
pub struct Sharing {
    /// The identities that `allow` names, or `None` if the request needs no credentials.
    pub allow: Option<Vec<Name>>,
    pub sees: Option<Vec<Name>>,
    pub changes: Option<Vec<Name>>,
    /// The markers that the owner has planted by the end of this step.
    pub markers: Vec<Name>,
    pub witness: Option<Witness>,
    /// Further fields of the witness to compare, by JSON pointer.
    #[serde(default)]
    pub watch: IndexMap<String, Value>,
}

/// The owner's read that shows whether a write had an effect.
#[derive(Debug, Serialize, Deserialize)]
pub struct Witness {
    pub request: Request,
    /// Its `contains_fields` are the fields that the write sends. They are compared before and after, never required.
    pub expected: Expectation,
}
