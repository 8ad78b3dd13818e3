//! A request, the rules that read its answer and what is captured from it, as they are written.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::suite::declaration::is_reading_method;
use crate::syntax::{Entries, OneOrMany, Spanned};

pub type Text = Spanned<String>;

/// Declares a struct that has a request's keys beside its own. Serde's `flatten` would lose their positions.
macro_rules! with_request_keys {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
        pub struct $name {
            /// Default GET.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub method: Option<Text>,
            /// What follows the base URL, with any query.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub path: Option<Text>,
            /// The name of one of `target.origins`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub origin: Option<Text>,
            #[serde(default, skip_serializing_if = "Entries::is_empty")]
            pub headers: Entries<Text>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub json: Option<Box<Spanned<Value>>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub form: Option<Entries<Text>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub body: Option<Text>,
            /// True if the request changes nothing, whatever its method.
            #[serde(default, skip_serializing_if = "Not::not")]
            #[schemars(!skip_serializing_if)]
            pub safe: bool,
            /// False if the answer is no list, though it has a key such as `total` or `next`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub paged: Option<bool>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub denied_when: Option<Vec<Spanned<AnswerRule>>>,
            #[serde(skip_serializing_if = "Option::is_none")]
            pub served_when: Option<Vec<Spanned<AnswerRule>>>,
            $($own)*
        }

        impl From<&$name> for Request {
            fn from(written: &$name) -> Self {
                Self {
                    method: written.method.clone(),
                    path: written.path.clone(),
                    origin: written.origin.clone(),
                    headers: written.headers.clone(),
                    json: written.json.clone(),
                    form: written.form.clone(),
                    body: written.body.clone(),
                    safe: written.safe,
                    paged: written.paged,
                    denied_when: written.denied_when.clone(),
                    served_when: written.served_when.clone(),
                }
            }
        }
    };
}

pub(super) use with_request_keys;

with_request_keys! {
    pub struct Request {}
}

impl Request {
    /// In upper case.
    pub fn method(&self) -> String {
        self.method.as_ref().map_or("GET".to_owned(), |method| method.trim().to_ascii_uppercase())
    }

    pub fn is_read(&self) -> bool {
        self.safe || is_reading_method(&self.method())
    }

    pub fn is_blank(&self) -> bool {
        let Self { method, path, origin, headers, json, form, body, safe, paged, denied_when, served_when } = self;
        let has_text = [method, path, origin, body].iter().any(|text| text.is_some());
        !(has_text
            || !headers.0.is_empty()
            || json.is_some()
            || form.is_some()
            || *safe
            || paged.is_some()
            || denied_when.is_some()
            || served_when.is_some())
    }
}

/// Matches when all its keys do.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AnswerRule {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<OneOrMany<u64>>,
    /// A prefix of the redirect's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body_contains: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json_pointer: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equals: Option<Spanned<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub present: Option<bool>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Capture {
    pub json_path: Option<Text>,
    /// `cookie`, `header`, `html_meta` or `html_input`, with `name`; or `json_pointer`, with `pointer`.
    pub from: Option<Text>,
    pub name: Option<Text>,
    pub pointer: Option<Text>,
}

/// A JSONPath is written as just its text.
impl Serialize for Capture {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { json_path, from, name, pointer } = self;
        let keys = [("from", from), ("name", name), ("pointer", pointer)];
        match json_path {
            Some(path) => path.serialize(serializer),
            None => serializer.collect_map(keys.into_iter().filter(|(_, value)| value.is_some())),
        }
    }
}
