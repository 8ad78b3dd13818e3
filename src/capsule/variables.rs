//! Gives every private value of a capsule a `VERIDOR_…` name, and says what each one is.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::suite::credential::is_credential_like;
use crate::suite::file::File;
use crate::suite::{MARKER, Part, Selection, Template, UNIQUE, UUID, is_variable_name};
use crate::text::{Name, printable, shortened};

const PREFIX: &str = "VERIDOR_";
/// This variable configures Veridor itself, so a capsule may not read it.
const RESERVED: &str = "VERIDOR_LEDGER";

#[derive(Clone, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub identity: Option<Name>,
    pub kind: Kind,
    /// Where the variable is used, such as `headers.Authorization: Bearer …`.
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
    /// Returns a line such as `VERIDOR_BOB_TOKEN: a credential of bob (headers.Authorization: Bearer …)`.
    pub fn described(&self) -> String {
        let whose = self.identity.as_ref().map(|identity| format!(" of {identity}")).unwrap_or_default();
        printable(&shortened(&format!("{}: a {}{whose} ({})", self.name, self.kind, self.used_in), 200)).into_owned()
    }
}

pub fn may_be_read(name: &str) -> bool {
    name.starts_with(PREFIX) && name != RESERVED
}

/// Renames the variables in the suite's templates, and returns those that the capsule's recipient must set.
pub fn rename(suite: &mut File, selection: &Selection<'_>) -> Vec<Variable> {
    let mut taken = HashSet::new();
    suite.map_templates(|written, _| {
        Template::with_variables_renamed(written, |name| {
            let name = selection.declaration.aliases.get(name).map_or(name, |first| first);
            taken.insert(name.to_owned());
            Some(name.to_owned())
        })
    });
    let captures = selection.all_sequences().flat_map(|sequence| &sequence.steps).flat_map(|step| step.capture.keys());
    let marker = selection.all_sequences().any(|sequence| sequence.owner.is_some()).then_some([MARKER, UUID]);
    let captures: HashSet<&str> = captures.map(String::as_str).chain(marker.into_iter().flatten()).collect();
    let mut renamer = Renamer { selection, taken, variables: IndexMap::new() };
    suite.map_templates(|written, path| {
        // In a check or a sequence, a capture hides a variable of its name. `verify` never fills the base URL.
        let sees_captures = matches!(&*path[0], "checks" | "sequences");
        Template::with_variables_renamed(written, |name| {
            let is_captured = sees_captures && captures.contains(name);
            (is_variable_name(name) && name != UNIQUE && !is_captured && path != ["target", "base_url"])
                .then(|| renamer.variable(name, written, path).to_owned())
        })
    });
    renamer.variables.into_values().collect()
}

struct Renamer<'r> {
    selection: &'r Selection<'r>,
    /// The variable names that the templates had before renaming, which a new name must not collide with.
    taken: HashSet<String>,
    /// The variables found so far, by their names in the declaration.
    variables: IndexMap<String, Variable>,
}

impl Renamer<'_> {
    /// Notes where a variable is used, and returns its new name. `path` is the keys that lead to the template.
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
        // Only this variable becomes `…`, so that a part of a value is not taken for the whole.
        let show = |part| match part {
            Part::Literal(text) => text.to_owned(),
            Part::Variable(own) if own == name => "…".to_owned(),
            Part::Variable(other) if is_variable_name(other) => "${another variable}".to_owned(),
            Part::Variable(other) => format!("${{{other}}}"),
            Part::Caller(value) => format!("{{caller.{value}}}"),
        };
        let shown: String = Template::parts_of(written).map(show).collect();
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
            may_be_read(new) && !self.taken.contains(new) && self.variables.values().all(|known| known.name != *new)
        };
        let mut names = (1..)
            .map(|ordinal| if ordinal == 1 { format!("{PREFIX}{name}") } else { format!("{PREFIX}{name}_{ordinal}") });
        names.find(is_free).unwrap_or_default()
    }
}
