//! The file that `map --promote` writes.

use std::path::Path;

use super::{outputs, terminal};
use crate::error::{Error, Result};
use crate::generate;
use crate::map::MapDocument;
use crate::suite::{Suite, Template};
use crate::text::counted;

/// A file is replaced only while it is nothing but guesses.
pub fn reject_to_lose_work(path: &Path) -> Result<()> {
    if !path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return Ok(());
    }
    let is_untouched = outputs::as_configuration(path).is_some_and(|declaration| {
        let was_promoted = std::fs::read_to_string(path).is_ok_and(|text| text.contains(generate::BY_PROMOTE));
        was_promoted && declaration.all_checks().all(|check| check.generated)
    });
    if is_untouched {
        return Ok(());
    }
    Err(Error::new(
        format!("--promote would overwrite {}, which holds more than unreviewed check stubs", path.display()),
        "choose another path, or delete that file",
    ))
}

pub fn write(path: &Path, map: &MapDocument, suite: &Suite) -> Result<()> {
    let beside_configuration = outputs::is_same_file(path.parent().unwrap_or(path), &suite.directory);
    let as_template =
        |directory: &Path| Template::literal(&directory.join("").to_string_lossy()).as_written().to_owned();
    let (own, working) = (as_template(&suite.directory), as_template(&std::env::current_dir().unwrap_or_default()));
    let relocated = |file: &Template| match file.as_written().strip_prefix(&own) {
        Some(relative) if beside_configuration => relative.to_owned(),
        _ if Path::new(suite.values.fill(file).expose()).is_relative() => [&working, file.as_written()].concat(),
        _ => file.as_written().to_owned(),
    };
    let mut draft = generate::promoted(map, &suite.written_address, &relocated);
    outputs::write(path, |out| draft.write(out, path))?;
    let shown = path.display();
    terminal::notice(&match draft.file.checks.len() {
        0 => format!("there is no candidate, so {shown} has no checks"),
        stubs => format!("wrote {}; review them, then: veridor run --config {shown}", counted(stubs, "check stub")),
    });
    generate::before_running(&draft.variables(), map, &suite.values).iter().for_each(|step| terminal::notice(step));
    Ok(())
}
