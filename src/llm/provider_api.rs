//! The description of a provider's API, which each provider's file fills in.

use serde_json::Value;
use url::Url;

use super::prompt::{Failure, Prompt};
use crate::error::{Error, Result};

pub struct ProviderApi {
    pub default_url: &'static str,
    pub key_variable: &'static str,
    /// The path below the base URL. Its first segment is not repeated if the base URL already ends with it.
    pub path: &'static str,
    pub headers: fn(Option<&str>) -> Vec<(&'static str, String)>,
    pub request: fn(model: &str, &Url, &Prompt<'_>) -> Value,
    pub reply: fn(&Value) -> Reply,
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
    pub fn json(self) -> std::result::Result<Value, Failure> {
        match self.failure {
            Some(failure) => Err(failure),
            None => self.text.as_deref().and_then(first_object_in).ok_or(Failure::NotJson),
        }
    }
}

pub fn bearer(key: Option<&str>) -> Vec<(&'static str, String)> {
    Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
}

/// Finds the JSON object among the code fences, remarks and reasoning that models put around it.
fn first_object_in(text: &str) -> Option<Value> {
    let text = text.rsplit("</think>").next()?;
    serde_json::Deserializer::from_str(&text[text.find('{')?..]).into_iter().next()?.ok()
}
