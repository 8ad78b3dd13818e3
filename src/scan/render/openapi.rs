//! Writes the endpoints as an OpenAPI description for `map` and `coverage`, if they have a known HTTP path.

use serde_json::{Map, Value, json};

use crate::scan::document::{Document, Endpoint};
use crate::scan::trace::{ANY_METHOD, UNKNOWN_PART};

pub const OPENAPI_TITLE: &str = "Found by veridor scan";

pub(super) fn parameters(url: &str) -> impl Iterator<Item = &str> {
    url.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// Also returns the number of endpoints that were left out.
pub fn openapi(document: &Document) -> (Value, usize) {
    let (mut paths, mut left_out) = (Map::new(), 0);
    for endpoint in &document.endpoints {
        let Some(url) = endpoint.url.as_ref().filter(|url| !url.contains(UNKNOWN_PART)) else {
            left_out += 1;
            continue;
        };
        let methods = if endpoint.method == ANY_METHOD {
            vec!["get".to_owned(), "post".to_owned()]
        } else {
            vec![endpoint.method.to_lowercase()]
        };
        let item = paths.entry(url).or_insert(json!({}));
        for method in methods {
            if item[&method].is_null() {
                item[&method] = operation(endpoint, url);
            }
        }
    }
    (json!({"openapi": "3.0.3", "info": {"title": OPENAPI_TITLE, "version": "0"}, "paths": paths}), left_out)
}

fn operation(endpoint: &Endpoint, url: &str) -> Value {
    let parameter = |name: &str, place: &str| {
        json!({
            "name": name, "in": place, "required": place == "path", "schema": {"type": "string"},
        })
    };
    let in_the_path = parameters(url).map(|name| parameter(name, "path"));
    let queried = endpoint
        .inputs
        .iter()
        .filter_map(|input| input.strip_prefix("query."))
        .filter(|name| !parameters(url).any(|own| own == *name));
    json!({
        "summary": endpoint.place.to_string(),
        "parameters": in_the_path.chain(queried.map(|name| parameter(name, "query"))).collect::<Value>(),
        "responses": {"default": {"description": "Not known from the source"}},
    })
}
