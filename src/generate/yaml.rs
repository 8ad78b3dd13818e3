//! Writes a draft as YAML that is pleasant to edit: what is short stays on one line.

use std::cmp::Ordering;

use serde_json::{Map, Value};

use super::{above, beside, is_comment};
use crate::text::printable;

const WIDTH: usize = 120;
const NOT_TEXT: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];

pub fn document(draft: &Value) -> String {
    let sections = draft.as_object().map(|entries| entries_of(entries, 0)).unwrap_or_default();
    sections.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

/// Without empty lines, and with as much on each line as fits.
pub fn compact(draft: &Value) -> String {
    block(draft, 1).join("\n") + "\n"
}

/// The lines of each entry, without the indent that they will get.
fn entries_of(entries: &Map<String, Value>, indent: usize) -> Vec<Vec<String>> {
    let comment = |key: String| entries.get(&key).and_then(Value::as_str);
    let entry = |(key, value): (&String, &Value)| {
        let mut lines: Vec<String> =
            comment(above(key)).unwrap_or_default().lines().map(|line| format!("# {}", printable(line))).collect();
        let remark = comment(beside(key)).map(|text| format!("  # {}", printable(text))).unwrap_or_default();
        let key = text(key);
        let fits = |line: &String| indent > 0 && indent + key.len() + line.len() + 2 <= WIDTH;
        let nested = block(value, indent + 2);
        match one_line(value).filter(|line| nested.is_empty() || fits(line)) {
            Some(line) => lines.push(format!("{key}: {line}{remark}")),
            None => {
                lines.push(format!("{key}:{remark}"));
                lines.extend(nested.iter().map(|line| format!("  {line}")));
            }
        }
        lines
    };
    entries.iter().filter(|(key, _)| !is_comment(key)).map(entry).collect()
}

/// Empty for a value that has only the one-line form.
fn block(value: &Value, indent: usize) -> Vec<String> {
    let item = |item: &Value| {
        let mut lines = block(item, indent + 2);
        if lines.is_empty() {
            lines.extend(one_line(item));
        }
        let first = lines.iter().position(|line| !line.starts_with('#')).unwrap_or(0);
        let lead = move |number: usize| match number.cmp(&first) {
            Ordering::Less => "",
            Ordering::Equal => "- ",
            Ordering::Greater => "  ",
        };
        lines.into_iter().enumerate().map(move |(number, line)| format!("{}{line}", lead(number)))
    };
    match value {
        Value::Object(entries) => entries_of(entries, indent).concat(),
        Value::Array(items) => items.iter().flat_map(item).collect(),
        _ => Vec::new(),
    }
}

/// `None` if it holds a comment.
fn one_line(value: &Value) -> Option<String> {
    Some(match value {
        Value::String(written) => text(written),
        Value::Array(items) => format!("[{}]", items.iter().map(one_line).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::Object(entries) => {
            let entry = |(key, value): (&String, &Value)| {
                Some(format!("{}: {}", text(key), one_line(value).filter(|_| !is_comment(key))?))
            };
            format!("{{{}}}", entries.iter().map(entry).collect::<Option<Vec<_>>>()?.join(", "))
        }
        scalar => scalar.to_string(),
    })
}

/// A JSON string is a YAML string too.
fn text(written: &str) -> String {
    let is_plain = written.starts_with(|c: char| c.is_ascii_alphabetic() || "_/".contains(c))
        && written.chars().all(|c| c.is_ascii_alphanumeric() || "_/-.".contains(c))
        && !NOT_TEXT.iter().any(|word| word.eq_ignore_ascii_case(written));
    if is_plain { written.to_owned() } else { printable(&Value::from(written).to_string()).into_owned() }
}
