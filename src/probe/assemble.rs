//! Puts a request's headers and payload together. Both the request that is sent and its `curl` command are made here,
//! so they agree on which header wins and on where a session's values go.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::fill::Place;
use super::multipart::{FilledPart, PartData};
use crate::suite::credential::cookie_name;
use crate::suite::{
    FormPart, Identity, InjectionPlace, Login, Part, PartContent, Payload, Request, Session, Target, Template,
};

/// Supplies the text that goes into a request: real values for sending, or shell variables for `curl`.
pub trait RequestValues {
    type Error;

    fn text(&self, template: &Template, place: Place) -> Result<String, Self::Error>;

    fn json(&self, declared: &Value) -> Result<Value, Self::Error>;

    /// Like `text`, but for a template that uses what the login captured.
    fn injected(&self, template: &Template, place: Place) -> Result<String, Self::Error>;

    /// The session's cookies, each as `name=value`.
    fn cookies(&self, session: &Session) -> Result<Vec<String>, Self::Error>;

    fn bearer_token(&self) -> Result<String, Self::Error>;
}

/// Header names and values, in the order of first insertion. There is no `Debug`, since the values hold credentials.
#[derive(Default)]
pub struct Headers<'h>(pub Vec<(Cow<'h, str>, Cow<'h, str>)>);

impl<'h> Headers<'h> {
    /// Adds the target's headers and then the identity's, which win. `credential` gives the value of each of the
    /// identity's credential headers, or `None` to leave it out.
    pub fn with_sender(
        mut self,
        target: &'h Target,
        identity: Option<&'h Identity>,
        fill: impl Fn(&Template) -> String,
        credential: impl Fn(&str, String) -> Option<String>,
    ) -> Self {
        target.headers.iter().for_each(|(name, value)| self.put(name, fill(value)));
        let Some(identity) = identity else { return self };
        for (name, value) in &identity.headers {
            let value =
                if identity.is_credential_header(name) { credential(name, fill(value)) } else { Some(fill(value)) };
            value.into_iter().for_each(|value| self.put(name, value));
        }
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    /// Replaces a header of the same name, whatever its letter case.
    pub fn put(&mut self, name: &'h str, value: impl Into<Cow<'h, str>>) {
        let header = (name.into(), value.into());
        match self.0.iter_mut().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            Some(known) => *known = header,
            None => self.0.push(header),
        }
    }

    /// Returns a copy that borrows the text, with room for a request's own headers.
    pub fn borrowed(&self) -> Headers<'_> {
        let mut shared = Vec::with_capacity(self.0.len() + 4);
        shared.extend(self.0.iter().map(|(name, value)| (Cow::from(&**name), Cow::from(&**value))));
        Headers(shared)
    }
}

/// A payload with its values filled in, to which a session may still add fields.
pub enum Content {
    Nothing,
    Json(Value),
    Form(Vec<(String, String)>),
    Text(String),
    /// The content type lacks the boundary, which whoever encodes the parts must add.
    Multipart(Vec<FilledPart>),
}

pub struct Assembled<'a> {
    pub headers: Headers<'a>,
    pub content: Content,
    /// Whether the payload had no place for a value that the session injects, so that the target would refuse it.
    pub lacks_an_injection: bool,
}

/// Adds to the sender's headers those of its login, then the content type, and last the request's own, which win. Its
/// cookies join the sender's. A step of the login itself gets the session's cookies, but no injected value or token.
pub fn assemble<'a, V: RequestValues>(
    request: &'a Request,
    sender_headers: Headers<'a>,
    login: Option<&'a Login>,
    is_login_step: bool,
    values: &V,
) -> Result<Assembled<'a>, V::Error> {
    let mut assembled =
        Assembled { headers: sender_headers, content: content(request, values)?, lacks_an_injection: false };
    let is_cookie = |name: &str| name.eq_ignore_ascii_case("cookie");
    let own_cookies = request.headers.iter().find(|(name, _)| is_cookie(name));
    let own_cookies = own_cookies.map(|(_, value)| values.text(value, Place::Cookie)).transpose()?;
    assembled.add_cookies(Vec::from_iter(own_cookies));
    if let Some(Login::Session(session)) = login {
        assembled.add_cookies(values.cookies(session)?);
        if !is_login_step {
            assembled.inject(session, request, values)?;
        }
    }
    if let Some((header, scheme)) = login.and_then(Login::bearer_header).filter(|_| !is_login_step) {
        assembled.headers.put(header, [scheme, &values.bearer_token()?].concat());
    }
    assembled.add_content_type();
    for (name, value) in request.headers.iter().filter(|(name, _)| !is_cookie(name)) {
        assembled.headers.put(name, values.text(value, Place::Header)?);
    }
    if matches!(assembled.content, Content::Multipart(_)) {
        // A content type that was copied from a browser names that request's boundary.
        let declared = assembled.headers.get("content-type").filter(|it| it.starts_with("multipart/"));
        let parameters = declared.unwrap_or("multipart/form-data").split(';');
        let kept: Vec<_> = parameters.filter(|it| !it.trim().to_ascii_lowercase().starts_with("boundary=")).collect();
        assembled.headers.put("Content-Type", kept.join(";"));
    }
    Ok(assembled)
}

fn content<V: RequestValues>(request: &Request, values: &V) -> Result<Content, V::Error> {
    Ok(match request.payload.as_deref() {
        None => Content::Nothing,
        Some(Payload::Json(value)) => Content::Json(values.json(value)?),
        Some(Payload::Body(text)) => Content::Text(values.text(text, Place::Source)?),
        Some(Payload::Form(fields)) => {
            let filled = fields.iter().map(|(name, value)| Ok((name.clone(), values.text(value, Place::Encoded)?)));
            Content::Form(filled.collect::<Result<_, _>>()?)
        }
        Some(Payload::Multipart(parts)) => {
            Content::Multipart(parts.iter().map(|part| filled_part(part, values)).collect::<Result<_, _>>()?)
        }
    })
}

fn filled_part<V: RequestValues>(part: &FormPart, values: &V) -> Result<FilledPart, V::Error> {
    let data = match &part.content {
        PartContent::Text(text) => {
            let start = text.parts().next();
            let is_a_document =
                matches!(start, Some(Part::Literal(it)) if it.trim_start().starts_with(['{', '[', '<']));
            PartData::Text(values.text(text, if is_a_document { Place::Source } else { Place::Encoded })?)
        }
        PartContent::Base64(encoded) => PartData::Bytes(STANDARD.decode(encoded).unwrap_or_default()),
        PartContent::File(file) => PartData::File(file.path.clone()),
    };
    let filename = part.filename.as_ref().map(|name| values.text(name, Place::Encoded)).transpose()?;
    Ok(FilledPart { name: part.name.clone(), filename, content_type: part.content_type.clone(), data })
}

impl<'a> Assembled<'a> {
    /// Each added cookie replaces any earlier one of its name.
    fn add_cookies(&mut self, added: Vec<String>) {
        if added.is_empty() {
            return;
        }
        let added = added.join("; ");
        let is_kept = |cookie: &&str| !added.split(';').any(|new| cookie_name(new) == cookie_name(cookie));
        let earlier = self.headers.get("cookie").into_iter().flat_map(|header| header.split(';')).map(str::trim);
        let all: Vec<&str> = earlier.filter(|cookie| !cookie.is_empty()).filter(is_kept).chain([&*added]).collect();
        self.headers.put("Cookie", all.join("; "));
    }

    /// Adds the session's injected values. A field goes into a payload of its own kind, which is created for a write
    /// that has none.
    fn inject<V: RequestValues>(
        &mut self,
        session: &'a Session,
        request: &Request,
        values: &V,
    ) -> Result<(), V::Error> {
        let (mut placed, mut unplaced) = (Vec::new(), Vec::new());
        for injection in &session.inject {
            let (name, value) = (&injection.name, |place| values.injected(&injection.value, place));
            match (injection.place, &mut self.content) {
                (InjectionPlace::Header, _) => self.headers.put(name, value(Place::Header)?),
                (InjectionPlace::FormField, Content::Form(fields)) => {
                    fields.retain(|(known, _)| known != name);
                    fields.push((name.clone(), value(Place::Encoded)?));
                }
                // The field goes first, because a server that streams an upload checks it before it reads the file.
                (InjectionPlace::FormField, Content::Multipart(parts)) => {
                    parts.retain(|known| known.name != *name);
                    let data = PartData::Text(value(Place::Encoded)?);
                    parts.insert(0, FilledPart { name: name.clone(), filename: None, content_type: None, data });
                }
                (InjectionPlace::JsonField, Content::Json(Value::Object(fields))) => {
                    fields.insert(name.clone(), value(Place::Encoded)?.into());
                }
                (InjectionPlace::FormField, Content::Nothing) if !request.is_read() => {
                    self.content = Content::Form(vec![(name.clone(), value(Place::Encoded)?)])
                }
                (InjectionPlace::JsonField, Content::Nothing) if !request.is_read() => {
                    self.content = Content::Json(json!({name: value(Place::Encoded)?}))
                }
                _ => {
                    unplaced.push(value(Place::Encoded).ok());
                    continue;
                }
            }
            placed.push(value(Place::Encoded)?);
        }
        // One token may be offered in several places, of which the request needs only one.
        let went_elsewhere = |value: &String| placed.iter().any(|sent| sent.contains(value));
        self.lacks_an_injection = !matches!(self.content, Content::Nothing)
            && !unplaced.iter().all(|value| value.as_ref().is_some_and(went_elsewhere));
        Ok(())
    }

    /// A shared `application/vnd.api+json` refines a JSON body, but a shared JSON type must not mislabel a form.
    fn add_content_type(&mut self) {
        let content_type = match self.content {
            Content::Json(_) if self.headers.get("content-type").is_some_and(|shared| shared.contains("json")) => {
                return;
            }
            Content::Json(_) => "application/json",
            Content::Form(_) => "application/x-www-form-urlencoded",
            Content::Text(_) | Content::Multipart(_) | Content::Nothing => return,
        };
        self.headers.put("Content-Type", content_type);
    }
}
