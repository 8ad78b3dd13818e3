//! Generates markers, and checks that a string is fit to be one.

use std::collections::HashSet;

use rand::distr::{Alphanumeric, SampleString};

use crate::syntax::{ConfigError, ConfigResult};

const MIN_LENGTH: usize = 16;
const MIN_DISTINCT_CHARACTERS: usize = 10;
const MIN_NATURAL_LENGTH: usize = 8;
const MAX_LENGTH: usize = 1024;

pub fn new_marker() -> String {
    format!("vdr-{}", Alphanumeric.sample_string(&mut rand::rng(), 24))
}

pub fn check_marker(value: &str, natural: bool) -> ConfigResult<()> {
    let length = value.chars().count();
    let cause = if length > MAX_LENGTH {
        format!("a marker may have {MAX_LENGTH} characters at most")
    } else if natural && length < MIN_NATURAL_LENGTH {
        format!("a natural marker needs at least {MIN_NATURAL_LENGTH} characters")
    } else if natural && value.contains(char::is_control) {
        "a natural marker may not hold a control character".to_owned()
    } else if natural {
        return Ok(());
    } else if !value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        "a marker may hold only letters, digits, `-`, `_` and `.`".to_owned()
    } else if length < MIN_LENGTH || value.chars().collect::<HashSet<_>>().len() < MIN_DISTINCT_CHARACTERS {
        format!("a marker needs at least {MIN_LENGTH} characters, {MIN_DISTINCT_CHARACTERS} of them distinct")
    } else {
        return Ok(());
    };
    Err(ConfigError::unplaced(
        cause,
        "plant one from `veridor new-marker`; for text that is already in the data, write {value: …, natural: true}",
    ))
}
