//! The parts of HAR 1.2 that are read. Writers leave out or set to null even what the format requires.

use std::fmt;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub started_date_time: Option<String>,
    /// In milliseconds, or -1.
    pub time: Option<f64>,
    pub request: Request,
    pub response: Option<Response>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub method: String,
    pub url: Text,
    pub headers: Option<Vec<Pair>>,
    pub cookies: Option<Vec<Pair>>,
    pub post_data: Option<Content>,
    pub body_size: Option<f64>,
}

#[derive(Default, Deserialize)]
pub struct Response {
    /// Browsers write 0 or -1 for a request that got no answer.
    pub status: Option<f64>,
    pub headers: Option<Vec<Pair>>,
    pub cookies: Option<Vec<Pair>>,
    pub content: Option<Content>,
    #[serde(rename = "redirectURL")]
    pub redirect_url: Option<Text>,
}

/// A request's `postData`, or an answer's `content`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    pub mime_type: Option<Text>,
    pub text: Option<Text>,
    pub encoding: Option<String>,
    pub params: Option<Vec<Pair>>,
    /// Playwright can save a body as a file beside the HAR.
    #[serde(rename = "_file")]
    pub file: Option<String>,
}

/// A header, a cookie or a form's field.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pair {
    pub name: Option<Text>,
    pub value: Option<Text>,
    pub file_name: Option<Text>,
    pub content_type: Option<Text>,
}

impl Pair {
    pub fn into_strings(self) -> (String, String) {
        (self.name.unwrap_or_default().into_string(), self.value.unwrap_or_default().into_string())
    }
}

/// A string, read as bytes. Browsers write binary bodies as strings with unpaired surrogates, which `String` rejects.
#[derive(Default)]
pub struct Text(pub Vec<u8>);

impl Text {
    pub fn into_string(self) -> String {
        String::from_utf8(self.0).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_bytes(TextVisitor)
    }
}

struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = Text;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Text, E> {
        Ok(Text(bytes.to_vec()))
    }
}
