//! The values behind `${NAME}` references. They live in memory only.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::json_template::map_json_templates;
use super::template::{Part, Template};

/// During validation, this text stands in for a value that is unset, or known only when a request is sent.
pub const UNFILLED: &str = "unfilled";

/// A secret has no `Debug`, `Display` or `Serialize`, so it cannot reach a message or a file by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: String) -> Self {
        Self(value)
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

#[derive(Default)]
pub struct Values {
    by_name: HashMap<String, Secret>,
    /// The names of the values that were written as numbers, and so go back into JSON as numbers.
    numbers: HashSet<String>,
    /// The files to upload, by their paths as written.
    pub files: HashMap<String, Vec<u8>>,
}

impl Values {
    pub fn insert(&mut self, name: &str, value: Secret) {
        self.by_name.insert(name.to_owned(), value);
    }

    pub fn mark_as_number(&mut self, name: &str) {
        self.numbers.insert(name.to_owned());
    }

    /// Whether the text consists of one reference to a value that was written as a number.
    pub fn is_number(&self, written: &str) -> bool {
        written
            .strip_prefix("${")
            .and_then(|rest| rest.strip_suffix('}'))
            .is_some_and(|name| self.numbers.contains(name))
    }

    pub fn get(&self, name: &str) -> Option<&Secret> {
        self.by_name.get(name)
    }

    pub fn fill(&self, template: &Template) -> Secret {
        self.fill_written(template.as_written())
    }

    /// Fills the keys and strings of a declared JSON value.
    pub fn fill_json(&self, declared: &Value) -> Value {
        map_json_templates(declared, |written, _| self.fill_written(written).0)
    }

    pub fn fill_written(&self, written: &str) -> Secret {
        let filled = Template::parts_of(written).map(|part| match part {
            Part::Literal(text) => text,
            Part::Variable(name) => self.get(name).map_or(UNFILLED, Secret::expose),
            Part::Caller(_) => UNFILLED,
        });
        Secret(filled.collect())
    }
}
