//! The paths of the files that a command writes or must keep.

use std::fs;
use std::path::{Component, Path, PathBuf};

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

/// Also for paths that do not exist yet.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    resolved(a) == resolved(b)
}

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

/// Such as /dev/stdout or a named pipe, which are written to rather than replaced.
pub fn is_stream(path: &Path) -> bool {
    path.starts_with("/dev") || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}
