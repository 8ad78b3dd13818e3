//! Applies `--ignore`, by which the user accepts that something was not analyzed. It sets no lead aside.

use globset::{Glob, GlobMatcher};

use super::document::{Bucket, Document};
use crate::error::{Error, Result};
use crate::fs::tidy_path;

struct IgnoredName {
    written: String,
    pattern: GlobMatcher,
    is_used: bool,
}

pub struct IgnoredNames(Vec<IgnoredName>);

impl IgnoredNames {
    pub fn new(names: &[String]) -> Result<Self> {
        let of = |written: &String| {
            // Only `*` is special, because the folders of routes have brackets and braces in their names.
            let parts: Vec<String> = tidy_path(written).split('*').map(globset::escape).collect();
            let pattern = Glob::new(&parts.join("*").replace("**/", "*").replace("**", "*"))
                .map_err(|error| Error::new(format!("--ignore {written}: {}", error.kind()), "write a plain path"))?;
            Ok(IgnoredName { written: written.trim().to_owned(), pattern: pattern.compile_matcher(), is_used: false })
        };
        names.iter().map(of).collect::<Result<_>>().map(Self)
    }

    /// Whether a name is one of these words, or matches the file or a directory around it.
    fn cover(&mut self, words: &[&str], file: &str) -> bool {
        let paths = || file.match_indices('/').map(|(end, _)| &file[..end]).chain([file]);
        let matching = self.0.iter_mut().filter(|name| {
            words.iter().any(|word| word.eq_ignore_ascii_case(&name.written) || name.pattern.is_match(word))
                || paths().any(|path| name.pattern.is_match(path))
        });
        matching.map(|name| name.is_used = true).count() > 0
    }

    pub fn apply(mut self, document: &mut Document) {
        for routes in &mut document.unread {
            routes.ignored = routes.files.iter().filter(|file| !self.cover(&[routes.name], file)).count() == 0;
            routes.affected_by.retain(|file| !self.cover(&[], file));
        }
        for file in &mut document.skipped_files {
            file.ignored = self.cover(&[], &file.file);
        }
        for endpoint in document.endpoints.iter_mut().filter(|endpoint| endpoint.bucket == Bucket::NotAnalyzed) {
            let (name, file) = (endpoint.name(), &endpoint.place.file);
            let frameworks =
                document.unread.iter().filter(|routes| routes.files.contains(file)).map(|routes| routes.name);
            endpoint.ignored |= self.cover(&Vec::from_iter(frameworks.chain([&*name, &*endpoint.path])), file);
        }
        let unused = self.0.iter().filter(|name| !name.is_used);
        let notes =
            unused.map(|name| format!("--ignore {} names nothing that went unread or was not analyzed", name.written));
        document.notes.splice(..0, notes);
    }
}
