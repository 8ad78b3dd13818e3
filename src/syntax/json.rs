//! Parses JSON into a tree. The YAML parser could read JSON too, but takes four times as long.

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
            b'{' | b'[' if depth >= self.builder.max_depth() => self.too_deep(),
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

    fn too_deep(&mut self) -> ConfigResult<Node<'t>> {
        let at = Position { line: self.line, column: self.column, width: 1 };
        if self.builder.strictness == Strictness::Strict {
            return Err(self.builder.too_deep(at));
        }
        let mut values = serde_json::Deserializer::from_str(self.unread).into_iter::<IgnoredAny>();
        values.next();
        let (_, skipped) = self.take(values.byte_offset());
        self.line += skipped.matches('\n').count() as u32;
        Ok(Node { at, content: Content::Plain("null") })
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
        let at = Position { line: self.line, column: self.column, width: taken.chars().count() as u32 };
        self.column += at.width;
        (at, taken)
    }
}
