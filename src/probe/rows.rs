//! Finds the rows of a list in a response, and tests them against `each`.

use serde_json::Value;

use super::fill::Filler;
use super::response::{Received, same_json};
use crate::observation::{FieldCounts, RowCounts};
use crate::suite::List;

/// Returns `None` if the answer is not whole JSON, or if `path` misses a list that is there. Otherwise a wrong path
/// would pass for an empty list.
pub fn rows_in<'r>(received: &'r Received<'_>, path: &str) -> Option<Vec<&'r Value>> {
    let selected = received.select(path)?;
    let (list, is_filtered) = (list_above(path), path.contains("[?"));
    match selected[..] {
        [Value::Array(rows)] if list.is_none() => Some(rows.iter().collect()),
        [Value::Null] => Some(Vec::new()),
        [] => {
            let is_empty = |list: &&Value| match list {
                Value::Array(items) => items.is_empty() || is_filtered,
                Value::Object(members) => members.is_empty(),
                other => other.is_null(),
            };
            let is_there = list.and_then(|list| received.select(list)).is_some_and(|found| found.iter().any(is_empty));
            // Some APIs leave an empty list out altogether.
            (is_there || !holds_rows(received.json()?)).then_some(selected)
        }
        _ => Some(selected),
    }
}

/// Returns the path of the list that `path` selects from, or `None` if `path` names the list itself.
fn list_above(path: &str) -> Option<&str> {
    ["[?", "[*]", ".*"].iter().find_map(|selector| Some(path.rsplit_once(selector)?.0))
}

/// Returns what `path` selects its rows from, even if that is empty.
pub fn lists_of<'r>(received: &'r Received<'_>, path: &str) -> Vec<&'r Value> {
    let found = received.select(list_above(path).unwrap_or(path)).unwrap_or_default();
    found.into_iter().filter(|list| !list.is_null()).collect()
}

/// Returns the rows that the filter in `path` chooses from, since the target pages by those. Returns `None` if there is
/// no such filter. One that a further list follows chooses among lists, not rows.
pub fn rows_before_filter<'r>(received: &'r Received<'_>, path: &str) -> Option<Vec<&'r Value>> {
    let splits = path.rmatch_indices("[?").map(|(start, _)| path.split_at(start));
    let mut lists =
        splits.filter(|(list, rest)| !list.ends_with("..") && !rest.contains("[*]") && !rest.ends_with(".*"));
    lists.find_map(|(list, _)| received.select(&format!("{list}[*]")))
}

pub fn holds_rows(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => members.values().any(holds_rows),
        _ => false,
    }
}

/// Counts the rows, and tests those fields of `each` that `pointers` names.
pub fn count_rows(rows: &[&Value], list: &List, pointers: &[String], filler: Filler<'_>) -> Option<RowCounts> {
    let counts = |pointer: &String| {
        let declared = filler.json(list.each.get(pointer)?).ok()?;
        let found = || rows.iter().filter_map(|row| row.pointer(pointer));
        let equal = found().filter(|found| is_equal(found, &declared)).count() as u64;
        Some((pointer.clone(), FieldCounts { equal, other: found().count() as u64 - equal }))
    };
    Some(RowCounts { total: rows.len() as u64, fields: pointers.iter().map(counts).collect::<Option<_>>()? })
}

/// An id from the environment is always text, although the rows may have it as a number.
fn is_equal(found: &Value, declared: &Value) -> bool {
    match (found, declared) {
        (Value::Number(number), Value::String(text)) | (Value::String(text), Value::Number(number)) => {
            number.as_str() == text
        }
        _ => same_json(found, declared),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::testing::table;

    #[test]
    fn an_empty_list_is_told_from_a_path_that_misses_the_list() {
        let rows = [
            ["$.data[*]", r#"{"data": [1, 2]}"#, "2"],
            ["$.data", r#"{"data": [1, 2]}"#, "2"],
            ["$['data']", r#"{"data": [1, 2]}"#, "2"],
            ["$", "[1, 2]", "2"],
            ["$[*]", "[[1, 2]]", "1"],
            ["$.edges[*].node", r#"{"edges": [{"node": 1}]}"#, "1"],
            ["$.data[*]", r#"{"data": [], "links": [1]}"#, "0"],
            ["$.data[*]", r#"{"data": null, "links": [1]}"#, "0"],
            ["$.data", r#"{"data": null}"#, "0"],
            ["$.data.*", r#"{"data": {}, "links": [1]}"#, "0"],
            ["$.data[?@.kind == 'doc']", r#"{"data": [{"kind": "note"}]}"#, "0"],
            ["$.edges[*].node", r#"{"edges": [], "links": [1]}"#, "0"],
            ["$.data[*]", "{}", "0"],
            ["$.data[*]", "", "0"],
            ["$.data[*]", r#"{"items": [1]}"#, "missed"],
            ["$.data[*]", "[1]", "missed"],
            ["$.edges[*].nod", r#"{"edges": [{"node": 1}]}"#, "missed"],
            ["$.data[*]", "<html>", "missed"],
        ];
        table(&rows, |[path, body, _]| {
            let headers = Default::default();
            let received = Received::of_body(&headers, body);
            rows_in(&received, path).map_or("missed".to_owned(), |rows| rows.len().to_string())
        });
    }
}
