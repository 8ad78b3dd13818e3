//! What the table tests of a suite and of everything after it share.

use serde_json::Value;

use super::{ConfigPath, Declaration, EmbeddedSuite, Overrides};
use crate::error::Result;
use crate::syntax::{self, Format};

/// Reads a YAML suite, with no variable set.
pub fn try_declaration(yaml: &str) -> Result<Declaration> {
    let parsed = syntax::parse::<Value>(&mut yaml.to_owned(), Format::Yaml);
    let suite = EmbeddedSuite {
        json: parsed.unwrap_or_else(|error| panic!("{error} in\n{yaml}")).to_string(),
        config_path: &ConfigPath::find(Some("veridor.json".as_ref())).unwrap(),
        overrides: &Overrides::default(),
        environment: &|_| None,
    };
    suite.declaration()
}

/// Reads the parts, one below the other, as a YAML suite.
pub fn declaration(parts: &[&str]) -> Declaration {
    let yaml = parts.join("\n");
    try_declaration(&yaml).unwrap_or_else(|error| panic!("{} in\n{yaml}", error.cause))
}

/// The last column of each row is what must follow from the others. Every row that differs is reported.
#[track_caller]
pub fn table<const N: usize>(rows: &[[&str; N]], outcome_of: impl Fn([&str; N]) -> String) {
    let outcomes = rows.iter().map(|row| (row, outcome_of(*row)));
    let wrong = outcomes.filter(|(row, outcome)| outcome != row[N - 1]);
    let wrong: Vec<String> = wrong.map(|(row, outcome)| format!("{row:?}\n    gave {outcome:?}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
