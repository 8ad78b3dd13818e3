//! Converts the path that a router is given to OpenAPI's notation.

use crate::scan::js::value::{Shape, Value};
use crate::scan::trace::UNKNOWN_PART;

/// Replaces the slashes of a regular expression, so that they are not taken for separators.
pub const REGEX_SLASH: char = '\u{1}';

pub fn joined(prefix: &str, path: &str) -> String {
    let whole = format!("{}/{}", prefix.trim_end_matches('/'), path.trim_start_matches('/'));
    if whole.len() > 1 { whole.trim_end_matches('/').to_owned() } else { whole }
}

pub fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// Returns `None` if the value is not a path. If it has several cases, the first that is a path is used.
pub fn paths_in(value: &Value) -> Option<Vec<String>> {
    let part = |part: &Value| {
        paths_in(part).and_then(|paths| paths.into_iter().next()).unwrap_or_else(|| UNKNOWN_PART.to_owned())
    };
    let unless_nested = |item: &Value| if let Some(Shape::List(_)) = item.only() { None } else { paths_in(item) };
    value.shapes().find_map(|shape| match shape {
        Shape::Text(path) => Some(vec![path.to_string()]),
        Shape::Regex(source) => Some(vec![source.replace('/', &REGEX_SLASH.to_string())]),
        Shape::Template(parts) => Some(vec![parts.iter().map(part).collect()]),
        Shape::List(list) => {
            let paths = list.items().iter().map(unless_nested).collect::<Option<Vec<_>>>()?.concat();
            (!paths.is_empty()).then_some(paths)
        }
        _ => None,
    })
}

pub fn as_openapi(path: &str) -> String {
    if path.contains(REGEX_SLASH) {
        return path.replace(&format!("/{REGEX_SLASH}"), "/").replace(REGEX_SLASH, "/");
    }
    path.replace("{/", "/").split('/').map(segment_as_openapi).collect::<Vec<_>>().join("/")
}

/// `:id`, `:id?`, `:id(\d+)`, `:id{[0-9]+}` and `*id` are all `{id}`.
fn segment_as_openapi(segment: &str) -> String {
    let wildcard = segment.strip_prefix('*').filter(|name| !name.is_empty()).map(|name| ("", name));
    let Some((before, named)) = segment.split_once(':').or(wildcard) else { return segment.to_owned() };
    let (name, after) = named.split_at(named.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(named.len()));
    let after = if after.starts_with(['.', '-']) { as_openapi(after) } else { String::new() };
    format!("{before}{{{name}}}{after}")
}
