//! The keys that are read together with an API's description, as they are written.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Text;
use crate::syntax::{Entries, OneOrMany, Spanned};

#[derive(Default, Deserialize, JsonSchema)]
pub struct Matrix {
    /// By the route's path: objects to ask for, each with its own values.
    #[serde(default)]
    pub specimens: Entries<Vec<Spanned<Specimen>>>,
    /// Fills a path or required query parameter of that name on every route, and `{name}` in a check's path.
    #[serde(default)]
    pub values: Entries<Text>,
    /// Identities that should be treated alike.
    #[serde(default)]
    pub peer_groups: Entries<Vec<Text>>,
    /// Identities from the least privileged to the most.
    #[serde(default)]
    pub privilege_order: Vec<Text>,
    /// Default: every identity without credentials.
    pub unauthenticated: Option<Text>,
    /// Accepted, and not needed: every answer is scanned for every marker.
    pub marker_owner: Option<Text>,
    /// Operations never to send, each as `METHOD /prefix`.
    #[serde(default)]
    pub ignore: Vec<Text>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Specimen {
    /// Its name in history. Default: its position, from 1.
    pub label: Option<Text>,
    #[serde(default)]
    pub values: Entries<Text>,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct Coverage {
    /// The statuses that are authorization refusals. Default: 403 and 404.
    pub denial_statuses: Option<OneOrMany<u64>>,
}
