//! Writes output files atomically.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use super::guard::guard;
use super::path::{OutputFile, is_stream, resolved};
use crate::error::{Error, Result, printed};
use crate::text::workflow_commands::{CommandEscaper, Syntax};

/// Creates the directory with a `.gitignore` that ignores all of it. An existing directory is left alone, because it
/// may hold the user's own files.
pub fn create_output_dir(directory: &Path) -> Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(directory)
        .and_then(|()| fs::write(directory.join(".gitignore"), "*\n"))
        .map_err(|error| unwritable(directory, &error))
}

/// Creates the file's directory and checks that it is writable. The file itself is not touched.
pub fn prepare_directories(path: &Path) -> Result<()> {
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

/// Writes to a temporary file and renames it, so that other processes never see a partly written file.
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
        let mut temporary =
            tempfile::Builder::new().make_in(directory_of(&target), |path| options.create_new(true).open(path))?;
        render(&mut temporary)?;
        temporary.persist(&target).map(drop).map_err(io::Error::from)
    };
    attempt().map_err(|error| unwritable(path, &error))
}

/// Checks the output with `guard` and writes it. If there is no output file, or its path is `-`, the text goes to
/// standard output.
pub fn write_or_print(
    output: Option<&OutputFile>,
    kept: &[OutputFile],
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    write_or_print_with(File::options().write(true), output, kept, render)
}

/// Does what `write_or_print` does, and opens the new file with `options`.
pub fn write_or_print_with(
    options: &mut OpenOptions,
    output: Option<&OutputFile>,
    kept: &[OutputFile],
    render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let Some(output) = output.filter(|output| output.path.as_os_str() != "-") else {
        // This bypasses `anstream`, which would be slow to search a large output for colour codes.
        let mut out = CommandEscaper::new(io::stdout().lock(), Syntax::Text);
        return printed(render(&mut out).and_then(|()| out.flush()));
    };
    guard(std::slice::from_ref(output), kept)?;
    prepare_directories(&output.path)?;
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
