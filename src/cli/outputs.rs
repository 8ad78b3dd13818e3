//! The files a command writes: checked before anything is sent, and replaced whole.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result, printed};
use crate::ledger::Ledger;
use crate::suite::{self, ConfigPath, Declaration};

/// A path, and what the user knows it as.
#[derive(Clone)]
pub struct OutputFile {
    pub what: &'static str,
    pub path: PathBuf,
}

impl OutputFile {
    pub fn each(what: &'static str, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> impl Iterator<Item = Self> {
        paths.into_iter().map(move |path| Self { what, path: path.into() })
    }

    /// Each flag that was given a path.
    pub fn given<const N: usize>(flags: [(&'static str, &Option<PathBuf>); N]) -> Vec<Self> {
        flags.into_iter().flat_map(|(flag, path)| Self::each(flag, path)).collect()
    }
}

/// Refuses an output that would overwrite another output or a file that must be kept.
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

/// For a starter, which its user goes on to edit.
pub fn reject_existing(path: &Path, force: bool) -> Result<()> {
    if path.is_file() && !force {
        return Err(Error::new(
            format!("{} exists already", path.display()),
            "choose another --output, or replace it with --force",
        ));
    }
    Ok(())
}

pub fn as_configuration(path: &Path) -> Option<Declaration> {
    let offline =
        ConfigPath::find(Some(path)).and_then(|config_path| suite::load_offline(&config_path, &Default::default()));
    offline.ok().map(|offline| offline.declaration)
}

/// Also for paths that do not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    resolved(a) == resolved(b)
}

fn resolved(path: &Path) -> PathBuf {
    let mut resolved = std::env::current_dir().unwrap_or_default();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            other => resolved.push(other),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    resolved
}

/// Such as /dev/stdout or a named pipe, which are written to rather than replaced.
fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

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
    reject_overwrites(std::slice::from_ref(output), kept)?;
    reject_to_replace_work(output)?;
    make_room(&output.path)?;
    write_with(options, &output.path, render)
}

/// For a command that does not know which configuration and ledger are the user's.
pub fn reject_to_replace_work(output: &OutputFile) -> Result<()> {
    let what = match &output.path {
        path if !path.is_file() => return Ok(()),
        path if Ledger::open(path).is_ok() => "ledger",
        path if as_configuration(path).is_some() => "configuration",
        _ => return Ok(()),
    };
    Err(Error::new(
        format!("{} would overwrite the {what} {}", output.what, output.path.display()),
        "choose another path",
    ))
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
