//! A value in a description, kept as JSON text until it is asked for. Schemas, which are most of a description,
//! are passed over and never built.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::yaml;
use crate::error::{Error, Result};
use crate::text::invisible_fault;

/// Counted through every level, so that merges of merges cannot multiply.
const MAX_MERGED_MAPS: usize = 64;

struct File {
    path: PathBuf,
    json: String,
}

#[derive(Clone)]
pub struct Node {
    file: Rc<File>,
    span: Range<usize>,
}

/// Tells one node from every other.
pub type NodeId = (usize, usize);

impl Node {
    /// The content decides between JSON and YAML, because a download is often saved under any name.
    pub fn root(path: &Path, mut text: String) -> Result<Self> {
        let at_line = |line, cause, remedy| Error::new(format!("{}:{line}: {cause}", path.display()), remedy);
        if text.trim_start().starts_with('<') && !text.trim_start().starts_with("<<") {
            return Err(at_line(1, "this is a web page".to_owned(), "save the JSON or YAML that the page loads"));
        }
        let is_named_yaml = path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
        let json = if !is_named_yaml && text.trim_start().starts_with(['{', '/']) {
            let _ = json_strip_comments::strip(&mut text);
            serde_json::from_str::<IgnoredAny>(&text).map_err(|error| {
                let remedy = "correct the syntax there or just before, or save the description again from its source";
                at_line(
                    error.line(),
                    format!("this is not valid JSON: {error}"),
                    invisible_fault(&text, error.line()).unwrap_or(remedy),
                )
            })?;
            text
        } else {
            yaml::to_json(&text).map_err(|fault| {
                at_line(fault.line, fault.cause, invisible_fault(&text, fault.line).unwrap_or(fault.remedy))
            })?
        };
        let span = json.len() - json.trim_start().len()..json.len();
        Ok(Self { file: Rc::new(File { path: path.to_owned(), json }), span })
    }

    pub fn id(&self) -> NodeId {
        (Rc::as_ptr(&self.file).addr(), self.span.start)
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn whole_file(&self) -> Self {
        let json = &self.file.json;
        Self { file: self.file.clone(), span: json.len() - json.trim_start().len()..json.len() }
    }

    pub fn bytes(&self) -> usize {
        self.span.len()
    }

    pub fn error(&self, cause: impl Display, remedy: impl Display) -> Error {
        let line = memchr::memchr_iter(b'\n', &self.file.json.as_bytes()[..self.span.start]).count() + 1;
        Error::new(format!("{}:{line}: {cause}", self.file.path.display()), remedy)
    }

    /// A string, a number or a boolean.
    pub fn text(&self) -> Option<String> {
        match self.json().as_bytes().first()? {
            b'"' => serde_json::from_str(self.json()).ok(),
            b'{' | b'[' | b'n' => None,
            _ => Some(self.json().trim_end().to_owned()),
        }
    }

    pub fn is_null(&self) -> bool {
        self.json().starts_with('n')
    }

    pub fn is_true(&self) -> bool {
        self.text().is_some_and(|text| text.eq_ignore_ascii_case("true") || text == "yes")
    }

    /// `None` if it is no list.
    pub fn items(&self) -> Option<Vec<Self>> {
        let items: Option<Vec<&RawValue>> = serde_json::from_str(self.json()).ok()?;
        Some(items.into_iter().flatten().map(|item| self.child(item)).collect())
    }

    /// In the order written, with any repeated keys, and then those that `<<` merges in. `None` if it is no map.
    pub fn entries(&self) -> Option<Vec<(String, Self)>> {
        self.merged_entries(&mut 0)
    }

    fn merged_entries(&self, merged_maps: &mut usize) -> Option<Vec<(String, Self)>> {
        if self.is_null() {
            return Some(Vec::new());
        }
        let written = serde_json::Deserializer::from_str(self.json()).deserialize_map(InOrder).ok()?;
        let (merges, mut entries): (Vec<_>, Vec<_>) =
            written.into_iter().map(|(key, value)| (key, self.child(value))).partition(|(key, _)| key == "<<");
        for source in merges.into_iter().flat_map(|(_, merged)| merged.items().unwrap_or(vec![merged])) {
            let own: HashSet<&String> = entries.iter().map(|(key, _)| key).collect();
            *merged_maps += 1;
            let mut inherited = (*merged_maps <= MAX_MERGED_MAPS).then(|| source.merged_entries(merged_maps))??;
            inherited.retain(|(key, _)| !own.contains(key));
            entries.append(&mut inherited);
        }
        Some(entries)
    }

    fn json(&self) -> &str {
        &self.file.json[self.span.clone()]
    }

    fn child(&self, raw: &RawValue) -> Self {
        let start = raw.get().as_ptr().addr() - self.file.json.as_ptr().addr();
        Self { file: self.file.clone(), span: start..start + raw.get().len() }
    }
}

struct InOrder;

impl<'j> Visitor<'j> for InOrder {
    type Value = Vec<(String, &'j RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}
