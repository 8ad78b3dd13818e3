//! The directories of one build and its runs, by their paths on the host and inside the sandbox.
//!
//! A job can replace anything below `work` and `scratch` with a link, but not those two, which are mount points. So
//! nothing below them is ever mounted, and the host follows no link there.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::settings::SandboxKind;
use crate::error::{Error, Result};
use crate::triage::untrusted_dir;

pub struct Workspace {
    directory: TempDir,
    pub inside: JobPaths,
}

/// The paths as a job sees them.
pub struct JobPaths {
    /// The directory of the tree and the canary. Its name is random, so a report cannot spell a path in it.
    pub work: String,
    pub tree: String,
    pub scratch: String,
    /// Another path of `scratch`. In the sandbox it has the random name, so that frames in it cannot be spelled either.
    pub home: String,
    /// The directory of the read-only files that Veridor gives to a job.
    pub given: String,
    pub veridor: String,
}

impl Workspace {
    /// These three paths are relative to `writable()`.
    pub const WORK: &str = "work";
    pub const TREE: &str = "work/tree";
    pub const SCRATCH: &str = "scratch";

    pub(super) fn new(kind: SandboxKind) -> Result<Self> {
        let create = || {
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let directory = builder.prefix("veridor-").tempdir_in(std::env::temp_dir().canonicalize()?)?;
            let host = |place: &str| directory.path().join(place).display().to_string();
            let (work, scratch, given, veridor) = match kind {
                SandboxKind::Local => {
                    let veridor = std::env::current_exe()?.display().to_string();
                    (host("writable/work"), host("writable/scratch"), host("given"), veridor)
                }
                SandboxKind::Bubblewrap => (String::new(), "/tmp".into(), "/run/given".into(), "/run/veridor".into()),
            };
            let inside =
                JobPaths { tree: format!("{work}/tree"), home: scratch.clone(), work, scratch, given, veridor };
            let mut workspace = Self { directory, inside };
            if kind == SandboxKind::Bubblewrap {
                workspace.rename_work(&format!("work-{}", hex::encode(rand::random::<[u8; 6]>())));
            }
            for place in [workspace.tree(), workspace.writable().join(Self::SCRATCH), workspace.given()] {
                fs::create_dir_all(place)?;
            }
            Ok(workspace)
        };
        create().map_err(Self::unusable)
    }

    /// The random part of the paths that a job sees.
    pub fn work_name(&self) -> &str {
        self.inside.work.trim_start_matches('/')
    }

    /// Sets the random name in a sandbox. A cached build needs the one under which it was made.
    pub fn rename_work(&mut self, name: &str) {
        [self.inside.work, self.inside.tree, self.inside.home] =
            ["", "/tree", "-home"].map(|end| format!("/{name}{end}"));
    }

    /// The start of every path that a report cannot spell, given the tree's path.
    pub fn random_prefix(root: &str) -> &str {
        root.trim_end_matches("/tree")
    }

    /// Shortens the paths in `text` to those from the tree at `root`. A cached build keeps its random name, so a
    /// reporter who is sent a log must not learn it.
    pub fn without_its_name(text: &str, root: &str) -> String {
        let work = Self::random_prefix(root);
        text.replace(root, ".").replace(&format!("{work}-home"), "~").replace(work, "..")
    }

    pub fn unusable(error: std::io::Error) -> Error {
        Error::new(
            format!("cannot use the work directory in {}: {error}", std::env::temp_dir().display()),
            "point TMPDIR at a directory with room, in which programs may run",
        )
    }

    /// The directory that holds everything a job can change.
    pub fn writable(&self) -> PathBuf {
        self.host_only("writable")
    }

    pub fn tree(&self) -> PathBuf {
        self.writable().join(Self::TREE)
    }

    pub fn given(&self) -> PathBuf {
        self.host_only("given")
    }

    /// A path on the host. No job sees it unless it is mounted.
    pub fn host_only(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }
}

impl Drop for Workspace {
    /// A build may leave directories that their owner cannot empty. Taking a snapshot makes them accessible again, so
    /// that `TempDir` can remove them.
    fn drop(&mut self) {
        if fs::remove_dir_all(self.writable()).is_err() {
            let _ = untrusted_dir::Snapshot::of(&self.writable());
        }
    }
}
