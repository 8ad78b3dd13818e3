//! How an answer is read as a list: its rows, its pages, and what each row must have.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Capture;
use crate::suite::template::Template;
use crate::text::Name;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct List {
    /// A JSONPath. Only a list that is paged by a cursor may lack it.
    pub rows: Option<Template>,
    pub paginate: Option<Paginate>,
    /// JSON pointers, each with the value that every row must have there.
    pub each: IndexMap<String, Value>,
    /// The identities to which `each` does not apply.
    pub each_except: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paginate {
    pub by: Paging,
    /// The name of a query parameter, or a JSON pointer into the payload.
    pub parameter: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Paging {
    Page,
    Offset,
    /// Without a capture, the cursor is looked for under the usual keys.
    Cursor(Option<Capture>),
}

impl Paginate {
    pub fn is_in_the_payload(&self) -> bool {
        self.parameter.starts_with('/')
    }
}
