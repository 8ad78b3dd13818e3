//! An answer to the owner, which stays in memory.

use foldhash::HashSet;
use serde_json::Value;

use super::built::{Built, as_text};
use super::object::{Key, Texts};
use crate::learn::origin::{Locator, Row};
use crate::learn::words;

/// Only the start of a rejection is searched for the names of properties.
const MAX_REJECTION_BYTES: usize = 16 * 1024;

#[derive(Default)]
pub struct Answer {
    /// 0 if there was none.
    pub status: u16,
    pub is_served: bool,
    pub is_empty: bool,
    pub text: String,
    pub json: Value,
    /// The JSONPath of its rows, if it is a list.
    pub rows: Option<String>,
    pub location: Option<String>,
    pub seconds: f64,
    /// The name and the marker that the request had, and its UUID.
    pub texts: Texts,
    pub uuid: Option<String>,
    /// The observation in words.
    pub failure: String,
}

impl Answer {
    pub fn rows(&self) -> Vec<&Value> {
        let path = self.rows.as_ref().and_then(|it| serde_json_path::JsonPath::parse(it).ok());
        path.map(|it| it.query(&self.json).all()).unwrap_or_default()
    }

    pub fn ids(&self) -> HashSet<String> {
        self.rows().into_iter().filter_map(|row| row.get("id")).map(as_text).collect()
    }

    pub fn keys_of_a_row(&self, row: &Value, noun: &str, selected: &Row) -> Vec<Key> {
        let list = self.rows.as_deref().unwrap_or_default().trim_end_matches("[*]");
        Key::all_in(row, noun, &|rest| Locator::InRow {
            list: list.to_owned(),
            row: selected.clone(),
            rest: rest.to_owned(),
        })
    }

    /// Whether another payload or query may be served.
    pub fn may_be_mended(&self, built: &Built) -> bool {
        match self.status {
            200..300 | 400 | 409 | 412 | 422 => true,
            403 => {
                self.names().iter().any(|it| built.properties.get(it) == Some(&true)) && built.request.payload.is_some()
            }
            404 | 500 => built.request.payload.is_some(),
            _ => false,
        }
    }

    /// The slugs of the words in a rejection. What it only echoes of the request blames nothing.
    pub fn names(&self) -> HashSet<String> {
        let (mut texts, mut unread) = (Vec::new(), vec![&self.json]);
        while let Some(value) = unread.pop() {
            match value {
                Value::String(text) if !text.contains("://") => texts.push(&**text),
                Value::Array(items) => unread.extend(items),
                Value::Object(members) => {
                    let is_an_echo = |key: &str, value: &Value| ["input", "body"].contains(&key) && !value.is_array();
                    let members =
                        members.iter().filter(|(key, it)| !is_an_echo(key, it) && (*key != "type" || it.is_array()));
                    texts.extend(members.clone().filter(|(_, it)| it.is_array()).map(|(key, _)| &**key));
                    unread.extend(members.map(|(_, it)| it));
                }
                _ => {}
            }
        }
        texts.extend(self.json.is_null().then_some(&*self.text));
        let texts = texts.into_iter().map(|it| &it[..it.floor_char_boundary(MAX_REJECTION_BYTES)]);
        texts.flat_map(|text| text.split(|it: char| !it.is_alphanumeric() && it != '_')).map(words::slug).collect()
    }
}
