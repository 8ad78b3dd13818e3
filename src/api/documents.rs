//! The files of a description, which are found by their paths or by the URIs that they give themselves in `$self`.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use bumpalo::Bump;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use url::Url;

use super::node::Node;
use crate::error::{Error, Result};
use crate::fs::{self, MIB};

const MAX_BYTES: u64 = 128 * MIB;
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub struct Documents<'t> {
    arena: &'t Bump,
    files: IndexMap<PathBuf, Node<'t>>,
    bytes: u64,
    /// The `$self` of each file that has one, by the path under which it was opened.
    uris: HashMap<PathBuf, Url>,
    by_uri: HashMap<Url, Node<'t>>,
    searched_directories: HashSet<PathBuf>,
}

impl<'t> Documents<'t> {
    /// The arena holds the text and the tree of every file that is opened.
    pub fn new(arena: &'t Bump) -> Self {
        let (files, uris, by_uri, searched_directories) = Default::default();
        Self { arena, files, bytes: 0, uris, by_uri, searched_directories }
    }

    pub fn open(&mut self, path: &Path) -> Result<Node<'t>> {
        let canonical = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(root) = self.files.get(&canonical) {
            return Ok(root.clone());
        }
        let text = fs::read_file(path, MAX_BYTES)?;
        self.bytes += text.len() as u64;
        if self.bytes > MAX_BYTES {
            return Err(Error::new(
                format!("with {}, the description passes the limit of {} MiB", path.display(), MAX_BYTES / MIB),
                "describe fewer routes in it, or leave out the schemas, which are not needed",
            ));
        }
        let kept = self.arena.alloc_str(&text);
        drop(text);
        let root = Node::root(path, kept, self.arena)?;
        if let Some(uri) = own_uri(&root, &canonical) {
            self.by_uri.entry(uri.clone()).or_insert_with(|| root.clone());
            self.uris.insert(path.to_owned(), uri);
        }
        self.files.insert(canonical, root.clone());
        Ok(root)
    }

    pub fn into_files(self) -> Vec<PathBuf> {
        self.files.into_keys().collect()
    }

    /// Finds the local file that `location` names in the file at `from`. A file whose `$self` is that URI wins over one
    /// that only lies where the URI points, seen from `from`.
    pub fn find(&mut self, from: &Path, location: &str) -> Result<Option<Node<'t>>> {
        let base = self.uris.get(from);
        let uri = Url::options().base_url(base).parse(location).ok();
        if let Some(known) = uri.as_ref().and_then(|uri| self.by_uri.get(uri)) {
            return Ok(Some(known.clone()));
        }
        let relative = match base.zip(uri.as_ref()) {
            Some((base, uri)) if is_remote(location) || location.starts_with('/') => base.make_relative(uri),
            _ => (!is_remote(location)).then(|| location.to_owned()),
        };
        let path = relative.map(|it| from.with_file_name("").join(&*percent_decode_str(&it).decode_utf8_lossy()));
        let at_path = path.as_ref().filter(|path| path.is_file()).map(|path| self.open(path)).transpose()?;
        let Some(uri) = uri else { return Ok(at_path) };
        for neighbour in path.as_deref().into_iter().chain([from]) {
            if !self.by_uri.contains_key(&uri) {
                self.open_those_with_a_uri(&neighbour.with_file_name("."));
            }
        }
        Ok(self.by_uri.get(&uri).cloned().or(at_path))
    }

    /// A file that cannot be read is passed over, since it may have nothing to do with the description.
    fn open_those_with_a_uri(&mut self, directory: &Path) {
        if !self.searched_directories.insert(directory.to_owned()) {
            return;
        }
        let mut paths: Vec<PathBuf> =
            directory.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        paths.retain(|path| path.is_file() && EXTENSIONS.iter().any(|known| path.extension() == Some(known.as_ref())));
        paths.sort();
        for path in paths.iter().filter(|path| fs::read_file(path, MAX_BYTES).is_ok_and(|it| it.contains("$self"))) {
            _ = self.open(path);
        }
    }
}

pub fn is_remote(location: &str) -> bool {
    location.contains("://") || location.starts_with("//")
}

/// Returns a file's `$self`. A relative one is resolved against the file's own place.
fn own_uri(root: &Node, canonical: &Path) -> Option<Url> {
    let (_, written) = root.entries()?.into_iter().find(|(key, _)| key == "$self")?;
    let file = Url::from_file_path(canonical).ok();
    let mut uri = Url::options().base_url(file.as_ref()).parse(&written.text()?).ok()?;
    uri.set_fragment(None);
    Some(uri)
}
