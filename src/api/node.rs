//! A value in a description, together with the file that holds it.

use std::cell::RefCell;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bumpalo::Bump;
use foldhash::HashMap;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::syntax::{self, Content, Format, Position, Strictness};

struct File<'t> {
    path: PathBuf,
    root: &'t syntax::Node<'t>,
    arena: &'t Bump,
    /// The JSON lists and maps that have been asked for, by the address of their text, so that each is built once.
    built: RefCell<HashMap<usize, Content<'t>>>,
}

#[derive(Clone)]
pub struct Node<'t> {
    file: Rc<File<'t>>,
    value: &'t syntax::Node<'t>,
}

impl<'t> Node<'t> {
    /// Parses a whole file. Its content decides between JSON and YAML, because a download may be saved under any name.
    pub fn root(path: &Path, text: &'t mut str, arena: &'t Bump) -> Result<Self> {
        let start = Position { line: 1, column: 1, width: 1 };
        if text.trim_start().starts_with('<') && !text.trim_start().starts_with("<<") {
            return Err(error_at(path, start, "this is a web page", "save the JSON or YAML that the page loads"));
        }
        let is_named_yaml = path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
        let is_json = !is_named_yaml && text.trim_start().starts_with(['{', '/']);
        let root = syntax::tree(text, if is_json { Format::Json } else { Format::Yaml }, Strictness::Lenient, arena)
            .map_err(|error| {
                // A JSON description is often one long line.
                let at = error.at.unwrap_or(start);
                let column = if is_json { format!(" at column {}", at.column) } else { String::new() };
                error_at(path, at, error.cause + &column, error.remedy)
            })?;
        let root = &*arena.alloc(root.unwrap_or(syntax::Node { at: start, content: Content::Plain("") }));
        Ok(Self { file: Rc::new(File { path: path.to_owned(), root, arena, built: RefCell::default() }), value: root })
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn whole_file(&self) -> Self {
        self.in_same_file(self.file.root)
    }

    pub fn error(&self, cause: impl Display, remedy: impl Display) -> Error {
        error_at(self.path(), self.value.at, cause, remedy)
    }

    /// Returns a string, a number or a boolean as it is written.
    pub fn text(&self) -> Option<String> {
        self.value.scalar().filter(|_| !self.is_null()).map(str::to_owned)
    }

    pub fn is_null(&self) -> bool {
        self.value.is_null()
    }

    pub fn is_true(&self) -> bool {
        self.value.scalar().is_some_and(|text| text.eq_ignore_ascii_case("true") || text == "yes")
    }

    /// Returns `None` if the value is not a list. Null counts as an empty list.
    pub fn items(&self) -> Option<Vec<Self>> {
        match self.content() {
            Content::List(items) => Some(items.iter().map(|item| self.in_same_file(item)).collect()),
            _ => self.is_null().then(Vec::new),
        }
    }

    /// Returns the entries in the order written, repeated keys included, or `None` if the value is not a map.
    pub fn entries(&self) -> Option<Vec<(String, Self)>> {
        let entry = |(key, value): &'t (syntax::Node<'t>, syntax::Node<'t>)| {
            (key.scalar().unwrap_or_default().to_owned(), self.in_same_file(value))
        };
        match self.content() {
            Content::Map(entries) => Some(entries.iter().map(entry).collect()),
            _ => self.is_null().then(Vec::new),
        }
    }

    /// Returns a key that is unique to this value.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self.value).addr()
    }

    /// Returns `None` for a value that is too large to be of use as an example.
    pub fn json(&self) -> Option<Value> {
        const MAX_VALUES: usize = 2000;
        self.json_within(&mut { MAX_VALUES }, 0)
    }

    fn json_within(&self, values_left: &mut usize, depth: usize) -> Option<Value> {
        const MAX_DEPTH: usize = 32;
        *values_left = values_left.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let mut below = |node: &Self| node.json_within(values_left, depth + 1);
        match self.content() {
            _ if self.is_null() => Some(Value::Null),
            Content::Plain("True" | "TRUE" | "False" | "FALSE") => Some(self.is_true().into()),
            Content::Plain(text) => Some(text.parse().unwrap_or_else(|_| text.into())),
            Content::Quoted(text) => Some(text.into()),
            Content::List(_) => self.items()?.iter().map(below).collect(),
            _ => self.entries()?.into_iter().map(|(key, value)| Some((key, below(&value)?))).collect(),
        }
    }

    /// Returns a cache key that is unique to this map, or `None` if the map is too small to be worth caching.
    pub fn id_of_large_map(&self) -> Option<usize> {
        const MIN_ENTRIES: usize = 16;
        match self.content() {
            Content::Map(entries) if entries.len() >= MIN_ENTRIES => Some(entries.as_ptr().addr()),
            _ => None,
        }
    }

    fn content(&self) -> Content<'t> {
        let Content::Unread(text) = self.value.content else { return self.value.content };
        let build = || syntax::read_level(self.value, self.file.arena);
        *self.file.built.borrow_mut().entry(text.as_ptr().addr()).or_insert_with(build)
    }

    fn in_same_file(&self, value: &'t syntax::Node<'t>) -> Self {
        Self { file: self.file.clone(), value }
    }
}

fn error_at(path: &Path, at: Position, cause: impl Display, remedy: impl Display) -> Error {
    Error::new(format!("{}:{}: {cause}", path.display(), at.line), remedy)
}
