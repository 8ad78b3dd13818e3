//! A report as it arrived, and the block in it. Its prose decides nothing.

use std::io::Read;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::block::{Block, VERSION};
use super::digest;
use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::text::shortened;

const MAX_BYTES: u64 = MIB;

#[derive(Default)]
pub struct Report {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub text: String,
}

/// Why a report gives no block.
pub enum Unreadable {
    Absent,
    /// With what to ask for.
    Broken(String),
}

impl Report {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(
            |error| {
                Error::new(
                    format!("cannot read the report {}: {error}", path.display()),
                    "name a Markdown file, with its inputs beside it",
                )
            },
        )?;
        let text = fs::read(&bytes[..], &path.display(), MAX_BYTES)?;
        Ok(Self { path: path.to_owned(), bytes, text })
    }

    /// Where its inputs lie.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Of its words, so that a report is the same one however it was saved.
    pub fn digest(&self) -> String {
        digest(self.text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub fn block(&self) -> std::result::Result<Block, Unreadable> {
        let mut found = self.code_blocks();
        found.retain(|(_, code)| names_the_format(code));
        found.dedup_by(|a, b| a.1.split_whitespace().eq(b.1.split_whitespace()));
        let is_bare_block = || self.text.lines().any(|line| line.starts_with("rrs:") || line.starts_with("{\"rrs\""));
        let (line, code) = match &found[..] {
            [] if is_bare_block() && !self.text.contains("<!--") => (1, &self.text),
            [] => return Err(Unreadable::Absent),
            [(line, code)] => (*line, code),
            [(first, _), (second, _), ..] => {
                return Err(Unreadable::Broken(format!(
                    "one `rrs` block: the report has one on line {first}, and another on line {second}"
                )));
            }
        };
        let block: Block = crate::syntax::read_part(code, line).map_err(|error| {
            Unreadable::Broken(format!(
                "an `rrs` block that can be read: {}; {}",
                shortened(&error.cause, 300),
                error.remedy
            ))
        })?;
        if block.rrs.trim() != VERSION {
            return Err(Unreadable::Broken(format!(
                "a block with `rrs: {VERSION}`: this one has `{}`",
                shortened(&block.rrs, 20)
            )));
        }
        Ok(Block { rrs: VERSION.to_owned(), ..block })
    }

    /// Each with the number of its first line. Front matter counts, and what a comment hides does not.
    fn code_blocks(&self) -> Vec<(usize, String)> {
        let (mut blocks, mut open) = (Vec::new(), None::<(usize, String)>);
        let (mut line, mut counted) = (1, 0);
        for (event, span) in Parser::new_ext(&self.text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
        {
            match (event, &mut open) {
                (Event::Start(Tag::CodeBlock(_) | Tag::MetadataBlock(_)), _) => open = Some((0, String::new())),
                (Event::Text(piece), Some((first_line, code))) => {
                    if code.is_empty() {
                        line += self.text[counted..span.start].matches('\n').count();
                        (*first_line, counted) = (line, span.start);
                    }
                    *code += &piece;
                }
                (Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)), _) => blocks.extend(open.take()),
                _ => {}
            }
        }
        blocks
    }
}

fn names_the_format(code: &str) -> bool {
    let is_the_key = |line: &str| {
        line.split_once(':')
            .is_some_and(|(key, _)| key.trim_matches(|c: char| c.is_whitespace() || "{\"'".contains(c)) == "rrs")
    };
    code.lines().any(is_the_key)
}
