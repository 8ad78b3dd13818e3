//! Recognises a 2xx answer that came in place of a later page of a list, and would otherwise pass for the list's end.

use serde_json::{Map, Value};

use super::next_page::claims;
use super::response::Received;
use super::rows::{holds_rows, lists_of};
use crate::observation::Access;

const ERROR_KEYS: [&str; 2] = ["error", "errors"];
const SUCCESS_KEYS: [&str; 2] = ["ok", "success"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoPage {
    Error,
    /// It may be an error, or an empty page, which some APIs send without its list and some suites class as a refusal.
    Doubtful,
}

/// `path` is the request's `rows`, and `rows` is what that found. Returns `None` for a page, even an empty one.
pub fn no_page(received: &Received<'_>, access: Access, path: Option<&str>, rows: Option<&[&Value]>) -> Option<NoPage> {
    let is_refused = !access.is_served();
    if is_refused && (received.json().is_none() || (path.is_some() && rows.is_none())) {
        return Some(NoPage::Error);
    }
    let members = received.json()?.as_object().filter(|members| !members.is_empty())?;
    let reports_an_error = ERROR_KEYS.iter().filter_map(|key| members.get(*key)).any(has_content)
        || SUCCESS_KEYS.iter().any(|key| members.get(*key) == Some(&Value::Bool(false)));
    let data = || data_in(members);
    let (has_rows, has_list) = match path {
        Some(path) => {
            let lists = lists_of(received, path);
            // A path also selects the members of an object. Only `.*` says that rows are texts or numbers by their keys.
            let may_be_a_message = reports_an_error || is_refused || !path.contains(".*");
            if may_be_a_message && !lists.is_empty() && lists.iter().copied().all(has_only_scalars) {
                (false, false)
            } else {
                (rows.is_some_and(|rows| !rows.is_empty()), !lists.is_empty())
            }
        }
        None => (data().any(holds_rows), data().any(may_hold_a_list)),
    };
    if has_rows {
        None
    } else if reports_an_error || (is_refused && !has_list && data().any(has_content)) {
        Some(NoPage::Error)
    } else {
        ((is_refused || !has_list) && claims(received.headers, received.body).is_silent()).then_some(NoPage::Doubtful)
    }
}

/// Whether it is an object that has members, and no object or list outside its errors.
fn has_only_scalars(value: &Value) -> bool {
    value.as_object().is_some_and(|it| !it.is_empty() && !data_in(it).any(|row| row.is_object() || row.is_array()))
}

fn data_in(members: &Map<String, Value>) -> impl Iterator<Item = &Value> {
    members.iter().filter(|(key, _)| !ERROR_KEYS.contains(&key.as_str())).map(|(_, value)| value)
}

/// An object counts too, since some lists are keyed by id.
fn may_hold_a_list(value: &Value) -> bool {
    value.is_array() || value.as_object().is_some_and(|members| members.values().any(|member| !member.is_null()))
}

fn has_content(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(_) => *value != 0,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => members.values().any(has_content),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::probe::rows::rows_in;
    use crate::suite::testing::table;

    #[test]
    fn an_error_is_told_from_an_empty_page() {
        let cases = [
            ["$.data[*]", "served", r#"{"data": [], "error": null}"#, "page"],
            ["$.data[*]", "served", r#"{"data": [1], "errors": ["one field failed"]}"#, "page"],
            ["$.data[*]", "served", "{}", "page"],
            ["$.data[*]", "served", r#"{"has_more": false}"#, "page"],
            ["$[*]", "refused", "[]", "page"],
            ["$.data[*]", "refused", r#"{"data": [], "total": 9}"#, "page"],
            ["", "served", r#"{"41": {"title": "a"}}"#, "page"],
            ["", "served", "a,b", "page"],
            ["$[*]", "served", r#"{"41": {"title": "a"}}"#, "page"],
            ["$.*", "served", r#"{"41": "a"}"#, "page"],
            ["$[*]", "served", r#"{"message": "try again"}"#, "Doubtful"],
            ["$.data[*]", "served", r#"{"data": {"error": "try again"}}"#, "Doubtful"],
            ["$[*]", "refused", r#"{"error": "try again"}"#, "Error"],
            ["$[*]", "served", r#"{"error": {"code": 7}}"#, "Error"],
            ["$.*", "served", r#"{"ok": false}"#, "Error"],
            ["$", "served", r#"{"error": "try again"}"#, "Error"],
            ["$.data[*]", "served", r#"{"message": "try again"}"#, "Doubtful"],
            ["$.data[*]", "refused", r#"{"data": []}"#, "Doubtful"],
            ["", "served", r#"{"data": {"docs": null}}"#, "Doubtful"],
            ["$.data[*]", "served", r#"{"ok": false}"#, "Error"],
            ["$.data[*]", "served", r#"{"data": [], "next": null, "error": "timeout"}"#, "Error"],
            ["$.data[*]", "refused", r#"{"code": 401}"#, "Error"],
            ["", "served", r#"{"data": {"docs": null}, "errors": [{"message": "timeout"}]}"#, "Error"],
            ["", "refused", "<h1>Sign in</h1>", "Error"],
        ];
        table(&cases, |[path, access, body, _]| {
            let headers = Default::default();
            let received = Received::of_body(&headers, body);
            let path = Some(path).filter(|path| !path.is_empty());
            let access = if access.starts_with("served") { Access::Served } else { Access::Refused };
            let rows = path.and_then(|path| rows_in(&received, path));
            no_page(&received, access, path, rows.as_deref()).map_or("page".to_owned(), |it| format!("{it:?}"))
        });
    }
}
