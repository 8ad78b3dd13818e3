//! Text with `${NAME}` and `{caller.NAME}` references, kept as written until a request is sent.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::text::Name;

pub const CAPTURE_PREFIX: &str = "capture.";
pub const MARKER_PREFIX: &str = "marker:";
/// In a sequence with an owner, `${marker}` is a marker that the run makes for that step and sender.
pub const MARKER: &str = "marker";
/// In such a sequence, `${uuid}` is a new UUID in each request.
pub const UUID: &str = "uuid";
/// `${unique}` is a name that the run makes up.
pub const UNIQUE: &str = "unique";
const CALLER_OPENING: &str = "{caller.";
/// The dot is doubled, not the brace, since `{{caller.id}}` is a reference inside braces.
const ESCAPED_CALLER_OPENING: &str = "{caller..";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Template(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part<'t> {
    Literal(&'t str),
    /// An environment variable, unless the name is `unique` or that of a capture or a marker.
    Variable(&'t str),
    /// One of the sending identity's `values`.
    Caller(&'t str),
}

impl Part<'_> {
    /// Whether this is `${NAME}` or `${capture.NAME}` for the capture of that name.
    pub fn refers_to(self, capture: &str) -> bool {
        matches!(self, Self::Variable(name) if name.strip_prefix(CAPTURE_PREFIX).unwrap_or(name) == capture)
    }
}

/// What the template being read may refer to, besides the environment and markers.
#[derive(Default)]
pub struct TemplateScope {
    /// Whether `{caller.NAME}` and `${unique}` are allowed, as they are in a request.
    pub allows_caller: bool,
    /// Whether the template is in a sequence, where a capture's JSONPath may use earlier captures.
    pub is_of_a_sequence: bool,
    /// The names of a sequence's captures. They shadow environment variables even before they are assigned.
    pub shadowing: HashSet<String>,
    /// The captures that earlier steps have assigned.
    pub assigned: HashSet<String>,
    /// The captures of earlier shared steps, each with the identities that have their own as `{caller.NAME}`.
    pub senders_own: HashMap<String, Vec<Name>>,
}

impl TemplateScope {
    /// Whether the identity has its own capture of this name.
    pub fn is_senders_own(&self, capture: &str, identity: &Name) -> bool {
        self.senders_own.get(capture).is_some_and(|senders| senders.contains(identity))
    }
}

#[derive(Debug)]
pub struct MalformedReference;

impl Template {
    pub fn parse(written: &str) -> Result<Self, MalformedReference> {
        let mut rest = written;
        while !rest.is_empty() {
            (_, rest) = split_first(rest)?;
        }
        Ok(Self(written.to_owned()))
    }

    /// Splits text that was validated when the file was loaded, such as a string inside a declared JSON value.
    pub fn parts_of(written: &str) -> impl Iterator<Item = Part<'_>> {
        let mut rest = written;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let part;
            (part, rest) = split_first(rest).unwrap_or((Part::Literal(rest), ""));
            Some(part)
        })
    }

    pub fn variable(name: &str) -> Self {
        Self(format!("${{{name}}}"))
    }

    pub fn literal(text: &str) -> Self {
        let mut template = Self::default();
        template.push(Part::Literal(text));
        template
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        Self::parts_of(&self.0)
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.parts().filter_map(|part| match part {
            Part::Variable(name) => Some(name),
            Part::Literal(_) | Part::Caller(_) => None,
        })
    }

    pub fn push(&mut self, part: Part<'_>) {
        match part {
            // Nearly all text has nothing to escape, and setting up the searches below would be most of its cost.
            Part::Literal(text) if !text.contains('{') => self.0.push_str(text),
            Part::Literal(text) => {
                for (index, piece) in text.split("${").enumerate() {
                    self.0.push_str(if index == 0 { "" } else { "$${" });
                    self.0.push_str(&piece.replace(CALLER_OPENING, ESCAPED_CALLER_OPENING));
                }
            }
            Part::Variable(name) => self.0.extend(["${", name, "}"]),
            Part::Caller(name) => self.0.extend([CALLER_OPENING, name, "}"]),
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.0.push_str(&other.0);
    }

    /// Returns the text with its variables renamed. A name stays if `rename` returns `None`.
    pub fn with_variables_renamed(written: &str, mut rename: impl FnMut(&str) -> Option<String>) -> String {
        let mut renamed = Self::default();
        for part in Self::parts_of(written) {
            let new_name = if let Part::Variable(name) = part { rename(name) } else { None };
            renamed.push(new_name.as_deref().map_or(part, Part::Variable));
        }
        renamed.0
    }

    pub fn as_written(&self) -> &str {
        &self.0
    }
}

fn split_first(text: &str) -> Result<(Part<'_>, &str), MalformedReference> {
    if let Some(rest) = text.strip_prefix("$${") {
        return Ok((Part::Literal("${"), rest));
    }
    if let Some(reference) = text.strip_prefix("${") {
        let (name, rest) = reference.split_once('}').ok_or(MalformedReference)?;
        let name = name.trim();
        let is_valid =
            name.starts_with(MARKER_PREFIX) || is_variable_name(name.strip_prefix(CAPTURE_PREFIX).unwrap_or(name));
        return if is_valid { Ok((Part::Variable(name), rest)) } else { Err(MalformedReference) };
    }
    if let Some(rest) = text.strip_prefix(ESCAPED_CALLER_OPENING) {
        return Ok((Part::Literal(CALLER_OPENING), rest));
    }
    if let Some(reference) = text.strip_prefix(CALLER_OPENING) {
        return reference.split_once('}').map(|(name, rest)| (Part::Caller(name), rest)).ok_or(MalformedReference);
    }
    let mut braces = memchr::memchr_iter(b'{', text.as_bytes()).map(|offset| text.split_at(offset));
    let end = braces.find_map(|(before, after)| {
        let opening = ["$$", "$"].into_iter().find(|dollars| before.ends_with(dollars));
        opening.or(after.starts_with(CALLER_OPENING).then_some("")).map(|dollars| before.len() - dollars.len())
    });
    let (literal, rest) = text.split_at(end.unwrap_or(text.len()));
    Ok((Part::Literal(literal), rest))
}

pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doubled_dollar_is_a_literal() {
        let template = Template::parse("a$${b}${C}$5").unwrap();
        let parts: Vec<_> = template.parts().collect();
        assert_eq!(
            parts,
            [Part::Literal("a"), Part::Literal("${"), Part::Literal("b}"), Part::Variable("C"), Part::Literal("$5"),]
        );
    }

    #[test]
    fn a_doubled_dot_is_a_literal() {
        let parts = |written| Template::parts_of(written).collect::<Vec<_>>();
        assert_eq!(parts("{{caller..a}}"), [Part::Literal("{"), Part::Literal("{caller."), Part::Literal("a}}")]);
        assert_eq!(parts("{{caller.a}}"), [Part::Literal("{"), Part::Caller("a"), Part::Literal("}")]);
    }

    #[test]
    fn any_text_can_be_a_literal() {
        for text in ["{caller.a}", "{caller..a}", "${caller.a}", "$${a}{caller.", "${A}", "$"] {
            let literal = Template::parse(Template::literal(text).as_written()).unwrap();
            let spelt = literal.parts().map(|part| if let Part::Literal(text) = part { text } else { "?" });
            assert_eq!(spelt.collect::<String>(), text);
        }
    }

    #[test]
    fn shell_syntax_is_not_a_reference() {
        for written in ["${A:-b}", "${", "${}", "${1A}", "x${A"] {
            assert!(Template::parse(written).is_err(), "{written}");
        }
    }
}
