//! Builds the request that goes on the wire. This is the only place where a request's secrets are filled in.

use reqwest::header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, PRAGMA};
use serde_json::Value;
use url::Url;

use super::assemble::{Assembled, Content, RequestValues, assemble};
use super::fake_credential::made_up;
use super::fill::{Filler, Place};
use super::probe_request::{Page, ProbeRequest, Sender};
use super::sender_headers::SenderHeaders;
use super::session_state::{SessionState, SessionValues};
use crate::observation::Reason;
use crate::suite::{Request, Secret, Session, Suite, Template, is_sendable_path};

/// The error says why the request must not be sent.
pub fn build(
    suite: &Suite,
    sender_headers: &SenderHeaders<'_>,
    state: Option<&SessionState>,
    probe: &ProbeRequest<'_>,
) -> Result<reqwest::Request, Reason> {
    let (request, sender) = (probe.request, probe.sender);
    let identity = sender.identity().map(|index| &suite.declaration.identities[index]);
    let login =
        identity.and_then(|identity| identity.login.as_ref()).filter(|_| !matches!(sender, Sender::Stripped(_)));
    let session = identity.and_then(|identity| identity.session()).filter(|_| login.is_some()).zip(state);
    let is_login = matches!(sender, Sender::LoggingIn(..));
    let login_values = session.filter(|_| is_login).map(|(session, state)| state.values_for(session, None).captured);
    let filler =
        Filler { values: &suite.values, captured: login_values.as_ref().unwrap_or(probe.captured), caller: identity };

    let base_url = suite.base_url_for(request, identity);
    let mut url = match probe.page {
        Page::Later(url) => url.clone(),
        Page::Unpaged | Page::First => url(request, filler, |path| base_url.join(path))?,
    };
    // An identity provider gets neither the gateway's key nor the identity's other credentials.
    let is_elsewhere = request.absolute && url.origin() != base_url.url().origin();
    let headers = if is_elsewhere { SenderHeaders::bare() } else { sender_headers.headers(sender).borrowed() };
    if !is_elsewhere {
        put_query(&mut url, sender_headers.query(sender));
    }
    let session = session.map(|(session, state)| match (state.values_for(session, Some(&url)), sender) {
        (real, Sender::FabricatedLike(_)) => real.fabricated(session),
        (real, _) => real,
    });
    let values = RealValues { filler, sender, session, bearer: state.and_then(|state| state.bearer.as_ref()) };
    let assembled = assemble(request, headers, login, is_login, &values)?;
    if assembled.lacks_an_injection {
        return Err(Reason::NoPlaceToInject);
    }
    encode(request, url, assembled, suite.declaration.target.bypass_cache)
}

struct RealValues<'r> {
    filler: Filler<'r>,
    sender: Sender,
    session: Option<SessionValues>,
    bearer: Option<&'r Secret>,
}

impl RequestValues for RealValues<'_> {
    type Error = Reason;

    fn text(&self, template: &Template, place: Place) -> Result<String, Reason> {
        self.filler.text(template.as_written(), place)
    }

    fn json(&self, declared: &Value) -> Result<Value, Reason> {
        self.filler.json(declared)
    }

    fn injected(&self, template: &Template, place: Place) -> Result<String, Reason> {
        let captured = &self.session.as_ref().ok_or(Reason::NoSession)?.captured;
        Filler { captured, ..self.filler }.text(template.as_written(), place).map_err(|_| Reason::NoSession)
    }

    fn cookies(&self, session: &Session) -> Result<Vec<String>, Reason> {
        let is_usable =
            |values: &&SessionValues| !matches!(self.sender, Sender::Identity(_)) || values.is_established(session);
        let values = self.session.as_ref().filter(is_usable).ok_or(Reason::NoSession)?;
        Ok(values.cookies.iter().map(|(name, value)| format!("{name}={value}")).collect())
    }

    fn bearer_token(&self) -> Result<String, Reason> {
        let real = self.bearer.map(Secret::expose);
        match self.sender {
            Sender::FabricatedLike(_) => Ok(made_up(real)),
            _ => real.map(str::to_owned).ok_or(Reason::NoSession),
        }
    }
}

fn url(request: &Request, filler: Filler<'_>, below_base: impl FnOnce(&str) -> Url) -> Result<Url, Reason> {
    let path = filler.text(request.path.as_written(), Place::Url)?;
    let own_path = if request.absolute {
        path.split_once("://").map_or("", |(_, rest)| rest.find('/').map_or("", |slash| &rest[slash..]))
    } else {
        &path
    };
    if path != request.path.as_written() && !is_sendable_path(own_path) {
        return Err(Reason::UnsafeValue);
    }
    if request.absolute { path.parse().map_err(|_| Reason::UnsafeValue) } else { Ok(below_base(&path)) }
}

/// Adds the credentials to the query, unless a next page's address has them already.
fn put_query(url: &mut Url, credentials: &[(String, Secret)]) {
    for (name, value) in credentials {
        if !url.query_pairs().any(|(known, _)| known == *name) {
            url.query_pairs_mut().append_pair(name, value.expose());
        }
    }
}

fn encode(
    request: &Request,
    url: Url,
    assembled: Assembled<'_>,
    bypass_cache: bool,
) -> Result<reqwest::Request, Reason> {
    let body = match assembled.content {
        Content::Nothing => String::new(),
        Content::Text(text) => text,
        Content::Json(value) => value.to_string(),
        Content::Form(fields) => url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish(),
    };
    // The capacity leaves room for the headers added below, and for `Host` and `Accept`.
    let mut headers = HeaderMap::with_capacity(assembled.headers.0.len() + 6);
    for (name, value) in &assembled.headers.0 {
        let name = HeaderName::from_bytes(name.as_bytes()).expect("header names are checked on loading");
        headers.insert(name, HeaderValue::from_bytes(value.trim().as_bytes()).map_err(|_| Reason::UnsafeValue)?);
    }
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    if bypass_cache {
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert(PRAGMA, HeaderValue::from_static("no-cache"));
    }
    if body.is_empty() && matches!(&*request.method, "POST" | "PUT" | "PATCH") {
        // Without it, some front ends answer 411 before the application is asked.
        headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
    }
    let mut outgoing = reqwest::Request::new(request.method.parse().expect("methods are checked on loading"), url);
    *outgoing.headers_mut() = headers;
    *outgoing.body_mut() = (!body.is_empty()).then(|| body.into());
    Ok(outgoing)
}
