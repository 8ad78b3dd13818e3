//! One identity's request as it went out, with a shell variable for everything that only the run knew.

use indexmap::IndexMap;
use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use crate::suite::credential::pieces;
use crate::suite::{
    CAPTURE_PREFIX, Check, Declaration, Fields, IN_A_COMPONENT, Identity, InjectionPlace, Login, MARKER_PREFIX, Part,
    Payload, Request, Template, reference_name,
};
use crate::text::Name;

const MADE_UP: &str = "made-up-credential";

pub struct Resolver<'r> {
    declaration: &'r Declaration,
    check: &'r Check,
    sender: &'r Name,
    identity: &'r Identity,
    fabricated: bool,
    meanings: IndexMap<String, String>,
}

impl<'r> Resolver<'r> {
    pub fn new(declaration: &'r Declaration, check: &'r Check, sender: &'r Name, fabricated: bool) -> Self {
        Self {
            declaration,
            check,
            sender,
            identity: &declaration.identities[sender],
            fabricated,
            meanings: IndexMap::new(),
        }
    }

    /// `None` for a variable of the user's own.
    pub fn meaning_of(&self, variable: &str) -> Option<String> {
        if let Some(line) = self.declaration.concealed.get(variable) {
            let is_auto = self
                .declaration
                .markers()
                .any(|(_, marker)| marker.auto && marker.value == Template::variable(variable));
            return Some(if is_auto { "any marker".to_owned() } else { format!("the secret on line {line}") });
        }
        let captures = self.declaration.sequences.iter().filter(|sequence| {
            self.check.uses.as_ref() == Some(&sequence.id)
                || sequence.steps.iter().any(|step| step.check.id == self.check.id)
        });
        let source = captures.flat_map(|sequence| &sequence.steps).find(|step| step.capture.contains_key(variable));
        source.map(|step| format!("what {} captures", step.check.id)).or_else(|| self.meanings.get(variable).cloned())
    }

    pub fn basic(&self) -> Option<Template> {
        let basic = self.identity.basic.as_ref()?;
        let [username, password] =
            [&basic.username, &basic.password].map(|part| if self.fabricated { MADE_UP } else { part.as_written() });
        Template::parse(&format!("{username}:{password}")).ok()
    }

    /// With all its headers: a request's win over the identity's, and those over the target's.
    pub fn request(&mut self) -> Request {
        let mut request = self.check.request.clone();
        request.path = self.text(&request.path, true);
        for (name, value) in &self.identity.query {
            let sign = if request.path.as_written().contains('?') { '&' } else { '?' };
            request.path.append(&Template::literal(&format!("{sign}{}=", utf8_percent_encode(name, IN_A_COMPONENT))));
            request.path.append(&if self.fabricated { Template::literal(MADE_UP) } else { value.clone() });
        }
        match request.payload.as_deref_mut() {
            Some(Payload::Json(value)) => *value = self.json(value),
            Some(Payload::Form(fields)) => fields.values_mut().for_each(|value| *value = self.text(value, false)),
            Some(Payload::Body(body)) => *body = self.text(body, false),
            None => {}
        }
        let mut headers = Headers::default();
        let is_replaced_by_basic =
            |name: &str| self.identity.basic.is_some() && name.eq_ignore_ascii_case("authorization");
        for (name, value) in self.declaration.target.headers.iter().filter(|(name, _)| !is_replaced_by_basic(name)) {
            headers.put(name, value.clone());
        }
        for (name, value) in &self.identity.headers {
            let made_up = || {
                pieces(name, value.as_written())
                    .iter()
                    .map(|(public, _)| format!("{public}{MADE_UP}"))
                    .collect::<String>()
            };
            let is_made_up = self.fabricated && self.identity.is_credential_header(name);
            headers.put(name, if is_made_up { Template::literal(&made_up()) } else { value.clone() });
        }
        self.add_login(&mut headers, &mut request);
        let shared_type = headers.0.get("content-type").map(|(_, value)| value.as_written());
        if let Some(content_type) = request.payload.as_ref().and_then(|payload| payload.content_type(shared_type)) {
            headers.put("Content-Type", Template::literal(content_type));
        }
        request.headers.iter().for_each(|(name, value)| headers.put(name, self.text(value, false)));
        request.headers = headers.0.into_values().collect();
        request
    }

    fn add_login(&mut self, headers: &mut Headers, request: &mut Request) {
        let identity = self.identity;
        if let Some((header, scheme)) = identity.login.as_ref().and_then(Login::bearer_header) {
            let mut value = Template::literal(scheme);
            value.append(&self.obtained("token", "its token"));
            headers.put(header, value);
        }
        let Some(session) = identity.session() else { return };
        if session.cookie().is_some() || session.inject.is_empty() {
            let mut cookies = Template::literal(
                &session.cookie().filter(|_| self.fabricated).map(|name| format!("{name}=")).unwrap_or_default(),
            );
            cookies.append(&self.obtained("cookies", "its cookies after logging in, as NAME=VALUE; NAME=VALUE"));
            headers.put("Cookie", cookies);
        }
        for injection in &session.inject {
            let mut value = Template::default();
            for part in injection.value.parts() {
                match part {
                    Part::Variable(name) if name.starts_with(CAPTURE_PREFIX) => {
                        value.append(
                            &self.obtained(&name[CAPTURE_PREFIX.len()..], "what its login captures under that name"),
                        );
                    }
                    other => value.push(other),
                }
            }
            let (name, value) = (injection.name.clone(), self.text(&value, false));
            let starts_payload = request.payload.is_none() && !request.is_read();
            match (injection.place, request.payload.as_deref_mut()) {
                (InjectionPlace::Header, _) => headers.put(&name, value),
                (InjectionPlace::FormField, Some(Payload::Form(fields))) => _ = fields.insert(name, value),
                (InjectionPlace::JsonField, Some(Payload::Json(Value::Object(fields)))) => {
                    _ = fields.insert(name, value.as_written().into())
                }
                (InjectionPlace::FormField, _) if starts_payload => {
                    request.payload = Some(Payload::Form(Fields::from([(name, value)])).into())
                }
                (InjectionPlace::JsonField, _) if starts_payload => {
                    request.payload = Some(Payload::Json(serde_json::json!({name: value.as_written()})).into())
                }
                _ => {}
            }
        }
    }

    /// A variable for something that the identity's login obtained.
    fn obtained(&mut self, what: &str, meaning: &str) -> Template {
        if self.fabricated {
            return Template::literal(MADE_UP);
        }
        let name = reference_name(self.sender, what);
        self.meanings.insert(name.clone(), meaning.to_owned());
        Template::variable(&name)
    }

    fn text(&self, template: &Template, is_path: bool) -> Template {
        let mut resolved = Template::default();
        for part in template.parts() {
            match part {
                Part::Caller(name) => {
                    let value = &self.identity.values[name];
                    for part in Template::parts_of(&value.as_str().map_or(value.to_string(), str::to_owned)) {
                        match part {
                            Part::Literal(text) if is_path => {
                                resolved.push(Part::Literal(&utf8_percent_encode(text, IN_A_COMPONENT).to_string()))
                            }
                            other => resolved.push(other),
                        }
                    }
                }
                Part::Variable(name) => {
                    match name.strip_prefix(MARKER_PREFIX).and_then(|marker| self.declaration.marker(marker)) {
                        Some(marker) => resolved.append(&marker.value),
                        None => resolved.push(Part::Variable(name.strip_prefix(CAPTURE_PREFIX).unwrap_or(name))),
                    }
                }
                literal @ Part::Literal(_) => resolved.push(literal),
            }
        }
        resolved
    }

    fn json(&self, value: &Value) -> Value {
        let text = |written: &str| {
            Template::parse(written)
                .map(|template| self.text(&template, false))
                .unwrap_or_default()
                .as_written()
                .to_owned()
        };
        match value {
            Value::String(written) => text(written).into(),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(entries) => entries.iter().map(|(key, value)| (text(key), self.json(value))).collect(),
            scalar => scalar.clone(),
        }
    }
}

/// By lower-case name.
#[derive(Default)]
struct Headers(IndexMap<String, (String, Template)>);

impl Headers {
    fn put(&mut self, name: &str, value: Template) {
        self.0.insert(name.to_ascii_lowercase(), (name.to_owned(), value));
    }
}
