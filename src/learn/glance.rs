//! The little that `learn` keeps of a replayed answer: where it redirects, and whether it is a refusal or empty.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use serde_json::{Value, json};

use super::call::push_step;
use super::origin::member;
use super::words;
use crate::probe::KeptAnswer;

#[derive(Default)]
pub struct Glance {
    /// The path that a redirect leads to.
    pub redirect: Option<String>,
    /// The rule that matches, if the body reports a failure.
    pub failure: Option<Value>,
    /// The rule that matches, if the body has a place for data and nothing in it.
    pub emptiness: Option<Value>,
    /// The JSONPath of the rows, if the body is a list.
    pub rows: Option<String>,
    /// Whether the body states a total that is larger than its number of rows.
    pub has_more_rows: bool,
    /// The flags, states and empty fields of an object, by JSON pointer. Any other field has no value here.
    pub flags: Vec<(String, Option<Value>)>,
    /// The hash of each value at the top of an object, by that of its key. The flag says that no older object has it.
    pub values: Vec<(u64, u64, bool)>,
}

impl Glance {
    pub fn at(answer: &KeptAnswer) -> Self {
        let redirect = answer.redirect.as_ref().map(|url| url.path().to_owned());
        let Ok(body) = serde_json::from_slice::<Value>(&answer.body) else {
            return Self { redirect, ..Self::default() };
        };
        Self {
            redirect,
            failure: failure(&body),
            emptiness: emptiness(&body),
            rows: rows(&body).map(|path| format!("${path}")),
            has_more_rows: has_more_rows(&body),
            flags: flags(&body, ""),
            values: hashed_values(body.get("data").unwrap_or(&body)),
        }
    }

    /// Whether both answers are about one object: they share a value that is new, or agree in all that both have.
    pub fn is_of_the_same_object(&self, other: &Self) -> bool {
        let common = self.values.iter().filter_map(|own| Some((own, other.values.iter().find(|it| it.0 == own.0)?)));
        common.clone().any(|(own, others)| own == others && own.2)
            || (common.clone().count() > 1 && { common }.all(|(own, others)| own == others))
    }
}

fn hashed_values(object: &Value) -> Vec<(u64, u64, bool)> {
    let is_new = |key: &str, text: &str| {
        let is_its_own_uuid = words::is_a_uuid(text) && words::nouns(key).is_empty();
        text.starts_with("vdr") || is_its_own_uuid || words::words(key).next().is_some_and(|it| it == "created")
    };
    let hashed = |(key, value): (&String, &Value)| {
        (
            FixedState::default().hash_one(key),
            FixedState::default().hash_one(value),
            value.as_str().is_some_and(|it| is_new(key, it)),
        )
    };
    object.as_object().into_iter().flatten().map(hashed).collect()
}

fn failure(body: &Value) -> Option<Value> {
    let flag = ["/ok", "/success"].into_iter().find(|flag| body.pointer(flag) == Some(&json!(false)));
    let is_set = |value: &Value| !matches!(value, Value::Null | Value::Bool(false)) && *value != "";
    let error = ["/errors/0", "/error"].into_iter().find(|error| body.pointer(error).is_some_and(is_set));
    flag.map(|flag| json!({"json_pointer": flag, "equals": false}))
        .or(error.map(|error| json!({"json_pointer": error, "present": true})))
}

/// Counts and flags beside an empty list only describe its page. By themselves they are data, as permissions are.
fn emptiness(body: &Value) -> Option<Value> {
    fn holds_data(value: &Value, pointer: &mut String, empty: &mut Vec<(String, Value)>) -> bool {
        match value {
            Value::Object(members) if !members.is_empty() => members.iter().any(|(key, value)| {
                let length = pointer.len();
                push_step(pointer, key);
                let found = holds_data(value, pointer, empty);
                pointer.truncate(length);
                found
            }),
            Value::Array(items) if !items.is_empty() => true,
            Value::Object(_) | Value::Array(_) | Value::Null => {
                empty.push((pointer.clone(), value.clone()));
                false
            }
            Value::String(text) => !["", "ok", "success"].contains(&text.as_str()),
            Value::Number(_) | Value::Bool(_) => false,
        }
    }
    let mut empty = Vec::new();
    if holds_data(body, &mut String::new(), &mut empty) {
        return None;
    }
    let text = body.to_string();
    let has_only_nulls =
        !text.contains(|c: char| c.is_ascii_digit()) && !text.contains("false") && !text.contains("true");
    match empty.iter().find(|(_, value)| !value.is_null()) {
        Some((pointer, value)) => Some(json!({"json_pointer": pointer, "equals": value})),
        None => empty
            .first()
            .filter(|_| has_only_nulls)
            .map(|(pointer, _)| json!({"json_pointer": pointer, "present": false})),
    }
}

fn flags(body: &Value, pointer: &str) -> Vec<(String, Option<Value>)> {
    let of_member = |(key, value): (&String, &Value)| {
        let mut pointer = pointer.to_owned();
        push_step(&mut pointer, key);
        let is_a_state = ["state", "status"].contains(&&**key)
            && value
                .as_str()
                .is_some_and(|it| it.len() < 16 && it.chars().all(|c| c.is_ascii_alphabetic() || c == '_'));
        match value {
            _ if *value == json!({}) || *value == json!([]) => vec![(pointer, Some(value.clone()))],
            Value::Object(_) if pointer.matches('/').count() < 3 => flags(value, &pointer),
            _ => vec![(pointer, (is_a_state || value.is_boolean() || value.is_null()).then(|| value.clone()))],
        }
    };
    body.as_object().into_iter().flatten().flat_map(of_member).collect()
}

fn has_more_rows(body: &Value) -> bool {
    let rows = body.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_array()).map(Vec::len).max();
    let totals = ["/total", "/count", "/total_count", "/totalCount", "/meta/total"].into_iter();
    totals
        .filter_map(|pointer| body.pointer(pointer)?.as_u64())
        .any(|total| rows.is_some_and(|rows| total > rows as u64))
}

/// A list may be wrapped, but what has an id of its own is an object.
fn rows(body: &Value) -> Option<String> {
    match body {
        Value::Object(members) if members.keys().any(|key| key == "id" || key == "name") => None,
        Value::Object(members) => {
            // A list of texts beside the rows only describes them, as the names of columns do.
            let has_only_texts =
                |value: &Value| value.as_array().is_some_and(|items| !items.iter().any(Value::is_object));
            let has_another_list = members.values().filter(|it| it.is_array()).count() > 1;
            let candidates = members.iter().filter(|(_, value)| !(has_another_list && has_only_texts(value)));
            { candidates }.find_map(|(key, value)| Some(member(key) + &rows(value)?))
        }
        other => other.as_array()?.iter().any(|row| row.is_object() || row.is_string()).then(|| "[*]".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::emptiness;

    #[test]
    fn an_answer_is_empty_if_its_place_for_data_is() {
        let rows = [
            (json!([]), json!({"json_pointer": "", "equals": []})),
            (json!({"items": [], "total": 0, "next": null}), json!({"json_pointer": "/items", "equals": []})),
            (json!({"data": {"note": null}}), json!({"json_pointer": "/data/note", "present": false})),
            (json!({"is_owner": false, "role": null}), json!(null)),
            (json!({"balance": 12}), json!(null)),
            (json!({"name": "x", "tags": []}), json!(null)),
        ];
        for (body, expected) in rows {
            assert_eq!(json!(emptiness(&body)), expected, "{body}");
        }
    }
}
