//! The maintainer's repository. Only commits are read, never the working tree.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::git::{git, output};
use crate::text::shortened;

pub struct Repository {
    /// The working tree, or the repository itself if it is bare.
    pub root: PathBuf,
    git_directory: PathBuf,
}

#[derive(Clone, Serialize)]
pub struct Revision {
    #[serde(rename = "ref")]
    pub reference: String,
    pub commit: String,
}

impl Repository {
    pub fn open(directory: &Path) -> Result<Self> {
        let query = |flag| {
            output(git().arg("-C").arg(directory).args(["rev-parse", flag]))
                .map(|path| PathBuf::from(path.trim_end_matches('\n')))
        };
        let git_directory = query("--absolute-git-dir").map_err(|reason| {
            Error::new(
                format!("cannot read {} as a git repository: {reason}", directory.display()),
                "install git, and point --repo at a clone of the project",
            )
        })?;
        Ok(Self { root: query("--show-toplevel").unwrap_or_else(|_| git_directory.clone()), git_directory })
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn resolve(&self, reference: &str) -> Result<Revision> {
        let commit = self
            .query(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{reference}^{{commit}}")])
            .ok();
        // Git also resolves `^REF`, to a hash with a leading `^`, which must not pass for a commit.
        let commit = commit
            .map(|commit| commit.trim().to_owned())
            .filter(|commit| hex::decode(commit).is_ok())
            .ok_or_else(|| {
                Error::new(
                    format!("{} has no commit, tag or branch `{}`", self.root.display(), shortened(reference, 100)),
                    "check the name against `git tag`, and run `git fetch --tags`; a shallow clone lacks older commits",
                )
            })?;
        Ok(Revision { reference: reference.to_owned(), commit })
    }

    /// The tags and branches at a commit, without their remotes' names.
    pub fn ref_names_at(&self, commit: &str) -> Vec<String> {
        let listed = self.query(&["for-each-ref", "--format=%(refname)", "--points-at", commit]).unwrap_or_default();
        let short = |name: &str| {
            let remote = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1).filter(|name| *name != "HEAD");
            name.strip_prefix("refs/tags/")
                .or_else(|| name.strip_prefix("refs/heads/"))
                .or_else(remote)
                .map(str::to_owned)
        };
        listed.lines().filter_map(short).collect()
    }

    pub fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        self.query(&["merge-base", "--is-ancestor", older, newer]).is_ok()
    }

    pub fn files(&self, commit: &str) -> Result<Vec<String>> {
        let listed = self
            .query(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", commit])
            .map_err(|reason| unreadable(commit, &reason))?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    pub fn text_of(&self, commit: &str, file: &str) -> Option<String> {
        self.query(&["cat-file", "blob", &format!("{commit}:{file}")]).ok()
    }

    /// Whether `word` occurs in `file`, which may be a directory. Without a file, the whole commit is searched.
    pub fn mentions(&self, commit: &str, word: &str, file: Option<&str>) -> bool {
        let scope = format!(":(top,literal){}", file.unwrap_or_default());
        self.query(&["grep", "--quiet", "--word-regexp", "--fixed-strings", "-e", word, commit, "--", &scope]).is_ok()
    }

    /// Writes a commit's files to `directory`. Unlike `git archive`, this leaves none out. `index` is a path where git
    /// can keep a temporary index.
    pub fn export(&self, commit: &str, directory: &Path, index: &Path) -> Result<()> {
        for arguments in [&["read-tree", commit][..], &["checkout-index", "--all"]] {
            let mut git = self.git();
            for setting in ["sparseCheckout", "splitIndex", "fsmonitor", "autocrlf"] {
                git.args(["-c", &format!("core.{setting}=false")]);
            }
            git.args(["-c", "core.symlinks=true", "-c", "core.hooksPath=/dev/null", "--work-tree=."]);
            output(git.current_dir(directory).env("GIT_INDEX_FILE", index).args(arguments))
                .map_err(|reason| unreadable(commit, &reason))?;
        }
        Ok(())
    }

    fn git(&self) -> Command {
        let mut git = git();
        git.current_dir(&self.root).env("GIT_DIR", &self.git_directory);
        git
    }

    fn query(&self, arguments: &[&str]) -> std::result::Result<String, String> {
        output(self.git().args(arguments))
    }
}

fn unreadable(commit: &str, reason: &str) -> Error {
    Error::new(
        format!("cannot export the commit {commit}: {reason}"),
        "check the clone with `git fsck`, and the room in TMPDIR",
    )
}
