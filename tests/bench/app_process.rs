//! A real application, started by its script in `tests/apps/` and stopped when dropped.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use super::machine::{free_port, in_repository};

pub struct App {
    pub name: &'static str,
    pub port: u16,
    state: tempfile::TempDir,
}

impl App {
    /// Without a version, it is the release that the script names.
    pub fn start_release(name: &'static str, version: Option<&str>) -> Self {
        let app = Self { name, port: free_port(), state: tempfile::tempdir().unwrap() };
        let (port, state) = (app.port.to_string(), app.file(""));
        run_script(name, &[&["start", &port, &state], version.as_slice()].concat());
        app
    }

    /// One that it wrote on starting, such as its description.
    pub fn file(&self, name: &str) -> String {
        self.state.path().join(name).display().to_string()
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        let exports = std::fs::read_to_string(self.file("env")).unwrap();
        let pairs = exports.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let _ = Command::new(script_path(self.name)).arg("stop").arg(self.state.path()).output();
    }
}

pub fn script_path(name: &str) -> PathBuf {
    in_repository(&format!("tests/apps/{name}.sh"))
}

/// Returns what the script printed.
pub fn run_script(name: &str, arguments: &[&str]) -> String {
    let output = Command::new(script_path(name)).args(arguments).output().unwrap();
    assert!(output.status.success(), "{name} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
