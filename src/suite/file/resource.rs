//! A resource with its objects and operations, as they are written.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{AnswerRule, Capture, Expectation, Request, Text, with_request_keys};
use crate::syntax::{Entries, OneOrMany, Spanned};

#[derive(Deserialize, JsonSchema)]
pub struct Resource {
    pub objects: Option<Spanned<Vec<Spanned<Object>>>>,
    /// By `METHOD PATH`, or by any name if the operation has a `request`.
    pub operations: Entries<Operation>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Object {
    pub label: Text,
    pub owner: Text,
    /// What `{NAME}` stands for in the operations.
    #[serde(default)]
    pub values: Entries<Spanned<Value>>,
    pub find: Option<ObjectSource>,
    pub create: Option<ObjectSource>,
    #[serde(default)]
    pub teardown: Vec<Spanned<Teardown>>,
    /// The name of the marker in it, or false. Default: its owner's.
    pub marker: Option<Text>,
}

/// A request, sent as the object's owner, that yields the object's values.
#[derive(Deserialize, JsonSchema)]
pub struct ObjectSource {
    pub request: Spanned<Request>,
    #[serde(default)]
    pub capture: Entries<Spanned<Capture>>,
    pub expect: Option<Expectation>,
    #[serde(default)]
    pub teardown: Vec<Spanned<Teardown>>,
}

with_request_keys! {
    pub struct Teardown {
        pub request: Option<Spanned<Request>>,
        /// Default: the object's owner.
        #[serde(rename = "as")]
        pub identity: Option<Text>,
        pub expect: Option<Expectation>,
    }
}

with_request_keys! {
    pub struct Operation {
        /// `owner`, `tenant`, `tenant:ROLE`, `role:ROLE`, `identity:NAME`, `authenticated` or `anyone`.
        pub allow: OneOrMany<String>,
        /// Who may receive the object's marker. Default: `allow` or, for a list, those who may read the object.
        pub sees: Option<OneOrMany<String>>,
        /// False turns the marker off for a read; true turns it on for a write.
        pub marker: Option<bool>,
        /// Also send a write as those it is allowed to, though that may change the object.
        #[serde(default)]
        pub send_allowed: bool,
        /// Why its refusals may pass although nobody is served the same request.
        pub accept_unproven: Option<Text>,
        pub name: Option<String>,
        pub request: Option<Spanned<Request>>,
    }
}
