//! The files that a model may read. They are listed beforehand, so a path that the model supplies is never opened.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::fs;
use crate::scan::files::{MAX_FILE_BYTES, relative, walk};
use crate::scan::js::EXTENSIONS;
use crate::text::shortened;

pub const GUTTER: &str = " | ";
const OTHER_EXTENSIONS: [&str; 3] = ["prisma", "sql", "md"];
const LINES_PER_READ: usize = 120;
const MAX_SEARCH_MATCHES: usize = 30;
const MAX_LINE_LENGTH: usize = 200;

pub struct ReadableFiles(BTreeMap<String, PathBuf>);

impl ReadableFiles {
    /// Lists code, schemas and Markdown. Leaves out links, hidden and ignored files, and names that contain `.env`.
    pub fn of(root: &Path) -> Self {
        let is_readable = |entry: &ignore::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.file_type().is_some_and(|kind| kind.is_file())
                && !name.contains(".env")
                && name.rsplit_once('.').is_some_and(|(_, extension)| {
                    EXTENSIONS.contains(&extension) || OTHER_EXTENSIONS.contains(&extension)
                })
        };
        Self(
            walk(root)
                .flatten()
                .filter(is_readable)
                .map(|entry| (relative(root, entry.path()), entry.into_path()))
                .collect(),
        )
    }

    pub fn text(&self, file: &str) -> Option<String> {
        fs::read_file(self.0.get(file.trim_start_matches("./"))?, MAX_FILE_BYTES).ok()
    }

    pub fn lines(&self, file: &str, wanted: Range<usize>) -> String {
        let text = self.text(file).unwrap_or_default();
        (1..)
            .zip(text.lines())
            .filter(|(number, _)| wanted.contains(number))
            .map(|(number, line)| format!("{number}{GUTTER}{}\n", shortened(line, MAX_LINE_LENGTH)))
            .collect()
    }

    pub fn read(&self, file: &str, first_line: usize) -> String {
        let lines = self.lines(file, first_line..first_line.saturating_add(LINES_PER_READ));
        if lines.is_empty() { "That is no line of a source file in the scanned directory.".to_owned() } else { lines }
    }

    pub fn search(&self, wanted: &str) -> String {
        let in_file = |file: &String| {
            let text = self.text(file).unwrap_or_default();
            let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(wanted)).take(MAX_SEARCH_MATCHES);
            lines
                .map(|(number, line)| format!("{file}:{number}{GUTTER}{}\n", shortened(line.trim(), MAX_LINE_LENGTH)))
                .collect::<Vec<_>>()
        };
        let found: String = self.0.keys().flat_map(in_file).take(MAX_SEARCH_MATCHES).collect();
        if found.is_empty() { "No source file holds that text.".to_owned() } else { found }
    }
}
