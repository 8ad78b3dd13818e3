//! The configuration file as it is read and written. Doc comments on keys become the descriptions in `veridor schema`.

mod check;
mod identity;
mod matrix;
mod request;
mod resource;
mod sequence;
mod templates;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use check::{Check, Expectation, Waiver};
pub use identity::{Basic, ClientCert, Established, Identity, Injection, LoginStep, Marker, OAuth2, Session, Token};
pub use matrix::{Coverage, Excuse, Matrix, Specimen};
pub use request::{AnswerRule, Capture, FormPart, Paginate, Request, Text};
pub use resource::{Object, Operation, Resource};
pub use sequence::{Sequence, Step, Teardown};

use crate::syntax::{Entries, Spanned};

/// A Veridor suite: who may do what on an HTTP API.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "Veridor configuration")]
pub struct File {
    /// A capsule's check may have one identity, since that is what a resource's write can be left with.
    #[serde(skip)]
    pub allows_one_identity: bool,
    /// Which command wrote the file. It is a note, and is not read.
    #[serde(rename = "_generated_by", skip_deserializing, skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub generated_by: Option<String>,
    /// 1 or 2, with no difference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Spanned<u64>>,
    /// The suite's name in history.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Text>,
    #[serde(default)]
    pub target: Target,
    pub identities: Spanned<Entries<Identity>>,
    /// What `veridor map` and `veridor learn` need besides the API's description.
    #[serde(default, skip_serializing_if = "Matrix::is_empty")]
    pub matrix: Matrix,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<Vec<Check>>,
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub resources: Entries<Resource>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sequences: Vec<Sequence>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waivers: Vec<Spanned<Waiver>>,
    #[serde(default, skip_serializing_if = "Coverage::is_empty")]
    pub coverage: Coverage,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<Text>,
    /// Further base URLs, by name.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub origins: Entries<Text>,
    /// The target's name in history. Default: the base URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub environment: Option<Text>,
    /// Sent by every identity.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub headers: Entries<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<Spanned<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub teardown_timeout_seconds: Option<Spanned<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_body_bytes: Option<Spanned<u64>>,
    /// How many pages of a list are read in search of a marker. Default 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_pages: Option<Spanned<u64>>,
    /// PEM certificates to trust besides the system's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_file: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bypass_cache: Option<bool>,
    /// False records no SHA-256 of bodies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digests: Option<bool>,
    /// The target's own ways of saying no.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub denied_when: Vec<Spanned<AnswerRule>>,
    /// What a real answer looks like.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub served_when: Vec<Spanned<AnswerRule>>,
}
