//! The little that `learn` keeps of a replayed answer: where it redirects, and whether it is a refusal or empty.

use serde_json::{Value, json};

use super::call::push_step;
use crate::probe::KeptAnswer;

#[derive(Default)]
pub struct Glance {
    /// The path that a redirect leads to.
    pub redirect: Option<String>,
    /// The rule that matches, if the body reports a failure.
    pub failure: Option<Value>,
    /// The rule that matches, if the body has a place for data and nothing in it.
    pub emptiness: Option<Value>,
    pub is_a_list: bool,
}

impl Glance {
    pub fn at(answer: &KeptAnswer) -> Self {
        let redirect = answer.redirect.as_ref().map(|url| url.path().to_owned());
        let Ok(body) = serde_json::from_slice::<Value>(&answer.body) else {
            return Self { redirect, ..Self::default() };
        };
        Self { redirect, failure: failure(&body), emptiness: emptiness(&body), is_a_list: is_a_list(&body) }
    }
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
    let has_only_nulls = !body.to_string().contains(|c: char| c.is_ascii_digit())
        && !body.to_string().contains("false")
        && !body.to_string().contains("true");
    match empty.iter().find(|(_, value)| !value.is_null()) {
        Some((pointer, value)) => Some(json!({"json_pointer": pointer, "equals": value})),
        None => empty
            .first()
            .filter(|_| has_only_nulls)
            .map(|(pointer, _)| json!({"json_pointer": pointer, "present": false})),
    }
}

/// A list may be wrapped, but what has an id of its own is an object.
fn is_a_list(body: &Value) -> bool {
    match body {
        Value::Object(members) => {
            !members.keys().any(|key| key == "id" || key == "name") && members.values().any(is_a_list)
        }
        other => other.as_array().is_some_and(|items| items.iter().any(Value::is_object)),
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
