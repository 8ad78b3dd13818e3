//! Walks the templates inside a declared JSON value: its keys and its strings.

use std::convert::Infallible;

use serde::Serialize;
use serde_json::{Number, Value};

use super::template::Template;

/// A key, string or number in a JSON value.
#[derive(Clone, Copy)]
pub enum Leaf<'v> {
    Key(&'v str),
    Text(&'v str),
    /// A GraphQL query. Its braces are syntax, and a value that is inserted must not be able to end a string in it.
    GraphQl(&'v str),
    Number(&'v Number),
}

impl<'v> Leaf<'v> {
    pub fn template(self) -> Option<&'v str> {
        match self {
            Self::Key(written) | Self::Text(written) | Self::GraphQl(written) => Some(written),
            Self::Number(_) => None,
        }
    }

    pub fn unchanged(self) -> Value {
        match self {
            Self::Key(written) | Self::Text(written) | Self::GraphQl(written) => written.into(),
            Self::Number(number) => number.clone().into(),
        }
    }
}

/// GraphQL over HTTP puts its query under this name, in JSON as in a form.
pub const GRAPHQL_KEY: &str = "query";

/// Whether a raw body holds GraphQL, judged by a `"query"` key in it or by a header that mentions GraphQL.
pub fn is_graphql_body<'h>(body: &str, mut header_values: impl Iterator<Item = &'h str>) -> bool {
    body.contains(&format!("\"{GRAPHQL_KEY}\"")) || header_values.any(|value| value.contains("graphql"))
}

/// Rebuilds the value with each leaf replaced, in the order written. `replace` also receives the keys above the leaf,
/// already replaced. For a key, it must return a string.
pub fn try_map_json<'v, E>(
    value: &'v Value,
    mut replace: impl FnMut(Leaf<'v>, &[String]) -> Result<Value, E>,
) -> Result<Value, E> {
    rebuild(value, &mut Vec::new(), &mut replace)
}

/// Rebuilds the value with what `replace` gives for each template.
pub fn map_json_templates<'v>(value: &'v Value, mut replace: impl FnMut(&'v str, &[String]) -> String) -> Value {
    let Ok(mapped) = try_map_json(value, |leaf, keys| {
        Ok::<_, Infallible>(leaf.template().map_or_else(|| leaf.unchanged(), |written| replace(written, keys).into()))
    });
    mapped
}

/// Returns a part of a declaration as JSON, with its variables renamed. A name stays if `rename` returns `None`.
pub fn with_variables_renamed(part: &impl Serialize, rename: impl Fn(&str) -> Option<String>) -> Value {
    let part = serde_json::to_value(part).expect("a declaration is plain data");
    map_json_templates(&part, |written, _| Template::with_variables_renamed(written, &rename))
}

pub fn json_leaves(value: &Value) -> Vec<Leaf<'_>> {
    let mut leaves = Vec::new();
    let Ok(_) = try_map_json(value, |leaf, _| {
        leaves.push(leaf);
        Ok::<_, Infallible>(Value::Null)
    });
    leaves
}

fn rebuild<'v, E>(
    value: &'v Value,
    keys: &mut Vec<String>,
    replace: &mut impl FnMut(Leaf<'v>, &[String]) -> Result<Value, E>,
) -> Result<Value, E> {
    match value {
        Value::String(written) => replace(Leaf::Text(written), keys),
        Value::Number(number) => replace(Leaf::Number(number), keys),
        Value::Array(items) => items.iter().map(|item| rebuild(item, keys, replace)).collect(),
        Value::Object(entries) => {
            let entry = |(key, value): (&'v String, &'v Value)| {
                let new_key = replace(Leaf::Key(key), keys)?;
                keys.push(new_key.as_str().unwrap_or_default().to_owned());
                let new_value = match value {
                    Value::String(query) if key == GRAPHQL_KEY => replace(Leaf::GraphQl(query), keys)?,
                    _ => rebuild(value, keys, replace)?,
                };
                Ok((keys.pop().unwrap_or_default(), new_value))
            };
            entries.iter().map(entry).collect()
        }
        Value::Bool(_) | Value::Null => Ok(value.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_key_and_string_is_a_template_and_knows_the_keys_above_it() {
        let mapped = map_json_templates(&json!({"a": [{"b": "c"}, 1, null], "d": "e"}), |written, keys| {
            [keys.concat(), written.to_uppercase()].concat()
        });
        assert_eq!(mapped, json!({"A": [{"AB": "AABC"}, 1, null], "D": "DE"}));
    }

    #[test]
    fn only_a_string_directly_under_query_is_graphql() {
        let batch = json!([{"query": "{a}", "variables": {"query": ["b"], "c": "d"}}]);
        let queries = json_leaves(&batch).into_iter().filter(|leaf| matches!(leaf, Leaf::GraphQl(_)));
        assert_eq!(queries.filter_map(Leaf::template).collect::<Vec<_>>(), ["{a}"]);
    }
}
