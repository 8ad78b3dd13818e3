//! The location of a configuration file, which also names the suite in reports and in history.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::git::repository_around;

const DEFAULT_FILES: [&str; 3] = ["veridor.json", "veridor.yaml", "veridor.yml"];

pub struct ConfigPath {
    pub path: PathBuf,
    pub directory: PathBuf,
    pub repository: Option<PathBuf>,
    /// The path with forward slashes: relative to the repository, or else to the working directory, or else absolute.
    pub file: String,
}

impl ConfigPath {
    pub fn find(given: Option<&Path>) -> Result<Self> {
        let path =
            given.or_else(|| DEFAULT_FILES.iter().map(Path::new).find(|path| path.exists())).ok_or_else(|| {
                Error::new(
                    format!("there is no {} in this directory", DEFAULT_FILES.join(", ")),
                    "pass --config PATH; `veridor init` writes a starter, and `veridor demo` shows an example",
                )
            })?;
        let directory = path.parent().unwrap_or(Path::new(""));
        let resolved = Path::new(".").join(directory).canonicalize().unwrap_or_else(|_| directory.to_owned());
        let repository = repository_around(&resolved);
        let root = repository.clone().or_else(|| Path::new(".").canonicalize().ok()).unwrap_or_default();
        let absolute = resolved.join(path.file_name().unwrap_or_default());
        let shown = absolute.strip_prefix(&root).unwrap_or(&absolute);
        Ok(Self {
            path: path.to_owned(),
            directory: directory.to_owned(),
            file: shown.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"),
            repository,
        })
    }

    pub fn default_suite_name(&self) -> String {
        Path::new(&self.file).with_extension("").to_string_lossy().into_owned()
    }
}
