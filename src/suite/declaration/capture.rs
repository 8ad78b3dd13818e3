//! Values that are taken from one answer for later requests.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::suite::template::Template;

pub type Captures = IndexMap<String, Capture>;

/// Where in an answer a value is taken from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Capture {
    JsonPath(Template),
    JsonPointer(String),
    Cookie(String),
    Header(String),
    HtmlMeta(String),
    HtmlInput(String),
    /// The named query parameter of the address that the inner capture finds.
    QueryOf(Box<Self>, String),
    LastSegmentOf(Box<Self>),
    /// What this JSONPath selects, which may be a list or an object.
    Json(Template),
    /// The name that `${unique}` stood for in the request.
    Unique,
    /// The same, for `${uuid}`.
    Uuid,
}

impl Capture {
    /// Returns the capture that finds the value in the answer, before any part of it is taken.
    pub fn source(&self) -> &Self {
        match self {
            Self::QueryOf(address, _) | Self::LastSegmentOf(address) => address,
            whole => whole,
        }
    }
}
