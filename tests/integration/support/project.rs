//! A scratch directory in which `veridor` runs. After every command, whatever it printed or wrote is searched
//! for bodies, markers and credentials, so each test is also a test that none of them got out.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use aho_corasick::AhoCorasick;
use base64::Engine;
use serde_json::Value;

use super::{ANN_TOKEN, BOB_MARKER, BOB_TOKEN, BODY_TEXT, MARKER};

pub struct Project {
    directory: tempfile::TempDir,
    environment: RefCell<BTreeMap<String, String>>,
    secrets: RefCell<Vec<String>>,
    /// Of the secrets, and kept until they change: building it takes longer than a search.
    finder: RefCell<Option<AhoCorasick>>,
    own_files: RefCell<HashSet<PathBuf>>,
}

impl Project {
    pub fn empty() -> Self {
        let project = Self {
            directory: tempfile::tempdir().unwrap(),
            environment: RefCell::default(),
            secrets: RefCell::default(),
            finder: RefCell::default(),
            own_files: RefCell::default(),
        };
        project.never_shows(BODY_TEXT);
        for (name, value) in
            [("ANN_TOKEN", ANN_TOKEN), ("BOB_TOKEN", BOB_TOKEN), ("ANN_MARKER", MARKER), ("BOB_MARKER", BOB_MARKER)]
        {
            project.set_secret(name, value);
        }
        project
    }

    pub fn new(configuration: &Value) -> Self {
        let project = Self::empty();
        project.configure(configuration);
        project
    }

    pub fn configure(&self, configuration: &Value) {
        self.write("veridor.json", serde_json::to_string_pretty(configuration).unwrap());
    }

    /// Joins YAML fragments, such as an example from the manual and what it leaves out.
    pub fn from_yaml(base_url: &str, fragments: &[&str]) -> Self {
        let project = Self::empty();
        project.write("veridor.yaml", format!("target: {{base_url: '{base_url}'}}\n{}", fragments.join("\n")));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        self.own_files.borrow_mut().insert(path);
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    pub fn set(&self, name: &str, value: &str) {
        self.environment.borrow_mut().insert(name.to_owned(), value.to_owned());
    }

    pub fn variable(&self, name: &str) -> String {
        self.environment.borrow()[name].clone()
    }

    pub fn set_secret(&self, name: &str, value: &str) {
        self.set(name, value);
        self.never_shows(value);
    }

    pub fn never_shows(&self, secret: &str) {
        let encoded = base64::engine::general_purpose::STANDARD_NO_PAD.encode(secret);
        self.secrets.borrow_mut().extend([secret.to_owned(), encoded, hex::encode(secret)]);
        self.finder.take();
    }

    /// With the project's variables and no others, so that the machine's CI and proxy settings stay out.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.directory.path()).env_clear().envs(self.environment.borrow().iter());
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("TMPDIR", self.directory.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running<'_> {
        self.spawn_with(arguments, Stdio::null())
    }

    pub fn spawn_with(&self, arguments: &[&str], stdin: Stdio) -> Running<'_> {
        self.start(self.command(env!("CARGO_BIN_EXE_veridor")).args(arguments).stdin(stdin))
    }

    pub fn start(&self, command: &mut Command) -> Running<'_> {
        Running { project: self, child: Some(command.spawn().unwrap()) }
    }

    pub fn veridor(&self, arguments: &[&str]) -> Outcome {
        self.spawn(arguments).wait()
    }

    pub fn run(&self, flags: &[&str]) -> Outcome {
        self.veridor(&[&["run"], flags].concat())
    }

    pub fn drift(&self, flags: &[&str]) -> Outcome {
        self.json(&[&["drift"], flags].concat())
    }

    /// Quickly, unless the flags set a rate.
    pub fn map(&self, description: &str, flags: &[&str]) -> Outcome {
        let rate: &[&str] = if flags.contains(&"--rate") { &[] } else { &["--rate", "10000"] };
        self.with_json_file(&[&["map", "--openapi", description], rate, flags].concat())
    }

    /// Quickly, unless the flags set an interval.
    pub fn mutate(&self, flags: &[&str]) -> Outcome {
        let interval: &[&str] = if flags.contains(&"--min-interval") { &[] } else { &["--min-interval", "0"] };
        self.with_json_file(&[&["mutate"], interval, flags].concat())
    }

    fn with_json_file(&self, arguments: &[&str]) -> Outcome {
        let _ = fs::remove_file(self.path("result.json"));
        let outcome = self.veridor(&[arguments, &["--json", "result.json"]].concat());
        let document = serde_json::from_slice(&fs::read(self.path("result.json")).unwrap_or_default());
        Outcome { document: document.unwrap_or_default(), ..outcome }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Each row as its values joined by spaces, with `-` for NULL.
    pub fn sql(&self, query: &str) -> Vec<String> {
        let rows = self.json(&["sql", query]).exits(0).document;
        rows.as_array().unwrap().iter().map(|row| words(row.as_object().unwrap().values())).collect()
    }

    /// With what it printed under `--format json` as the document.
    pub fn json(&self, arguments: &[&str]) -> Outcome {
        let outcome = self.veridor(&[arguments, &["--format", "json"]].concat());
        Outcome { document: serde_json::from_str(&outcome.stdout).unwrap_or_default(), ..outcome }
    }

    pub fn ledger(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(".veridor/ledger.db")).unwrap()
    }

    /// Searches the files as they are at this moment, also while a run is going on.
    pub fn assert_no_secret_on_disk(&self) {
        for file in files_under(self.directory.path()).iter().filter(|file| !self.own_files.borrow().contains(*file)) {
            self.assert_no_secret_in(&file.display().to_string(), &fs::read(file).unwrap_or_default());
        }
    }

    pub fn files(&self) -> Vec<PathBuf> {
        files_under(self.directory.path())
    }

    pub fn assert_no_secret_in(&self, place: &str, content: &[u8]) {
        let (secrets, mut finder) = (self.secrets.borrow(), self.finder.borrow_mut());
        let finder = finder
            .get_or_insert_with(|| AhoCorasick::builder().ascii_case_insensitive(true).build(secrets.iter()).unwrap());
        if let Some(found) = finder.find(content) {
            let around = &content[found.start().saturating_sub(200)..found.end()];
            panic!("{place} holds the secret {}: {}", secrets[found.pattern()], String::from_utf8_lossy(around));
        }
    }
}

pub fn files_under(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> =
        entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

fn words<'v>(values: impl Iterator<Item = &'v Value>) -> String {
    let word = |value: &Value| match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    values.map(word).collect::<Vec<_>>().join(" ")
}

/// Killed when dropped, so that a failed test leaves nothing running.
pub struct Running<'p> {
    project: &'p Project,
    child: Option<Child>,
}

impl Running<'_> {
    pub fn child(&mut self) -> &mut Child {
        self.child.as_mut().unwrap()
    }

    pub fn signal(&mut self, name: &str) {
        let kill = format!("kill -{name} {}", self.child().id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn wait(mut self) -> Outcome {
        let output = self.child.take().unwrap().wait_with_output().unwrap();
        self.project.assert_no_secret_in("stdout", &output.stdout);
        self.project.assert_no_secret_in("stderr", &output.stderr);
        self.project.assert_no_secret_on_disk();
        let latest = fs::read(self.project.path(".veridor/latest.json")).unwrap_or_default();
        Outcome {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            document: serde_json::from_slice(&latest).unwrap_or_default(),
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// `latest.json`, or the JSON of the command where the method asks for that.
    pub document: Value,
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Exit 2, with this cause and a remedy.
    #[track_caller]
    pub fn rejects(self, cause: &str) -> Self {
        self.exits(2).warns(cause).warns("\nhelp: ")
    }

    pub fn run_id(&self) -> String {
        self.document["run_id"].as_str().unwrap().to_owned()
    }

    /// For each item of the list at `pointer`, the values of `keys` joined by spaces.
    pub fn list(&self, pointer: &str, keys: &[&str]) -> Vec<String> {
        let items =
            self.document.pointer(pointer).and_then(Value::as_array).unwrap_or_else(|| panic!("no list at {pointer}"));
        items.iter().map(|item| words(keys.iter().map(|key| &item[key]))).collect()
    }

    /// Such as `bob vulnerable confirmed VERIDOR-AUTHZ-001`.
    pub fn findings(&self) -> Vec<String> {
        self.list("/findings", &["identity", "verdict", "evidence_grade", "rule"])
    }

    pub fn reasons(&self) -> Vec<String> {
        self.list("/gate/reasons", &["code"])
    }

    /// Such as `marker_reach GET /invoices/{id} bob`.
    pub fn candidates(&self) -> Vec<String> {
        self.list("/candidates", &["rule", "subject", "identity"])
    }

    /// Such as `reach_opened invoice bob`.
    pub fn changes(&self) -> Vec<String> {
        let pointer = if self.document.get("drift").is_some() { "/drift/changes" } else { "/changes" };
        self.list(pointer, &["kind", "subject", "identity"])
    }
}
