//! A JSON or YAML document as a tree. Both formats are parsed into it, so later code treats them alike.

use std::collections::HashSet;

use bumpalo::Bump;

use super::error::{ConfigError, ConfigResult, quoted};
use super::position::Position;

#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub at: Position,
    pub content: Content<'t>,
}

#[derive(Clone, Copy)]
pub enum Content<'t> {
    /// A scalar without quotes, which may spell a number, a boolean or null.
    Plain(&'t str),
    /// A scalar that is always text, even if it spells a number.
    Quoted(&'t str),
    List(&'t [Node<'t>]),
    /// Every key is a scalar.
    Map(&'t [(Node<'t>, Node<'t>)]),
    /// The text of a JSON list or map in a lenient tree. `read_level` builds it, so that what nobody asks for costs no memory.
    Unread(&'t str),
}

impl<'t> Node<'t> {
    pub fn scalar(&self) -> Option<&'t str> {
        match self.content {
            Content::Plain(text) | Content::Quoted(text) => Some(text),
            Content::List(_) | Content::Map(_) | Content::Unread(_) => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Plain("" | "~" | "null" | "Null" | "NULL"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    /// For a file that is written for Veridor, where anything odd is probably a mistake.
    Strict,
    /// For a file that is written for other tools too, and of which only parts are read. Repeated keys are all kept,
    /// tags are dropped, a key that is not a scalar becomes empty, and JSON is built one level at a time.
    Lenient,
}

/// Makes the lists and maps of one tree, for the readers of both formats.
pub struct Builder<'t> {
    pub arena: &'t Bump,
    pub strictness: Strictness,
    /// The children read so far of all lists and maps that are still open. A map's keys and values alternate.
    pub children: Vec<Node<'t>>,
}

impl<'t> Builder<'t> {
    pub fn new(arena: &'t Bump, strictness: Strictness) -> Self {
        Self { arena, strictness, children: Vec::new() }
    }

    pub fn max_depth(&self) -> usize {
        match self.strictness {
            Strictness::Strict => 64,
            Strictness::Lenient => 256,
        }
    }

    pub fn too_deep(&self, at: Position) -> ConfigError {
        let remedy = match self.strictness {
            Strictness::Strict => "flatten it, or send a deep document as text with `body`",
            Strictness::Lenient => "flatten it, or save the file as JSON",
        };
        ConfigError::new(at, format!("the nesting is deeper than the limit of {}", self.max_depth()), remedy)
    }

    /// Moves the children from `first_child` onwards into a list.
    pub fn close_list(&mut self, first_child: usize) -> Content<'t> {
        Content::List(self.arena.alloc_slice_fill_iter(self.children.drain(first_child..)))
    }

    /// Moves the children from `first_child` onwards into a map, and applies the merge key `<<`.
    pub fn close_map(&mut self, first_child: usize) -> ConfigResult<Content<'t>> {
        let is_strict = self.strictness == Strictness::Strict;
        let (mut entries, mut merged) = (Vec::with_capacity((self.children.len() - first_child) / 2), Vec::new());
        for &[key, value] in self.children[first_child..].as_chunks().0 {
            match key.content {
                Content::Plain("<<") => {
                    let sources = if let Content::List(maps) = value.content { maps } else { &[value] };
                    for source in sources {
                        match source.content {
                            Content::Map(inherited) => merged.push(inherited),
                            _ if is_strict => {
                                let remedy = "point it at the anchor of a map";
                                return Err(ConfigError::new(source.at, "`<<` merges maps only", remedy));
                            }
                            // It stays as an entry, so that the tree's reader can report it.
                            _ => entries.extend((!source.is_null()).then_some((key, *source))),
                        }
                    }
                }
                Content::Plain(_) | Content::Quoted(_) => entries.push((key, value)),
                _ if is_strict => {
                    let remedy = "put quotes around a key or value that starts with `{` or `[`";
                    return Err(ConfigError::new(key.at, "a key must be text", remedy));
                }
                _ => entries.push((Node { content: Content::Quoted(""), ..key }, value)),
            }
        }
        self.children.truncate(first_child);
        if is_strict {
            reject_duplicates(&entries)?;
        }
        if !merged.is_empty() {
            let mut taken: HashSet<_> = entries.iter().map(|(key, _)| key.scalar()).collect();
            entries.extend(merged.into_iter().flatten().filter(|(key, _)| taken.insert(key.scalar())));
        }
        Ok(Content::Map(self.arena.alloc_slice_copy(&entries)))
    }
}

fn reject_duplicates(entries: &[(Node<'_>, Node<'_>)]) -> ConfigResult<()> {
    let mut keys: Vec<&Node<'_>> = entries.iter().map(|(key, _)| key).collect();
    keys.sort_by_key(|key| key.scalar());
    match keys.windows(2).find(|pair| pair[0].scalar() == pair[1].scalar()) {
        Some([first, second]) => Err(ConfigError::new(
            second.at,
            format!(
                "duplicate key {}, first written on line {}",
                quoted(second.scalar().unwrap_or_default()),
                first.at.line
            ),
            "keep one of the two",
        )),
        _ => Ok(()),
    }
}
