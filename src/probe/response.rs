//! Reads fields and captures from a response. The response itself never leaves `probe`.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::time::Duration;

use cookie_store::RawCookie;
use html5gum::{DefaultEmitter, Token, Tokenizer};
use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, RETRY_AFTER, SET_COOKIE};
use serde_json::Value;
use serde_json_path::JsonPath;
use url::Url;

use super::fill::{Captured, Filler};
use crate::observation::{Access, FieldReadings, Reason};
use crate::suite::{Capture, Expectation, Values};

pub struct Received<'r> {
    pub status: u16,
    pub location: Option<&'r Url>,
    /// Empty unless a session, a capture or the search for a next page needs the headers.
    pub headers: &'r HeaderMap,
    /// As much of the body as arrived. It is empty if nothing needs to read it.
    pub body: &'r [u8],
    /// Why the body is incomplete.
    pub failure: Option<Reason>,
    pub json: OnceCell<Option<Value>>,
}

impl Received<'_> {
    /// Returns `None` unless the body is complete and is JSON. An empty body reads as `""`.
    pub fn json(&self) -> Option<&Value> {
        let parse = || {
            let (text, _, _) = encoding_rs::UTF_8.decode(self.body);
            if text.trim().is_empty() { Some("".into()) } else { serde_json::from_str(&text).ok() }
        };
        self.json.get_or_init(|| self.failure.is_none().then(parse).flatten()).as_ref()
    }

    /// Tests the declared fields. Returns `None` if the body is incomplete, or was served as something other than JSON.
    pub fn fields(
        &self,
        access: Access,
        excluded: &[&str],
        expected: Option<&Expectation>,
        filler: Filler<'_>,
    ) -> Option<FieldReadings> {
        let Some(body) = self.json() else {
            return (self.failure.is_none() && !access.is_served()).then(FieldReadings::default);
        };
        let present = excluded.iter().filter(|pointer| body.pointer(pointer).is_some_and(|value| !value.is_null()));
        let equal = expected.iter().flat_map(|expected| &expected.contains_fields).filter(|(pointer, declared)| {
            body.pointer(pointer)
                .zip(filler.json(declared).ok())
                .is_some_and(|(found, declared)| same_json(found, &declared))
        });
        Some(FieldReadings {
            present: present.map(|pointer| (*pointer).to_owned()).collect(),
            equal: equal.map(|(pointer, _)| pointer.clone()).collect(),
        })
    }

    /// Returns `None` when the value is absent or empty, or when a JSONPath selects several different values.
    pub fn capture(&self, capture: &Capture, values: &Values) -> Option<Captured> {
        let captured = match capture {
            Capture::JsonPointer(pointer) => scalar(self.json()?.pointer(pointer)?)?,
            Capture::JsonPath(path) => {
                let selected = JsonPath::parse(values.fill(path).expose()).ok()?.query(self.json()?).all();
                scalar(selected.first().filter(|_| selected.iter().collect::<HashSet<_>>().len() == 1)?)?
            }
            Capture::Header(name) => {
                Captured::text(String::from_utf8_lossy(self.headers.get(name)?.as_bytes()).into_owned())
            }
            Capture::Cookie(name) => {
                cookie_value(set_cookies(self.headers).filter(|cookie| cookie.name() == name).last()?.value())
            }
            Capture::HtmlMeta(name) => Captured::text(self.attribute(b"meta", name, b"content")?),
            Capture::HtmlInput(name) => Captured::text(self.attribute(b"input", name, b"value")?),
        };
        Some(captured).filter(|captured| !captured.text.expose().trim().is_empty())
    }

    /// Returns an attribute of the first element with this tag and name. Comments and scripts are not searched.
    fn attribute(&self, tag: &[u8], name: &str, attribute: &[u8]) -> Option<String> {
        let mut emitter = DefaultEmitter::default();
        emitter.naively_switch_states(true);
        Tokenizer::new_with_emitter(self.body, emitter).flatten().find_map(|token| match token {
            Token::StartTag(element)
                if **element.name == *tag && ***element.attributes.get(&b"name"[..])? == *name.as_bytes() =>
            {
                Some(String::from_utf8_lossy(element.attributes.get(attribute)?).into_owned())
            }
            _ => None,
        })
    }
}

pub fn set_cookies(headers: &HeaderMap) -> impl Iterator<Item = RawCookie<'static>> {
    let lines = headers.get_all(SET_COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()).into_owned());
    lines.filter_map(|line| RawCookie::parse(line).ok())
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

/// `0` and `0.0` are one number to the target, but not to `Value`.
pub fn same_json(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => left == right,
    }
}

/// Reads `Retry-After`, which gives either seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = chrono::DateTime::parse_from_rfc2822(value).ok()?;
    date.signed_duration_since(chrono::Utc::now()).to_std().ok()
}
