//! The files that the export and the build left, read from the copy that no step can change.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::frame::Origin;
use crate::fs::MIB;
use crate::triage::sandbox::Workspace;

const MAX_FILE_BYTES: u64 = 64 * MIB;
const PACKAGE_DIRECTORIES: [&str; 3] = ["site-packages", "dist-packages", "node_modules"];
const ARCHIVE_EXTENSIONS: [&str; 4] = ["egg", "whl", "zip", "pyz"];

/// A file is named by its path from the tree, so one in the sandbox's `/tmp` starts with `../../scratch`.
pub struct BuiltFiles<'b> {
    /// The copy of the workspace's writable directory.
    pub copy: &'b Path,
    /// The files of the tree, without the report's inputs.
    pub origins: &'b HashMap<String, Origin>,
}

/// Whether a package manager put the file there. It is a dependency's, unless it is a copy of one of the project's.
pub fn is_installed(path: &str) -> bool {
    path.starts_with("../") || path_in_its_package(path).is_some()
}

/// The path by which an installed file is imported, such as `jinja2/filters.py`.
pub fn path_in_its_package(path: &str) -> Option<&Path> {
    let holds_packages = |directory: &&Path| {
        is_an_archive(directory) || PACKAGE_DIRECTORIES.iter().any(|name| directory.ends_with(name))
    };
    Path::new(path).strip_prefix(Path::new(path).ancestors().skip(1).find(holds_packages)?).ok()
}

pub fn is_an_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| ARCHIVE_EXTENSIONS.iter().any(|known| extension == *known))
}

impl<'b> BuiltFiles<'b> {
    /// Whether the file is as it was committed.
    pub fn is_source(&self, path: &str) -> bool {
        self.origins.get(path) == Some(&Origin::Commit)
    }

    pub fn sources(&self) -> impl Iterator<Item = &'b str> {
        self.origins.iter().filter(|(_, origin)| **origin == Origin::Commit).map(|(path, _)| path.as_str())
    }

    /// Also reads a member of a zip archive, which Python names as if the archive were a directory.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        let (path, mut bytes) = (Path::new(path), Vec::new());
        if let Some(file) = self.on_the_host(path) {
            File::open(file).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
            return Some(bytes);
        }
        let (name, archive) = path.ancestors().find_map(|name| Some((name, self.on_the_host(name)?)))?;
        let mut archive = zip::ZipArchive::new(File::open(archive).ok()?).ok()?;
        let member = archive.by_name(path.strip_prefix(name).ok()?.to_str()?).ok()?;
        member.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.read(path).map(|bytes| String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }

    /// A link that leads out of the copy is not followed.
    pub fn on_the_host(&self, path: &Path) -> Option<PathBuf> {
        let real = fs::canonicalize(self.copy.join(Workspace::TREE).join(path)).ok()?;
        (real.starts_with(self.copy) && real.is_file()).then_some(real)
    }
}
