//! Collects every secret of a file, so that the declaration holds only references to them.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::credential::is_credential_like;
use super::known_secrets::KnownSecrets;
use super::scalars;
use super::secret::{Secret, Values};
use super::secret_text::{MIN_KNOWN_SECRET_LENGTH, is_recognisable};
use super::template::{CAPTURE_PREFIX, MARKER_PREFIX, Part, Template, TemplateScope, UNIQUE, is_variable_name};
use crate::syntax::{ConfigError, ConfigResult, Position};

pub type Environment<'e> = &'e dyn Fn(&str) -> Option<String>;

/// The parts of the name that a literal secret's reference gets, as in `VERIDOR_<OWNER>_<WHAT>`.
#[derive(Clone, Copy)]
pub struct SecretName<'l> {
    pub owner: &'l str,
    pub what: &'l str,
    pub at: Position,
}

pub struct SecretExtractor<'e> {
    pub scope: TemplateScope,
    marker_names: Vec<String>,
    environment: Environment<'e>,
    values: Values,
    unset: IndexMap<String, Position>,
    /// The first secret that is written as `$NAME`, without braces, although the environment has a variable `NAME`.
    unbraced: Option<(String, Position)>,
    concealed: IndexMap<String, u32>,
    /// The `VERIDOR_…` names that the file itself reads from the environment.
    reserved: HashSet<&'e str>,
    /// The names in each `{caller.NAME}` that is used where a secret belongs.
    secret_caller_values: HashSet<String>,
    /// The markers and credentials of identities, and the secrets that an earlier pass over the file discovered.
    known: KnownSecrets,
    /// The other secrets found so far. Earlier text may repeat them, and only a second pass can hide them there.
    discovered: IndexSet<String>,
}

/// What the extractor has collected once the whole file is read.
pub struct ExtractedSecrets {
    pub values: Values,
    /// The `VERIDOR_…` names that stand for secrets written in the file, each with its line.
    pub concealed: IndexMap<String, u32>,
    pub known: KnownSecrets,
    pub discovered: Vec<Secret>,
}

impl<'e> SecretExtractor<'e> {
    pub fn new(environment: Environment<'e>, file_text: &'e str, discovered: &[Secret]) -> Self {
        let reserved = file_text
            .match_indices("VERIDOR_")
            .filter(|(start, _)| file_text[..*start].trim_end_matches(' ').ends_with("${"))
            .filter_map(|(start, _)| file_text[start..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next())
            .collect();
        let mut known = KnownSecrets::default();
        discovered.iter().for_each(|secret| known.add(secret.clone(), None));
        Self {
            scope: TemplateScope::default(),
            marker_names: Vec::new(),
            environment,
            values: Values::default(),
            unset: IndexMap::new(),
            unbraced: None,
            concealed: IndexMap::new(),
            reserved,
            secret_caller_values: HashSet::new(),
            known,
            discovered: IndexSet::new(),
        }
    }

    /// Parses the text and reads the names in it from the environment.
    pub fn template(&mut self, written: &str, at: Position) -> ConfigResult<Template> {
        let template = scalars::template(written, at)?;
        for part in template.parts() {
            match part {
                Part::Variable(name) => self.look_up(name, at)?,
                Part::Caller(_) if !self.scope.allows_caller => {
                    return Err(ConfigError::new(
                        at,
                        "`{caller.…}` is filled only in a request",
                        "write the value itself here",
                    ));
                }
                Part::Caller(_) | Part::Literal(_) => {}
            }
        }
        Ok(template)
    }

    /// Parses one value of a request. It is concealed whole if `is_secret`, and otherwise only the secrets in it are.
    pub fn field(&mut self, written: &str, is_secret: bool, secret_name: SecretName<'_>) -> ConfigResult<Template> {
        let template = self.template(written, secret_name.at)?;
        let template = self.conceal_recognised(template, secret_name);
        Ok(if is_secret { self.conceal(&template, secret_name) } else { template })
    }

    fn look_up(&mut self, name: &str, at: Position) -> ConfigResult<()> {
        if let Some(marker) = name.strip_prefix(MARKER_PREFIX) {
            let known = self.marker_names.iter().map(String::as_str);
            return if known.clone().any(|known| known == marker) {
                Ok(())
            } else {
                Err(ConfigError::unknown(at, "marker", marker, known))
            };
        }
        if let Some(capture) = name.strip_prefix(CAPTURE_PREFIX).or(self.scope.shadowing.contains(name).then_some(name))
        {
            return if self.scope.assigned.contains(capture) {
                Ok(())
            } else {
                Err(ConfigError::new(
                    at,
                    format!("nothing before this captures `{capture}`"),
                    "add it to the `capture` of an earlier step",
                ))
            };
        }
        if name == UNIQUE {
            let misplaced = || ConfigError::new(at, "`${unique}` is filled only in a request", "write a name here");
            return self.scope.allows_caller.then_some(()).ok_or_else(misplaced);
        }
        if self.values.get(name).is_none() {
            match (self.environment)(name).filter(|value| !value.trim().is_empty()) {
                Some(value) => self.values.insert(name, Secret::new(value)),
                None => _ = self.unset.entry(name.to_owned()).or_insert(at),
            }
        }
        Ok(())
    }

    /// Makes `${marker:NAME}` refer to the marker, and hides the marker's value wherever else it is written out.
    pub fn declare_marker(&mut self, name: &str, reference: &Template) {
        self.marker_names.push(name.to_owned());
        if let Some(value) = self.resolve(reference) {
            self.values.insert(&format!("{MARKER_PREFIX}{name}"), value);
        }
        self.remember(reference);
    }

    /// Fills the template, or returns `None` if a variable in it is unset. `finish` reports unset variables.
    pub fn resolve(&self, template: &Template) -> Option<Secret> {
        let all_set = template.variables().all(|name| !self.unset.contains_key(name));
        all_set.then(|| self.values.fill(template))
    }

    pub fn values(&self) -> &Values {
        &self.values
    }

    /// Replaces each literal of the template with a reference, except the `name=` and punctuation around references.
    pub fn conceal(&mut self, template: &Template, secret_name: SecretName<'_>) -> Template {
        let has_variables = template.parts().any(|part| !matches!(part, Part::Literal(_)));
        let mut concealed = Template::default();
        let mut literal = String::new();
        for part in template.parts().map(Some).chain([None]) {
            if let Some(Part::Literal(text)) = part {
                literal.push_str(text);
                continue;
            }
            if literal.is_empty() || (has_variables && only_joins_references(&literal, secret_name.what)) {
                concealed.push(Part::Literal(&literal));
            } else {
                concealed.push(Part::Variable(&self.store(&literal, secret_name)));
            }
            literal.clear();
            match part {
                Some(Part::Caller(name)) => _ = self.secret_caller_values.insert(name.to_owned()),
                Some(Part::Variable(name)) => {
                    self.values.get(name).cloned().inspect(|value| self.discover(secret_name.what, value.expose()));
                }
                _ => {}
            }
            if let Some(variable) = part {
                concealed.push(variable);
            }
        }
        concealed
    }

    pub fn conceal_number(&mut self, number: &serde_json::Number, secret_name: SecretName<'_>) -> Template {
        let name = self.store(&number.to_string(), secret_name);
        self.values.mark_as_number(&name);
        Template::variable(&name)
    }

    pub fn is_secret_caller_value(&self, name: &str) -> bool {
        self.secret_caller_values.contains(name)
    }

    fn remember(&mut self, reference: &Template) {
        if let Some(value) = self.resolve(reference) {
            self.known.add(value, Some(reference.clone()));
        }
    }

    pub fn remember_credential(&mut self, template: &Template) {
        for name in template.variables() {
            if self.values.get(name).is_some_and(|value| value.expose().len() >= MIN_KNOWN_SECRET_LENGTH) {
                self.remember(&Template::variable(name));
            }
        }
    }

    /// Remembers a secret found under this name, if it is distinctive enough to be hidden wherever it recurs.
    pub fn discover(&mut self, name: &str, secret: &str) {
        if is_recognisable(name, secret) {
            self.discovered.insert(secret.to_owned());
        }
    }

    pub fn discover_however_short(&mut self, secret: &str) {
        self.discovered.insert(secret.to_owned());
    }

    /// Replaces with references the known secrets in the template, and those that it reveals by name or shape.
    pub fn conceal_recognised(&mut self, template: Template, secret_name: SecretName<'_>) -> Template {
        let mut concealed = Template::default();
        for part in template.parts() {
            let Part::Literal(text) = part else {
                concealed.push(part);
                continue;
            };
            let found = self.known.find(text).into_iter().map(|(range, known)| {
                let exact = known.filter(|known| *known.value.expose() == text[range.clone()]);
                (range, exact.and_then(|known| known.reference.clone()))
            });
            let mut copied = 0;
            for (range, reference) in found.collect::<Vec<_>>() {
                // A `$` just before the reference would escape it.
                let kept = text[copied..range.start].trim_end_matches('$');
                let secret = &text[copied + kept.len()..range.end];
                concealed.push(Part::Literal(kept));
                match reference.filter(|_| secret.len() == range.len()) {
                    Some(reference) => concealed.append(&reference),
                    None => concealed.push(Part::Variable(&self.store(secret, secret_name))),
                }
                copied = range.end;
            }
            concealed.push(Part::Literal(&text[copied..]));
        }
        concealed
    }

    /// Masks the secrets in a name, or in other text that is shown but never sent.
    pub fn mask(&self, text: &str) -> String {
        self.known.mask(text)
    }

    pub fn holds_a_known_secret(&self, text: &str) -> bool {
        self.known.occur_in(text)
    }

    /// Keeps a file's bytes for sending. Returns references to the known secrets in it, or `None` if it holds none.
    pub fn keep_file(&mut self, path: &str, bytes: Vec<u8>) -> Option<Template> {
        let text = String::from_utf8_lossy(&bytes);
        let found = self.known.find_known(&text);
        let references: IndexSet<&str> =
            found.iter().filter_map(|(_, known)| Some((*known)?.reference.as_ref()?.as_written())).collect();
        let holds = Template::parse(&Vec::from_iter(references).join(" ")).ok().filter(|_| !found.is_empty());
        self.values.files.insert(path.to_owned(), bytes);
        holds
    }

    /// Fills the text if the environment has all its variables. Unlike `template`, this does not make them required.
    pub fn peek(&self, written: &str) -> Option<String> {
        let part = |part| match part {
            Part::Literal(text) => Some(text.to_owned()),
            Part::Variable(name) => (self.environment)(name),
            Part::Caller(_) => None,
        };
        Template::parts_of(written).map(part).collect()
    }

    pub fn finish(self, needs_values: bool) -> ConfigResult<ExtractedSecrets> {
        if let Some((name, at)) = self.unbraced {
            let cause = format!("`${name}` would be sent as it is written, since a reference needs braces");
            return Err(ConfigError::new(at, cause, format!("write ${{{name}}}")));
        }
        let Some((_, &first_use)) = self.unset.first().filter(|_| needs_values) else {
            let discovered = self.discovered.into_iter().map(Secret::new).collect();
            return Ok(ExtractedSecrets {
                values: self.values,
                concealed: self.concealed,
                known: self.known,
                discovered,
            });
        };
        let names: Vec<String> = self.unset.into_keys().collect();
        Err(ConfigError::new(
            first_use,
            format!("unset or empty in the environment: {}", names.join(", ")),
            "export each of them before running veridor, or pass --env-file",
        ))
    }

    fn store(&mut self, secret: &str, secret_name: SecretName<'_>) -> String {
        let is_set = |name: &&str| is_variable_name(name) && (self.environment)(name).is_some();
        if let Some(name) = secret.trim().strip_prefix('$').filter(is_set) {
            self.unbraced.get_or_insert((name.to_owned(), secret_name.at));
        }
        self.discover(secret_name.what, secret);
        let stem = reference_name(secret_name.owner, secret_name.what);
        let mut name = stem.clone();
        let mut ordinal = 1;
        while self.concealed.contains_key(&name) || self.reserved.contains(name.as_str()) {
            // After the first few, skip ahead instead of counting through every name taken.
            ordinal = if ordinal < 16 { ordinal + 1 } else { ordinal.max(self.concealed.len()) + 1 };
            name = format!("{stem}_{ordinal}");
        }
        self.values.insert(&name, Secret::new(secret.to_owned()));
        self.concealed.insert(name.clone(), secret_name.at.line);
        name
    }
}

/// Returns a variable name such as `VERIDOR_BOB_AUTHORIZATION`.
pub fn reference_name(owner: &str, what: &str) -> String {
    let words = format!("VERIDOR {owner} {what}").to_ascii_uppercase();
    words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Whether a literal only joins or completes references, as `", user="` does in `token="${TOKEN}", user="${USER}"`,
/// and the domain in `${USER}@example.com`.
fn only_joins_references(literal: &str, what: &str) -> bool {
    let word = literal.trim_matches([' ', ',', ';', ':', '"']);
    let is_a_domain = |text: &str| text.contains('.') && text.chars().all(|c| c.is_alphanumeric() || ".-".contains(c));
    word.is_empty()
        || (word.strip_prefix('@').is_some_and(is_a_domain) && !is_credential_like(what))
        || word
            .strip_suffix('=')
            .is_some_and(|name| name.len() <= 12 && name.chars().all(|c| c.is_ascii_lowercase() || c == '_'))
}
