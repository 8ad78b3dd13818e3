//! Reads the `parameters` of a path or an operation. Path parameters are read from the path itself.

use indexmap::IndexMap;
use reqwest::header::HeaderName;

use super::node::Node;
use super::operation::RequiredParameters;
use super::references::{Fields, Resolver, plain_fields, text_at};
use crate::error::Result;

/// The specification says to ignore the first three as parameters, and leaves the effect of the fourth undefined. Every
/// request gets the others from the HTTP client.
const IGNORED_HEADERS: [&str; 9] = [
    "accept",
    "content-type",
    "authorization",
    "cookie",
    "host",
    "content-length",
    "transfer-encoding",
    "accept-encoding",
    "user-agent",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Query,
    QueryString,
    Header,
    Cookie,
}

/// The name of each parameter, or `None` if it is optional. An operation's entry replaces its path's of the same key.
#[derive(Clone, Default)]
pub struct ParameterList(IndexMap<(Kind, String), Option<String>>);

impl ParameterList {
    /// Returns this list with the parameters in `fields` added. `owner` names the path or the operation in errors.
    pub fn with<'t>(&self, fields: &Fields<'t>, owner: &str, resolver: &mut Resolver<'t>) -> Result<Self> {
        let mut all = self.clone();
        let Some(list) = fields.get("parameters") else { return Ok(all) };
        let what = format!("a parameter of {owner}");
        for parameter in resolver.items(list, &format!("`parameters` of {owner}"))? {
            let parameter = resolver.fields(&parameter, &what)?;
            let is_required = parameter.get("required").is_some_and(Node::is_true);
            all.0.extend(entry(&parameter).map(|(key, name)| (key, is_required.then_some(name))));
        }
        Ok(all)
    }

    pub fn required(&self) -> RequiredParameters {
        let names = |wanted: Kind| {
            self.0.iter().filter(move |((kind, _), _)| *kind == wanted).filter_map(|(_, name)| name.clone())
        };
        RequiredParameters {
            query: names(Kind::Query).collect(),
            query_string: names(Kind::QueryString).next(),
            headers: names(Kind::Header).collect(),
            cookies: names(Kind::Cookie).collect(),
        }
    }
}

/// Returns a parameter's key and name. A header or a cookie whose name HTTP cannot carry is left out.
fn entry(parameter: &Fields) -> Option<((Kind, String), String)> {
    let name = text_at(parameter, "name");
    match &*text_at(parameter, "in")? {
        "query" => name.map(|name| ((Kind::Query, name.clone()), name)),
        "querystring" => Some(((Kind::QueryString, String::new()), query_string(name, parameter))),
        "header" => {
            let name = name?.trim().to_owned();
            let lower = HeaderName::from_bytes(name.as_bytes()).ok()?.to_string();
            (!IGNORED_HEADERS.contains(&&*lower)).then_some(((Kind::Header, lower), name))
        }
        "cookie" => {
            let is_allowed = |character: char| character.is_ascii_graphic() && !";=,{}".contains(character);
            let name = name.filter(|name| !name.is_empty() && name.chars().all(is_allowed))?;
            Some(((Kind::Cookie, name.clone()), name))
        }
        _ => None,
    }
}

/// Spells the whole query as a template. A form keeps its `&` and `=`, and any other media type is escaped whole.
fn query_string(name: Option<String>, parameter: &Fields) -> String {
    let name = name.filter(|name| !name.is_empty() && !name.contains(['{', '}']));
    let content = parameter.get("content").map(plain_fields).unwrap_or_default();
    let is_form = content.keys().all(|media_type| media_type.to_ascii_lowercase().contains("x-www-form-urlencoded"));
    format!("?{{{}{}}}", name.as_deref().unwrap_or("querystring"), if is_form { "+" } else { "" })
}
