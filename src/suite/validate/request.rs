//! Validates a request, and rejects one that would defeat its own check.

use super::context::FileContext;
use super::list::list;
use super::path::path;
use super::payload::payload;
use super::{answer_rule, headers};
use crate::api::is_sendable_method;
use crate::suite::credential::cookie_name;
use crate::suite::declaration::{Identities, Identity, Request};
use crate::suite::file::{self, Text};
use crate::suite::scalars;
use crate::suite::secret::Values;
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::template::Part;
use crate::syntax::{ConfigError, ConfigResult, Position, Spanned, quoted};
use crate::text::Name;

/// `owner` goes into the names of the references that replace the request's secrets.
pub fn request(
    written: &Spanned<file::Request>,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Request> {
    let text = written
        .path
        .as_ref()
        .ok_or_else(|| ConfigError::new(written.at, "the key `path` is missing here", "add `path`"))?;
    let mut rules =
        |rules: &Option<Vec<_>>| rules.as_ref().map(|rules| answer_rule::rules(rules, owner, extractor)).transpose();
    let (denied_when, served_when) = (rules(&written.denied_when)?, rules(&written.served_when)?);
    Ok(Request {
        path: path(text, false, owner, extractor)?,
        denied_when,
        served_when,
        list: list(written, owner, extractor)?.map(Box::new),
        wait_seconds: scalars::seconds(&written.wait_seconds)?,
        ..request_without_path(written, false, owner, context, extractor)?
    })
}

/// Validates a login's request. Its whole payload is secret, and its answer is classified by status alone.
pub fn login_request(
    written: &Spanned<file::Request>,
    url: Option<&Text>,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Request> {
    let (text, may_be_a_url) = match (&written.path, url) {
        (Some(path), None) => (path, false),
        (None, Some(url)) => (url, true),
        _ => {
            return Err(ConfigError::new(
                written.at,
                "a login step has one of `path`, `url` and `submit`",
                "write `path` for the target itself",
            ));
        }
    };
    // A variable may hold either form, so its value decides. While it is unset, nothing says that it leaves the target.
    let template = extractor.template(text.trim(), text.at)?;
    let is_a_path = match extractor.resolve(&template) {
        Some(filled) => filled.expose().starts_with('/'),
        None => text.trim().starts_with('/') || template.parts().count() == 1,
    };
    let absolute = may_be_a_url && !is_a_path;
    Ok(Request {
        path: path(text, absolute, owner, extractor)?,
        absolute,
        ..submitted(written, owner, context, extractor)?
    })
}

/// Validates the part of a login's request that does not say where it goes.
pub fn submitted(
    written: &Spanned<file::Request>,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Request> {
    if written.wait_seconds.is_some() || list(written, owner, extractor)?.is_some() {
        return Err(ConfigError::new(
            written.at,
            "a login step is sent once, and its answer is no list",
            "remove `wait_seconds`, `rows`, `paginate` and `each` from it",
        ));
    }
    request_without_path(written, true, owner, context, extractor)
}

fn request_without_path(
    written: &Spanned<file::Request>,
    is_secret: bool,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Request> {
    Ok(Request {
        method: written.method.as_ref().map_or(Ok("GET".into()), method)?,
        origin: origin(&written.origin, context)?,
        headers: headers::shared(&written.headers, owner, extractor)?,
        payload: payload(written, is_secret, owner, context, extractor)?.map(Box::new),
        safe: written.safe,
        unpaged: written.paged == Some(false),
        ..Request::get_base_url()
    })
}

pub fn origin(written: &Option<Text>, context: &FileContext<'_>) -> ConfigResult<Option<Name>> {
    written.as_ref().map(|name| Ok(scalars::declared(name, "origin", context.origins)?.0.clone())).transpose()
}

pub fn reject_missing_caller_values<'p>(
    parts: impl IntoIterator<Item = Part<'p>>,
    name: &Name,
    identity: &Identity,
    at: Position,
) -> ConfigResult<()> {
    for part in parts {
        if let Part::Caller(value) = part
            && !identity.values.contains_key(value)
        {
            return Err(ConfigError::new(
                at,
                format!("`{name}` has no value for `{{caller.{value}}}`"),
                format!("add `values: {{{value}: …}}` to the identity `{name}`"),
            ));
        }
    }
    Ok(())
}

pub fn reject_credentials(written: &file::Request, identities: &Identities, values: &Values) -> ConfigResult<()> {
    for (header, text) in &written.headers.0 {
        let replaces_a_credential = |identity: &Identity| {
            identity.is_credential_header(header.trim())
                && (!header.trim().eq_ignore_ascii_case("cookie") || shares_a_cookie(text, identity, values))
        };
        if let Some((name, _)) = identities.iter().find(|(_, identity)| replaces_a_credential(identity)) {
            return Err(ConfigError::new(
                header.at,
                format!("{} is a credential header of `{name}`, so every identity would send this one", quoted(header)),
                "remove it from the request; if it is no credential, list the identity's real ones in `credential_headers`",
            ));
        }
    }
    let Some((path, (_, query))) = written.path.as_ref().and_then(|path| Some((path, path.split_once('?')?))) else {
        return Ok(());
    };
    for (parameter, _) in url::form_urlencoded::parse(query.as_bytes()) {
        if let Some((name, _)) = identities.iter().find(|(_, identity)| identity.query.contains_key(&*parameter)) {
            return Err(ConfigError::new(
                path.at,
                format!("{} is a credential of `{name}`, so every identity would send this one", quoted(&parameter)),
                "remove it from the path",
            ));
        }
    }
    Ok(())
}

/// Whether a request's `Cookie` header may name one of the identity's cookies. Other cookies are sent beside those.
fn shares_a_cookie(written: &str, identity: &Identity, values: &Values) -> bool {
    let declared = identity.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("cookie"));
    let declared = declared.map(|(_, value)| values.fill(value));
    let own = declared.iter().flat_map(|header| header.expose().split(';')).map(cookie_name);
    let own: Vec<&str> = own.chain(identity.session().and_then(|session| session.cookie())).collect();
    written.split(';').map(cookie_name).any(|name| name.contains('{') || own.contains(&name))
}

fn method(written: &Text) -> ConfigResult<Name> {
    let method = written.trim().to_ascii_uppercase();
    if !is_sendable_method(&method) {
        return Err(ConfigError::new(
            written.at,
            "this is not an HTTP method that can be sent",
            "write one such as GET, POST, PUT, PATCH or DELETE",
        ));
    }
    Ok(method.into())
}
