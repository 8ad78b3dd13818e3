//! The tour that `veridor demo` gives: a passing gate, a new flaw, and the history that records it.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{DEFAULT_PORT, Demo, Flaw};
use crate::error::{Error, Result};
use crate::exit::Exit;

const CONFIGURATION: &str = include_str!("../../fixtures/veridor.demo.json");
const QUERY: &str = "SELECT git_commit, status, access FROM matrix \
    WHERE subject = 'invoice-tenant-isolation' AND identity = 'other_tenant' ORDER BY started_at";

/// What the tour shows between the outputs of its commands.
pub enum Line<'l> {
    Narration(&'l str),
    /// The arguments of the `veridor` command that runs next.
    Command(&'l [&'l str]),
}

/// Runs the commands that a user would type, and checks that each does what the text around it says.
pub fn run(print: &dyn Fn(Line<'_>) -> Result<()>) -> Result<Exit> {
    let demo = Demo::start(0, &[])?;
    let directory = tempfile::Builder::new().prefix("veridor-demo-").tempdir().map_err(cannot_set_up)?.keep();
    let configuration = CONFIGURATION.replace(&format!("http://127.0.0.1:{DEFAULT_PORT}"), demo.base_url());
    std::fs::write(directory.join("veridor.json"), configuration).map_err(cannot_set_up)?;
    let tour = Tour { directory: &directory, print };

    tour.say("1. An invoice API for two tenants, and six probes that declare who may read what. The gate is green:")?;
    let green = tour.run_command(&["run", "--commit", "v1", "--branch", "main"])? == Some(0)
        && tour.latest_run()["summary"]["matched"] == 6;

    demo.enable(Flaw::CrossTenantRead);
    tour.say(
        "\n2. A new commit drops the tenant check. The owner's marker reaches the other tenant, and the gate is red:",
    )?;
    let red = tour.run_command(&["run", "--commit", "v2", "--branch", "main"])? == Some(1)
        && tour.latest_run()["findings"][0]["evidence_grade"] == "confirmed";

    tour.say("\n3. The ledger remembers which boundary moved, and in which commit:")?;
    let drifted = tour.run_command(&["drift", "--since", "git:v1", "--fail-on-drift", "opened"])? == Some(1);

    tour.say("\n4. All of it is there for SQL:")?;
    let queried = tour.run_command(&["sql", QUERY])? == Some(0);

    let ledger = directory.join(".veridor").join("ledger.db");
    tour.say(&format!(
        "\nThe ledger is left at {}, and the configuration at {}.",
        ledger.display(),
        directory.join("veridor.json").display()
    ))?;
    Ok(if green && red && drifted && queried { Exit::Passed } else { Exit::Failed })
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
        let mut command = Command::new(std::env::current_exe().map_err(cannot_set_up)?);
        let status = command.args(arguments).current_dir(self.directory).env_remove("VERIDOR_LEDGER").status();
        Ok(status.map_err(cannot_set_up)?.code())
    }

    fn latest_run(&self) -> Value {
        let document = std::fs::read(self.directory.join(".veridor").join("latest.json")).unwrap_or_default();
        serde_json::from_slice(&document).unwrap_or_default()
    }
}

fn cannot_set_up(error: std::io::Error) -> Error {
    Error::new(format!("cannot set up the demo: {error}"), "point TMPDIR at a directory that you can write to")
}
