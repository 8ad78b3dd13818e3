//! JSON to the tree. The YAML parser could read it too, but takes four times as long.

use std::borrow::Cow;
use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::tree::{self, Content, MAX_DEPTH, Node};
use crate::suite::declaration::Position;
use crate::suite::error::{ConfigError, ConfigResult};
use crate::suite::excerpt::line_at;

/// The text's comments are blanked already.
pub fn parse(text: &str) -> ConfigResult<Node<'_>> {
    let root: &RawValue = serde_json::from_str(text).map_err(|error| syntax_error(&error, text))?;
    Reader { unread: text, line: 1, column: 1 }.node(root.get(), 0)
}

fn syntax_error(error: &serde_json::Error, text: &str) -> ConfigError {
    let mut at = Position::from([error.line() as u32, 1, 1]);
    let line = line_at(text, at).unwrap_or_default();
    at.column = line.char_indices().take_while(|(offset, _)| *offset < error.column()).count().max(1) as u32;
    invalid(at, error)
}

fn invalid(at: Position, error: &serde_json::Error) -> ConfigError {
    ConfigError::new(
        at,
        format!("this is not valid JSON: {}", error.to_string().split(" at line ").next().unwrap_or_default()),
        "correct the syntax here or just before; a YAML file needs the extension .yaml",
    )
}

/// Serde gives no positions, but a raw value is a slice of the text. Values are visited in the order written.
struct Reader<'t> {
    unread: &'t str,
    line: u32,
    column: u32,
}

impl<'t> Reader<'t> {
    fn node(&mut self, raw: &'t str, depth: usize) -> ConfigResult<Node<'t>> {
        let is_nested = raw.starts_with(['{', '[']);
        let at = self.advance_to(raw, if is_nested { 1 } else { raw.chars().count() });
        let content = match raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(text) if !text.contains('\\') => Content::Quoted(text.into()),
            Some(_) => Content::Quoted(Cow::Owned(serde_json::from_str(raw).map_err(|error| invalid(at, &error))?)),
            None if !is_nested => Content::Plain(raw.into()),
            None if depth >= MAX_DEPTH => return Err(tree::too_deep(at)),
            None => {
                let children = serde_json::Deserializer::from_str(raw)
                    .deserialize_any(Children)
                    .map_err(|error| invalid(at, &error))?;
                let mut nodes = Vec::with_capacity(children.len());
                for child in children {
                    nodes.push(self.node(child.get(), depth + 1)?);
                }
                if raw.starts_with('[') {
                    Content::List(nodes.into())
                } else {
                    Content::Map(tree::entries(nodes)?.into())
                }
            }
        };
        Ok(Node { at, content })
    }

    fn advance_to(&mut self, raw: &str, width: usize) -> Position {
        let passed;
        (passed, self.unread) = self.unread.split_at(raw.as_ptr().addr() - self.unread.as_ptr().addr());
        for character in passed.chars() {
            (self.line, self.column) =
                if character == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        }
        Position { line: self.line, column: self.column, width: width as u32 }
    }
}

/// A list's items, or a map's keys and values in turn.
struct Children;

impl<'t> Visitor<'t> for Children {
    type Value = Vec<&'t RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'t>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'t>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut children = Vec::with_capacity(8);
        while let Some((key, value)) = entries.next_entry()? {
            children.extend::<[&RawValue; 2]>([key, value]);
        }
        Ok(children)
    }
}
