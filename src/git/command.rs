//! Runs git.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Returns a git command without git's own variables, which inside a hook would point at another repository.
pub fn git() -> Command {
    let mut git = Command::new("git");
    git.stdin(Stdio::null()).env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    git
}

/// Runs the command and returns its standard output. The error is the first line of its standard error.
pub fn output(git: &mut Command) -> Result<String, String> {
    let output = git.output().map_err(|error| format!("git did not run: {error}"))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    Err(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default().to_owned())
}

pub fn repository_around(directory: &Path) -> Option<PathBuf> {
    directory.ancestors().find(|ancestor| ancestor.join(".git").exists()).map(Path::to_owned)
}
