//! Configurations that Veridor writes for a person to review. Every check in one is marked as a guess.

mod credentials;
mod next_steps;
mod promoted;
mod starter;
pub mod yaml;

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;

pub use next_steps::NextSteps;
pub use promoted::{BY_PROMOTE, before_running, promoted};
pub use starter::{Purpose, Starter};

pub const GENERATED_BY: &str = "_generated_by";

/// A configuration whose maps may hold comments, under the keys that `above` and `beside` give.
pub struct GeneratedSuite(Value);

impl GeneratedSuite {
    pub fn of(content: Value) -> Self {
        Self(content)
    }

    /// JSON has no comments.
    pub fn write(&self, out: &mut dyn Write, path: &Path) -> io::Result<()> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            crate::report::json::write(out, &without_comments(&self.0))
        } else {
            out.write_all(yaml::document(&self.0).as_bytes())
        }
    }

    /// The environment variables that it reads.
    pub fn variables(&self) -> Vec<String> {
        let text = without_comments(&self.0).to_string();
        let names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        let names = names.filter(|name| !name.contains(['.', ':'])).map(str::to_owned);
        names.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    pub fn checks(&self) -> usize {
        self.0["checks"].as_array().map_or(0, Vec::len)
    }
}

/// No key of a configuration starts with these.
const ABOVE: &str = "\0above ";
const BESIDE: &str = "\0beside ";

/// The key of a comment that goes on the lines above `key`.
pub fn above(key: &str) -> String {
    [ABOVE, key].concat()
}

fn beside(key: &str) -> String {
    [BESIDE, key].concat()
}

fn is_comment(key: &str) -> bool {
    key.starts_with(ABOVE) || key.starts_with(BESIDE)
}

fn without_comments(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_comments).collect(),
        Value::Object(entries) => entries
            .iter()
            .filter(|(key, _)| !is_comment(key))
            .map(|(key, value)| (key, without_comments(value)))
            .collect(),
        scalar => scalar.clone(),
    }
}

/// Ids such as `get-repos-owner-repo`, each different.
#[derive(Default)]
pub struct Ids {
    taken: HashSet<String>,
    uses_of_stem: HashMap<String, usize>,
}

impl Ids {
    pub fn for_subject(&mut self, subject: &str) -> String {
        let words: Vec<&str> = subject.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let stem = words.join("-").to_lowercase();
        let uses = self.uses_of_stem.entry(stem.clone()).or_default();
        loop {
            *uses += 1;
            let id = if *uses == 1 { stem.clone() } else { format!("{stem}-{uses}") };
            if self.taken.insert(id.clone()) {
                return id;
            }
        }
    }
}
