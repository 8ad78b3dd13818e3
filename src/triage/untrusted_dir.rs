//! Walks, snapshots and restores a directory whose content a reporter controls. Nothing here follows a link.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use serde::Serialize;

use super::sha256;

/// Each entry counts as at least this size, because an empty file takes room too.
const MIN_COUNTED_BYTES: u64 = 4_096;

/// Normalizes a relative path, such as `./a//b` to `a/b`. Returns `None` if it could leave its directory.
pub fn inner_path(written: &str) -> Option<String> {
    let parts = Path::new(written).components().filter(|part| *part != Component::CurDir);
    let names: Option<Vec<&str>> =
        parts.map(|part| if let Component::Normal(name) = part { name.to_str() } else { None }).collect();
    names.filter(|names| !names.is_empty() && !written.contains('\0')).map(|names| names.join("/"))
}

/// Visits each entry by its path from `root`, and a directory before its content. Entries that vanish during the walk
/// are skipped.
pub fn walk(root: &Path, mut visit: impl FnMut(&Path, &Metadata) -> io::Result<()>) -> io::Result<()> {
    fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            other => other.map(Some),
        }
    }
    let mut unread = vec![PathBuf::new()];
    while let Some(directory) = unread.pop() {
        for entry in unless_gone(fs::read_dir(root.join(&directory)))?.into_iter().flatten() {
            let Some(entry) = unless_gone(entry)? else { break };
            let Some(metadata) = unless_gone(entry.metadata())? else { continue };
            let path = directory.join(entry.file_name());
            visit(&path, &metadata)?;
            unread.extend(metadata.is_dir().then_some(path));
        }
    }
    Ok(())
}

pub fn size(root: &Path) -> io::Result<u64> {
    let mut bytes = 0;
    walk(root, |_, metadata| {
        bytes += metadata.len().max(MIN_COUNTED_BYTES);
        Ok(())
    })?;
    Ok(bytes)
}

/// The state of a directory, taken only while no job runs. Taking it restores the owner's permissions where a job
/// removed them, so that everything can be read and deleted.
pub struct Snapshot {
    root: PathBuf,
    entries: BTreeMap<PathBuf, Metadata>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Added,
    Modified,
    Removed,
}

impl Snapshot {
    pub fn of(root: &Path) -> io::Result<Self> {
        let mut entries = BTreeMap::new();
        walk(root, |path, metadata| {
            entries.insert(path.to_owned(), os::make_accessible(&root.join(path), metadata)?);
            Ok(())
        })?;
        Ok(Self { root: root.to_owned(), entries })
    }

    /// The regular files below `directory`, with their paths from there and their sizes.
    pub fn files_in(&self, directory: &str) -> impl Iterator<Item = (&Path, u64)> {
        let files = self.entries.iter().filter(|(_, metadata)| metadata.is_file());
        files.filter_map(move |(path, metadata)| Some((path.strip_prefix(directory).ok()?, metadata.len())))
    }

    pub fn directories(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().filter(|(_, metadata)| metadata.is_dir()).map(|(path, _)| path.as_path())
    }

    /// A digest of the paths and the files' sizes, which a copy shares.
    pub fn listing(&self) -> String {
        let copied = self.entries.iter().filter(|(_, entry)| entry.is_file() || entry.is_dir() || entry.is_symlink());
        let line =
            |(path, entry): (&PathBuf, &Metadata)| format!("{path:?} {:?}\n", entry.is_file().then_some(entry.len()));
        sha256::of_bytes(copied.map(line).collect::<String>())
    }

    /// Returns `None` unless the path is a regular file of at most `limit` bytes.
    pub fn read(&self, path: &Path, limit: u64) -> Option<Vec<u8>> {
        self.entries.get(path).filter(|file| file.is_file() && file.len() <= limit)?;
        fs::read(self.root.join(path)).ok()
    }

    /// The order of the result puts each directory before its content.
    pub fn changes_since(&self, before: &Self) -> BTreeMap<PathBuf, Change> {
        let removed = before.entries.keys().filter(|path| !self.entries.contains_key(*path));
        let others = self.entries.iter().filter_map(|(path, now)| match before.entries.get(path) {
            None => Some((path, Change::Added)),
            Some(then) => {
                (!(then.is_dir() && now.is_dir()) && stamp(then) != stamp(now)).then_some((path, Change::Modified))
            }
        });
        removed.map(|path| (path, Change::Removed)).chain(others).map(|(path, change)| (path.clone(), change)).collect()
    }

    pub fn copy_to(&self, copy: &Path) -> io::Result<()> {
        fs::create_dir(copy)?;
        self.entries
            .iter()
            .try_for_each(|(path, metadata)| copy_entry(&self.root.join(path), &copy.join(path), metadata))
    }

    /// Undoes the changes that led to `now`, from a copy of this snapshot.
    pub fn restore(&mut self, now: &Self, copy: &Path) -> io::Result<()> {
        let changes = now.changes_since(self);
        let is_directory = |snapshot: &Self, path: &Path| snapshot.entries.get(path).is_some_and(Metadata::is_dir);
        for (path, _) in changes.iter().rev().filter(|(_, change)| **change != Change::Removed) {
            let remove = if is_directory(now, path) { fs::remove_dir } else { fs::remove_file };
            remove(self.root.join(path))?;
        }
        for (path, _) in changes.iter().filter(|(_, change)| **change != Change::Added) {
            copy_entry(&copy.join(path), &self.root.join(path), &self.entries[path])?;
            match fs::symlink_metadata(self.root.join(path)) {
                Ok(restored) => self.entries.insert(path.clone(), restored),
                Err(_) => self.entries.remove(path),
            };
        }
        Ok(())
    }
}

/// Pipes and sockets are left out.
fn copy_entry(from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
    if metadata.is_dir() {
        fs::create_dir(to)
    } else if metadata.is_symlink() {
        os::symlink(fs::read_link(from)?, to)
    } else if metadata.is_file() {
        let mut copy = File::create_new(to)?;
        io::copy(&mut File::open(from)?, &mut copy)?;
        copy.set_permissions(metadata.permissions())?;
        copy.set_modified(metadata.modified()?)
    } else {
        Ok(())
    }
}

pub use os::{create_private_directory, is_executable, is_hard_linked, make_executable, stamp};

#[cfg(unix)]
mod os {
    use std::fmt::Debug;
    use std::fs::{self, Metadata, Permissions};
    use std::io;
    pub use std::os::unix::fs::symlink;
    use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
    use std::path::Path;

    /// Changes whenever the file does. It has the `ctime`, which a program cannot set as it can `mtime`.
    pub fn stamp(file: &Metadata) -> impl Debug + PartialEq + use<> {
        (file.mode(), file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    }

    pub fn create_private_directory(path: &Path) -> io::Result<()> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    pub fn make_accessible(path: &Path, metadata: &Metadata) -> io::Result<Metadata> {
        let needed = if metadata.is_dir() { 0o700 } else { 0o400 };
        if metadata.is_symlink() || metadata.mode() & needed == needed {
            return Ok(metadata.clone());
        }
        fs::set_permissions(path, Permissions::from_mode(metadata.mode() | needed))?;
        fs::symlink_metadata(path)
    }

    pub fn is_hard_linked(file: &Metadata) -> bool {
        file.nlink() > 1
    }

    pub fn is_executable(file: &Metadata) -> bool {
        file.mode() & 0o100 != 0
    }

    pub fn make_executable(path: &Path) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(0o755))
    }
}

/// Nothing is built or run on these systems, so these functions only have to compile.
#[cfg(not(unix))]
mod os {
    use std::fs::Metadata;
    use std::io;
    use std::path::{Path, PathBuf};

    pub fn symlink(_: PathBuf, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn stamp(file: &Metadata) -> u64 {
        file.len()
    }

    pub fn create_private_directory(path: &Path) -> io::Result<()> {
        std::fs::create_dir_all(path)
    }

    pub fn make_accessible(_: &Path, metadata: &Metadata) -> io::Result<Metadata> {
        Ok(metadata.clone())
    }

    pub fn is_hard_linked(_: &Metadata) -> bool {
        false
    }

    pub fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub fn make_executable(_: &Path) -> io::Result<()> {
        Ok(())
    }
}
