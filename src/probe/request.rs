//! Builds the request that goes on the wire: the only place where secrets are filled in.

use reqwest::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue, PRAGMA,
};
use serde_json::Value;
use url::Url;

use super::fake_credential::made_up;
use super::fill::{Filler, Place};
use super::sender_headers::SenderHeaders;
use super::session_state::{SessionState, SessionValues};
use super::{Page, ProbeRequest, Sender};
use crate::observation::Reason;
use crate::suite::{Injection, InjectionPlace, Login, Payload, Request, Secret, Session, Suite, is_sendable_path};

/// A payload with its values filled in, to which a session may still add fields.
enum Content {
    Nothing,
    Json(Value),
    Form(Vec<(String, String)>),
    Text(String),
}

/// The error says why it must not be sent.
pub fn build(
    suite: &Suite,
    sender_headers: &SenderHeaders,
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
        Page::Only | Page::First => url(request, filler, |path| base_url.join(path))?,
    };
    // An identity provider gets neither the gateway's key nor the identity's other credentials.
    let is_elsewhere = request.absolute && url.origin() != base_url.url().origin();
    let mut headers = if is_elsewhere { SenderHeaders::bare() } else { sender_headers.headers(sender).clone() };
    if !is_elsewhere {
        put_query(&mut url, sender_headers.query(sender));
    }
    let mut content = content(request, filler)?;

    if let Some((session, state)) = session {
        let mut values = state.values_for(session, Some(&url));
        match sender {
            Sender::FabricatedLike(_) => values = values.fabricated(session),
            Sender::Identity(_) if !values.is_established(session) => return Err(Reason::NoSession),
            _ => {}
        }
        put_cookies(&mut headers, &values)?;
        if !is_login {
            let filler = Filler { captured: &values.captured, ..filler };
            let has_its_place = inject(session, filler, request, &mut headers, &mut content);
            if !has_its_place.map_err(|_| Reason::NoSession)? {
                return Err(Reason::NoPlaceToInject);
            }
        }
    }
    if let Some((header, scheme)) = login.and_then(Login::bearer_header).filter(|_| !is_login) {
        let real = state.and_then(|state| state.bearer.as_ref()).map(|token| token.expose());
        let token = if matches!(sender, Sender::FabricatedLike(_)) {
            made_up(real)
        } else {
            real.ok_or(Reason::NoSession)?.to_owned()
        };
        put(&mut headers, header, &format!("{scheme}{token}"))?;
    }
    finish(suite, request, filler, url, headers, content)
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

fn content(request: &Request, filler: Filler<'_>) -> Result<Content, Reason> {
    Ok(match request.payload.as_deref() {
        None => Content::Nothing,
        Some(Payload::Json(value)) => Content::Json(filler.json(value)?),
        Some(Payload::Body(text)) => Content::Text(filler.text(text.as_written(), Place::Source)?),
        Some(Payload::Form(fields)) => {
            let filled =
                fields.iter().map(|(name, value)| Ok((name.clone(), filler.text(value.as_written(), Place::Encoded)?)));
            Content::Form(filled.collect::<Result<_, Reason>>()?)
        }
    })
}

/// A next page's address may have them already.
fn put_query(url: &mut Url, credentials: &[(String, Secret)]) {
    for (name, value) in credentials {
        if !url.query_pairs().any(|(known, _)| known == *name) {
            url.query_pairs_mut().append_pair(name, value.expose());
        }
    }
}

fn put_cookies(headers: &mut HeaderMap, values: &SessionValues) -> Result<(), Reason> {
    let declared = headers.get(COOKIE).map(|line| String::from_utf8_lossy(line.as_bytes()).into_owned());
    let cookies: Vec<String> =
        declared.into_iter().chain(values.cookies.iter().map(|(name, value)| format!("{name}={value}"))).collect();
    if cookies.is_empty() { Ok(()) } else { put(headers, COOKIE.as_str(), &cookies.join("; ")) }
}

/// A field goes into a payload of its kind, and makes one for a write that has none. Returns false if the request has a
/// payload and some value went nowhere, since it would then be refused for the lack of that.
fn inject(
    session: &Session,
    filler: Filler<'_>,
    request: &Request,
    headers: &mut HeaderMap,
    content: &mut Content,
) -> Result<bool, Reason> {
    let mut placed = Vec::new();
    for injection in &session.inject {
        let (name, value) = (&injection.name, |place| filler.text(injection.value.as_written(), place));
        match (injection.place, &mut *content) {
            (InjectionPlace::Header, _) => put(headers, name, &value(Place::Header)?)?,
            (InjectionPlace::FormField, Content::Form(fields)) => {
                fields.retain(|(known, _)| known != name);
                fields.push((name.clone(), value(Place::Encoded)?));
            }
            (InjectionPlace::JsonField, Content::Json(Value::Object(fields))) => {
                _ = fields.insert(name.clone(), value(Place::Encoded)?.into())
            }
            (InjectionPlace::FormField, Content::Nothing) if !request.is_read() => {
                *content = Content::Form(vec![(name.clone(), value(Place::Encoded)?)])
            }
            (InjectionPlace::JsonField, Content::Nothing) if !request.is_read() => {
                *content = Content::Json(serde_json::json!({name: value(Place::Encoded)?}))
            }
            _ => continue,
        }
        placed.push(value(Place::Encoded)?);
    }
    let is_placed = |injection: &Injection| {
        let value = filler.text(injection.value.as_written(), Place::Encoded);
        value.is_ok_and(|value| placed.iter().any(|sent| sent.contains(&value)))
    };
    Ok(matches!(content, Content::Nothing) || session.inject.iter().all(is_placed))
}

fn finish(
    suite: &Suite,
    request: &Request,
    filler: Filler<'_>,
    url: Url,
    mut headers: HeaderMap,
    content: Content,
) -> Result<reqwest::Request, Reason> {
    let (kind, body) = match content {
        Content::Nothing => (None, String::new()),
        Content::Text(text) => (None, text),
        Content::Json(value) => (Some(Payload::Json(Value::Null)), value.to_string()),
        Content::Form(fields) => (
            Some(Payload::Form(Default::default())),
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish(),
        ),
    };
    let shared_type = headers.get(CONTENT_TYPE).and_then(|shared| shared.to_str().ok());
    if let Some(content_type) = kind.and_then(|kind| kind.content_type(shared_type)) {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    }
    for (name, value) in &request.headers {
        let place = if name.eq_ignore_ascii_case(COOKIE.as_str()) { Place::Cookie } else { Place::Header };
        put(&mut headers, name, &filler.text(value.as_written(), place)?)?;
    }
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    if suite.declaration.target.bypass_cache {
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

pub fn put(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Reason> {
    let name = HeaderName::from_bytes(name.as_bytes()).expect("header names are checked on loading");
    headers.insert(name, HeaderValue::from_bytes(value.trim().as_bytes()).map_err(|_| Reason::UnsafeValue)?);
    Ok(())
}
