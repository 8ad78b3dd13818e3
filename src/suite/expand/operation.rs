//! One operation of a resource as it is written, with its words resolved to identities.

use super::allow::named_identities;
use super::object::Object;
use crate::suite::declaration::Identities;
use crate::suite::file::{self, Text};
use crate::syntax::{ConfigError, ConfigResult, Spanned};

pub struct Operation<'o> {
    pub key: &'o Text,
    pub written: &'o file::Operation,
    /// The request before the object's values are filled in.
    pub request: Spanned<file::Request>,
    /// Whether `allow` names each identity, in the order in which they are declared.
    pub allowed: Vec<bool>,
    /// Whether `sees` names each identity, if the operation has `sees`.
    pub sees: Option<Vec<bool>>,
    /// The name of the marker that the operation's answers are searched for.
    pub marker: Option<Text>,
}

impl<'o> Operation<'o> {
    pub fn new(
        key: &'o Text,
        written: &'o file::Operation,
        object: Option<&Object<'_>>,
        identities: &Identities,
    ) -> ConfigResult<Self> {
        let (request, owner) = (request_of(key, written)?, object.map(|object| object.owner));
        let allowed = named_identities(&written.allow.items, owner, identities)?;
        let sees = written.sees.as_ref().map(|words| named_identities(&words.items, owner, identities)).transpose()?;
        let is_a_redirect = |rule: &Spanned<file::AnswerRule>| rule.location.is_some();
        let only_redirects =
            request.served_when.as_ref().is_some_and(|it| !it.is_empty() && it.iter().all(is_a_redirect));
        let returns_data =
            request.is_read() && !only_redirects && !matches!(request.method().as_str(), "HEAD" | "OPTIONS");
        let wants_marker = written.marker.unwrap_or(returns_data || sees.is_some());
        let marker = object.and_then(|object| object.marker.clone()).filter(|_| wants_marker);
        if marker.is_none() && (sees.is_some() || written.marker == Some(true)) {
            return Err(ConfigError::new(
                key.at,
                "this operation says who sees the object, but there is no marker to tell by",
                "plant a marker in the object, and give it to its owner as `marker`",
            ));
        }
        Ok(Self { key, written, request, allowed, sees, marker })
    }
}

fn request_of(key: &Text, operation: &file::Operation) -> ConfigResult<Spanned<file::Request>> {
    let mut request = file::Request::from(operation).or_nested(&operation.request, key.at)?;
    if request.path.is_none() {
        let (method, path) = key.trim().split_once(char::is_whitespace).ok_or_else(|| {
            ConfigError::new(
                key.at,
                "an operation's key is `METHOD PATH`, unless it has a `request`",
                "write it like GET /api/invoices/{id}",
            )
        })?;
        request.value.method.get_or_insert(Spanned::new(key.at, method));
        request.value.path = Some(Spanned::new(key.at, path.trim_start()));
    }
    Ok(request)
}
