//! Reads back the files that Veridor wrote: a run document, an exported baseline, the JSON of a drift.

use std::path::Path;

use serde::Deserialize;

use super::baseline_file::{self, BaselineFile};
use super::document::{self, RunDocument};
use super::drift::{self, Drift, DriftGate};
use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::text;

const MAX_BYTES: u64 = 1024 * MIB;

/// The kinds of file that `--baseline` accepts.
pub enum SavedRun {
    Exported(Box<BaselineFile>),
    Document(Box<RunDocument>),
}

impl SavedRun {
    pub fn read_document(path: &Path) -> Result<Box<RunDocument>> {
        match Self::read(path)? {
            Self::Document(document) => Ok(document),
            Self::Exported(_) => Err(Error::new(
                format!("{} is an exported baseline", path.display()),
                "pass what `veridor run --json` wrote",
            )),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            schema_version: u32,
            format: Option<String>,
        }
        let text = read_json(path)?;
        let header: Header = serde_json::from_str(&text).map_err(|error| not_a_run(path, &text, &error))?;
        let is_exported = header.format.as_deref() == Some(baseline_file::FORMAT);
        if header.schema_version > if is_exported { baseline_file::VERSION } else { document::SCHEMA_VERSION } {
            return Err(Error::new(
                format!("a newer veridor wrote the baseline {}", path.display()),
                "upgrade veridor",
            ));
        }
        if is_exported {
            parse_exported(path, &text).map(Self::Exported)
        } else {
            serde_json::from_str(&text).map(Self::Document).map_err(|error| not_a_run(path, &text, &error))
        }
    }
}

/// Returns the file's text without comments and trailing commas.
fn read_json(path: &Path) -> Result<String> {
    let mut text = fs::read_file(path, MAX_BYTES)?;
    if let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<<")) {
        return Err(Error::new(
            format!("{}:{}: the file has an unresolved merge conflict", path.display(), line + 1),
            "resolve it, or write the file again",
        ));
    }
    let _ = json_strip_comments::strip(&mut text);
    Ok(text)
}

/// The error leaves out serde's message, which quotes a value. The file may be a configuration that holds secrets.
fn not_a_run(path: &Path, text: &str, error: &serde_json::Error) -> Error {
    let cause = if error.is_data() { "its content is something else" } else { "it is not whole, plain JSON" };
    Error::new(
        format!("{}:{}: this is not a run document or an exported baseline: {cause}", path.display(), error.line()),
        text::remedy_for_hidden_cause(text, error.line()).unwrap_or(
            "pass what `veridor run --json` wrote or, as a baseline, what `veridor baseline export` or `veridor map --matrix` wrote",
        ),
    )
}

fn parse_exported(path: &Path, text: &str) -> Result<Box<BaselineFile>> {
    let file: Box<BaselineFile> = serde_json::from_str(text).map_err(|error| {
        let place = format!("{}:{}:{}", path.display(), error.line(), error.column());
        Error::new(
            format!("{place}: a key or value of the baseline is misspelt or missing here"),
            "undo the edit, or write the file again",
        )
    })?;
    match file.repeated_cell() {
        Some((subject, identity)) => Err(Error::new(
            format!("the baseline {} has {subject} as {identity} twice", path.display()),
            "keep the line that is right, or write the file again",
        )),
        None => Ok(file),
    }
}

#[derive(Deserialize)]
pub struct SavedDrift {
    schema_version: u32,
    #[serde(flatten)]
    pub drift: Drift,
    pub gate: DriftGate,
}

impl SavedDrift {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_json(path)?;
        match serde_json::from_str::<Self>(&text) {
            Ok(saved) if saved.schema_version > drift::SCHEMA_VERSION => {
                Err(Error::new(format!("a newer veridor wrote {}", path.display()), "upgrade veridor"))
            }
            Ok(saved) => Ok(saved),
            Err(error) => Err(Error::new(
                format!("{}:{}: this is not the whole JSON of a drift", path.display(), error.line()),
                text::remedy_for_hidden_cause(&text, error.line())
                    .unwrap_or("pass what `veridor drift --format json` printed, or `veridor map --drift PATH` wrote"),
            )),
        }
    }
}
