//! Parses JSON into a tree. The YAML parser could read JSON too, but takes four times as long.

use bumpalo::Bump;
use serde::de::IgnoredAny;

use super::error::{ConfigError, ConfigResult};
use super::excerpt::line_at;
use super::position::Position;
use super::tree::{Builder, Content, Node, Strictness};

/// The caller must have replaced the text's comments with spaces.
pub fn parse<'t>(text: &'t str, builder: Builder<'t>) -> ConfigResult<Node<'t>> {
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| syntax_error(&error, text))?;
    let mut reader = Reader { builder, unread: text, line: 1, column: 1 };
    reader.skip_to_token();
    reader.node(0)
}

/// Builds the items or entries of a node that is `Content::Unread`. Any other node's content is returned as it is.
pub fn read_level<'t>(node: &Node<'t>, arena: &'t Bump) -> Content<'t> {
    let Content::Unread(unread) = node.content else { return node.content };
    let Position { line, column, .. } = node.at;
    let mut reader = Reader { builder: Builder::new(arena, Strictness::Lenient), unread, line, column };
    reader.node(0).expect("valid JSON is never rejected by a lenient reader").content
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

/// Builds the tree from text that serde has already validated. It exists because serde gives no positions.
struct Reader<'t> {
    builder: Builder<'t>,
    unread: &'t str,
    line: u32,
    column: u32,
}

impl<'t> Reader<'t> {
    /// `depth` counts the lists and maps around the node.
    fn node(&mut self, depth: usize) -> ConfigResult<Node<'t>> {
        let bytes = self.unread.as_bytes();
        match bytes[0] {
            b'{' | b'[' if depth > 0 && self.builder.strictness == Strictness::Lenient => Ok(self.unread_collection()),
            b'{' | b'[' if depth >= self.builder.max_depth() => Err(self.builder.too_deep(self.position(1))),
            b'{' | b'[' => self.collection(depth),
            b'"' => self.string(),
            _ => {
                let length = bytes.iter().position(|byte| b",]} \t\r\n".contains(byte)).unwrap_or(bytes.len());
                let (at, text) = self.take(length);
                Ok(Node { at, content: Content::Plain(text) })
            }
        }
    }

    fn collection(&mut self, depth: usize) -> ConfigResult<Node<'t>> {
        let ((at, opening), first_child) = (self.take(1), self.builder.children.len());
        while !matches!(self.skip_to_token(), b']' | b'}') {
            let child = self.node(depth + 1)?;
            self.builder.children.push(child);
        }
        self.take(1);
        let content =
            if opening == "[" { self.builder.close_list(first_child) } else { self.builder.close_map(first_child)? };
        Ok(Node { at, content })
    }

    fn string(&mut self) -> ConfigResult<Node<'t>> {
        let (bytes, mut end, mut has_escapes) = (self.unread.as_bytes(), 1, false);
        loop {
            end += memchr::memchr2(b'"', b'\\', &bytes[end..]).expect("a valid string ends");
            if bytes[end] == b'"' {
                break;
            }
            (end, has_escapes) = (end + 2, true);
        }
        let (at, written) = self.take(end + 1);
        let text = match has_escapes.then(|| serde_json::from_str::<String>(written)) {
            Some(Ok(text)) => self.builder.arena.alloc_str(&text),
            // A lone surrogate escape is the only fault that serde's validation lets through.
            Some(Err(error)) if self.builder.strictness == Strictness::Strict => return Err(invalid(at, &error)),
            _ => &written[1..end],
        };
        Ok(Node { at, content: Content::Quoted(text) })
    }

    fn unread_collection(&mut self) -> Node<'t> {
        let mut values = serde_json::Deserializer::from_str(self.unread).into_iter::<IgnoredAny>();
        values.next();
        let (at, (text, rest)) = (self.position(1), self.unread.split_at(values.byte_offset()));
        let last_line = text.rsplit('\n').next().unwrap_or_default();
        self.line += memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32;
        self.column = if self.line == at.line { at.column } else { 1 } + last_line.chars().count() as u32;
        self.unread = rest;
        Node { at, content: Content::Unread(text) }
    }

    fn position(&self, width: usize) -> Position {
        Position { line: self.line, column: self.column, width: width as u32 }
    }

    /// Skips white space, commas and colons, and returns the byte that follows them.
    fn skip_to_token(&mut self) -> u8 {
        for (offset, byte) in self.unread.bytes().enumerate() {
            match byte {
                b'\n' => (self.line, self.column) = (self.line + 1, 1),
                b' ' | b'\t' | b'\r' | b',' | b':' => self.column += 1,
                _ => {
                    self.unread = &self.unread[offset..];
                    return byte;
                }
            }
        }
        unreachable!("valid JSON ends with a token")
    }

    fn take(&mut self, length: usize) -> (Position, &'t str) {
        let taken;
        (taken, self.unread) = self.unread.split_at(length);
        let at = self.position(taken.chars().count());
        self.column += at.width;
        (at, taken)
    }
}
