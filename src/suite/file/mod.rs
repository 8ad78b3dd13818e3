//! The configuration file as it is written. Doc comments on keys become the descriptions in `veridor schema`.

mod identity;
mod matrix;
mod resource;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::declaration::{is_reading_method, is_success};
use crate::syntax::{Entries, NonNull, OneOrMany, Spanned};

pub use identity::*;
pub use matrix::*;
pub use resource::*;

pub type Text = Spanned<String>;

/// Declares a struct that has a request's keys beside its own. Serde's `flatten` would lose their positions.
macro_rules! with_request_keys {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Default, Deserialize, JsonSchema)]
        pub struct $name {
            /// Default GET.
            pub method: Option<Text>,
            /// What follows the base URL, with any query.
            pub path: Option<Text>,
            /// The name of one of `target.origins`.
            pub origin: Option<Text>,
            #[serde(default)]
            pub headers: Entries<Text>,
            pub json: Option<Box<Spanned<Value>>>,
            pub form: Option<Entries<Text>>,
            pub body: Option<Text>,
            /// True if the request changes nothing, whatever its method.
            #[serde(default)]
            pub safe: bool,
            /// False if the answer is no list, though it has a key such as `total` or `next`.
            pub paged: Option<bool>,
            pub denied_when: Option<Vec<Spanned<AnswerRule>>>,
            pub served_when: Option<Vec<Spanned<AnswerRule>>>,
            $($own)*
        }

        impl From<&$name> for Request {
            fn from(written: &$name) -> Self {
                Self {
                    method: written.method.clone(),
                    path: written.path.clone(),
                    origin: written.origin.clone(),
                    headers: written.headers.clone(),
                    json: written.json.clone(),
                    form: written.form.clone(),
                    body: written.body.clone(),
                    safe: written.safe,
                    paged: written.paged,
                    denied_when: written.denied_when.clone(),
                    served_when: written.served_when.clone(),
                }
            }
        }
    };
}

use with_request_keys;

/// A Veridor suite: who may do what on an HTTP API.
#[derive(Deserialize, JsonSchema)]
#[schemars(title = "Veridor configuration")]
pub struct File {
    /// Its checks may come from a resource, where a write can be left with one identity.
    #[serde(skip)]
    pub is_generated: bool,
    /// 1 or 2, with no difference.
    pub version: Option<Spanned<u64>>,
    /// The suite's name in history.
    pub name: Option<Text>,
    #[serde(default)]
    pub target: Target,
    pub identities: Spanned<Entries<Identity>>,
    #[serde(default)]
    pub checks: Vec<Check>,
    #[serde(default)]
    pub resources: Entries<Resource>,
    #[serde(default)]
    pub sequences: Vec<Sequence>,
    #[serde(default)]
    pub waivers: Vec<Spanned<Waiver>>,
    /// What `veridor map` needs besides the API's description.
    #[serde(default)]
    pub matrix: Matrix,
    #[serde(default)]
    pub coverage: Coverage,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Target {
    pub base_url: Option<Text>,
    /// Further base URLs, by name.
    #[serde(default)]
    pub origins: Entries<Text>,
    /// The target's name in history. Default: the base URL.
    pub environment: Option<Text>,
    /// Sent by every identity.
    #[serde(default)]
    pub headers: Entries<Text>,
    pub timeout_seconds: Option<Spanned<f64>>,
    pub teardown_timeout_seconds: Option<Spanned<f64>>,
    pub max_body_bytes: Option<Spanned<u64>>,
    /// How many pages of a list are read in search of a marker. Default 100.
    pub max_pages: Option<Spanned<u64>>,
    /// PEM certificates to trust besides the system's.
    pub ca_file: Option<Text>,
    pub bypass_cache: Option<bool>,
    /// False records no SHA-256 of bodies.
    pub digests: Option<bool>,
    /// The target's own ways of saying no.
    #[serde(default)]
    pub denied_when: Vec<Spanned<AnswerRule>>,
    /// What a real answer looks like.
    #[serde(default)]
    pub served_when: Vec<Spanned<AnswerRule>>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Check {
    /// Its name in findings and history.
    pub id: Text,
    pub name: Option<String>,
    pub request: Spanned<Request>,
    /// Identity to expectation.
    pub expect: Spanned<Entries<Expectation>>,
    /// The id of a sequence whose captures it takes.
    pub uses: Option<Text>,
    /// For a write: the id of the read that shows whether its object is intact. Default: a read of the same path.
    pub witness: Option<Text>,
    /// Why its refusals may pass although nobody is served the same request.
    pub accept_unproven: Option<Text>,
    /// Marks a guess. Delete it once the check is reviewed.
    #[serde(rename = "_generated_by")]
    pub generated_by: Option<Value>,
    #[serde(skip)]
    pub object_ids: Vec<String>,
}

with_request_keys! {
    pub struct Request {}
}

impl Request {
    /// In upper case.
    pub fn method(&self) -> String {
        self.method.as_ref().map_or("GET".to_owned(), |method| method.trim().to_ascii_uppercase())
    }

    pub fn is_read(&self) -> bool {
        self.safe || is_reading_method(&self.method())
    }

    pub fn is_blank(&self) -> bool {
        let Self { method, path, origin, headers, json, form, body, safe, paged, denied_when, served_when } = self;
        let has_text = [method, path, origin, body].iter().any(|text| text.is_some());
        !(has_text
            || !headers.0.is_empty()
            || json.is_some()
            || form.is_some()
            || *safe
            || paged.is_some()
            || denied_when.is_some()
            || served_when.is_some())
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Expectation {
    #[serde(default)]
    pub status: OneOrMany<u64>,
    /// `served` or `refused`.
    pub access: Option<Text>,
    #[serde(default)]
    pub contains_marker: OneOrMany<String>,
    #[serde(default)]
    pub excludes_marker: OneOrMany<String>,
    /// Markers that it may receive and need not, although the suite withholds them from it elsewhere.
    #[serde(default)]
    pub allows_marker: OneOrMany<String>,
    /// JSON pointers, each with the value that must be there.
    #[serde(default)]
    pub contains_fields: NonNull<Entries<Spanned<Value>>>,
    /// JSON pointers that must be absent or null.
    #[serde(default)]
    pub excludes_fields: OneOrMany<String>,
}

impl Expectation {
    pub fn declares_success(&self) -> bool {
        match &self.access {
            Some(access) => access.trim().eq_ignore_ascii_case("served"),
            None => self.status.0.iter().any(|status| u16::try_from(status.value).is_ok_and(is_success)),
        }
    }
}

/// Matches when all its keys do.
#[derive(Clone, Deserialize, JsonSchema)]
pub struct AnswerRule {
    pub status: Option<OneOrMany<u64>>,
    /// A prefix of the redirect's path.
    pub location: Option<Text>,
    pub body_contains: Option<Text>,
    pub json_pointer: Option<Text>,
    pub equals: Option<Spanned<Value>>,
    pub present: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Sequence {
    pub id: Text,
    pub name: Option<String>,
    pub steps: Vec<Step>,
    /// Runs on every path, also after a failed setup or a signal.
    #[serde(default)]
    pub teardown: Vec<Step>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Step {
    /// Default: its position, from 1.
    pub id: Option<Text>,
    /// `setup` or `assert` (default).
    pub role: Option<Text>,
    #[serde(rename = "as")]
    pub identity: Text,
    pub request: Spanned<Request>,
    pub expect: Option<Expectation>,
    #[serde(default)]
    pub capture: Entries<Spanned<Capture>>,
    /// Why its refusals may pass although nobody is served the same request.
    pub accept_unproven: Option<Text>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Waiver {
    /// A check's id, or `SEQUENCE#STEP`.
    pub check: Text,
    pub identity: Text,
    pub verdict: Text,
    /// Must be true for the waiver to cover a leak.
    #[serde(default)]
    pub leak: bool,
    pub reason: Text,
    /// The last day on which it holds, as 2027-01-31, in UTC.
    pub expires: Text,
}
