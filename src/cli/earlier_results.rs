//! Removes stale result files when a command is rejected. Such a command writes nothing, so its output files would go
//! on showing an earlier pass. The arguments are read without clap, so that this also works after a usage error.

use std::ffi::OsString;
use std::path::PathBuf;

use super::terminal;
use crate::output::{ResultFiles, is_same_file};

/// The flags that name result files. Baselines and generated suites are meant to be kept, so `--matrix`, `--promote`
/// and most uses of `--output` are not listed.
const RESULT_FLAGS: [&str; 6] = ["--json", "--sarif", "--report", "--drift", "--coverage", "--badge"];
const INPUT_FLAGS: [&str; 3] = ["--baseline", "--from-run", "--from-drift"];

/// The result files that a command line names, as they were before the command ran.
pub struct EarlierResults(ResultFiles);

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
        Self(ResultFiles::note(paths))
    }

    pub fn remove(&self) {
        self.0.remove_stale(|path, error| {
            terminal::notice(&format!("{} shows an earlier run, and cannot be removed: {error}", path.display()))
        });
    }
}
