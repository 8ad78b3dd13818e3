//! A request, the rules that read its answer and what is captured from it, as they are written.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};

use crate::suite::declaration::is_reading_method;
use crate::syntax::{ConfigError, ConfigResult, Entries, NonNull, OneOrMany, Position, Spanned};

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
            /// The fields and files of an upload, by name. A list sends several under one name.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub multipart: Option<Entries<OneOrMany<FormPart>>>,
            /// True if the request changes nothing, whatever its method.
            #[serde(default, skip_serializing_if = "Not::not")]
            #[schemars(!skip_serializing_if)]
            pub safe: bool,
            /// False if the answer is no list, though it has a key such as `total` or `next`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub paged: Option<bool>,
            /// A JSONPath that selects the rows of a list, such as `$.data[*]`.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub rows: Option<Text>,
            /// The parameter that asks for the list's next page.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub paginate: Option<Box<Spanned<Paginate>>>,
            /// JSON pointers, each with the value that every row must have there.
            #[serde(default, skip_serializing_if = "NonNull::is_empty")]
            pub each: NonNull<Entries<Spanned<Value>>>,
            /// Those who may receive any row, as `role:ROLE` or `identity:NAME`.
            #[serde(default, skip_serializing_if = "OneOrMany::is_empty")]
            pub each_except: OneOrMany<String>,
            /// How long a change may take to show in the target's answers.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub wait_seconds: Option<Spanned<f64>>,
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
                    multipart: written.multipart.clone(),
                    safe: written.safe,
                    paged: written.paged,
                    rows: written.rows.clone(),
                    paginate: written.paginate.clone(),
                    each: written.each.clone(),
                    each_except: written.each_except.clone(),
                    wait_seconds: written.wait_seconds.clone(),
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
    /// Returns the request under `request` if there is one, and otherwise these keys, which were written beside it.
    pub fn or_nested(self, nested: &Option<Spanned<Self>>, at: Position) -> ConfigResult<Spanned<Self>> {
        match nested {
            Some(request) if self.is_blank() => Ok(request.clone()),
            Some(request) => Err(ConfigError::new(
                request.at,
                "there are request keys both beside `request` and in it",
                "move them all into `request`",
            )),
            None => Ok(Spanned::new(at, self)),
        }
    }

    /// In upper case.
    pub fn method(&self) -> String {
        self.method.as_ref().map_or("GET".to_owned(), |method| method.trim().to_ascii_uppercase())
    }

    pub fn is_read(&self) -> bool {
        self.safe || is_reading_method(&self.method())
    }

    pub fn is_blank(&self) -> bool {
        json!(self) == json!({})
    }
}

/// A field or a file of an upload. It has one of `text`, `path` and `base64`.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct FormPart {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Text>,
    /// A file to send as it is, relative to the configuration file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Text>,
    /// Bytes that are not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<Text>,
    /// Makes the part a file. Default: the last part of `path`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filename: Option<Text>,
    /// Default for a file: what its name's extension suggests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content_type: Option<Text>,
}

/// Has one of `page`, `offset` and `cursor`, which names a query parameter or, as a JSON pointer, a place in `json`.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Paginate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Text>,
    /// Where an answer has the next cursor, written as a capture. Default: under a key such as `next_cursor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Spanned<Capture>>,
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
    /// `cookie`, `header`, `html_meta` or `html_input`, with `name`; `json_pointer`, with `pointer`; `unique` or `uuid`.
    pub from: Option<Text>,
    pub name: Option<Text>,
    pub pointer: Option<Text>,
    /// Takes this query parameter of the address that was found.
    pub query: Option<Text>,
    /// `last` takes the last segment of the address that was found.
    pub segment: Option<Text>,
    /// True takes the list or object at `json_path`, to fill a whole value in `json`.
    #[serde(default)]
    pub as_json: bool,
}

/// A JSONPath by itself is written as just its text.
impl Serialize for Capture {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { json_path, from, name, pointer, query, segment, as_json } = self;
        let keys = [
            ("json_path", json_path),
            ("from", from),
            ("name", name),
            ("pointer", pointer),
            ("query", query),
            ("segment", segment),
        ];
        match (json_path, query, segment) {
            (Some(path), ..) if *as_json => json!({"json_path": path, "as_json": true}).serialize(serializer),
            (Some(path), None, None) => path.serialize(serializer),
            _ => serializer.collect_map(keys.into_iter().filter(|(_, value)| value.is_some())),
        }
    }
}
