//! Builds the request that goes on the wire. This is the only place where a request's secrets are filled in.

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{
    ACCEPT, ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, PRAGMA,
};
use serde_json::Value;
use url::Url;

use super::address::{remove_from_query, url_of};
use super::assemble::{Assembled, Content, RequestValues, assemble};
use super::fake_credential::made_up;
use super::fill::{Filler, Place};
use super::multipart::{PartData, encoded_parts};
use super::probe_request::{LaterPage, Page, ProbeRequest, Sender};
use super::sender_headers::SenderHeaders;
use super::session_state::{SessionState, SessionValues};
use crate::observation::Reason;
use crate::suite::{Paginate, Request, Secret, Session, Suite, Template};
use crate::text::json_pointer;

pub struct WireRequest {
    pub url: Url,
    /// The pool adds the request's target and `Host`, whose form depends on the connection.
    pub request: hyper::Request<Full<Bytes>>,
}

/// The error says why the request must not be sent.
pub fn build(
    suite: &Suite,
    sender_headers: &SenderHeaders<'_>,
    state: Option<&SessionState>,
    probe: &ProbeRequest<'_>,
) -> Result<WireRequest, Reason> {
    let (request, sender) = (probe.request, probe.sender);
    let identity = sender.identity().map(|index| &suite.declaration.identities[index]);
    let login =
        identity.and_then(|identity| identity.login.as_ref()).filter(|_| !matches!(sender, Sender::Stripped(_)));
    let session = identity.and_then(|identity| identity.session()).filter(|_| login.is_some()).zip(state);
    let is_login = matches!(sender, Sender::LoggingIn(..));
    let login_values = session.filter(|_| is_login).map(|(session, state)| state.values_for(session, None).captured);
    let filler =
        Filler { values: &suite.values, captured: login_values.as_ref().unwrap_or(probe.captured), caller: identity };

    let mut url = match (probe.page, probe.led_to) {
        (Page::Later(LaterPage::At(url)), _) | (_, Some(url)) => url.clone(),
        _ => url_of(suite, request, filler)?,
    };
    // An identity provider gets neither the gateway's key nor the identity's other credentials.
    let is_elsewhere = (request.absolute || probe.led_to.is_some())
        && url.origin() != suite.base_url_for(request, identity).url().origin();
    let headers = if is_elsewhere { SenderHeaders::bare() } else { sender_headers.headers(sender).borrowed() };
    if !is_elsewhere {
        put_query(&mut url, sender_headers.query(sender));
    }
    let session = session.map(|(session, state)| match (state.values_to_send(suite, session, &url), sender) {
        (real, Sender::FabricatedLike(_)) => real.fabricated(session),
        (real, _) => real,
    });
    let values = RealValues { filler, sender, session, bearer: state.and_then(|state| state.bearer.as_ref()) };
    let mut assembled = assemble(request, headers, login, is_login, &values)?;
    if assembled.lacks_an_injection {
        return Err(Reason::NoPlaceToInject);
    }
    if let (Page::Later(LaterPage::With(value)), Some(paginate)) = (probe.page, request.paginate()) {
        ask_for_page(paginate, value, &mut url, &mut assembled.content);
    }
    encode(suite, request, url, assembled)
}

fn ask_for_page(paginate: &Paginate, value: &Value, url: &mut Url, content: &mut Content) {
    let (name, text) = (&paginate.parameter, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    match (content, name.rsplit_once('/').filter(|_| paginate.is_in_the_payload())) {
        (Content::Json(json), Some((parent, key))) => {
            let object = json.pointer_mut(parent).and_then(Value::as_object_mut);
            object.into_iter().for_each(|it| _ = it.insert(json_pointer::key_of(key), value.clone()));
        }
        (Content::Form(fields), _) => {
            fields.retain(|(known, _)| known != name);
            fields.push((name.clone(), text));
        }
        _ => {
            remove_from_query(url, |known| known == name);
            url.query_pairs_mut().append_pair(name, &text);
        }
    }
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

/// Adds the credentials to the query, unless a next page's address has them already.
fn put_query(url: &mut Url, credentials: &[(String, Secret)]) {
    for (name, value) in credentials {
        if !url.query_pairs().any(|(known, _)| known == *name) {
            url.query_pairs_mut().append_pair(name, value.expose());
        }
    }
}

fn encode(suite: &Suite, request: &Request, url: Url, mut assembled: Assembled<'_>) -> Result<WireRequest, Reason> {
    let body = match assembled.content {
        Content::Nothing => Vec::new(),
        Content::Text(text) => text.into(),
        Content::Json(value) => value.to_string().into(),
        Content::Form(fields) => {
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into()
        }
        Content::Multipart(parts) => {
            let boundary = format!("veridor{:032x}", rand::random::<u128>());
            let content_type =
                format!("{}; boundary={boundary}", assembled.headers.get("content-type").unwrap_or_default());
            assembled.headers.put("Content-Type", content_type);
            let mut body = Vec::new();
            for piece in encoded_parts(parts, &boundary) {
                body.extend_from_slice(match &piece {
                    PartData::Text(text) => text.as_bytes(),
                    PartData::Bytes(bytes) => bytes,
                    PartData::File(path) => &suite.values.files[path],
                });
            }
            body
        }
    };
    // The capacity leaves room for the headers added below, and for `Host`.
    let mut headers = HeaderMap::with_capacity(assembled.headers.0.len() + 6);
    for (name, value) in &assembled.headers.0 {
        let name = HeaderName::from_bytes(name.as_bytes()).expect("header names are checked on loading");
        headers.insert(name, HeaderValue::from_bytes(value.trim().as_bytes()).map_err(|_| Reason::UnsafeValue)?);
    }
    headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    if suite.declaration.target.bypass_cache {
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        headers.insert(PRAGMA, HeaderValue::from_static("no-cache"));
    }
    if body.is_empty() && matches!(&*request.method, "POST" | "PUT" | "PATCH") {
        // Without it, some front ends answer 411 before the application is asked.
        headers.insert(CONTENT_LENGTH, HeaderValue::from_static("0"));
    }
    let mut outgoing = hyper::Request::new(Full::from(body));
    *outgoing.method_mut() = request.method.parse().expect("methods are checked on loading");
    *outgoing.headers_mut() = headers;
    Ok(WireRequest { url, request: outgoing })
}
