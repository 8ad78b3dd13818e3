//! A suite that Veridor has written, with its comments.

use std::io::{self, Write};
use std::path::Path;

use indexmap::IndexSet;
use serde::Serialize;

use crate::observation::Access;
use crate::report::json;
use crate::suite::{Part, Template, file, is_variable_name};
use crate::syntax::{Comments, Format, Spanned, yaml_document};

/// The key that marks a check as a guess.
pub const GENERATED_BY: &str = "_generated_by";

pub struct GeneratedSuite {
    pub file: file::File,
    pub comments: Comments,
}

impl GeneratedSuite {
    /// A suite that is to get checks, and has the key `checks` even if it gets none.
    pub fn for_checks() -> Self {
        Self { file: file::File { checks: Some(Vec::new()), ..Default::default() }, comments: Comments::default() }
    }

    pub fn check_count(&self) -> usize {
        self.file.checks.as_ref().map_or(0, Vec::len)
    }

    pub fn add_check(&mut self, check: file::Check, comment: String) {
        self.comments.above(&["checks", &self.check_count().to_string(), "id"], comment);
        self.file.checks.get_or_insert_default().push(check);
    }

    pub fn write(&self, out: &mut dyn Write, path: &Path) -> io::Result<()> {
        write_for_path(out, path, &self.file, &self.comments)
    }

    /// Returns the environment variables that the suite reads.
    pub fn variables(&mut self) -> Vec<String> {
        let mut names = IndexSet::new();
        self.file.map_templates(|written, _| {
            for part in Template::parts_of(written) {
                if let Part::Variable(name) = part
                    && is_variable_name(name)
                {
                    names.insert(name.to_owned());
                }
            }
            written.to_owned()
        });
        names.into_iter().collect()
    }
}

/// Writes JSON if the path's extension asks for it, and YAML otherwise. Only YAML keeps the comments.
pub fn write_for_path(
    out: &mut dyn Write,
    path: &Path,
    content: &impl Serialize,
    comments: &Comments,
) -> io::Result<()> {
    match Format::of(path) {
        Format::Json => json::write(out, content),
        Format::Yaml => out.write_all(yaml_document(content, comments).as_bytes()),
    }
}

pub fn expecting(access: Access) -> file::Expectation {
    file::Expectation { access: Some(Spanned::of(access.to_string())), ..Default::default() }
}

pub fn request(method: &str, path: &str) -> file::Request {
    file::Request { method: Some(Spanned::of(method)), path: Some(Spanned::of(path)), ..Default::default() }
}
