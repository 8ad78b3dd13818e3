//! An error in a configuration file, with its position and its remedy.

use std::fmt::{self, Display};

use serde::de::{Expected, Unexpected};

use super::excerpt::mask_random_words;
use super::position::Position;
use crate::error::Error;
use crate::text::listed;

pub type ConfigResult<T> = Result<T, ConfigError>;

#[derive(Debug)]
pub struct ConfigError {
    pub cause: String,
    pub remedy: String,
    pub at: Option<Position>,
}

impl ConfigError {
    pub fn new(at: Position, cause: impl Display, remedy: impl Display) -> Self {
        Self { at: Some(at), ..Self::unplaced(cause, remedy) }
    }

    pub fn unplaced(cause: impl Display, remedy: impl Display) -> Self {
        Self { cause: cause.to_string(), remedy: remedy.to_string(), at: None }
    }

    pub fn or_at(mut self, at: Position) -> Self {
        self.at.get_or_insert(at);
        self
    }

    /// Reports a name that is not among `known`, and suggests the nearest. `what` is a noun such as "key".
    pub fn unknown<'k>(at: Position, what: &str, written: &str, known: impl Iterator<Item = &'k str> + Clone) -> Self {
        let lower = written.trim().to_lowercase();
        let nearest = known
            .clone()
            .map(|candidate| (strsim::jaro_winkler(&lower, &candidate.to_lowercase()), candidate))
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let remedy = match nearest {
            Some((similarity, candidate)) if similarity > 0.8 => format!("did you mean `{candidate}`?"),
            Some(_) => format!("use one of: {}", listed(known)),
            None => format!("declare the {what} first"),
        };
        Self::new(at, format!("unknown {what} {}", quoted(written)), remedy)
    }
}

/// Formats a key or name for a message. People paste secrets into the wrong place, so random-looking words are masked
/// and anything after `:` or `=` is cut off.
pub fn quoted(written: &str) -> String {
    const MAX_LENGTH: usize = 80;
    let head = written.split_inclusive([':', '=']).next().unwrap_or_default();
    let shown: String = mask_random_words(head).chars().take(MAX_LENGTH).collect();
    let cut = head.len() < written.len() || head.chars().count() > MAX_LENGTH;
    format!("`{shown}{}`", if cut { "…" } else { "" })
}

impl Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for ConfigError {}

/// Replaces serde's own messages, because they quote the value, which may be a secret.
impl serde::de::Error for ConfigError {
    fn custom<T: Display>(message: T) -> Self {
        Self::unplaced(message, "correct the value")
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::unplaced("this value has the wrong type", format!("write {expected}"))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::unplaced("this value is out of range", format!("write {expected}"))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::unplaced(format!("the key `{key}` is missing here"), format!("add `{key}`"))
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::new(error.cause, error.remedy)
    }
}
