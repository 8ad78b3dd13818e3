//! From the text of a JSON or YAML file to typed values that remember their position.

mod decode;
mod json;
mod tree;
mod wrappers;

use serde::de::DeserializeOwned;

pub use decode::SHORTHAND_KEYS;
pub use wrappers::{Entries, NonNull, OneOrMany, Spanned};

use super::error::{ConfigError, ConfigResult};
use super::excerpt::line_at;
use crate::text::invisible_fault;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn of(path: &std::path::Path) -> Self {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            Self::Json
        } else {
            Self::Yaml
        }
    }
}

/// Both formats become one tree, so they cannot be read differently from there on.
pub fn parse<T: DeserializeOwned>(text: &mut str, format: Format) -> ConfigResult<T> {
    if format == Format::Json {
        // What the stripper cannot handle, the strict parser reports with its position.
        let _ = json_strip_comments::strip(text);
    }
    let tree = if format == Format::Json && !text.trim().is_empty() { json::parse(text) } else { tree::parse(text) };
    tree.and_then(|tree| T::deserialize(&tree)).map_err(|error| blame_pasted_text(error, text))
}

/// Some causes are invisible on the line, and the parser names only their effect.
fn blame_pasted_text(mut error: ConfigError, text: &str) -> ConfigError {
    let Some(at) = error.at else { return error };
    let line = line_at(text, at).unwrap_or_default();
    let remedy = if let Some(remedy) = invisible_fault(text, at.line as usize) {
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
