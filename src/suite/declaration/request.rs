//! A request, and the rules that classify its answer.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FormPart, List, Paginate};
use crate::observation::is_redirect;
use crate::suite::json_template::{Leaf, json_leaves};
use crate::suite::template::{Part, Template, UNIQUE};
use crate::text::Name;

/// Headers or form fields by name, in the order written.
pub type Fields = IndexMap<String, Template>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub method: Name,
    pub path: Template,
    /// Whether `path` is a whole URL, as it is for a login at an identity provider.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub absolute: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Name>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub headers: Fields,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub payload: Option<Box<Payload>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub safe: bool,
    /// Whether the request has `paged: false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unpaged: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denied_when: Option<Vec<AnswerRule>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served_when: Option<Vec<AnswerRule>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub list: Option<Box<List>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait_seconds: Option<f64>,
}

impl Request {
    /// Returns a GET of the base URL, whose answer is classified by its status alone.
    pub fn get_base_url() -> Self {
        Self {
            method: "GET".into(),
            path: Template::default(),
            absolute: false,
            origin: None,
            headers: Fields::new(),
            payload: None,
            safe: false,
            unpaged: false,
            denied_when: Some(Vec::new()),
            served_when: Some(Vec::new()),
            list: None,
            wait_seconds: None,
        }
    }

    /// Returns the parts of the templates in the path, the headers and the payload.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let mut parts: Vec<_> = self.path.parts().chain(self.headers.values().flat_map(Template::parts)).collect();
        match self.payload.as_deref() {
            Some(Payload::Json(value)) => {
                parts.extend(json_leaves(value).into_iter().filter_map(Leaf::template).flat_map(Template::parts_of))
            }
            Some(Payload::Form(fields)) => parts.extend(fields.values().flat_map(Template::parts)),
            Some(Payload::Body(body)) => parts.extend(body.parts()),
            Some(Payload::Multipart(form)) => {
                parts.extend(form.iter().flat_map(FormPart::templates).flat_map(Template::parts))
            }
            None => {}
        }
        parts
    }

    pub fn has_unique(&self) -> bool {
        self.parts().contains(&Part::Variable(UNIQUE))
    }

    pub fn form_parts(&self) -> &[FormPart] {
        if let Some(Payload::Multipart(parts)) = self.payload.as_deref() { parts } else { &[] }
    }

    pub fn paginate(&self) -> Option<&Paginate> {
        self.list.as_ref()?.paginate.as_ref()
    }

    /// The path as it is written, without its query.
    pub fn route(&self) -> &str {
        self.path.as_written().split('?').next().unwrap_or_default()
    }

    /// Whether both requests send the same write, however their answers are read.
    pub fn is_the_same_write(&self, other: &Self) -> bool {
        !self.is_read()
            && (&self.method, &self.path, &self.origin, &self.payload)
                == (&other.method, &other.path, &other.origin, &other.payload)
    }

    pub fn is_read(&self) -> bool {
        self.safe || is_reading_method(&self.method)
    }
}

/// Shows the method and the path as they are written. Only a login's `submit` has no path.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = Some(self.path.as_written()).filter(|path| !path.is_empty());
        write!(f, "{} {}", self.method, path.unwrap_or("to the last page's form"))
    }
}

pub fn is_reading_method(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    /// The value's keys and strings are templates.
    Json(Value),
    Form(Fields),
    Body(Template),
    Multipart(Vec<FormPart>),
}

/// An entry of `denied_when` or `served_when`. It matches when all its parts do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AnswerRule {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub status: Vec<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Template>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body_contains: Option<Template>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub json: Option<(String, JsonTest)>,
}

impl AnswerRule {
    pub fn names_a_redirect(&self) -> bool {
        self.location.is_some() || self.status.iter().copied().any(is_redirect)
    }

    pub fn names_only_redirects(&self) -> bool {
        self.names_a_redirect() && (self.location.is_some() || self.status.iter().copied().all(is_redirect))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JsonTest {
    Equals(Value),
    Present(bool),
}
