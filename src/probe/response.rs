//! A response, and the test of its declared fields. The response itself never leaves `probe`.

use std::cell::OnceCell;
use std::time::Duration;

use cookie_store::RawCookie;
use reqwest::header::{HeaderMap, RETRY_AFTER, SET_COOKIE};
use serde_json::Value;
use serde_json_path::JsonPath;
use url::Url;

use super::cookie_date::with_plain_expiry;
use super::fill::Filler;
use crate::observation::{Access, FieldReadings, Reason};
use crate::suite::Expectation;

pub struct Received<'r> {
    pub status: u16,
    pub location: Option<&'r Url>,
    /// The URL and the headers are kept only if a session, a capture or the search for a next page needs them.
    pub url: Option<&'r Url>,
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
            rows: None,
        })
    }

    /// Returns what a JSONPath selects, or `None` unless the body is whole JSON.
    pub fn select(&self, json_path: &str) -> Option<Vec<&Value>> {
        Some(JsonPath::parse(json_path).ok()?.query(self.json()?).all())
    }
}

#[cfg(test)]
impl<'r> Received<'r> {
    pub fn of_body(headers: &'r HeaderMap, body: &'r str) -> Self {
        let body = body.as_bytes();
        Self { status: 200, location: None, url: None, headers, body, failure: None, json: OnceCell::new() }
    }
}

pub fn set_cookies(headers: &HeaderMap) -> impl Iterator<Item = RawCookie<'static>> {
    let lines =
        headers.get_all(SET_COOKIE).iter().map(|line| with_plain_expiry(&String::from_utf8_lossy(line.as_bytes())));
    lines.filter_map(|line| RawCookie::parse(line).ok())
}

/// `0` and `0.0` are one number to the target, but not to `Value`. Whole numbers are compared digit for digit.
pub fn same_json(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_json(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same_json(a, b)))
        }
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
