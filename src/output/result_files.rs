//! Recognises the result files that an earlier command wrote, and removes them once they are stale.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::path::is_stream;

/// For each kind of result, the text that it starts with and a text that follows soon after. A file that matches none
/// is taken to be the user's, named by mistake.
const RESULT_SIGNATURES: [(&str, &str); 9] = [
    ("{", "\n  \"interpretation\": \""),
    ("{", r#""name": "Veridor","#),
    ("{", r#""label": "authz denial asserted""#),
    ("[", r#""check_name": "VERIDOR-"#),
    ("[]\n", ""),
    ("<?xml", r#"<testsuites name="veridor""#),
    ("<!DOCTYPE", r#"<meta name="generator" content="Veridor">"#),
    ("## Veridor ", "(exit "),
    ("run_id,check_id,identity,", ""),
];
const START_BYTES: u64 = 64 * 1024;

/// Files with their modification times, which show later whether a file has been rewritten.
pub struct ResultFiles(Vec<(PathBuf, SystemTime)>);

impl ResultFiles {
    /// Notes the current state of each path that is a regular file.
    pub fn note(paths: Vec<PathBuf>) -> Self {
        Self(paths.into_iter().filter_map(|path| Some((path.canonicalize().ok()?, written_at(&path)?))).collect())
    }

    /// Removes each file that holds a result of Veridor's and has not been rewritten since `note`.
    pub fn remove_stale(&self, on_failure: impl Fn(&Path, io::Error)) {
        for (path, _) in self.0.iter().filter(|(path, then)| written_at(path) == Some(*then) && is_a_result(path)) {
            if let Err(error) = fs::remove_file(path) {
                on_failure(path, error);
            }
        }
    }
}

fn written_at(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok().filter(|file| file.is_file() && !is_stream(path))?.modified().ok()
}

fn is_a_result(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    read.is_ok() && RESULT_SIGNATURES.iter().any(|(opening, sign)| start.starts_with(opening) && start.contains(sign))
}
