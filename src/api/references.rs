//! Follows `$ref`, within a file and to other local files. Never over the network.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use super::node::{Node, NodeId};
use crate::error::{Error, Result};
use crate::text::{self, MIB};

const MAX_BYTES: u64 = 128 * MIB;
const MAX_HOPS: usize = 64;
/// A smaller map is quicker to read again than to keep.
const MIN_KEPT_MAP_BYTES: usize = 2_048;

type Entries = Vec<(String, Node)>;
pub type Fields = IndexMap<String, Node>;

#[derive(Default)]
pub struct Resolver {
    files: IndexMap<PathBuf, Node>,
    bytes: u64,
    maps: HashMap<NodeId, Rc<Fields>>,
    entries: HashMap<NodeId, Option<Rc<Entries>>>,
    hops: usize,
}

impl Resolver {
    pub fn open(&mut self, path: &Path) -> Result<Node> {
        let canonical = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        if let Some(root) = self.files.get(&canonical) {
            return Ok(root.clone());
        }
        let text = text::read_file(path, MAX_BYTES)?;
        self.bytes += text.len() as u64;
        if self.bytes > MAX_BYTES {
            return Err(Error::new(
                format!("with {}, the description passes the limit of {} MiB", path.display(), MAX_BYTES / MIB),
                "describe fewer routes in it, or leave out the schemas, which are not needed",
            ));
        }
        let root = Node::root(path, text)?;
        self.files.insert(canonical, root.clone());
        Ok(root)
    }

    pub fn into_files(self) -> Vec<PathBuf> {
        self.files.into_keys().collect()
    }

    /// A map's own entries, and then those of the map that it refers to. `what` is such as "the path item /pets".
    pub fn entries(&mut self, node: &Node, what: &str) -> Result<Vec<(String, Node)>> {
        self.hops = 0;
        let (mut entries, mut next) = (Vec::new(), Some(node.clone()));
        while let Some(current) = next.take() {
            let own = self.own_entries(&current).ok_or_else(|| {
                current.error(
                    format!("{what} is not a map, or merges more than 64"),
                    "correct it; an empty operation is written `get: {}`",
                )
            })?;
            for (key, value) in own.iter().cloned() {
                if key == "$ref" { next = Some(self.follow(&value, what)?) } else { entries.push((key, value)) }
            }
        }
        Ok(entries)
    }

    /// The first of each key, so that a key beside a `$ref` wins.
    pub fn fields(&mut self, node: &Node, what: &str) -> Result<Fields> {
        self.entries(node, what).map(first_of_each)
    }

    /// A list, or a `$ref` to one.
    pub fn items(&mut self, node: &Node, what: &str) -> Result<Vec<Node>> {
        self.hops = 0;
        let mut current = node.clone();
        loop {
            if let Some(items) = current.items() {
                return Ok(items);
            }
            let reference = self.own_fields(&current).get("$ref").cloned();
            let reference = reference.ok_or_else(|| current.error(format!("{what} is not a list"), "make it one"))?;
            current = self.follow(&reference, what)?;
        }
    }

    fn follow(&mut self, reference: &Node, what: &str) -> Result<Node> {
        let written = reference.text().unwrap_or_default();
        let refuse = |fault: &str, remedy: &str| reference.error(format!("the $ref for {what} {fault}"), remedy);
        self.hops += 1;
        if self.hops > MAX_HOPS {
            return Err(refuse(
                &format!("is cyclic, or a chain of more than {MAX_HOPS}: {written}"),
                "make the chain end at the definition itself",
            ));
        }
        let (location, pointer) = written.trim().split_once('#').unwrap_or((written.trim(), ""));
        if location.contains("://") || location.starts_with("//") {
            // The URL is not quoted, since it may hold a token.
            return Err(refuse(
                "is remote, and a description is never read over the network",
                "save that file beside this one and refer to it by a relative path, or bundle the description",
            ));
        }
        let unresolved = |why: &str| {
            refuse(
                &format!("is unresolved, which could hide a route: {written} {why}"),
                "correct it; a `$ref` that starts with # needs quotes in YAML",
            )
        };
        let mut target = match &*percent_decode_str(location).decode_utf8_lossy() {
            "" if pointer.is_empty() => return Err(unresolved("is empty")),
            "" => reference.whole_file(),
            relative => match reference.path().with_file_name("").join(relative) {
                path if path.is_file() => self.open(&path)?,
                _ => return Err(unresolved("names no file")),
            },
        };
        for step in percent_decode_str(pointer).decode_utf8_lossy().split('/').filter(|step| !step.is_empty()) {
            let key = step.replace("~1", "/").replace("~0", "~");
            target = self.step(target, &key, what)?.ok_or_else(|| unresolved("points at nothing"))?;
        }
        if target.is_null() { Err(unresolved("points at nothing")) } else { Ok(target) }
    }

    fn step(&mut self, mut from: Node, key: &str, what: &str) -> Result<Option<Node>> {
        loop {
            if let Some((index, items)) = key.parse::<usize>().ok().and_then(|index| Some((index, from.items()?))) {
                return Ok(items.into_iter().nth(index));
            }
            let fields = self.own_fields(&from);
            match (fields.get(key), fields.get("$ref")) {
                (None, Some(reference)) => from = self.follow(reference, what)?,
                (found, _) => return Ok(found.cloned()),
            }
        }
    }

    fn own_entries(&mut self, node: &Node) -> Option<Rc<Entries>> {
        let read = || node.entries().map(Rc::new);
        if node.bytes() < MIN_KEPT_MAP_BYTES {
            read()
        } else {
            self.entries.entry(node.id()).or_insert_with(read).clone()
        }
    }

    fn own_fields(&mut self, node: &Node) -> Rc<Fields> {
        let read = || Rc::new(first_of_each(node.entries().unwrap_or_default()));
        if node.bytes() < MIN_KEPT_MAP_BYTES { read() } else { self.maps.entry(node.id()).or_insert_with(read).clone() }
    }
}

pub fn first_of_each(entries: Vec<(String, Node)>) -> Fields {
    let mut fields = Fields::with_capacity(entries.len());
    entries.into_iter().for_each(|(key, value)| _ = fields.entry(key).or_insert(value));
    fields
}

pub fn text_at(fields: &Fields, key: &str) -> Option<String> {
    fields.get(key)?.text()
}

/// For the parts that hide no route, where whatever cannot be read counts as absent.
pub fn plain_fields(node: &Node) -> Fields {
    first_of_each(node.entries().unwrap_or_default())
}
