//! Lists the files of the scanned directory, and names places in them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::git::repository_around;

pub const MAX_FILE_BYTES: u64 = MIB;

/// An index into the list of parsed files.
pub type FileId = usize;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub file: FileId,
    pub line: u32,
}

/// What the report needs to know about a file that was parsed.
pub struct SourceFile {
    /// The path from the scanned directory, with forward slashes.
    pub path: String,
    /// The directory of the file's package.
    pub package: String,
    /// The lines of `veridor-ignore` comments, with their reasons.
    pub ignores: Vec<(u32, String)>,
}

impl SourceFile {
    /// The reason of a `veridor-ignore` comment on this line or the line above.
    pub fn ignore_reason(&self, line: u32) -> Option<&str> {
        let mut comments = self.ignores.iter().filter(|(_, reason)| !reason.is_empty());
        comments.find(|(own, _)| (*own..=own + 1).contains(&line)).map(|(_, reason)| &**reason)
    }
}

#[derive(Clone, Serialize)]
pub struct SkippedFile {
    pub file: String,
    pub line: Option<u32>,
    pub reason: String,
    /// Whether `--ignore` names it.
    pub ignored: bool,
}

impl SkippedFile {
    pub fn whole(file: &str, reason: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, reason: reason.into(), ignored: false }
    }

    fn unreadable(file: &str, cause: ErrorKind) -> Self {
        Self::whole(file, format!("it cannot be read: {cause}"))
    }
}

/// Lists what git would track, except for `node_modules` and hidden files. Follows no link.
pub fn walk(root: &Path) -> impl Iterator<Item = std::result::Result<ignore::DirEntry, ignore::Error>> + use<> {
    let is_in_a_repository = repository_around(root).is_some();
    let mut walk = ignore::WalkBuilder::new(root);
    walk.hidden(false)
        .ignore(false)
        .git_global(false)
        .git_exclude(false)
        .parents(is_in_a_repository)
        .require_git(is_in_a_repository);
    walk.filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || name == ".well-known" || !(name.starts_with('.') || name == "node_modules")
    });
    walk.sort_by_file_name(Ord::cmp).build()
}

pub fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn root_of(directory: &Path) -> Result<PathBuf> {
    directory.canonicalize().and_then(|root| std::fs::read_dir(&root).map(|_| root)).map_err(|error| {
        Error::new(
            format!("cannot read the directory {}: {error}", directory.display()),
            "name the root of the application's source",
        )
    })
}

pub fn text_of(path: &Path, file: &str) -> std::result::Result<String, SkippedFile> {
    let opened = std::fs::File::open(path).map_err(|error| SkippedFile::unreadable(file, error.kind()))?;
    fs::read(opened, &"it", MAX_FILE_BYTES)
        .map_err(|error| SkippedFile::whole(file, error.cause.replacen("it:", "on line ", 1)))
}

pub fn not_walked(root: &Path, error: &ignore::Error) -> SkippedFile {
    let (file, cause) = match error {
        ignore::Error::WithPath { path, err } => (relative(root, path), &**err),
        _ => (String::new(), error),
    };
    SkippedFile::unreadable(&file, cause.io_error().map_or(ErrorKind::Other, std::io::Error::kind))
}

/// Test files declare no endpoints. Below `app`, `pages` or `routes`, a directory named `test` is a real route.
pub fn is_a_test(path: &str) -> bool {
    let mut parts = path.split('/').take_while(|part| !["app", "pages", "routes"].contains(part));
    parts.any(|part| ["test", "tests", "e2e", "cypress"].contains(&part))
        || [".test.", ".spec.", ".stories.", "__tests__/", "__mocks__/", "_test.go"]
            .iter()
            .any(|mark| path.contains(mark))
}
