//! Parses YAML into a tree. An alias shares its anchor's nodes, and the expanded size of all aliases is limited.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Parser, Span, StrInput};

use super::error::{ConfigError, ConfigResult};
use super::position::Position;
use super::tree::{Builder, Content, Node, Strictness};
use crate::fs::MIB;

/// The limit on the size of a file with its aliases expanded. A node weighs the length of its text plus `NODE_WEIGHT`.
const MAX_WEIGHT: u64 = 256 * MIB;
const NODE_WEIGHT: u64 = 16;

/// Returns `None` for an empty file.
pub fn parse<'t>(text: &'t str, builder: Builder<'t>) -> ConfigResult<Option<Node<'t>>> {
    let parser = Parser::new_from_str(text);
    let mut reader = Reader { parser, builder, anchors: HashMap::new(), weight: 0, deepest: 0 };
    let mut root = None;
    while let Some((event, span)) = reader.next_event()? {
        if !event.is_node() {
            continue;
        }
        let node = reader.node(event, span, 0)?;
        if !node.is_null() && root.replace(node).is_some() {
            return Err(ConfigError::new(
                position(span),
                "a second YAML document starts here",
                "keep one document in a file, and remove the --- line",
            ));
        }
    }
    Ok(root)
}

#[derive(Clone, Copy)]
struct Anchored<'t> {
    content: Content<'t>,
    weight: u64,
    height: usize,
}

struct Reader<'t> {
    parser: Parser<'t, StrInput<'t>>,
    builder: Builder<'t>,
    anchors: HashMap<usize, Anchored<'t>>,
    /// The weight of everything read so far, with aliases expanded.
    weight: u64,
    deepest: usize,
}

impl<'t> Reader<'t> {
    fn next_event(&mut self) -> ConfigResult<Option<(Event<'t>, Span)>> {
        self.parser.next_event().transpose().map_err(|error| {
            let at = position(Span::empty(*error.marker()));
            if *error.kind() == ErrorKind::RecursionLimitExceeded {
                return self.builder.too_deep(at);
            }
            ConfigError::new(
                at,
                format!("this is not valid YAML: {}", error.info()),
                "check the indentation, and put quotes around a value with `: `, `#`, `*` or brackets in it",
            )
        })
    }

    /// `depth` counts the lists and maps around the node.
    fn node(&mut self, event: Event<'t>, span: Span, depth: usize) -> ConfigResult<Node<'t>> {
        let at = position(span);
        if self.builder.strictness == Strictness::Strict && event.tag().is_some_and(|tag| tag.is_custom()) {
            return Err(ConfigError::new(
                at,
                "a configuration has no use for a YAML tag",
                "put quotes around a value that starts with `!`; read the environment with ${NAME}",
            ));
        }
        let anchor = event.anchor_id();
        let is_string = event.tag().is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
        let weight_before = self.weight;
        let deepest_before = std::mem::replace(&mut self.deepest, depth);
        let content = match event {
            Event::Scalar { value, style, .. } => {
                self.grow(at, value.len() as u64, depth)?;
                let text = match value {
                    Cow::Borrowed(text) => text,
                    Cow::Owned(text) => self.builder.arena.alloc_str(&text),
                };
                if style.is_plain() && !is_string { Content::Plain(text) } else { Content::Quoted(text) }
            }
            Event::SequenceStart { .. } => {
                let first_child = self.children(at, depth + 1)?;
                self.builder.close_list(first_child)
            }
            Event::MappingStart { .. } => {
                let first_child = self.children(at, depth + 1)?;
                self.builder.close_map(first_child)?
            }
            alias => self.alias(alias.alias_id(), at, depth)?,
        };
        if let Some(id) = anchor {
            let (weight, height) = (self.weight - weight_before, self.deepest - depth);
            self.anchors.insert(id, Anchored { content, weight, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(Node { at, content })
    }

    /// Reads to the end of a list or map, and returns where its children start in the builder.
    fn children(&mut self, at: Position, depth: usize) -> ConfigResult<usize> {
        self.grow(at, 0, depth)?;
        let first_child = self.builder.children.len();
        while let Some((event, span)) = self.next_event()? {
            if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
                break;
            }
            let child = self.node(event, span, depth)?;
            self.builder.children.push(child);
        }
        Ok(first_child)
    }

    fn alias(&mut self, anchor: Option<usize>, at: Position, depth: usize) -> ConfigResult<Content<'t>> {
        let anchored = anchor.and_then(|id| self.anchors.get(&id)).copied();
        let anchored = anchored
            .ok_or_else(|| ConfigError::new(at, "this alias refers to the value that holds it", "remove the alias"))?;
        self.grow(at, anchored.weight, depth + anchored.height)?;
        Ok(anchored.content)
    }

    fn grow(&mut self, at: Position, weight: u64, depth: usize) -> ConfigResult<()> {
        self.weight += weight + NODE_WEIGHT;
        self.deepest = self.deepest.max(depth);
        if self.weight > MAX_WEIGHT {
            return Err(ConfigError::new(
                at,
                format!("with its aliases expanded, the file passes the limit of {} MiB", MAX_WEIGHT / MIB),
                "use fewer aliases of aliases, or split the file",
            ));
        }
        if depth > self.builder.max_depth() { Err(self.builder.too_deep(at)) } else { Ok(()) }
    }
}

fn position(span: Span) -> Position {
    let on_one_line = span.start.line() == span.end.line();
    Position {
        line: span.start.line() as u32,
        column: span.start.col() as u32 + 1,
        width: if on_one_line { span.len().max(1) as u32 } else { 1 },
    }
}
