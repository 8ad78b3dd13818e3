//! A `METHOD /prefix` pattern that selects operations, as `--include` and `ignore` take it.

use std::fmt;
use std::str::FromStr;

use super::operation::METHODS;
use super::{Operation, is_sendable_method};

#[derive(Clone, Debug)]
pub struct Pattern {
    /// `None` matches every method.
    method: Option<String>,
    prefix: String,
}

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let (method, prefix) = written.split_at(written.find('/').unwrap_or(written.len()));
        let (method, prefix) = (method.trim().to_ascii_uppercase(), prefix.trim().trim_end_matches('*'));
        let is_method = is_sendable_method(&method);
        let is_known = !prefix.is_empty() || METHODS.contains(&&*method);
        if !(is_known && (is_method || matches!(&*method, "" | "*"))) || prefix.contains('*') {
            return Err("write a method and the start of a path, such as \"GET /api/admin\", or either alone");
        }
        Ok(Self { method: is_method.then_some(method), prefix: prefix.to_owned() })
    }
}

impl Pattern {
    /// The pattern's path may include or omit the server's prefix, and may have parameter names or their values.
    pub fn matches(&self, operation: &Operation, filled_path: Option<&str>) -> bool {
        let (spellings, below_base) = (operation.request.spellings(), &*operation.request.request_path);
        // `filled_path` is relative to the base URL, so it is rewritten to start as each spelling does.
        let filled = filled_path.into_iter().flat_map(|filled| {
            spellings.map(|spelling| match (spelling.strip_suffix(below_base), below_base.strip_suffix(spelling)) {
                (Some(start), _) => [start, filled].concat(),
                (_, start) => start.and_then(|start| filled.strip_prefix(start)).unwrap_or(filled).to_owned(),
            })
        });
        self.method.as_ref().is_none_or(|own| *own == operation.request.method)
            && spellings.map(str::to_owned).into_iter().chain(filled).any(|path| path.starts_with(&self.prefix))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{} {}", self.method.as_deref().unwrap_or_default(), self.prefix).trim())
    }
}
