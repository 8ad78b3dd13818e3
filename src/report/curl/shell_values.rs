//! Supplies the values of one identity's request as template text, with a shell variable for everything that only the
//! run knew.

use std::cell::RefCell;
use std::convert::Infallible;

use indexmap::IndexMap;
use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use super::sendings::{Purpose, Sending};
use super::step_values::{AS_JSON, StepValues};
use crate::probe::{Headers, Place, RequestValues};
use crate::suite::credential::split_credential;
use crate::suite::{
    CAPTURE_PREFIX, COMPONENT_ENCODE_SET, Declaration, Identity, Leaf, MARKER_PREFIX, Part, Session, Template, UNIQUE,
    reference_name, try_map_json,
};

const MADE_UP: &str = "made-up-credential";

pub struct ShellValues<'r> {
    pub declaration: &'r Declaration,
    pub sending: Sending<'r>,
    pub of_step: StepValues,
    pub identity: &'r Identity,
    pub fabricated: bool,
    /// What each variable that was made up here stands for.
    meanings: RefCell<IndexMap<String, String>>,
    /// The variables that fill a whole JSON value.
    whole_values: RefCell<Vec<Template>>,
}

impl<'r> ShellValues<'r> {
    pub fn new(declaration: &'r Declaration, sending: Sending<'r>, of_step: StepValues) -> Self {
        Self {
            declaration,
            sending,
            of_step,
            identity: &declaration.identities[sending.sender],
            fabricated: sending.purpose == Purpose::FabricatedFinding,
            meanings: RefCell::default(),
            whole_values: RefCell::default(),
        }
    }

    /// Says what a variable stands for, or returns `None` if it is the user's own or the script sets it.
    pub fn meaning_of(&self, variable: &str) -> Option<String> {
        if let Some(line) = self.declaration.concealed.get(variable) {
            let is_auto = self
                .declaration
                .markers()
                .any(|(_, marker)| marker.auto && marker.value == Template::variable(variable));
            return Some(if is_auto { "any marker".to_owned() } else { format!("the secret on line {line}") });
        }
        let of_unique = (variable == UNIQUE).then(|| "a name that is not taken".to_owned());
        of_unique.or_else(|| self.meanings.borrow().get(variable).cloned())
    }

    /// Returns the variable of the capture that the path starts with, which takes the place of the base URL.
    pub fn leading_capture(&self) -> Option<String> {
        self.capture_variable(self.sending.request.path.parts().next().filter(|it| matches!(it, Part::Variable(_)))?)
    }

    fn capture_variable(&self, part: Part<'_>) -> Option<String> {
        let steps = &self.declaration.sequence_of(self.sending.check)?.steps;
        let name = steps.iter().flat_map(|step| step.capture.keys()).find(|name| match part {
            Part::Caller(own) => own == *name && !self.identity.values.contains_key(own),
            _ => part.refers_to(name),
        })?;
        let values = if matches!(part, Part::Caller(_)) { &self.of_step.own } else { &self.of_step.common };
        values.get(name)?.variables().next().map(str::to_owned)
    }

    pub fn filled(&self, template: &Template) -> String {
        self.resolved(template.as_written(), Place::Source).as_written().to_owned()
    }

    /// Writes the payload, without the quotes around each variable that holds JSON itself.
    pub fn json_text(&self, payload: &Value) -> String {
        let unquoted =
            |text: String, whole: &Template| text.replace(&format!("\"{}\"", whole.as_written()), whole.as_written());
        self.whole_values.borrow().iter().fold(payload.to_string(), unquoted)
    }

    pub fn basic(&self) -> Option<Template> {
        let basic = self.identity.basic.as_ref()?;
        let [username, password] =
            [&basic.username, &basic.password].map(|part| if self.fabricated { MADE_UP } else { part.as_written() });
        Template::parse(&format!("{username}:{password}")).ok()
    }

    /// Returns the request's path, with the identity's query credentials added.
    pub fn path(&self) -> Template {
        let mut path = self.resolved(self.sending.request.path.as_written(), Place::Url);
        for (name, value) in &self.identity.query {
            let sign = if path.as_written().contains('?') { '&' } else { '?' };
            path.append(&Template::literal(&format!("{sign}{}=", utf8_percent_encode(name, COMPONENT_ENCODE_SET))));
            path.append(&if self.fabricated { Template::literal(MADE_UP) } else { value.clone() });
        }
        path
    }

    pub fn sender_headers(&self) -> Headers<'r> {
        let credential = |name: &str, real: String| {
            let made_up =
                || split_credential(name, &real).iter().map(|(public, _)| format!("{public}{MADE_UP}")).collect();
            Some(if self.fabricated { made_up() } else { real.clone() })
        };
        let as_written = |template: &Template| template.as_written().to_owned();
        let mut headers =
            Headers::default().with_sender(&self.declaration.target, Some(self.identity), as_written, credential);
        // curl makes this header itself from `-u`.
        headers.0.retain(|(name, _)| self.identity.basic.is_none() || !name.eq_ignore_ascii_case("authorization"));
        headers
    }

    /// Returns a variable that stands for something that the identity's login obtained.
    fn obtained(&self, what: &str, meaning: &str) -> Template {
        if self.fabricated {
            return Template::literal(MADE_UP);
        }
        let name = reference_name(self.sending.sender, what);
        self.meanings.borrow_mut().insert(name.clone(), meaning.to_owned());
        Template::variable(&name)
    }

    /// Fills in the caller's values, and replaces each reference to a marker with the marker's own template.
    fn resolved(&self, written: &str, place: Place) -> Template {
        let mut resolved = Template::default();
        for part in Template::parts_of(written) {
            match part {
                Part::Caller(name) if !self.identity.values.contains_key(name) => {
                    resolved.append(self.of_step.own.get(name).unwrap_or(&Template::variable(name)));
                }
                Part::Caller(name) => {
                    let value = &self.identity.values[name];
                    for part in Template::parts_of(&value.as_str().map_or(value.to_string(), str::to_owned)) {
                        match part {
                            Part::Literal(text) if matches!(place, Place::Url) => resolved
                                .push(Part::Literal(&utf8_percent_encode(text, COMPONENT_ENCODE_SET).to_string())),
                            other => resolved.push(other),
                        }
                    }
                }
                Part::Variable(name) => {
                    match name.strip_prefix(MARKER_PREFIX).and_then(|marker| self.declaration.marker(marker)) {
                        Some(marker) => resolved.append(&marker.value),
                        None => {
                            let name = name.strip_prefix(CAPTURE_PREFIX).unwrap_or(name);
                            resolved.append(self.of_step.common.get(name).unwrap_or(&Template::variable(name)));
                        }
                    }
                }
                literal @ Part::Literal(_) => resolved.push(literal),
            }
        }
        resolved
    }

    /// If the text is one reference and nothing else, returns a caller's number, or the variable with a capture's JSON.
    fn whole_value(&self, written: &str) -> Option<Value> {
        let [part] = Template::parts_of(written).collect::<Vec<_>>()[..] else { return None };
        if let Some(variable) = self.capture_variable(part) {
            let whole = Template::variable(&(variable + AS_JSON));
            self.whole_values.borrow_mut().push(whole.clone());
            return Some(whole.as_written().into());
        }
        let Part::Caller(name) = part else { return None };
        self.identity.values.get(name).filter(|value| value.is_number()).cloned()
    }
}

impl RequestValues for ShellValues<'_> {
    type Error = Infallible;

    fn text(&self, template: &Template, place: Place) -> Result<String, Infallible> {
        Ok(self.resolved(template.as_written(), place).as_written().to_owned())
    }

    fn json(&self, declared: &Value) -> Result<Value, Infallible> {
        try_map_json(declared, |leaf, _| {
            let whole = if let Leaf::Text(written) = leaf { self.whole_value(written) } else { None };
            let text = || Some(self.resolved(leaf.template()?, Place::Encoded).as_written().into());
            Ok(whole.or_else(text).unwrap_or_else(|| leaf.unchanged()))
        })
    }

    fn injected(&self, template: &Template, place: Place) -> Result<String, Infallible> {
        let mut value = Template::default();
        for part in template.parts() {
            match part {
                Part::Variable(name) if name.starts_with(CAPTURE_PREFIX) => value
                    .append(&self.obtained(&name[CAPTURE_PREFIX.len()..], "what its login captures under that name")),
                other => value.push(other),
            }
        }
        self.text(&value, place)
    }

    fn cookies(&self, session: &Session) -> Result<Vec<String>, Infallible> {
        if session.cookie().is_none() && !session.inject.is_empty() {
            return Ok(Vec::new());
        }
        let name = session.cookie().filter(|_| self.fabricated).map(|name| format!("{name}="));
        let mut cookies = Template::literal(&name.unwrap_or_default());
        cookies.append(&self.obtained("cookies", "its cookies after logging in, as NAME=VALUE; NAME=VALUE"));
        Ok(vec![cookies.as_written().to_owned()])
    }

    fn bearer_token(&self) -> Result<String, Infallible> {
        Ok(self.obtained("token", "its token").as_written().to_owned())
    }
}
