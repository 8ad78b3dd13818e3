//! Reads and parses the JavaScript and TypeScript files of a directory.

mod cycles;
mod lower;
mod resolve;
pub mod syntax;

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use oxc_allocator::Allocator;
use serde::Serialize;

pub use resolve::ImportTarget;

use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::git::repository_around;
use resolve::Resolver;
use syntax::Module;

pub const MAX_FILE_BYTES: u64 = MIB;
pub const EXTENSIONS: [&str; 8] = ["ts", "tsx", "js", "jsx", "mts", "cts", "mjs", "cjs"];
const MANIFESTS: [&str; 3] = ["package.json", "tsconfig.json", "jsconfig.json"];

/// An index into the list of parsed files.
pub type FileId = usize;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub file: FileId,
    pub line: u32,
}

pub struct File {
    /// The path from the scanned directory, with forward slashes.
    pub path: String,
    pub module: Module,
}

#[derive(Clone, Serialize)]
pub struct SkippedFile {
    pub file: String,
    pub line: Option<u32>,
    pub reason: String,
}

impl SkippedFile {
    pub fn whole(file: &str, reason: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, reason: reason.into() }
    }

    fn unreadable(file: &str, cause: ErrorKind) -> Self {
        Self::whole(file, format!("it cannot be read: {cause}"))
    }
}

pub struct Sources {
    pub files: Vec<File>,
    pub skipped: Vec<SkippedFile>,
    /// Symbolic links are reported but not followed. A target inside the directory is read under its own path.
    pub links: Vec<String>,
    resolver: Resolver,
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

fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(stem, extension)| {
        EXTENSIONS.contains(&extension) && !stem.ends_with(".d") && !stem.ends_with(".min")
    })
}

fn text_of(path: &Path, file: &str) -> std::result::Result<String, SkippedFile> {
    let opened = std::fs::File::open(path).map_err(|error| SkippedFile::unreadable(file, error.kind()))?;
    fs::read(opened, &"it", MAX_FILE_BYTES)
        .map_err(|error| SkippedFile::whole(file, error.cause.replacen("it:", "on line ", 1)))
}

fn not_walked(root: &Path, error: &ignore::Error) -> SkippedFile {
    let (file, cause) = match error {
        ignore::Error::WithPath { path, err } => (relative(root, path), &**err),
        _ => (String::new(), error),
    };
    SkippedFile::unreadable(&file, cause.io_error().map_or(ErrorKind::Other, std::io::Error::kind))
}

impl Sources {
    pub fn read(root: &Path) -> Self {
        let (mut files, mut skipped, mut links, mut manifests) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut allocator = Allocator::default();
        for entry in walk(root) {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    skipped.push(not_walked(root, &error));
                    continue;
                }
            };
            let path = relative(root, entry.path());
            let is_a_file = entry.file_type().is_some_and(|kind| kind.is_file());
            if entry.path_is_symlink() {
                links.extend((is_code(&path) || !entry.path().is_file()).then_some(path));
            } else if is_a_file && is_code(&path) {
                allocator.reset();
                match text_of(entry.path(), &path).and_then(|text| lower::lower(&path, &text, &allocator)) {
                    Ok(module) => files.push(File { path, module }),
                    Err(why) => skipped.push(why),
                }
            } else if is_a_file && MANIFESTS.iter().any(|name| entry.file_name() == *name) {
                manifests.push(path);
            }
        }
        let ids: HashMap<String, FileId> = files.iter().enumerate().map(|(id, file)| (file.path.clone(), id)).collect();
        Self { resolver: Resolver::new(root, ids, &manifests), files, skipped, links }
    }

    pub fn resolve(&self, from: FileId, specifier: &str) -> ImportTarget {
        self.resolver.resolve(&self.files[from].path, specifier)
    }

    /// The directory of the nearest package.json.
    pub fn package_of<'s>(&'s self, path: &'s str) -> &'s str {
        self.resolver.package_around(path)
    }
}

impl File {
    /// Test files declare no endpoints. Below `app`, `pages` or `routes`, a directory named `test` is a real route.
    pub fn is_a_test(&self) -> bool {
        let mut parts = self.path.split('/').take_while(|part| !["app", "pages", "routes"].contains(part));
        parts.any(|part| ["test", "tests", "e2e", "cypress"].contains(&part))
            || [".test.", ".spec.", ".stories.", "__tests__/", "__mocks__/"].iter().any(|mark| self.path.contains(mark))
    }
}
