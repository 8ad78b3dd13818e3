//! The keys that are read together with an API's description, as they are written.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Text;
use crate::syntax::{Entries, OneOrMany, Spanned};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Matrix {
    /// By the route's path: objects to ask for, each with its own values.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub specimens: Entries<Vec<Spanned<Specimen>>>,
    /// Fills a required parameter of that name on every route, and `{name}` in a check's path and headers.
    #[serde(default)]
    pub values: Entries<Text>,
    /// Identities that should be treated alike.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub peer_groups: Entries<Vec<Text>>,
    /// Identities from the least privileged to the most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub privilege_order: Vec<Text>,
    /// Default: every identity without credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unauthenticated: Option<Text>,
    /// Accepted, and not needed: every answer is scanned for every marker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marker_owner: Option<Text>,
    /// Operations never to send, each as `METHOD /prefix`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore: Vec<Text>,
    /// By `METHOD /path`: the JSON that `veridor learn` sends there, instead of one built from the description.
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    pub bodies: Entries<Spanned<Value>>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Specimen {
    /// Its name in history. Default: its position, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<Text>,
    #[serde(default)]
    pub values: Entries<Text>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// The statuses that are authorization refusals. Default: 403 and 404.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial_statuses: Option<OneOrMany<u64>>,
    /// `all` fails `coverage` and `run --openapi` for an operation that is neither covered, public nor excused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require: Option<Text>,
    /// Operations that refuse nobody, each as `METHOD /path`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub public: Vec<Text>,
    /// Operations that are not tested, each with the reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excused: Vec<Excuse>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Excuse {
    /// One operation, as `METHOD /path`.
    pub operation: Text,
    pub reason: Text,
    /// What `veridor learn` would need in order to test it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub supply: Option<Text>,
    /// The last day on which it holds, as 2027-01-31, in UTC. Default: it does not expire.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<Text>,
}

impl Matrix {
    pub fn is_empty(&self) -> bool {
        let Self { specimens, values, peer_groups, privilege_order, unauthenticated, marker_owner, ignore, bodies } =
            self;
        specimens.0.len() + values.0.len() + peer_groups.0.len() + privilege_order.len() + ignore.len() == 0
            && unauthenticated.is_none()
            && marker_owner.is_none()
            && bodies.is_empty()
    }
}

impl Coverage {
    pub fn is_empty(&self) -> bool {
        let Self { denial_statuses, require, public, excused } = self;
        denial_statuses.is_none() && require.is_none() && public.is_empty() && excused.is_empty()
    }
}
