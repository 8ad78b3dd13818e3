//! Rewrites YAML as JSON, line for line, so that one reader serves both and an error names the right line.
//! Every scalar but null becomes a string. Tags are dropped, since no route depends on one.

use std::collections::HashMap;
use std::ops::Range;

use granit_parser::{Event, Parser};

use crate::text::MIB;

const MAX_BYTES_FROM_ALIASES: usize = 64 * MIB as usize;

pub struct Fault {
    pub line: usize,
    pub cause: String,
    pub remedy: &'static str,
}

/// A list or map that has begun.
struct Open {
    is_map: bool,
    children: usize,
    start: usize,
    anchor: Option<usize>,
}

#[derive(Default)]
struct Writer {
    json: String,
    line_ends: usize,
    open: Vec<Open>,
    anchors: HashMap<usize, Range<usize>>,
    bytes_from_aliases: usize,
}

pub fn to_json(yaml: &str) -> Result<String, Fault> {
    let mut writer = Writer::default();
    let mut parser = Parser::new_from_str(yaml);
    while let Some(next) = parser.next_event() {
        let (event, span) = next.map_err(|error| Fault {
            line: error.marker().line(),
            cause: format!("this is not valid YAML: {}", error.info()),
            remedy: "correct the syntax here or just before, or save the description again from its source",
        })?;
        let line = span.start.line();
        match event {
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => writer.close(),
            node if node.is_node() => {
                writer.node(&node, line).map_err(|(cause, remedy)| Fault { line, cause: cause.to_owned(), remedy })?
            }
            _ => {}
        }
    }
    Ok(writer.json)
}

impl Writer {
    fn node(&mut self, event: &Event<'_>, line: usize) -> Result<(), (&'static str, &'static str)> {
        let is_null = event
            .scalar()
            .is_some_and(|(text, style)| style.is_plain() && matches!(text, "" | "~" | "null" | "Null" | "NULL"));
        match self.open.last() {
            None if is_null => return Ok(()),
            None if !self.json.is_empty() => {
                return Err(("a second YAML document starts here", "keep one description in a file"));
            }
            Some(parent) if parent.children > 0 => {
                self.json.push(if parent.is_map && parent.children % 2 == 1 { ':' } else { ',' })
            }
            _ => {}
        }
        while self.line_ends + 1 < line {
            self.json.push('\n');
            self.line_ends += 1;
        }
        let (start, anchor) = (self.json.len(), event.anchor_id());
        match event {
            Event::Scalar { .. } if is_null && !self.is_at_key() => self.json.push_str("null"),
            Event::Scalar { value, .. } => self.json.push_str(&serde_json::Value::from(&**value).to_string()),
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                let is_map = matches!(event, Event::MappingStart { .. });
                self.json.push(if is_map { '{' } else { '[' });
                self.open.push(Open { is_map, children: 0, start, anchor });
                return Ok(());
            }
            alias => self.copy(alias.alias_id())?,
        }
        self.finish(start, anchor);
        Ok(())
    }

    fn copy(&mut self, anchor: Option<usize>) -> Result<(), (&'static str, &'static str)> {
        let original = anchor.and_then(|id| self.anchors.get(&id)).cloned();
        let original = original.ok_or(("this alias refers to the value that holds it", "use a `$ref` in its place"))?;
        self.bytes_from_aliases += original.len();
        if self.bytes_from_aliases > MAX_BYTES_FROM_ALIASES {
            return Err((
                "the YAML aliases expand past the limit of 64 MiB",
                "use `$ref` in place of aliases of aliases",
            ));
        }
        let on_one_line = self.json[original].replace('\n', "");
        self.json.push_str(&on_one_line);
        Ok(())
    }

    fn close(&mut self) {
        if let Some(closed) = self.open.pop() {
            self.json.push(if closed.is_map { '}' } else { ']' });
            self.finish(closed.start, closed.anchor);
        }
    }

    fn finish(&mut self, start: usize, anchor: Option<usize>) {
        if self.is_at_key() && !self.json[start..].starts_with('"') {
            // As in an example's unquoted `{{name}}`. JSON has no such keys, and no route is one.
            self.line_ends -= self.json[start..].matches('\n').count();
            self.anchors.retain(|_, original| original.start < start);
            self.json.replace_range(start.., "\"\"");
        }
        self.anchors.extend(anchor.map(|id| (id, start..self.json.len())));
        self.open.iter_mut().rev().take(1).for_each(|parent| parent.children += 1);
    }

    fn is_at_key(&self) -> bool {
        self.open.last().is_some_and(|parent| parent.is_map && parent.children % 2 == 0)
    }
}
