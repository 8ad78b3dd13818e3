//! A real application from `tests/apps/`, which `.ci/run` installs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use super::{Project, free_port, in_repository};

pub struct App {
    name: &'static str,
    pub port: u16,
    state: tempfile::TempDir,
}

impl App {
    pub fn start(name: &'static str) -> Self {
        let app = Self { name, port: free_port(), state: tempfile::tempdir().unwrap() };
        app.script("start");
        app
    }

    /// `open` gives bob access to alice's object, and `close` takes it away.
    pub fn script(&self, verb: &str) {
        let output = self.command().args([verb, &self.port.to_string()]).arg(self.state.path()).output().unwrap();
        assert!(output.status.success(), "{} {verb}: {}", self.name, String::from_utf8_lossy(&output.stderr));
    }

    /// Sends JSON to Gitea's API with the token in this variable.
    pub fn call_gitea(&self, token: &str, method: &str, path: &str, json: &serde_json::Value) {
        let variables = self.variables();
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--fail", "--noproxy", "*", "-X", method, "--json", &json.to_string()]);
        curl.args(["-H", &format!("Authorization: token {}", variables[token])]);
        assert!(
            curl.arg(format!("{}/api/v1{path}", variables["BASE_URL"])).output().unwrap().status.success(),
            "{path}"
        );
    }

    /// One that it wrote on starting, such as its description.
    pub fn file(&self, name: &str) -> String {
        self.state.path().join(name).display().to_string()
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        let exports = std::fs::read_to_string(self.state.path().join("env")).unwrap();
        let pairs = exports.lines().filter_map(|line| line.strip_prefix("export ")?.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// A project that has the application's variables, and fails the test if a secret among them gets out.
    pub fn project(&self) -> Project {
        let project = Project::empty();
        for (name, value) in self.variables() {
            if ["TOKEN", "PASSWORD", "MARKER"].iter().any(|kind| name.ends_with(kind)) {
                project.never_shows(&value);
            }
            project.set(&name, &value);
        }
        project
    }

    pub fn script_path(&self) -> PathBuf {
        in_repository(&format!("tests/apps/{}.sh", self.name))
    }

    fn command(&self) -> Command {
        Command::new(self.script_path())
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let _ = self.command().arg("stop").arg(self.state.path()).output();
    }
}
