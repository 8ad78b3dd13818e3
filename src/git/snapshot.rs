//! Copies the files of a directory, as a commit has them, to a temporary directory. The work tree is not touched.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{git, output, repository_around};
use crate::error::{Error, Result};

const LINK_MODE: &str = "120000";

/// Which files to copy, by their path, and how many bytes of each at most.
#[derive(Clone, Copy)]
pub struct Selection {
    pub includes: fn(&str) -> bool,
    pub max_bytes: u64,
}

pub struct Snapshot {
    pub commit: String,
    /// The copy of the directory.
    pub root: PathBuf,
    /// The directory's files that the commit has, and those that git finds changed since.
    committed: HashSet<PathBuf>,
    changed: Vec<PathBuf>,
    _temporary: TempDir,
}

fn git_in(directory: &Path) -> Command {
    let mut git = git();
    git.current_dir(directory);
    git
}

impl Snapshot {
    pub fn of(directory: &Path, reference: &str, selection: Selection) -> Result<Self> {
        let repository = repository_around(directory).ok_or_else(|| {
            Error::new(format!("{} is not in a git repository", directory.display()), "leave out --since")
        })?;
        let revision = format!("{reference}^{{commit}}");
        let commit = output(git_in(&repository).args(["rev-parse", "--verify", "--end-of-options", &revision]));
        let commit = commit.map_err(|why| {
            Error::new(
                format!("cannot find the commit `{reference}`: {why}"),
                "check its name, and fetch it first if the clone is shallow",
            )
        })?;
        let commit = commit.trim().to_owned();
        let inside = directory.strip_prefix(&repository).unwrap_or(Path::new(""));
        let copy = || -> io::Result<Self> {
            let temporary = TempDir::new()?;
            let top = temporary.path().canonicalize()?;
            // With a `.git`, the `.gitignore` files above the directory apply to the copy as they do to the original.
            [Path::new(".git"), inside].iter().try_for_each(|made| std::fs::create_dir_all(top.join(made)))?;
            let committed = copy_tree(&repository, &commit, inside, &top, selection)?;
            let diff = ["diff", "--name-only", "--no-renames", "--no-ext-diff", "--relative", "-z", &commit, "--"];
            let changed = output(git_in(directory).args(diff)).map_err(io::Error::other)?;
            Ok(Self {
                commit: commit.clone(),
                root: top.join(inside),
                committed: committed.iter().filter_map(|path| Some(path.strip_prefix(inside).ok()?.into())).collect(),
                changed: changed.split_terminator('\0').map(PathBuf::from).collect(),
                _temporary: temporary,
            })
        };
        copy().map_err(|error| {
            Error::new(
                format!("cannot copy the files of `{reference}`: {error}"),
                "check that the clone has that commit's files, and that the temporary directory has room",
            )
        })
    }

    /// Whether the file is new or was edited since the commit. Git names only a submodule, and not its files.
    pub fn has_changed(&self, file: &str) -> bool {
        !self.committed.contains(Path::new(file)) || self.changed.iter().any(|path| Path::new(file).starts_with(path))
    }
}

/// Copies what lies under `inside`, and the `.gitignore` files above it. Returns the path of every file under it.
fn copy_tree(
    repository: &Path,
    commit: &str,
    inside: &Path,
    to: &Path,
    selection: Selection,
) -> io::Result<Vec<PathBuf>> {
    let listing = output(git_in(repository).args(["ls-tree", "-r", "-z", commit])).map_err(io::Error::other)?;
    let (mut paths, mut blobs) = (Vec::new(), Vec::new());
    for (about, name) in listing.split_terminator('\0').filter_map(|entry| entry.split_once('\t')) {
        let path = Path::new(name);
        let is_above = path.ends_with(".gitignore") && path.parent().is_some_and(|parent| inside.starts_with(parent));
        let stays_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        match about.split(' ').collect::<Vec<_>>()[..] {
            _ if !stays_inside || !(is_above || path.starts_with(inside)) => {}
            [mode, "blob", id] => {
                let is_wanted = path.ends_with(".gitignore") || (selection.includes)(name);
                blobs.extend((is_wanted && mode != LINK_MODE).then(|| (id, to.join(path))));
                paths.push(path.to_owned());
            }
            // A submodule that is not checked out is missing from the work tree too.
            [_, "commit", id] if repository.join(path).join(".git").exists() => {
                let inner = copy_tree(&repository.join(path), id, Path::new(""), &to.join(path), selection)?;
                paths.extend(inner.iter().map(|file| path.join(file)));
            }
            _ => {}
        }
    }
    copy_blobs(repository, &blobs, selection.max_bytes).map(|()| paths)
}

fn copy_blobs(repository: &Path, blobs: &[(&str, PathBuf)], max_bytes: u64) -> io::Result<()> {
    let mut git = git_in(repository);
    let mut git =
        git.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (mut requests, answers) = git.stdin.take().zip(git.stdout.take()).expect("both are piped");
    let mut answers = BufReader::new(answers);
    let copied = blobs.iter().try_for_each(|(id, path)| {
        requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let size: Option<u64> = header.split_whitespace().nth(2).and_then(|size| size.parse().ok());
        let size = size.ok_or_else(|| io::Error::other(format!("git lacks the object {id}")))?;
        path.parent().into_iter().try_for_each(std::fs::create_dir_all)?;
        let kept = io::copy(&mut answers.by_ref().take(size.min(max_bytes)), &mut std::fs::File::create(path)?)?;
        // A line break follows the content.
        io::copy(&mut answers.by_ref().take(size - kept + 1), &mut io::sink()).map(drop)
    });
    drop((requests, answers));
    git.wait().and(copied)
}
