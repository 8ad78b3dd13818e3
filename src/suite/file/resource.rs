//! A resource with its objects and operations, as they are written.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::request::with_request_keys;
use super::{AnswerRule, Capture, Expectation, FormPart, Paginate, Request, Teardown, Text};
use crate::syntax::{Entries, NonNull, OneOrMany, Spanned};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Resource {
    /// Lets the sequences that create or find its objects run beside each other, and beside others that say so.
    #[serde(default, skip_serializing_if = "Not::not")]
    #[schemars(!skip_serializing_if)]
    pub concurrent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objects: Option<Spanned<Vec<Spanned<Object>>>>,
    /// By `METHOD PATH`, or by any name if the operation has a `request`.
    pub operations: Entries<Operation>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Object {
    pub label: Text,
    pub owner: Text,
    /// What `{NAME}` stands for in the operations.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub values: Entries<Spanned<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub find: Option<ObjectSource>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create: Option<ObjectSource>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub teardown: Vec<Spanned<Teardown>>,
    /// The name of the marker in it, or false. Default: its owner's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marker: Option<Text>,
}

/// A request, sent as the object's owner, that yields the object's values.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Origination")]
pub struct ObjectSource {
    pub request: Spanned<Request>,
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub capture: Entries<Spanned<Capture>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expectation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub teardown: Vec<Spanned<Teardown>>,
}

with_request_keys! {
    pub struct Operation {
        /// `owner`, `tenant`, `tenant:ROLE`, `role:ROLE`, `identity:NAME`, `authenticated` or `anyone`.
        pub allow: OneOrMany<String>,
        /// Who may receive the object's marker. Default: `allow` or, for a list, those who may read the object.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub sees: Option<OneOrMany<String>>,
        /// False turns the marker off for a read; true turns it on for a write.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub marker: Option<bool>,
        /// Also send a write as those it is allowed to, though that may change the object.
        #[serde(default, skip_serializing_if = "Not::not")]
        #[schemars(!skip_serializing_if)]
        pub send_allowed: bool,
        /// Why its refusals may pass although nobody is served the same request.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub accept_unproven: Option<Text>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub name: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub request: Option<Spanned<Request>>,
    }
}
