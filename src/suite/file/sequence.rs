//! A sequence with its steps and its teardown, as they are written.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::check::Expectation;
use super::request::{AnswerRule, Capture, FormPart, Paginate, Request, Text, with_request_keys};
use crate::syntax::{ConfigResult, Entries, NonNull, OneOrMany, Spanned};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Sequence {
    pub id: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Marks a guess. Delete it once the sequence is reviewed.
    #[serde(rename = "_generated_by", skip_serializing_if = "Option::is_none")]
    pub generated_by: Option<Value>,
    /// The owner, who sends each step that names no sender, and whose object the shared steps are about.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub owner: Option<Text>,
    /// The `allow` of each `assert` step that has neither `allow` nor `expect`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<OneOrMany<String>>,
    /// Lets it run beside the other sequences that say so.
    #[serde(default, skip_serializing_if = "Not::not")]
    #[schemars(!skip_serializing_if)]
    pub concurrent: bool,
    pub steps: Vec<Step>,
    /// Runs on every path, also after a failed setup or a signal.
    #[serde(default)]
    pub teardown: Vec<Spanned<Teardown>>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// Default: its position, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Text>,
    /// `setup` or `assert` (default).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Text>,
    /// Default: the sequence's owner.
    #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
    pub identity: Option<Text>,
    /// Makes every identity send the step, and says who is served, in the words of a resource's `allow`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<OneOrMany<String>>,
    /// Who may receive the object's marker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sees: Option<OneOrMany<String>>,
    /// Whose write may change the object. Default: `allow`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<OneOrMany<String>>,
    pub request: Spanned<Request>,
    /// The owner's read that shows a change. Default: a read of the same path, or of the nearest one above it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Spanned<Request>>,
    /// JSON pointers into the witness, each with a value that the write puts there or takes away.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub watch: Entries<Spanned<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expectation>,
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub capture: Entries<Spanned<Capture>>,
    /// Why its refusals may pass although nobody is served the same request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accept_unproven: Option<Text>,
}

impl Step {
    /// Returns the words that say who is served, if the step is shared.
    pub fn allowed_in<'s>(&'s self, sequence: &'s Sequence) -> Option<&'s OneOrMany<String>> {
        let is_setup = self.role.as_ref().is_some_and(|role| role.trim().eq_ignore_ascii_case("setup"));
        let inherits = !is_setup && self.expect.is_none() && self.identity.is_none();
        self.allow.as_ref().or(sequence.allow.as_ref().filter(|_| inherits))
    }
}

with_request_keys! {
    pub struct Teardown {
        /// Default: `teardown-` and its position, from 1.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub id: Option<Text>,
        /// `teardown`, if anything.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub role: Option<Text>,
        /// It has no effect here, since a teardown is no probe.
        #[serde(skip_serializing_if = "Option::is_none")]
        #[schemars(skip)]
        pub accept_unproven: Option<Text>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub request: Option<Spanned<Request>>,
        /// Default: the object's owner.
        #[serde(rename = "as", skip_serializing_if = "Option::is_none")]
        pub identity: Option<Text>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub expect: Option<Expectation>,
    }
}

impl Spanned<Teardown> {
    /// The entry's request, whether it is written under `request` or beside the other keys.
    pub fn whole_request(&self) -> ConfigResult<Spanned<Request>> {
        Request::from(&self.value).or_nested(&self.request, self.at)
    }
}
