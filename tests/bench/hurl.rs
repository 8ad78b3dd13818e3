//! Hurl, the fastest tool that can do the same checks.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::throughput::{MARKER, OTHER, OWNER};

pub const VERSION: &str = "8.0.1";

/// Builds it the first time, which takes some minutes.
pub fn program() -> String {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("hurl");
    if !root.join("bin/hurl").exists() {
        let install = Command::new("cargo")
            .args(["install", "--locked", &format!("hurl@{VERSION}"), "--root"])
            .arg(&root)
            .status();
        assert!(install.unwrap().success(), "Hurl needs Debian's libxml2-dev, libcurl4-openssl-dev and libclang-dev");
    }
    root.join("bin/hurl").display().to_string()
}

/// Hurl runs files side by side, so the checks are dealt out over as many as there are jobs.
pub fn write_files(directory: &Path, url: &str, checks: usize, files: usize) -> Vec<PathBuf> {
    let check = |number: usize| {
        let entry = |header: &str, status: u16, assertion: &str| {
            format!("GET {url}/invoices/{number}\n{header}HTTP {status}\n[Asserts]\nbody {assertion} \"{MARKER}\"\n\n")
        };
        let [owner, other] = [OWNER, OTHER].map(|credential| format!("Authorization: {credential}\n"));
        [entry(&owner, 200, "contains"), entry(&other, 404, "not contains"), entry("", 401, "not contains")].concat()
    };
    let write = |file: usize| {
        let path = directory.join(format!("{file}.hurl"));
        std::fs::write(&path, (file..checks).step_by(files).map(check).collect::<String>()).unwrap();
        path
    };
    (0..files).map(write).collect()
}
