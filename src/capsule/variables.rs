//! Gives every private value of a capsule a `VERIDOR_…` name, and says what each one is.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::Display;

use crate::suite::credential::is_credential_like;
use crate::suite::{CAPTURE_PREFIX, MARKER_PREFIX, Part, Selection, Template};
use crate::text::{Name, printable, shortened};

const PREFIX: &str = "VERIDOR_";
/// Veridor's own setting, which is nothing to send.
const RESERVED: &str = "VERIDOR_LEDGER";
/// Their text is shown and never filled in.
const NAMING_KEYS: [&str; 15] = [
    "id",
    "witness",
    "accept_unproven",
    "allows_marker",
    "name",
    "uses",
    "as",
    "contains_marker",
    "excludes_marker",
    "excludes_fields",
    "json_pointer",
    "pointer",
    "establishes",
    "credential_headers",
    "base_url",
];
/// Below these, the keys are the user's.
const FREE_KEYS: [&str; 10] =
    ["json", "form", "headers", "query", "values", "params", "equals", "contains_fields", "markers", "body"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub identity: Option<Name>,
    pub kind: Kind,
    /// Such as `headers.Authorization: Bearer …`.
    #[serde(default)]
    pub used_in: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Marker,
    Credential,
    Value,
}

impl Variable {
    /// Such as `VERIDOR_BOB_TOKEN: a credential of bob (headers.Authorization: Bearer …)`.
    pub fn described(&self) -> String {
        let whose = self.identity.as_ref().map(|identity| format!(" of {identity}")).unwrap_or_default();
        printable(&shortened(&format!("{}: a {}{whose} ({})", self.name, self.kind, self.used_in), 200)).into_owned()
    }
}

pub fn may_be_read(name: &str) -> bool {
    name.starts_with(PREFIX) && name != RESERVED
}

pub fn rename(parts: &mut Value, selection: &Selection<'_>) -> Vec<Variable> {
    let captures = selection.all_sequences().flat_map(|sequence| &sequence.steps).flat_map(|step| step.capture.keys());
    let mut renamer =
        Renamer { selection, captures: captures.collect(), original: parts.to_string(), variables: IndexMap::new() };
    renamer.visit(parts, &mut Vec::new());
    renamer.variables.into_values().collect()
}

struct Renamer<'r> {
    selection: &'r Selection<'r>,
    /// In a check or a sequence, they hide variables of their names.
    captures: HashSet<&'r String>,
    original: String,
    /// By their names in the declaration.
    variables: IndexMap<String, Variable>,
}

impl Renamer<'_> {
    /// `path` has the keys that lead to the value.
    fn visit(&mut self, value: &mut Value, path: &mut Vec<String>) {
        match value {
            Value::String(written) => *written = self.renamed(written, path),
            Value::Array(items) => items.iter_mut().for_each(|item| self.visit(item, path)),
            Value::Object(entries) => {
                let is_named_by_user = path.last().is_some_and(|key| ["identities", "capture"].contains(&&**key))
                    || *path == ["checks", "expect"];
                let is_in_an_identity = path.first().is_some_and(|key| key == "identities");
                // An identity may be named `json` or `headers`.
                let keys = path.iter().skip(if is_in_an_identity { 2 } else { 0 });
                let is_free = keys.clone().any(|key| FREE_KEYS.contains(&&**key));
                let is_json = keys.clone().any(|key| key == "json" || key == "equals");
                for (key, mut child) in std::mem::take(entries) {
                    let key = if is_json { self.renamed(&key, path) } else { key };
                    if is_free || is_named_by_user || !NAMING_KEYS.contains(&&*key) {
                        path.push(key.clone());
                        self.visit(&mut child, path);
                        path.pop();
                    }
                    entries.insert(key, child);
                }
            }
            _ => {}
        }
    }

    fn renamed(&mut self, written: &str, path: &[String]) -> String {
        let sees_captures = matches!(&*path[0], "checks" | "sequences");
        let mut renamed = Template::default();
        for part in Template::parts_of(written) {
            match part {
                Part::Variable(name) if name.starts_with(CAPTURE_PREFIX) || name.starts_with(MARKER_PREFIX) => {
                    renamed.push(part)
                }
                Part::Variable(name) if !(sees_captures && self.captures.contains(&name.to_owned())) => {
                    renamed.push(Part::Variable(self.variable(name, written, path)))
                }
                _ => renamed.push(part),
            }
        }
        renamed.as_written().to_owned()
    }

    fn variable(&mut self, name: &str, written: &str, path: &[String]) -> &str {
        let owner = self
            .selection
            .declaration
            .identities
            .get_key_value(path.get(1).filter(|_| path[0] == "identities").map_or("", |name| name));
        let place = &path[if owner.is_some() { 2 } else { 0 }..];
        let last = place.last().map_or("", |key| key);
        let kind = match owner {
            Some(_) if matches!(&*place[0], "marker" | "markers") => Kind::Marker,
            Some(_) if place[0] == "query" => Kind::Credential,
            Some((_, identity)) if place[0] == "headers" && identity.is_credential_header(last) => Kind::Credential,
            _ if is_credential_like(last)
                || (last == "body" && is_credential_like(name))
                || place.iter().any(|key| key == "inject") =>
            {
                Kind::Credential
            }
            _ => Kind::Value,
        };
        let shown: String =
            Template::parts_of(written).map(|part| if let Part::Literal(text) = part { text } else { "…" }).collect();
        let used_in = if shown == "…" { place.join(".") } else { format!("{}: {shown}", place.join(".")) };
        let found =
            Variable { name: self.new_name(name), identity: owner.map(|(name, _)| name.clone()), kind, used_in };
        let known = self.variables.entry(name.to_owned()).or_insert(found.clone());
        if found.kind < known.kind {
            *known = Variable { name: known.name.clone(), ..found };
        }
        &known.name
    }

    fn new_name(&self, name: &str) -> String {
        if may_be_read(name) {
            return name.to_owned();
        }
        let is_free = |new: &String| {
            may_be_read(new)
                && !self.original.contains(&format!("{{{new}}}"))
                && self.variables.values().all(|known| known.name != *new)
        };
        let mut names = (1..)
            .map(|ordinal| if ordinal == 1 { format!("{PREFIX}{name}") } else { format!("{PREFIX}{name}_{ordinal}") });
        names.find(is_free).unwrap_or_default()
    }
}
