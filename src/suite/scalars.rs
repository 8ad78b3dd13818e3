//! Validates the small values that recur throughout a file: names, keywords, statuses, times and pointers.

use std::hash::BuildHasher;
use std::str::FromStr;

use chrono::NaiveDate;
use indexmap::IndexMap;
use serde_json::Value;

use super::file::Text;
use super::operation_name::is_operation_name;
use super::template::Template;
use crate::syntax::{ConfigError, ConfigResult, Entries, Position, Spanned};
use crate::text::{Name, date, normalised};

const MAX_SECONDS: f64 = 86_400.0;

pub fn name(written: &Text, what: &str) -> ConfigResult<Name> {
    match written.trim() {
        "" => Err(ConfigError::new(written.at, format!("{what} is empty"), "give it a name")),
        name => Ok(normalised(name)),
    }
}

/// Looks up a name among the declared identities, origins or sequences.
pub fn declared<'d, T>(
    written: &Text,
    what: &str,
    known: &'d IndexMap<Name, T, impl BuildHasher>,
) -> ConfigResult<(&'d Name, &'d T)> {
    let found = match known.get_key_value(written.as_str()) {
        None => known.get_key_value(&name(written, &format!("the {what}'s name"))?),
        exact => exact,
    };
    found.ok_or_else(|| ConfigError::unknown(written.at, what, written, known.keys().map(|name| &**name)))
}

/// Parses one of `words`, in any letter case.
pub fn keyword<T: FromStr>(written: &Text, what: &str, words: &[&'static str]) -> ConfigResult<T> {
    let word = written.trim().to_lowercase();
    let parsed = word.parse().ok().filter(|_| words.contains(&word.as_str()));
    parsed.ok_or_else(|| ConfigError::unknown(written.at, what, written, words.iter().copied()))
}

pub fn statuses(written: &[Spanned<u64>]) -> ConfigResult<Vec<u16>> {
    let mut statuses = Vec::with_capacity(written.len());
    for status in written {
        let code = u16::try_from(status.value).ok().filter(|code| (100..600).contains(code));
        let code = code.ok_or_else(|| {
            ConfigError::new(status.at, "this is not an HTTP status", "write a number from 100 to 599")
        })?;
        if !statuses.contains(&code) {
            statuses.push(code);
        }
    }
    Ok(statuses)
}

pub fn seconds(written: &Option<Spanned<f64>>) -> ConfigResult<Option<f64>> {
    match written {
        Some(seconds) if !(seconds.value > 0.0 && seconds.value <= MAX_SECONDS) => Err(ConfigError::new(
            seconds.at,
            "this time is out of range",
            format!("write a number of seconds above 0 and at most {MAX_SECONDS}"),
        )),
        _ => Ok(written.as_ref().map(|seconds| seconds.value)),
    }
}

pub fn template(written: &str, at: Position) -> ConfigResult<Template> {
    Template::parse(written).map_err(|_| {
        ConfigError::new(
            at,
            "`${` starts a reference, but no ${NAME} follows",
            "a name has letters, digits and `_`, and no default value; write a literal `${` as `$${`",
        )
    })
}

/// Parses the `expires` of a waiver or an excuse.
pub fn expiry(written: &Text) -> ConfigResult<NaiveDate> {
    date(written.trim()).ok_or_else(|| {
        let cause = "`expires` is not a date in the order year, month, day";
        ConfigError::new(written.at, cause, "write it like 2027-01-31")
    })
}

/// Validates an operation's name. It is plain text, since a described path may hold anything.
pub fn operation(written: &Text) -> ConfigResult<String> {
    if is_operation_name(written) {
        return Ok(written.value.clone());
    }
    Err(ConfigError::new(
        written.at,
        "this is not `METHOD /path`",
        "name one operation as the description does, such as \"GET /invoices/{id}\"; there are no prefixes or wildcards",
    ))
}

pub fn json_pointer(written: &Text) -> ConfigResult<String> {
    let pointer = written.trim();
    if pointer.is_empty() || pointer.starts_with('/') {
        return Ok(pointer.to_owned());
    }
    Err(ConfigError::new(
        written.at,
        "a JSON pointer starts with `/`",
        r#"write /errors/0/code for errors[0].code, or "" for the whole body"#,
    ))
}

/// Validates the `values` of an identity or an object.
pub fn check_values(written: &Entries<Spanned<Value>>) -> ConfigResult<()> {
    let is_fit = |value: &Value| {
        (value.is_number() && !value.is_f64()) || value.as_str().is_some_and(|text| !text.trim().is_empty())
    };
    match written.0.iter().find(|(_, value)| !is_fit(value)) {
        Some((_, value)) => {
            Err(ConfigError::new(value.at, "a value is text or a whole number, and is not empty", "write it in quotes"))
        }
        None => Ok(()),
    }
}
