//! Keeps a command from overwriting the user's work. Commands call these checks before they send or write anything.

use std::path::Path;

use super::path::{OutputFile, is_same_file, is_stream};
use crate::error::{Error, Result};
use crate::ledger::Ledger;
use crate::suite::{self, ConfigPath, Declaration};

/// Rejects an output that would replace another output, a file that must be kept, or any ledger or suite.
pub fn guard(outputs: &[OutputFile], kept: &[OutputFile]) -> Result<()> {
    reject_overwrites(outputs, kept)?;
    outputs.iter().try_for_each(reject_replacing_work)
}

/// The part of `guard` that compares paths. Call it alone for an output that has its own rule on which files it may
/// replace.
pub fn reject_overwrites(outputs: &[OutputFile], kept: &[OutputFile]) -> Result<()> {
    if let Some(output) = outputs.iter().find(|output| output.path.as_os_str() == "-") {
        return Err(Error::new(
            format!("{} takes a file, and the summary goes to standard output", output.what),
            "name a file",
        ));
    }
    for (index, output) in outputs.iter().enumerate().filter(|(_, output)| !is_stream(&output.path)) {
        if let Some(other) = kept.iter().chain(&outputs[..index]).find(|other| is_same_file(&other.path, &output.path))
        {
            return Err(Error::new(
                format!("{} {} would overwrite {}", output.what, output.path.display(), other.what),
                "choose another path",
            ));
        }
    }
    Ok(())
}

/// Rejects a path that exists, unless `force` is set. This protects a generated suite that the user has edited.
pub fn reject_existing(path: &Path, force: bool) -> Result<()> {
    if path.is_file() && !force {
        return Err(Error::new(
            format!("{} exists already", path.display()),
            "choose another --output, or replace it with --force",
        ));
    }
    reject_replacing_a_ledger(&OutputFile { what: "--output", path: path.to_owned() })
}

/// Returns the file's declaration if the file is a valid suite.
pub fn as_configuration(path: &Path) -> Option<Declaration> {
    let offline =
        ConfigPath::find(Some(path)).and_then(|config_path| suite::load_offline(&config_path, &Default::default()));
    offline.ok().map(|offline| offline.declaration)
}

/// Not even `--force` replaces a ledger.
pub fn reject_replacing_a_ledger(output: &OutputFile) -> Result<()> {
    if output.path.is_file() && Ledger::open(&output.path).is_ok() {
        Err(would_overwrite(output, "ledger"))
    } else {
        Ok(())
    }
}

fn reject_replacing_work(output: &OutputFile) -> Result<()> {
    reject_replacing_a_ledger(output)?;
    let is_a_suite = output.path.is_file() && as_configuration(&output.path).is_some();
    if is_a_suite { Err(would_overwrite(output, "configuration")) } else { Ok(()) }
}

fn would_overwrite(output: &OutputFile, what: &str) -> Error {
    Error::new(format!("{} would overwrite the {what} {}", output.what, output.path.display()), "choose another path")
}
