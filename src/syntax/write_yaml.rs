//! Writes YAML that is pleasant to edit: it has comments, and what is short stays on one line.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::text::printable;

const MAX_LINE_WIDTH: usize = 120;
const RESERVED_WORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

/// The comments on one key and on the keys below it. A list item is addressed by its index, from 0.
#[derive(Default)]
pub struct Comments {
    above: Option<String>,
    beside: Option<String>,
    below: HashMap<String, Comments>,
}

impl Comments {
    /// Puts lines above the key at this path.
    pub fn above(&mut self, path: &[&str], text: impl Into<String>) {
        self.entry(path).above = Some(text.into());
    }

    /// Puts a remark at the end of the key's line.
    pub fn beside(&mut self, path: &[&str], text: impl Into<String>) {
        self.entry(path).beside = Some(text.into());
    }

    fn entry(&mut self, path: &[&str]) -> &mut Self {
        path.iter().fold(self, |comments, key| comments.below.entry((*key).to_owned()).or_default())
    }

    fn on(&self, key: &str) -> &Self {
        static NONE: LazyLock<Comments> = LazyLock::new(Comments::default);
        self.below.get(key).unwrap_or(&NONE)
    }
}

/// Writes a map as a document, with an empty line between the top-level keys.
pub fn yaml_document(content: &impl Serialize, comments: &Comments) -> String {
    let sections = json!(content).as_object().map(|entries| entries_of(entries, comments, 0)).unwrap_or_default();
    sections.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

/// Writes a value without empty lines, and with as much on each line as fits.
pub fn compact_yaml(content: &Value) -> String {
    block(content, &Comments::default(), 1).join("\n") + "\n"
}

/// Returns the lines of each entry, not yet indented. `indent` only decides how much fits on a line.
fn entries_of(entries: &Map<String, Value>, comments: &Comments, indent: usize) -> Vec<Vec<String>> {
    let entry = |(key, value): (&String, &Value)| {
        let comments = comments.on(key);
        let above = comments.above.as_deref().unwrap_or_default();
        let mut lines: Vec<String> = above.lines().map(|line| format!("# {}", printable(line))).collect();
        let remark = comments.beside.as_ref().map(|text| format!("  # {}", printable(text))).unwrap_or_default();
        let key = text(key);
        let fits = |line: &String| indent > 0 && indent + key.len() + line.len() + 2 <= MAX_LINE_WIDTH;
        let nested = block(value, comments, indent + 2);
        let line = comments.below.is_empty().then(|| one_line(value));
        match line.filter(|line| nested.is_empty() || fits(line)) {
            Some(line) => lines.push(format!("{key}: {line}{remark}")),
            None => {
                lines.push(format!("{key}:{remark}"));
                lines.extend(nested.iter().map(|line| format!("  {line}")));
            }
        }
        lines
    };
    entries.iter().map(entry).collect()
}

/// Returns the lines of a value in block style. A scalar or an empty collection has none.
fn block(value: &Value, comments: &Comments, indent: usize) -> Vec<String> {
    let item = |(position, item): (usize, &Value)| {
        let mut lines = block(item, comments.on(&position.to_string()), indent + 2);
        if lines.is_empty() {
            lines.push(one_line(item));
        }
        let first = lines.iter().position(|line| !line.starts_with('#')).unwrap_or(0);
        let prefix = move |number: usize| match number.cmp(&first) {
            Ordering::Less => "",
            Ordering::Equal => "- ",
            Ordering::Greater => "  ",
        };
        lines.into_iter().enumerate().map(move |(number, line)| format!("{}{line}", prefix(number)))
    };
    match value {
        Value::Object(entries) => entries_of(entries, comments, indent).concat(),
        Value::Array(items) => items.iter().enumerate().flat_map(item).collect(),
        _ => Vec::new(),
    }
}

pub fn one_line(value: &Value) -> String {
    match value {
        Value::String(written) => text(written),
        Value::Array(items) => format!("[{}]", items.iter().map(one_line).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entries = entries.iter().map(|(key, value)| format!("{}: {}", text(key), one_line(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

/// Writes a string bare if that is safe, and otherwise as a JSON string, which is valid YAML too.
fn text(written: &str) -> String {
    let is_plain = written.starts_with(|c: char| c.is_ascii_alphabetic() || "_/".contains(c))
        && written.chars().all(|c| c.is_ascii_alphanumeric() || "_/-.".contains(c))
        && !RESERVED_WORDS.iter().any(|word| word.eq_ignore_ascii_case(written));
    if is_plain { written.to_owned() } else { printable(&Value::from(written).to_string()).into_owned() }
}
