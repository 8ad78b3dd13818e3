//! Reads JSON and YAML into one tree, and the tree into typed values that remember their position. Also writes YAML.

mod decode;
pub mod edit;
mod env_references;
mod error;
mod excerpt;
mod json;
mod position;
mod tree;
mod wrappers;
mod write_yaml;
mod yaml;

use std::path::Path;

use bumpalo::Bump;
use serde::de::DeserializeOwned;

pub use decode::SHORTHAND_KEYS;
pub use env_references::reject_unset_references;
pub use error::{ConfigError, ConfigResult, quoted};
pub use json::read_level;
pub use position::Position;
pub use tree::{Content, Node, Strictness};
pub use wrappers::{Entries, NonNull, OneOrMany, Spanned};
pub use write_yaml::{Comments, compact_yaml, one_line, yaml_document};

use crate::error::{Error, Result};
use crate::text::remedy_for_hidden_cause;
use excerpt::line_at;
use tree::Builder;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            Self::Json
        } else {
            Self::Yaml
        }
    }
}

/// Parses the text into a tree, or returns `None` for an empty file. Comments in JSON are overwritten with spaces.
pub fn tree<'t>(
    text: &'t mut str,
    format: Format,
    strictness: Strictness,
    arena: &'t Bump,
) -> ConfigResult<Option<Node<'t>>> {
    blank_comments(text, format);
    let (text, builder) = (&*text, Builder::new(arena, strictness));
    let is_json = format == Format::Json && !text.trim().is_empty();
    let root = if is_json { json::parse(text, builder).map(Some) } else { yaml::parse(text, builder) };
    root.map_err(|error| explain_pasted_text(error, text))
}

fn blank_comments(text: &mut str, format: Format) {
    if format == Format::Json {
        // If the comments cannot be stripped, the parser reports the fault with its position.
        let _ = json_strip_comments::strip(text);
    }
}

pub fn parse<T: DeserializeOwned>(text: &mut str, format: Format) -> ConfigResult<T> {
    let arena = Bump::new();
    let root = tree(text, format, Strictness::Strict, &arena)?.ok_or_else(|| {
        ConfigError::unplaced(
            "the file is empty",
            "a suite declares a `target`, `identities` and `checks`, and a recipe its `build`",
        )
    })?;
    let decoded = T::deserialize(&root);
    decoded.map_err(|error| explain_pasted_text(error, text))
}

/// Reads and validates a whole file that is written for Veridor, such as a recipe. An error shows its line.
pub fn read_document<F: DeserializeOwned, T>(
    path: &Path,
    text: &str,
    validate: impl FnOnce(F) -> ConfigResult<T>,
) -> Result<T> {
    parse(&mut text.to_owned(), Format::of(path)).and_then(validate).map_err(|error| with_excerpt(error, path, text))
}

/// Reads YAML that is embedded in another document. Errors count lines from the start of that document.
pub fn read_part<T: DeserializeOwned>(yaml: &str, first_line: usize) -> Result<T> {
    parse(&mut ("\n".repeat(first_line.saturating_sub(1)) + yaml), Format::Yaml).map_err(|error| {
        let place = error.at.map(|at| format!("line {}: ", at.line)).unwrap_or_default();
        Error::new(place + &error.cause, error.remedy)
    })
}

/// Converts the error into the form that the user sees, with an excerpt of the offending line.
pub fn with_excerpt(error: ConfigError, path: &Path, text: &str) -> Error {
    let file = path.display().to_string();
    match error.at {
        Some(at) => Error { excerpt: excerpt::excerpt(&file, text, at), ..error.into() },
        None => Error::new(format!("{file}: {}", error.cause), error.remedy),
    }
}

/// Improves the remedy when the real cause is hard to see, such as a tab or a no-break space.
fn explain_pasted_text(mut error: ConfigError, text: &str) -> ConfigError {
    let Some(at) = error.at else { return error };
    let line = line_at(text, at).unwrap_or_default();
    let remedy = if let Some(remedy) = remedy_for_hidden_cause(text, at.line as usize) {
        remedy
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "the line is indented with a tab; YAML needs spaces"
    } else if error.cause.contains("valid YAML") && line.contains(['{', '[']) && line.contains("${") {
        "inside {…} or […], put quotes around a value that holds ${NAME}"
    } else {
        return error;
    };
    remedy.clone_into(&mut error.remedy);
    error
}

#[cfg(test)]
mod tests;
