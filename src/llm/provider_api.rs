//! The description of a provider's API, which each provider's file fills in.

use serde_json::{Map, Value};
use url::Url;

use super::options::{JsonMode, RequestOptions};
use super::prompt::{Failure, Prompt};
use crate::error::{Error, Result};

pub struct ProviderApi {
    pub default_url: &'static str,
    pub key_variable: &'static str,
    /// The path below the base URL. Its first segment is not repeated if the base URL already ends with it.
    pub path: &'static str,
    pub headers: fn(Option<&str>) -> Vec<(&'static str, String)>,
    /// The strictest mode that the API has.
    pub json_mode: JsonMode,
    pub request: fn(model: &str, &Prompt<'_>, RequestOptions) -> Value,
    pub reply: fn(&Value, max_tokens: u64) -> Reply,
    /// JSON pointers to a reply's counts of input and output tokens.
    pub usage: [&'static str; 2],
}

impl ProviderApi {
    pub fn tokens_in(&self, body: &Value) -> Option<u64> {
        let [read, written] = self.usage.map(|pointer| body.pointer(pointer)?.as_u64());
        read?.checked_add(written?)
    }

    pub fn endpoint(&self, base: &str) -> Result<Url> {
        let base = base.trim().trim_end_matches('/');
        let first_part = self.path.match_indices('/').nth(1).map_or("", |(end, _)| &self.path[..end]);
        let base = base.strip_suffix(self.path).or_else(|| base.strip_suffix(first_part)).unwrap_or(base);
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
        };
        Url::parse(&format!("{base}{}", self.path)).ok().filter(is_plain).ok_or_else(|| {
            Error::new(
                "--model-url is not an http or https URL without credentials and a query",
                format!("write it like {}", self.default_url),
            )
        })
    }
}

pub struct Reply {
    pub text: Option<String>,
    /// Why the reply ended early, or `None` if the model finished it.
    pub failure: Option<Failure>,
}

impl Reply {
    pub fn json(self, schema: &Value) -> std::result::Result<Value, Failure> {
        match self.failure {
            Some(failure) => Err(failure),
            None => self.text.as_deref().and_then(|text| answer_in(text, schema)).ok_or(Failure::NotJson),
        }
    }
}

pub fn bearer(key: Option<&str>) -> Vec<(&'static str, String)> {
    Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
}

/// Finds the answer among the code fences, remarks and reasoning that models put around it. It is the first JSON object
/// that has one of the schema's keys. The caller checks each value that it uses.
fn answer_in(text: &str, schema: &Value) -> Option<Value> {
    let mut rest = text.rsplit("</think>").next()?;
    loop {
        rest = &rest[rest.find('{')?..];
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<Map<String, Value>>();
        rest = match objects.next()? {
            Ok(object) if object.keys().any(|key| schema["properties"].get(key).is_some()) => {
                return Some(object.into());
            }
            Ok(_) => &rest[objects.byte_offset()..],
            Err(_) => &rest[1..],
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_answer_is_the_first_object_with_a_key_of_the_schema() {
        let schema = json!({"type": "object", "properties": {"status": {"type": "string"}}});
        for (text, is_found) in [
            (r#"{"status": "a"}"#, true),
            ("Here:\n```json\n{\"status\": \"a\"}\n```\nDone.", true),
            (r#"<think>{"status": "b"}</think>{"status": "a"}"#, true),
            (r#"GET /parcels/{id} is open, so {"status": "a"}"#, true),
            (&format!(r#"For {schema} I answer {{"status": "a"}}"#), true),
            (&schema.to_string(), false),
            (r#"{"error": "no"}"#, false),
            (r#"{"status": "a""#, false),
            ("No.", false),
        ] {
            assert_eq!(answer_in(text, &schema), is_found.then(|| json!({"status": "a"})), "{text}");
        }
    }
}
