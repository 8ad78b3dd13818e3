//! The document as a tree, with aliases and merge keys applied and its size bounded.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{Event, Parser, ScanError, Span, StrInput};

use crate::suite::declaration::Position;
use crate::suite::error::{ConfigError, ConfigResult, quoted};
use crate::text::MIB;

pub const MAX_DEPTH: usize = 64;
/// What aliases may expand to, counting each value's text and `NODE_WEIGHT`.
const MAX_WEIGHT: u64 = 256 * MIB;
const NODE_WEIGHT: u64 = 16;

#[derive(Clone)]
pub struct Node<'t> {
    pub at: Position,
    pub content: Content<'t>,
}

#[derive(Clone)]
pub enum Content<'t> {
    Plain(Cow<'t, str>),
    Quoted(Cow<'t, str>),
    List(Rc<[Node<'t>]>),
    Map(Rc<[(Node<'t>, Node<'t>)]>),
}

impl Node<'_> {
    pub fn scalar(&self) -> Option<&str> {
        match &self.content {
            Content::Plain(text) | Content::Quoted(text) => Some(text),
            Content::List(_) | Content::Map(_) => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Plain(text) if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }
}

pub fn parse(text: &str) -> ConfigResult<Node<'_>> {
    let mut builder = Builder { parser: Parser::new_from_str(text), anchors: HashMap::new(), weight: 0, deepest: 0 };
    let mut root = None;
    while let Some(next) = builder.parser.next_event() {
        let (event, span) = next.map_err(syntax_error)?;
        if !event.is_node() {
            continue;
        }
        let node = builder.node(event, span, 0)?;
        if !node.is_null() && root.replace(node).is_some() {
            return Err(ConfigError::new(
                position(span),
                "a second YAML document starts here",
                "keep one document in a file, and remove the --- line",
            ));
        }
    }
    root.ok_or_else(|| {
        ConfigError::unplaced(
            "the file is empty",
            "a suite declares a `target`, `identities` and `checks`, and a recipe its `build`",
        )
    })
}

struct Anchored<'t> {
    node: Node<'t>,
    weight: u64,
    height: usize,
}

struct Builder<'t> {
    parser: Parser<'t, StrInput<'t>>,
    anchors: HashMap<usize, Anchored<'t>>,
    weight: u64,
    deepest: usize,
}

impl<'t> Builder<'t> {
    /// `depth` counts the lists and maps around the node.
    fn node(&mut self, event: Event<'t>, span: Span, depth: usize) -> ConfigResult<Node<'t>> {
        let at = position(span);
        if event.tag().is_some_and(|tag| tag.is_custom()) {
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
                if style.is_plain() && !is_string { Content::Plain(value) } else { Content::Quoted(value) }
            }
            Event::SequenceStart { .. } => Content::List(self.children(at, depth + 1)?.into()),
            Event::MappingStart { .. } => Content::Map(entries(self.children(at, depth + 1)?)?.into()),
            alias => {
                let anchored = alias.alias_id().and_then(|id| self.anchors.get(&id)).ok_or_else(|| {
                    ConfigError::new(at, "this alias refers to the value that holds it", "remove the alias")
                })?;
                let content = anchored.node.content.clone();
                self.grow(at, anchored.weight, depth + anchored.height)?;
                content
            }
        };
        let node = Node { at, content };
        if let Some(id) = anchor {
            let anchored =
                Anchored { node: node.clone(), weight: self.weight - weight_before, height: self.deepest - depth };
            self.anchors.insert(id, anchored);
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn children(&mut self, at: Position, depth: usize) -> ConfigResult<Vec<Node<'t>>> {
        self.grow(at, 0, depth)?;
        let mut children = Vec::new();
        while let Some(next) = self.parser.next_event() {
            let (event, span) = next.map_err(syntax_error)?;
            if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
                break;
            }
            children.push(self.node(event, span, depth)?);
        }
        Ok(children)
    }

    fn grow(&mut self, at: Position, weight: u64, depth: usize) -> ConfigResult<()> {
        self.weight += weight + NODE_WEIGHT;
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        if self.weight > MAX_WEIGHT {
            return Err(ConfigError::new(
                at,
                format!("with its aliases expanded, the file passes the limit of {} MiB", MAX_WEIGHT / MIB),
                "use fewer aliases of aliases, or split the suite",
            ));
        }
        Ok(())
    }
}

pub fn entries(children: Vec<Node<'_>>) -> ConfigResult<Vec<(Node<'_>, Node<'_>)>> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        match (&key.content, &value.content) {
            (Content::Plain(text), Content::List(maps)) if text == "<<" => merged.extend_from_slice(maps),
            (Content::Plain(text), _) if text == "<<" => merged.push(value),
            (Content::Plain(_) | Content::Quoted(_), _) => entries.push((key, value)),
            _ => {
                return Err(ConfigError::new(
                    key.at,
                    "a key must be text",
                    "put quotes around a key or value that starts with `{` or `[`",
                ));
            }
        }
    }
    reject_duplicates(&entries)?;
    if merged.is_empty() {
        return Ok(entries);
    }
    let mut taken: HashSet<Option<String>> = entries.iter().map(|(key, _)| key.scalar().map(str::to_owned)).collect();
    for source in merged {
        let Content::Map(inherited) = &source.content else {
            return Err(ConfigError::new(source.at, "`<<` merges maps only", "point it at the anchor of a map"));
        };
        let new = inherited.iter().filter(|(key, _)| taken.insert(key.scalar().map(str::to_owned)));
        entries.extend(new.cloned());
    }
    Ok(entries)
}

fn reject_duplicates(entries: &[(Node<'_>, Node<'_>)]) -> ConfigResult<()> {
    let mut keys: Vec<&Node<'_>> = entries.iter().map(|(key, _)| key).collect();
    keys.sort_by_key(|key| key.scalar());
    match keys.windows(2).find(|pair| pair[0].scalar() == pair[1].scalar()) {
        Some([first, second]) => Err(ConfigError::new(
            second.at,
            format!(
                "duplicate key {}, first written on line {}",
                quoted(second.scalar().unwrap_or_default()),
                first.at.line
            ),
            "keep one of the two",
        )),
        _ => Ok(()),
    }
}

pub fn too_deep(at: Position) -> ConfigError {
    ConfigError::new(
        at,
        format!("the nesting is deeper than the limit of {MAX_DEPTH}"),
        "flatten it, or send a deep document as text with `body`",
    )
}

fn position(span: Span) -> Position {
    let on_one_line = span.start.line() == span.end.line();
    Position {
        line: span.start.line() as u32,
        column: span.start.col() as u32 + 1,
        width: if on_one_line { span.len().max(1) as u32 } else { 1 },
    }
}

fn syntax_error(error: ScanError) -> ConfigError {
    let at = position(Span::empty(*error.marker()));
    if *error.kind() == granit_parser::ErrorKind::RecursionLimitExceeded {
        return too_deep(at);
    }
    ConfigError::new(
        at,
        format!("this is not valid YAML: {}", error.info()),
        "check the indentation, and put quotes around a value with `: `, `#`, `*` or brackets in it",
    )
}
