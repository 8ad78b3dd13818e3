//! A described application with state, and a project that learns a suite from that description.

mod application;
mod description;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use super::advisories::LEARNED;
use super::{Outcome, Project, Request, Server};
use application::{Application, is_within};
pub use description::operations;

pub const ACCOUNTS: &str = r#"
identities:
  ann: {headers: {Authorization: "Bearer ${ANN_TOKEN}"}}
  bob: {headers: {Authorization: "Bearer ${BOB_TOKEN}"}}
  anonymous: {headers: {}}
"#;
pub const OPENAPI: [&str; 2] = ["--openapi", "openapi.json"];

pub struct Boards {
    pub server: Server,
    pub project: Project,
    application: Arc<Mutex<Application>>,
    older: BTreeMap<String, Value>,
}

impl Boards {
    /// Besides the switches that the application names, `open OPERATION` serves it to bob, and `slow OPERATION` holds
    /// back its answer.
    pub fn new(switches: &[&'static str]) -> Self {
        let application = Application::new(switches);
        let (older, application) = (application.objects.clone(), Arc::new(Mutex::new(application)));
        let shared = application.clone();
        let server = Server::start(move |request| {
            let mut application = shared.lock().unwrap();
            let slow = format!("slow {}", application.operation_of(request).unwrap_or_default());
            application.answer(request).after(Duration::from_secs(application.switches.contains(&&*slow).into()))
        });
        let boards = Self { project: Project::from_yaml(&server.url, &[ACCOUNTS]), server, application, older };
        boards.deploy(switches);
        boards
    }

    /// Changes the application and its description, and keeps its objects.
    pub fn deploy(&self, switches: &[&'static str]) {
        self.application.lock().unwrap().switches = switches.to_vec();
        self.project.write("openapi.json", description::description(switches).to_string());
    }

    pub fn supply(&self, matrix: &str) {
        self.project
            .write("veridor.yaml", format!("target: {{base_url: '{}'}}{ACCOUNTS}matrix: {matrix}\n", self.server.url));
    }

    pub fn arguments<'a>(flags: &[&'a str]) -> Vec<&'a str> {
        [&["learn", "--as", "ann", "--json", "learned.json"], flags].concat()
    }

    /// The document is the report of `learn`.
    pub fn learn_with(&self, flags: &[&str]) -> Outcome {
        let outcome = self.project.veridor(&Self::arguments(flags));
        let report = std::fs::read(self.project.path("learned.json")).unwrap_or_default();
        Outcome { document: serde_json::from_slice(&report).unwrap_or_default(), ..outcome }
    }

    pub fn learn(&self, flags: &[&str]) -> Outcome {
        self.learn_with(&[&OPENAPI[..], &["--acknowledge-mutating"], flags].concat())
    }

    pub fn run(&self) -> Outcome {
        self.project.run_learned(&["--require-clean-teardown"])
    }

    pub fn suite(&self) -> String {
        self.project.read(LEARNED)
    }

    pub fn has_a_suite(&self) -> bool {
        self.project.path(LEARNED).exists()
    }

    pub fn requests_for(&self, operation: &str) -> Vec<Request> {
        let (requests, application) = (self.server.requests(), self.application.lock().unwrap());
        requests.into_iter().filter(|it| application.operation_of(it).as_deref() == Some(operation)).collect()
    }

    /// Such as `PATCH /boards/3`.
    pub fn writes(&self) -> Vec<String> {
        let writes = self.server.requests().into_iter().filter(|it| it.method != "GET");
        writes.map(|it| format!("{} {}", it.method, it.route())).collect()
    }

    /// The paths of the objects that were not there at first.
    pub fn leftovers(&self) -> Vec<String> {
        self.application.lock().unwrap().objects.keys().filter(|it| !self.older.contains_key(*it)).cloned().collect()
    }

    /// No write named an older object, even one that was refused, and no new object is left.
    #[track_caller]
    pub fn assert_as_it_was(&self) {
        let mut writes = self.writes();
        writes.retain(|it| self.older.keys().any(|older| is_within(it.split_once(' ').unwrap().1, older)));
        assert_eq!(writes, [""; 0], "these went to older objects");
        assert_eq!(self.leftovers(), [""; 0], "these are left");
        assert!(self.application.lock().unwrap().objects == self.older, "an older object has changed");
    }
}
