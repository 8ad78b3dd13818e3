//! Reads a user's file as text, within a limit, and opens private files.

use std::fmt::Display;
use std::fs::{File, OpenOptions};
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};

pub const MIB: u64 = 1024 * 1024;

pub fn read_file(path: &Path, limit: u64) -> Result<String> {
    let file = File::open(path).map_err(|error| unreadable(&path.display(), &error))?;
    read(file, &path.display(), limit)
}

/// Reads text of at most `limit` bytes, and converts all line ends to `\n`.
pub fn read(source: impl Read, name: &dyn Display, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    if bytes.len() as u64 > limit {
        return Err(Error::new(
            format!("{name} is larger than the limit of {} MiB", limit / MIB),
            "split it into smaller files",
        ));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let before = text.split('\u{fffd}').next().unwrap_or_default();
        let line = before.split('\n').count();
        return Err(Error::new(
            format!("{name}:{line}: the text is not UTF-8, nor UTF-16 with a byte order mark"),
            "save the file as UTF-8",
        ));
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}

pub fn unreadable(name: &dyn Display, error: &std::io::Error) -> Error {
    Error::new(format!("cannot read {name}: {error}"), "check the path and its permissions")
}

/// Removes empty and `.` parts, and applies each `..` where it can. The file system is not consulted.
pub fn tidy_path(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        if part != ".." || parts.pop_if(|last| *last != "..").is_none() {
            parts.push(part);
        }
    }
    parts.join("/")
}

/// Returns options for writing a file that only its owner may read, because a digest in the file lets someone confirm a
/// guess at a body. The caller sets whether the file may exist already.
pub fn private_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}
