//! What tests do with a real application from `tests/apps/`, which `.ci/run` installs.

use std::path::PathBuf;
use std::process::Command;

use super::Project;
pub use super::app_process::App;
use super::app_process::{run_script, script_path};

impl App {
    pub fn start(name: &'static str) -> Self {
        Self::start_release(name, None)
    }

    /// `open` gives bob access to alice's object, and `close` takes it away.
    pub fn script(&self, verb: &str) {
        run_script(self.name, &[verb, &self.port.to_string(), &self.file("")]);
    }

    pub fn script_path(&self) -> PathBuf {
        script_path(self.name)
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

    /// The objects that it holds, for the applications whose script has `do_contents`.
    pub fn contents(&self) -> String {
        let arguments = ["contents", &self.port.to_string(), &self.file("")];
        let contents = run_script(self.name, &arguments);
        assert!(contents.contains(&self.variables()["ALICE_MARKER"]), "alice's own object is missing: {contents}");
        contents
    }

    /// A project that has the application's variables, and fails the test if a secret among them gets out.
    pub fn project(&self) -> Project {
        let project = Project::empty();
        self.become_target_of(&project);
        project
    }

    pub fn become_target_of(&self, project: &Project) {
        for (name, value) in self.variables() {
            if ["TOKEN", "PASSWORD", "MARKER"].iter().any(|kind| name.ends_with(kind)) {
                project.never_shows(&value);
            }
            project.set(&name, &value);
        }
    }
}
