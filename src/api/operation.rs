//! An operation of an API: its name, its request and its effect.

use std::rc::Rc;

use indexmap::IndexSet;
use serde::Serialize;
use url::form_urlencoded;

use super::parameter::{Location, Parameter, Piece, pieces};
use super::security::Security;
use super::servers::Server;
use crate::text::{Name, listed};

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

impl Operation {
    /// The request's other paths and its destination are set when the operation is placed.
    pub(super) fn new(
        method: String,
        path: String,
        servers: Rc<[Server]>,
        required: RequiredParameters,
        security: Security,
    ) -> Self {
        let (name, effect) = (format!("{method} {path}").into(), Effect::of_method(&method));
        Self {
            name,
            effect,
            request: RequestTemplate { method, path, servers, required, ..Default::default() },
            security,
        }
    }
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
#[derive(Clone, Debug, Default, Serialize)]
pub struct RequestTemplate {
    /// The method, in upper case.
    pub method: String,
    /// The path as the description writes it. It names the operation in every environment.
    pub path: String,
    /// The server's path prefix followed by `path`.
    pub whole_path: String,
    /// The path to append to the destination's URL: `whole_path`, without the start that the URL already has.
    pub request_path: String,
    /// The path of the destination's URL followed by `request_path`.
    #[serde(skip)]
    pub url_path: String,
    #[serde(skip)]
    pub destination: Destination,
    /// The servers that the operation or its path names.
    #[serde(skip)]
    pub(super) servers: Rc<[Server]>,
    #[serde(flatten)]
    required: RequiredParameters,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    #[default]
    BaseUrl,
    /// One of `target.origins`.
    Origin(Name),
    /// The host or the URL for which the suite declares no origin. Nothing is sent there.
    Undeclared(String),
}

impl Destination {
    pub fn origin(&self) -> Option<&Name> {
        if let Self::Origin(name) = self { Some(name) } else { None }
    }

    pub fn undeclared(&self) -> Option<&str> {
        if let Self::Undeclared(server) = self { Some(server) } else { None }
    }

    /// Tells the user how to reach the operations at these servers, if there are any.
    pub fn advice_on_undeclared(servers: &IndexSet<&str>) -> Option<String> {
        let example = match *servers.first()? {
            url if url.contains("://") => format!("root: \"{url}\""),
            host => format!("\"{host}\": URL"),
        };
        Some(format!(
            "operations outside the base URL are left out, at {}; to send them, add to target.origins, as in {example}",
            listed(servers)
        ))
    }
}

/// The names of the required parameters that the path does not show.
#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct RequiredParameters {
    #[serde(rename = "required_query", skip_serializing_if = "Vec::is_empty")]
    pub query: Vec<String>,
    /// The template of a parameter that is the whole query, such as `?{filter+}`.
    #[serde(rename = "required_query_string", skip_serializing_if = "Option::is_none")]
    pub query_string: Option<String>,
    #[serde(rename = "required_headers", skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
    #[serde(rename = "required_cookies", skip_serializing_if = "Vec::is_empty")]
    pub cookies: Vec<String>,
}

/// `method` must be in upper case.
pub fn is_sendable_method(method: &str) -> bool {
    !matches!(method, "" | "CONNECT") && method.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-')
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

    /// Returns `path` without its fragment, which descriptions add in order to list one route twice.
    pub(super) fn route(&self) -> &str {
        self.path.split('#').next().unwrap_or_default()
    }

    pub(super) fn set_request_path(&mut self, destination_path: &str, rest: &str) {
        (self.request_path, self.url_path) = (rest.to_owned(), [destination_path, rest].concat());
    }

    /// Returns the path and the required query as a suite would write them. `text_for` gives each parameter's value.
    pub fn path_with(&self, mut text_for: impl FnMut(Parameter<'_>) -> String) -> String {
        let piece = |piece| match piece {
            Piece::Parameter(parameter) => text_for(parameter),
            // Unescaped, these characters would start a template reference.
            Piece::Literal(text) if text.ends_with('$') || text.contains(['{', '}']) => {
                text.replace('$', "%24").replace('{', "%7B").replace('}', "%7D")
            }
            Piece::Literal(text) => text.to_owned(),
        };
        pieces(&self.request_path).map(piece).collect::<String>() + &self.query_with(text_for)
    }

    fn query_with(&self, mut text_for: impl FnMut(Parameter<'_>) -> String) -> String {
        let mut query = String::new();
        let named = self.query_to_add().map(|parameter| (Some(parameter.name), parameter));
        for (name, parameter) in named.chain(self.query_string().map(|parameter| (None, parameter))) {
            query.push(if query.is_empty() && !self.request_path.contains('?') { '?' } else { '&' });
            query.extend(
                name.into_iter().flat_map(|name| form_urlencoded::byte_serialize(name.as_bytes()).chain(["="])),
            );
            query.push_str(&text_for(parameter));
        }
        query
    }

    /// Returns the required query parameters, except those that the description writes into the path itself.
    fn query_to_add(&self) -> impl Iterator<Item = Parameter<'_>> {
        let is_written = |name: &str| decoded_pairs(query_of(&self.request_path)).any(|(written, _)| written == name);
        located(&self.required.query, Location::Query).filter(move |parameter| !is_written(parameter.name))
    }

    fn query_string(&self) -> impl Iterator<Item = Parameter<'_>> {
        self.required.query_string.iter().flat_map(|template| parameters_in(template))
    }

    /// Returns the required headers and cookies.
    pub fn header_parameters(&self) -> impl Iterator<Item = Parameter<'_>> {
        located(&self.required.headers, Location::Header).chain(located(&self.required.cookies, Location::Cookie))
    }

    /// Returns the parameters that need a value before the request can be sent.
    pub fn parameters(&self) -> impl Iterator<Item = Parameter<'_>> {
        let in_url = parameters_in(&self.request_path).chain(self.query_to_add()).chain(self.query_string());
        in_url.chain(self.header_parameters())
    }

    /// Returns this request without the required query parameters, headers and cookies that come from elsewhere.
    pub fn without(&self, is_supplied: impl Fn(Parameter<'_>) -> bool) -> Self {
        let mut rest = self.clone();
        let RequiredParameters { query, headers, cookies, .. } = &mut rest.required;
        for (names, location) in [(query, Location::Query), (headers, Location::Header), (cookies, Location::Cookie)] {
            names.retain(|name| !is_supplied(Parameter::new(name, location)));
        }
        rest
    }
}

fn located(names: &[String], location: Location) -> impl Iterator<Item = Parameter<'_>> {
    names.iter().map(move |name| Parameter::new(name, location))
}

fn parameters_in(path: &str) -> impl Iterator<Item = Parameter<'_>> {
    pieces(path).filter_map(|piece| if let Piece::Parameter(parameter) = piece { Some(parameter) } else { None })
}

/// Turns header and cookie parameters, each with its value, into headers. The cookies share one.
pub fn header_fields<'p>(filled: impl Iterator<Item = (Parameter<'p>, String)>) -> Vec<(String, String)> {
    let (cookies, headers): (Vec<_>, Vec<_>) = filled.partition(|(it, _)| it.location == Location::Cookie);
    let cookies: Vec<String> = cookies.iter().map(|(cookie, value)| format!("{}={value}", cookie.name)).collect();
    let cookie_header = (!cookies.is_empty()).then(|| ("Cookie".to_owned(), cookies.join("; ")));
    headers.into_iter().map(|(header, value)| (header.name.to_owned(), value)).chain(cookie_header).collect()
}
