//! Follows `$ref` within a file and to other local files, but never over the network.

use std::collections::HashMap;
use std::rc::Rc;

use bumpalo::Bump;
use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use super::documents::{Documents, is_remote};
use super::node::Node;
use crate::error::Result;
use crate::text::json_pointer;

const MAX_HOPS: usize = 64;
pub type Fields<'t> = IndexMap<String, Node<'t>>;

pub struct Resolver<'t> {
    pub documents: Documents<'t>,
    /// The large maps that a `$ref` has led through, so that each is indexed once.
    maps: HashMap<usize, Rc<Fields<'t>>>,
    hops: usize,
}

impl<'t> Resolver<'t> {
    pub fn new(arena: &'t Bump) -> Self {
        Self { documents: Documents::new(arena), maps: HashMap::new(), hops: 0 }
    }

    /// Returns a map's own entries, followed by those of the map that its `$ref` points to. `what` names the map in
    /// errors, as in "the path item /pets".
    pub fn entries(&mut self, node: &Node<'t>, what: &str) -> Result<Vec<(String, Node<'t>)>> {
        self.hops = 0;
        let (mut entries, mut next) = (Vec::new(), Some(node.clone()));
        while let Some(current) = next.take() {
            let own = current.entries().ok_or_else(|| {
                current.error(format!("{what} is not a map"), "correct it; an empty operation is written `get: {}`")
            })?;
            for (key, value) in own {
                if key == "$ref" { next = Some(self.follow(&value, what)?) } else { entries.push((key, value)) }
            }
        }
        Ok(entries)
    }

    /// Like `entries`, but keeps only the first value of each key, so that a key beside a `$ref` wins.
    pub fn fields(&mut self, node: &Node<'t>, what: &str) -> Result<Fields<'t>> {
        self.entries(node, what).map(first_of_each)
    }

    /// Returns the items of a list, following any `$ref`.
    pub fn items(&mut self, node: &Node<'t>, what: &str) -> Result<Vec<Node<'t>>> {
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

    /// Returns what one `$ref` points to, if anything.
    pub fn target(&mut self, reference: &Node<'t>) -> Option<Node<'t>> {
        self.hops = 0;
        self.follow(reference, "").ok()
    }

    fn follow(&mut self, reference: &Node<'t>, what: &str) -> Result<Node<'t>> {
        let written = reference.text().unwrap_or_default();
        let reject = |fault: &str, remedy: &str| reference.error(format!("the $ref for {what} {fault}"), remedy);
        self.hops += 1;
        if self.hops > MAX_HOPS {
            return Err(reject(
                &format!("is cyclic, or a chain of more than {MAX_HOPS}: {written}"),
                "make the chain end at the definition itself",
            ));
        }
        let (location, pointer) = written.trim().split_once('#').unwrap_or((written.trim(), ""));
        // A URL is not quoted, since it may hold a token.
        let shown = if is_remote(location) { format!("…#{pointer}") } else { written.clone() };
        let unresolved = |why: &str| {
            reject(
                &format!("is unresolved, which could hide a route: {shown} {why}"),
                "correct it; a `$ref` that starts with # needs quotes in YAML",
            )
        };
        let mut target = match location {
            "" if pointer.is_empty() => return Err(unresolved("is empty")),
            "" => reference.whole_file(),
            _ => match self.documents.find(reference.path(), location)? {
                Some(file) => file,
                None if is_remote(location) => {
                    return Err(reject(
                        "is remote, and a description is never read over the network",
                        "save that file beside this one and refer to it by a relative path, or bundle the description",
                    ));
                }
                None => return Err(unresolved("names no file")),
            },
        };
        for step in percent_decode_str(pointer).decode_utf8_lossy().split('/').filter(|step| !step.is_empty()) {
            let key = json_pointer::key_of(step);
            target = self.step(target, &key, what)?.ok_or_else(|| unresolved("points at nothing"))?;
        }
        if target.is_null() { Err(unresolved("points at nothing")) } else { Ok(target) }
    }

    fn step(&mut self, mut from: Node<'t>, key: &str, what: &str) -> Result<Option<Node<'t>>> {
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

    fn own_fields(&mut self, node: &Node<'t>) -> Rc<Fields<'t>> {
        let read = || Rc::new(first_of_each(node.entries().unwrap_or_default()));
        match node.id_of_large_map() {
            Some(id) => self.maps.entry(id).or_insert_with(read).clone(),
            None => read(),
        }
    }
}

pub fn first_of_each<'t>(entries: Vec<(String, Node<'t>)>) -> Fields<'t> {
    let mut fields = Fields::with_capacity(entries.len());
    entries.into_iter().for_each(|(key, value)| _ = fields.entry(key).or_insert(value));
    fields
}

pub fn text_at(fields: &Fields<'_>, key: &str) -> Option<String> {
    fields.get(key)?.text()
}

/// Reads a map without following `$ref`, and treats any other value as empty. Use it only where no route can be lost.
pub fn plain_fields<'t>(node: &Node<'t>) -> Fields<'t> {
    first_of_each(node.entries().unwrap_or_default())
}
