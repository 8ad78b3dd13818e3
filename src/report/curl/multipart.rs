//! Turns an upload into curl's own options where those can express it, and otherwise into a body to pipe in.

use std::path::Path;

use super::word::Word;
use crate::probe::{FilledPart, PartData, encoded_parts};
use crate::suite::Template;
use crate::text::is_control;

pub const BOUNDARY: &str = "veridor-boundary-4f1c9a7e2b";

pub enum Upload {
    Options(Vec<(&'static str, Word)>),
    Encoded(Vec<Piped>),
}

/// One piece of a body that the shell pipes into curl.
pub enum Piped {
    Text(Word),
    Bytes(Vec<u8>),
    File(String),
}

impl Upload {
    /// `directory` is the suite's, from where the command is run.
    pub fn of(mut parts: Vec<FilledPart>, directory: &Path) -> Self {
        for part in &mut parts {
            if let PartData::File(path) = &mut part.data {
                *path = directory.join(&*path).to_string_lossy().into_owned();
            }
        }
        if let Some(options) = parts.iter().map(option).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()) {
            return Self::Options(options);
        }
        for text in parts.iter_mut().flat_map(|part| std::iter::once(&mut part.name).chain(&mut part.content_type)) {
            *text = Template::literal(text).as_written().to_owned();
        }
        let piped = |piece| match piece {
            PartData::Text(text) => Piped::Text(Word::default().template(&text)),
            PartData::Bytes(bytes) => Piped::Bytes(bytes),
            PartData::File(path) => Piped::File(path),
        };
        Self::Encoded(encoded_parts(parts, BOUNDARY).into_iter().map(piped).collect())
    }
}

fn option(part: &FilledPart) -> Option<(&'static str, Word)> {
    let in_quotes = |word: Word, written: &str| {
        let escaped = |text: &str| text.replace('\\', r"\\").replace('"', r#"\""#);
        word.text("\"").parts(Template::parts_of(written), escaped).text("\"")
    };
    let name = Word::default().text(&part.name).text("=");
    let (option, mut word) = match &part.data {
        PartData::Text(text) if part.content_type.is_none() => ("--form-string", name.template(text)),
        PartData::Text(text) => ("-F", in_quotes(name, text)),
        PartData::File(path) if path != "-" => ("-F", in_quotes(name.text("@"), Template::literal(path).as_written())),
        PartData::File(_) | PartData::Bytes(_) => return None,
    };
    if let Some(filename) = &part.filename {
        word = in_quotes(word.text(";filename="), filename);
    }
    if let Some(content_type) = &part.content_type {
        word = word.text(";type=").text(content_type);
    }
    let is_plain =
        !part.name.is_empty() && !part.name.contains('=') && !part.content_type.iter().any(|it| it.contains(';'));
    (is_plain && !word.has(is_control)).then_some((option, word))
}
