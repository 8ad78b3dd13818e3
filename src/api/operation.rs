//! An operation of an API: its name, its request and its effect.

use serde::Serialize;
use url::form_urlencoded;

use super::security::Security;
use crate::text::Name;

pub const METHODS: [&str; 9] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY"];

/// The ledger stores only `request` and `security`, because the name and the effect follow from the request.
#[derive(Clone, Debug, Serialize)]
pub struct Operation {
    /// The method and the path, such as `GET /pets/{id}`.
    #[serde(skip)]
    pub name: Name,
    #[serde(flatten)]
    pub request: RequestTemplate,
    #[serde(skip)]
    pub effect: Effect,
    pub security: Security,
}

/// What sending an operation may do to the target's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    Delete,
}

impl Effect {
    /// Nobody has reviewed a described operation, so every method but GET and HEAD is taken to change something.
    pub fn of_method(method: &str) -> Self {
        match method {
            "GET" | "HEAD" => Self::Read,
            "DELETE" => Self::Delete,
            _ => Self::Write,
        }
    }
}

/// A request with a `{name}` for each value that is yet to be chosen.
#[derive(Clone, Debug, Serialize)]
pub struct RequestTemplate {
    /// The method, in upper case.
    pub method: String,
    /// The path as the description writes it. It names the operation in every environment.
    pub path: String,
    /// The server's path prefix followed by `path`.
    pub whole_path: String,
    /// The path to append to the base URL: `whole_path`, without the start that the base URL already has.
    pub request_path: String,
    /// The base URL's path followed by `request_path`.
    #[serde(skip)]
    pub url_path: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required_query: Vec<String>,
}

/// `method` must be in upper case.
pub fn is_sendable_method(method: &str) -> bool {
    !matches!(method, "" | "CONNECT") && method.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-')
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Piece<'p> {
    Literal(&'p str),
    Parameter(&'p str),
}

/// Splits a path into literal text and `{name}` parameters.
pub fn pieces(path: &str) -> impl Iterator<Item = Piece<'_>> {
    let cut = path.split_inclusive('}').flat_map(|part| {
        match part.strip_suffix('}').and_then(|part| part.rsplit_once('{')) {
            Some((before, name)) => [Piece::Literal(before), Piece::Parameter(name)],
            None => [Piece::Literal(part), Piece::Literal("")],
        }
    });
    cut.filter(|piece| *piece != Piece::Literal(""))
}

pub(super) fn query_of(path: &str) -> &str {
    path.split_once('?').map_or("", |(_, query)| query)
}

pub(super) type Pair = (String, String);

pub(super) fn decoded_pairs(query: &str) -> impl Iterator<Item = Pair> {
    form_urlencoded::parse(query.as_bytes()).into_owned()
}

impl RequestTemplate {
    /// The ways in which a user may write its path.
    pub fn spellings(&self) -> [&str; 4] {
        [&self.path, &self.whole_path, &self.request_path, &self.url_path]
    }

    /// Returns the path and the required query as a suite would write them. `text_for` gives each parameter's value.
    pub fn path_with(&self, text_for: impl Fn(&str) -> String) -> String {
        let piece = |piece| match piece {
            Piece::Parameter(name) => text_for(name),
            // Unescaped, these characters would start a template reference.
            Piece::Literal(text) if text.ends_with('$') || text.contains(['{', '}']) => {
                text.replace('$', "%24").replace('{', "%7B").replace('}', "%7D")
            }
            Piece::Literal(text) => text.to_owned(),
        };
        let mut path: String = pieces(&self.request_path).map(piece).collect();
        for name in self.query_to_add() {
            path.push(if path.contains('?') { '&' } else { '?' });
            path.extend(form_urlencoded::byte_serialize(name.as_bytes()));
            path.extend(["=", &text_for(name)]);
        }
        path
    }

    /// Returns the required query parameters, except those that the description writes into the path itself.
    fn query_to_add(&self) -> impl Iterator<Item = &str> {
        let is_written = |name: &&str| decoded_pairs(query_of(&self.request_path)).any(|(written, _)| written == *name);
        self.required_query.iter().map(String::as_str).filter(move |name| !is_written(name))
    }

    /// Returns the names of the parameters that need a value before the request can be sent.
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        let in_path = pieces(&self.request_path).filter_map(|piece| match piece {
            Piece::Parameter(name) => Some(name),
            Piece::Literal(_) => None,
        });
        in_path.chain(self.query_to_add())
    }
}
