//! A command that is refused writes nothing, so the files that it was to write would go on showing an earlier pass.
//! They are removed. The arguments are read here without clap, since a usage error is a refusal too.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::terminal;
use crate::output::is_same_file;

/// A baseline or a starter is written to be kept, so `--matrix`, `--promote` and most `--output` are not among them.
const RESULT_FLAGS: [&str; 6] = ["--json", "--sarif", "--report", "--drift", "--coverage", "--badge"];
const INPUT_FLAGS: [&str; 3] = ["--baseline", "--from-run", "--from-drift"];
/// How each kind of result begins, and what stands soon after. Any other file is the user's, named by mistake.
const SIGNS_OF_A_RESULT: [(&str, &str); 9] = [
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

/// Each with when it was last written, so that one which this command wrote itself is told apart.
pub struct EarlierResults(Vec<(PathBuf, SystemTime)>);

impl EarlierResults {
    pub fn named_by(arguments: Vec<OsString>) -> Self {
        let arguments: Vec<&str> = arguments.iter().map(|argument| argument.to_str().unwrap_or_default()).collect();
        let values_of = |flag: &str| {
            let apart = arguments.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1]);
            let joined = arguments.iter().filter_map(|argument| {
                let value = argument.strip_prefix(flag)?;
                value.strip_prefix('=').or(Some(value).filter(|_| flag == "-o"))
            });
            apart
                .chain(joined)
                .map(|value| match flag {
                    "--report" => PathBuf::from(value.split_once('=').map_or(value, |(_, path)| path)),
                    _ => PathBuf::from(value),
                })
                .collect::<Vec<_>>()
        };
        let mut paths: Vec<PathBuf> = RESULT_FLAGS.into_iter().flat_map(values_of).collect();
        match arguments.first().copied() {
            Some("report") => paths.extend(["--output", "-o"].into_iter().flat_map(values_of)),
            // With a capsule, `verify` writes no `latest.json`.
            Some("verify") if arguments.get(1).is_some_and(|capsule| !capsule.starts_with('-')) => {}
            Some("run" | "verify") => {
                paths.push(values_of("--output-dir").pop().unwrap_or(".veridor".into()).join("latest.json"))
            }
            _ => {}
        }
        let inputs: Vec<PathBuf> = INPUT_FLAGS.into_iter().flat_map(values_of).collect();
        paths.retain(|path| !inputs.iter().any(|input| is_same_file(input, path)));
        Self(paths.into_iter().filter_map(|path| Some((path.canonicalize().ok()?, written_at(&path)?))).collect())
    }

    pub fn remove(&self) {
        for (path, _) in self.0.iter().filter(|(path, then)| written_at(path) == Some(*then) && is_a_result(path)) {
            if let Err(error) = fs::remove_file(path) {
                terminal::notice(&format!("{} shows an earlier run, and cannot be removed: {error}", path.display()));
            }
        }
    }
}

fn written_at(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok().filter(|file| file.is_file() && !path.starts_with("/dev"))?.modified().ok()
}

fn is_a_result(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    let start = String::from_utf8_lossy(&start);
    read.is_ok() && SIGNS_OF_A_RESULT.iter().any(|(opening, sign)| start.starts_with(opening) && start.contains(sign))
}
