//! Checks and waivers, as they are written.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::request::{Request, Text};
use crate::suite::declaration::is_success;
use crate::syntax::{Entries, NonNull, OneOrMany, Spanned};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// Its name in findings and history.
    pub id: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Marks a guess. Delete it once the check is reviewed.
    #[serde(rename = "_generated_by", skip_serializing_if = "Option::is_none")]
    pub generated_by: Option<Value>,
    /// The id of a sequence whose captures it takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses: Option<Text>,
    /// For a write: the id of the read that shows whether its object is intact. Default: a read of the same path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Text>,
    /// Why its refusals may pass although nobody is served the same request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accept_unproven: Option<Text>,
    pub request: Box<Spanned<Request>>,
    /// Identity to expectation.
    pub expect: Spanned<Entries<Expectation>>,
    #[serde(skip)]
    pub object_ids: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Expectation {
    #[serde(default, skip_serializing_if = "OneOrMany::is_empty")]
    pub status: OneOrMany<u64>,
    /// `served` or `refused`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Text>,
    #[serde(default, skip_serializing_if = "OneOrMany::is_empty")]
    pub contains_marker: OneOrMany<String>,
    #[serde(default, skip_serializing_if = "OneOrMany::is_empty")]
    pub excludes_marker: OneOrMany<String>,
    /// Markers that it may receive and need not, although the suite withholds them from it elsewhere.
    #[serde(default, skip_serializing_if = "OneOrMany::is_empty")]
    pub allows_marker: OneOrMany<String>,
    /// JSON pointers, each with the value that must be there.
    #[serde(default, skip_serializing_if = "NonNull::is_empty")]
    pub contains_fields: NonNull<Entries<Spanned<Value>>>,
    /// JSON pointers that must be absent or null.
    #[serde(default, skip_serializing_if = "OneOrMany::is_empty")]
    pub excludes_fields: OneOrMany<String>,
}

impl Expectation {
    pub fn declares_success(&self) -> bool {
        match &self.access {
            Some(access) => access.trim().eq_ignore_ascii_case("served"),
            None => self.status.items.iter().any(|status| u16::try_from(status.value).is_ok_and(is_success)),
        }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Waiver {
    /// A check's id, or `SEQUENCE#STEP`.
    pub check: Text,
    pub identity: Text,
    pub verdict: Text,
    /// Must be true for the waiver to cover a leak.
    #[serde(default, skip_serializing_if = "Not::not")]
    #[schemars(!skip_serializing_if)]
    pub leak: bool,
    pub reason: Text,
    /// The last day on which it holds, as 2027-01-31, in UTC.
    pub expires: Text,
}
