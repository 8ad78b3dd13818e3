//! The tour that `veridor demo` gives: a learned suite, a passing gate, a new flaw, and the history that records it.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::data::{ANN, BOB};
use super::{Demo, Flaw, api_tests};
use crate::error::{Error, Result};
use crate::exit::Exit;

const ACCOUNTS: &str = r#"identities:
  ann: {headers: {Authorization: "Bearer ${ANN}"}}
  bob: {headers: {Authorization: "Bearer ${BOB}"}}
  anonymous: {headers: {}}
"#;
const LEARNED: &str = "veridor.learned.yaml";
/// How a command's arguments name this binary, which need not be on the PATH.
const VERIDOR: &str = "veridor";
const PROBES: u64 = 15;
const QUERY: &str = "SELECT git_commit, status, access FROM matrix \
    WHERE subject = 'invoice#read' AND identity = 'bob' ORDER BY started_at";

/// What the tour shows between the outputs of its commands.
pub enum Line<'l> {
    Narration(&'l str),
    /// Lines of a file that the tour has just written.
    Excerpt(&'l str),
    /// The arguments of the `veridor` command that runs next.
    Command(&'l [&'l str]),
}

/// Runs the commands that a user would type, and checks that each does what the text around it says.
pub fn run(print: &dyn Fn(Line<'_>) -> Result<()>) -> Result<Exit> {
    let demo = Demo::start(0, &[])?;
    let directory = tempfile::Builder::new().prefix("veridor-demo-").tempdir().map_err(cannot_set_up)?.keep();
    let tour = Tour { directory: &directory, print };
    let run_at = |commit| tour.run_command(&["run", "--config", LEARNED, "--commit", commit, "--branch", "main"]);

    tour.say("1. An invoice API for two tenants. All that you write is its address and the accounts:")?;
    let configuration = format!("target: {{base_url: \"{}\"}}\n{ACCOUNTS}", demo.base_url());
    std::fs::write(directory.join("veridor.yaml"), &configuration).map_err(cannot_set_up)?;
    print(Line::Excerpt(&configuration))?;

    tour.say(&format!(
        "\n2. Veridor watches your tests, and writes the suite. `{VERIDOR} {}` stands in for them:",
        api_tests::COMMAND
    ))?;
    let learn = ["learn", "--as", ANN.name, "--acknowledge-mutating", "--", VERIDOR, api_tests::COMMAND];
    let learned = tour.run_command(&learn)? == Some(0);
    let suite = tour.read(LEARNED);
    let invoice_sequence = suite.find("\n  - id: invoice\n").map(|start| &suite[start + 1..]);
    print(Line::Excerpt(invoice_sequence.unwrap_or_default()))?;

    tour.say("\n3. Each identity sends each step, and only those in `allow` may be served. The gate is green:")?;
    let green = run_at("v1")? == Some(0) && tour.latest_run()["summary"]["matched"] == PROBES;

    demo.enable(Flaw::CrossTenantRead);
    tour.say("\n4. A new commit drops a tenant check. Ann's marker reaches bob, and the gate is red:")?;
    let red = run_at("v2")? == Some(1) && tour.latest_run()["findings"][0]["evidence_grade"] == "confirmed";

    tour.say("\n5. The ledger remembers which boundary moved, and in which commit:")?;
    let drifted = tour.run_command(&["drift", "--since", "git:v1", "--fail-on-drift", "opened"])? == Some(1);

    tour.say("\n6. All of it is there for SQL:")?;
    let queried = tour.run_command(&["sql", QUERY])? == Some(0);

    let ledger = directory.join(".veridor").join("ledger.db");
    tour.say(&format!(
        "\nThe ledger is left at {}, and the suite at {}.",
        ledger.display(),
        directory.join(LEARNED).display()
    ))?;
    let went_as_described = learned && invoice_sequence.is_some() && green && red && drifted && queried;
    Ok(if went_as_described { Exit::Passed } else { Exit::Failed })
}

struct Tour<'t> {
    directory: &'t Path,
    print: &'t dyn Fn(Line<'_>) -> Result<()>,
}

impl Tour<'_> {
    fn say(&self, text: &str) -> Result<()> {
        (self.print)(Line::Narration(text))
    }

    /// Returns the command's exit code.
    fn run_command(&self, arguments: &[&str]) -> Result<Option<i32>> {
        (self.print)(Line::Command(arguments))?;
        let binary = std::env::current_exe().map_err(cannot_set_up)?;
        let mut command = Command::new(&binary);
        command.args(arguments.iter().map(|&word| if word == VERIDOR { binary.as_os_str() } else { word.as_ref() }));
        command.envs([("ANN", ANN.token), ("BOB", BOB.token)]);
        let status = command.current_dir(self.directory).env_remove("VERIDOR_LEDGER").status();
        Ok(status.map_err(cannot_set_up)?.code())
    }

    fn latest_run(&self) -> Value {
        serde_json::from_str(&self.read(".veridor/latest.json")).unwrap_or_default()
    }

    /// A file that a failed command did not write reads as empty, which fails the check on it.
    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.directory.join(name)).unwrap_or_default()
    }
}

fn cannot_set_up(error: std::io::Error) -> Error {
    Error::new(format!("cannot set up the demo: {error}"), "point TMPDIR at a directory that you can write to")
}
