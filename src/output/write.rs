//! Writes a file so that it is replaced whole.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use super::guard::guard;
use super::path::{OutputFile, is_stream, resolved};
use crate::error::{Error, Result, printed};

/// A new output directory ignores itself in git. One that exists may hold the user's own files.
pub fn create_output_dir(directory: &Path) -> Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(directory)
        .and_then(|()| fs::write(directory.join(".gitignore"), "*\n"))
        .map_err(|error| unwritable(directory, &error))
}

/// Creates the file's directory and tries it out, leaving the file itself untouched.
pub fn make_room(path: &Path) -> Result<()> {
    let attempt = || {
        if path.is_dir() || path.as_os_str().to_string_lossy().ends_with(std::path::is_separator) {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        let target = resolved(path);
        fs::create_dir_all(directory_of(&target))?;
        tempfile::tempfile_in(directory_of(&target)).map(drop)
    };
    if is_stream(path) { Ok(()) } else { attempt().map_err(|error| unwritable(path, &error)) }
}

pub fn write(path: &Path, render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_with(File::options().write(true), path, render)
}

/// Readers, and runs beside this one, see the old file or the new one, never a part.
fn write_with(
    options: &mut OpenOptions,
    path: &Path,
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let attempt = || {
        if is_stream(path) {
            return render(&mut File::options().append(true).open(path)?);
        }
        let target = resolved(path);
        let mut draft =
            tempfile::Builder::new().make_in(directory_of(&target), |path| options.create_new(true).open(path))?;
        render(&mut draft)?;
        draft.persist(&target).map(drop).map_err(io::Error::from)
    };
    attempt().map_err(|error| unwritable(path, &error))
}

/// To the file, which may not be one to keep or any configuration; with none, or `-`, to standard output.
pub fn deliver(
    output: Option<&OutputFile>,
    kept: &[OutputFile],
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    deliver_with(File::options().write(true), output, kept, render)
}

/// The same, with the options that a new file is opened with.
pub fn deliver_with(
    options: &mut OpenOptions,
    output: Option<&OutputFile>,
    kept: &[OutputFile],
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let Some(output) = output.filter(|output| output.path.as_os_str() != "-") else {
        // Not through the terminal's stream, which would take a while to search a large output for colours.
        let mut out = io::BufWriter::new(io::stdout().lock());
        return printed(render(&mut out).and_then(|()| out.flush()));
    };
    guard(std::slice::from_ref(output), kept)?;
    make_room(&output.path)?;
    write_with(options, &output.path, render)
}

fn directory_of(resolved: &Path) -> &Path {
    resolved.parent().unwrap_or(resolved)
}

fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(
        format!("cannot write {}: {error}", path.display()),
        "choose a path for a file in a directory that you can write to",
    )
}
