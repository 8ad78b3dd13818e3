//! The paths of the files that a command writes or must keep.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// A path, with the name that messages give it, such as `--json` or `the ledger`.
#[derive(Clone)]
pub struct OutputFile {
    pub what: &'static str,
    pub path: PathBuf,
}

impl OutputFile {
    pub fn each(what: &'static str, paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> impl Iterator<Item = Self> {
        paths.into_iter().map(move |path| Self { what, path: path.into() })
    }

    /// Returns a file for each flag that was given a path.
    pub fn given<const N: usize>(flags: [(&'static str, &Option<PathBuf>); N]) -> Vec<Self> {
        flags.into_iter().flat_map(|(flag, path)| Self::each(flag, path)).collect()
    }
}

/// Whether both paths lead to the same file, which need not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    resolved(a) == resolved(b)
}

/// Makes the path absolute, and follows symbolic links in the part of it that exists.
pub fn resolved(path: &Path) -> PathBuf {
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

/// Whether the path is a device or a named pipe, such as /dev/stdout. These are written to, never replaced.
pub fn is_stream(path: &Path) -> bool {
    // These names lead to a regular file when standard output is redirected to one.
    let names_a_descriptor = path.parent() == Some(Path::new("/dev")) || path.starts_with("/dev/fd");
    names_a_descriptor || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}
