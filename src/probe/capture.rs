//! Takes a value from a response, for later requests.

use std::collections::HashSet;

use html5gum::Token;
use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_LOCATION, LOCATION};
use serde_json::Value;
use url::Url;

use super::fill::{Captured, Filler, Place};
use super::html_form::{attribute, html_tokens};
use super::response::{Received, set_cookies};
use crate::suite::{Capture, UNIQUE, UUID};

/// Returns `None` when the value is absent or empty, or when a JSONPath selects several different values.
pub fn captured(received: &Received<'_>, capture: &Capture, filler: Filler<'_>) -> Option<Captured> {
    let address_in = |source| resolved(received, &captured(received, source, filler)?);
    let only_selected = || {
        let selected = selected_by(received, capture, filler);
        selected.first().copied().filter(|_| selected.iter().collect::<HashSet<_>>().len() == 1)
    };
    let found = match capture {
        Capture::JsonPointer(_) | Capture::JsonPath(_) => scalar(only_selected()?)?,
        Capture::Json(_) => Captured { is_number: true, ..Captured::text(only_selected()?.to_string()) },
        Capture::Unique => filler.captured.get(UNIQUE).cloned()??,
        Capture::Uuid => filler.captured.get(UUID).cloned()??,
        Capture::Header(name) => {
            Captured::text(String::from_utf8_lossy(received.headers.get(name)?.as_bytes()).into_owned())
        }
        Capture::Cookie(name) => {
            cookie_value(set_cookies(received.headers).filter(|cookie| cookie.name() == name).last()?.value())
        }
        Capture::HtmlMeta(name) => Captured::text(html_attribute(received.body, b"meta", name, "content")?),
        Capture::HtmlInput(name) => Captured::text(html_attribute(received.body, b"input", name, "value")?),
        Capture::QueryOf(source, wanted) => {
            Captured::text(address_in(source)?.query_pairs().find(|(name, _)| name == wanted)?.1.into_owned())
        }
        Capture::LastSegmentOf(source) => {
            let address = address_in(source)?;
            let segment = address.path_segments()?.rfind(|segment| !segment.is_empty())?;
            Captured::text(percent_decode_str(segment).decode_utf8_lossy().into_owned())
        }
    };
    let text = Some(found.text.expose().trim()).filter(|text| !text.is_empty())?;
    let is_an_address = ["/", "http://", "https://"].iter().any(|start| text.starts_with(start))
        || matches!(capture, Capture::Header(name) if LOCATION == **name || CONTENT_LOCATION == **name);
    Some(Captured { address: is_an_address.then(|| resolved(received, &found).map(Box::new)).flatten(), ..found })
}

/// Returns every value of a JSON body that the capture selects, whatever its type.
pub fn selected_by<'r>(received: &'r Received<'_>, capture: &Capture, filler: Filler<'_>) -> Vec<&'r Value> {
    match capture {
        Capture::JsonPointer(pointer) => Vec::from_iter(received.json().and_then(|json| json.pointer(pointer))),
        Capture::JsonPath(path) | Capture::Json(path) => filler
            .text(path.as_written(), Place::Source)
            .ok()
            .and_then(|path| received.select(&path))
            .unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn resolved(received: &Received<'_>, address: &Captured) -> Option<Url> {
    received.url?.join(address.text.expose()).ok()
}

/// Percent-decodes a cookie's value, as a page's script does before it copies a CSRF cookie into a header.
pub fn cookie_value(raw: &str) -> Captured {
    Captured::text(percent_decode_str(raw.trim_matches('"')).decode_utf8_lossy().into_owned())
}

fn scalar(value: &Value) -> Option<Captured> {
    match value {
        Value::String(text) => Some(Captured::text(text.clone())),
        Value::Number(_) | Value::Bool(_) => Some(Captured { is_number: true, ..Captured::text(value.to_string()) }),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

/// Returns an attribute of the first element with this tag and name.
fn html_attribute(page: &[u8], tag: &[u8], name: &str, wanted: &str) -> Option<String> {
    html_tokens(page).find_map(|token| match token {
        Token::StartTag(element) if **element.name == *tag && attribute(&element, "name")? == name => {
            attribute(&element, wanted)
        }
        _ => None,
    })
}
