//! The maintainer's repository. Only commits are read, never the working tree.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Serialize;

use super::untrusted_dir::inner_path;
use crate::error::{Error, Result};
use crate::git::{git, output};
use crate::text::shortened;

/// The extensions of a language's files, and the pattern of a line in them that defines the function `NAME`.
const DEFINITIONS: [(&str, &str); 3] = [
    ("py", r"def NAME\("),
    (
        "js cjs mjs jsx ts tsx",
        r"function[ *]+NAME *[(<]|\bNAME *[=:] *(async *)?(function|[^=;]*=>)|^\s*(\w+ )*NAME\(.*\{\s*$",
    ),
    ("c h cc cpp cxx hpp", r"^(\w[^=;{]*[ *&:])?NAME *\("),
];

#[derive(Clone)]
pub struct Repository {
    /// The working tree, or the repository itself if it is bare.
    pub root: PathBuf,
    git_directory: PathBuf,
}

pub struct Entry {
    pub path: String,
    pub submodule_commit: Option<String>,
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

    /// The files and the submodules of a commit.
    pub fn entries(&self, commit: &str) -> Result<Vec<Entry>> {
        let listed = self
            .query(&["ls-tree", "-r", "-z", "--full-tree", commit])
            .map_err(|reason| unreadable(commit, &reason))?;
        let entry = |line: &str| {
            let (object, path) = line.split_once('\t')?;
            let submodule_commit = object.split_once(" commit ").map(|(_, commit)| commit.to_owned());
            Some(Entry { path: path.to_owned(), submodule_commit })
        };
        Ok(listed.split_terminator('\0').filter_map(entry).collect())
    }

    /// The clone of a submodule that has `commit`. All of them are tried, since a submodule may have moved from `path`.
    pub fn submodule_with(&self, commit: &str, path: &str) -> Option<Self> {
        let common =
            self.query(&["rev-parse", "--git-common-dir"]).map(|path| self.root.join(path.trim_end_matches('\n')));
        let homes = [Some(self.git_directory.clone()), common.ok()].into_iter().flatten();
        let checked_out = inner_path(path).map(|path| self.root.join(path).join(".git")).filter(|git| git.exists());
        let clones = checked_out.into_iter().chain(homes.flat_map(|home| git_directories_in(&home.join("modules"))));
        clones
            .map(|git_directory| Self { root: self.root.clone(), git_directory })
            .find(|clone| clone.query(&["cat-file", "-e", &format!("{commit}^{{tree}}")]).is_ok())
    }

    pub fn text_of(&self, commit: &str, file: &str) -> Option<String> {
        self.query(&["cat-file", "blob", &format!("{commit}:{file}")]).ok()
    }

    /// Whether `word` occurs in `place`, which is a file, a directory, or empty for the whole commit.
    pub fn mentions(&self, commit: &str, word: &str, place: &str) -> bool {
        let scope = format!(":(top,literal){place}");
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
            git.args(["-c", "core.symlinks=true", "-c", "core.hooksPath=/dev/null"]);
            output(git.current_dir(directory).env("GIT_INDEX_FILE", index).args(arguments))
                .map_err(|reason| unreadable(commit, &reason))?;
        }
        Ok(())
    }

    /// Whether a line of Python, JavaScript, C or C++ looks like the definition of this function, which is one word.
    pub fn defines(&self, commit: &str, function: &str) -> bool {
        DEFINITIONS.iter().any(|(extensions, pattern)| {
            let pattern = pattern.replace("NAME", function);
            let files: Vec<String> = extensions.split(' ').map(|extension| format!(":(top)*.{extension}")).collect();
            let search = ["--no-literal-pathspecs", "grep", "--quiet", "-I", "-E", "-e", &pattern, commit, "--"];
            self.query(&search.into_iter().chain(files.iter().map(String::as_str)).collect::<Vec<_>>()).is_ok()
        })
    }

    fn git(&self) -> Command {
        let mut git = git();
        git.current_dir(&self.root).env("GIT_DIR", &self.git_directory);
        // A submodule's configuration names a working tree, which git would otherwise need to exist.
        git.env("GIT_WORK_TREE", ".");
        git
    }

    fn query(&self, arguments: &[&str]) -> std::result::Result<String, String> {
        output(self.git().args(arguments))
    }
}

/// Git keeps the clone of a submodule under its name, which may have slashes, and those of its own submodules inside.
fn git_directories_in(modules: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(modules).into_iter().flatten().flatten();
    let directories =
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
    let with_inner_ones = |directory: PathBuf| match directory.join("HEAD").is_file() {
        true => [git_directories_in(&directory.join("modules")), vec![directory]].concat(),
        false => git_directories_in(&directory),
    };
    directories.flat_map(with_inner_ones).collect()
}

fn unreadable(commit: &str, reason: &str) -> Error {
    Error::new(
        format!("cannot export the commit {commit}: {reason}"),
        "check the clone with `git fsck`, and the room in TMPDIR",
    )
}
