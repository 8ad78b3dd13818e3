use std::path::Path;
use std::process::Command;

use anstyle::Style;
use serde_json::Value;

use super::terminal;
use crate::demo::{CONFIGURATION, DEFAULT_PORT, Demo, Flaw};
use crate::error::{Error, Result};
use crate::exit::Exit;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor demo\n  veridor demo serve --vulnerable")]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Serve>,
}

#[derive(clap::Subcommand)]
enum Serve {
    /// Serve the demo API on 127.0.0.1 until interrupted
    #[command(after_help = "Example:\n  veridor demo serve &\n  veridor run --config fixtures/veridor.demo.json")]
    Serve {
        /// The same as --flaw cross-tenant-read
        #[arg(long)]
        vulnerable: bool,
        /// Switch off one guard; repeatable
        #[arg(long, value_name = "NAME")]
        flaw: Vec<Flaw>,
        /// 0 picks a free port
        #[arg(long, default_value_t = DEFAULT_PORT)]
        port: u16,
    },
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let Some(Serve::Serve { vulnerable, flaw: mut flaws, port }) = arguments.command else {
        return tour();
    };
    flaws.extend(vulnerable.then_some(Flaw::CrossTenantRead));
    let demo = Demo::start(port, &flaws)?;
    let flavour = if flaws.is_empty() { "correct" } else { "vulnerable" };
    terminal::print(|out| writeln!(out, "serving the {flavour} demo API at {}", demo.base_url()))?;
    Err(demo.wait())
}

const QUERY: &str = "SELECT git_commit, status, access FROM matrix \
    WHERE subject = 'invoice-tenant-isolation' AND identity = 'other_tenant' ORDER BY started_at";

/// Runs the commands that a user would type, and checks that each does what the text around it says.
fn tour() -> Result<Exit> {
    let demo = Demo::start(0, &[])?;
    let directory = tempfile::Builder::new().prefix("veridor-demo-").tempdir().map_err(unprepared)?.keep();
    let configuration = CONFIGURATION.replace(&format!("http://127.0.0.1:{DEFAULT_PORT}"), demo.base_url());
    std::fs::write(directory.join("veridor.json"), configuration).map_err(unprepared)?;
    let tour = Tour { directory: &directory };

    tour.say("1. An invoice API for two tenants, and six probes that declare who may read what. The gate is green:")?;
    let green = tour.show(&["run", "--commit", "v1", "--branch", "main"])? == Some(0)
        && tour.latest()["summary"]["matched"] == 6;

    demo.enable(Flaw::CrossTenantRead);
    tour.say(
        "\n2. A new commit drops the tenant check. The owner's marker reaches the other tenant, and the gate is red:",
    )?;
    let red = tour.show(&["run", "--commit", "v2", "--branch", "main"])? == Some(1)
        && tour.latest()["findings"][0]["evidence_grade"] == "confirmed";

    tour.say("\n3. The ledger remembers which boundary moved, and in which commit:")?;
    let drifted = tour.show(&["drift", "--since", "git:v1", "--fail-on-drift", "opened"])? == Some(1);

    tour.say("\n4. All of it is there for SQL:")?;
    let queried = tour.show(&["sql", QUERY])? == Some(0);

    let ledger = directory.join(".veridor").join("ledger.db");
    tour.say(&format!(
        "\nThe ledger is left at {}, and the configuration at {}.",
        ledger.display(),
        directory.join("veridor.json").display()
    ))?;
    if green && red && drifted && queried {
        return Ok(Exit::Passed);
    }
    terminal::notice("the demo did not go as described; see the output above");
    Ok(Exit::Failed)
}

struct Tour<'t> {
    directory: &'t Path,
}

impl Tour<'_> {
    fn say(&self, text: &str) -> Result<()> {
        let bold = Style::new().bold();
        terminal::print(|out| writeln!(out, "{bold}{text}{bold:#}"))
    }

    /// Returns the command's exit code.
    fn show(&self, arguments: &[&str]) -> Result<Option<i32>> {
        let typed: Vec<String> = arguments
            .iter()
            .map(|word| if word.contains(' ') { format!("\"{word}\"") } else { (*word).to_owned() })
            .collect();
        terminal::print(|out| writeln!(out, "\n$ veridor {}", typed.join(" ")))?;
        let mut command = Command::new(std::env::current_exe().map_err(unprepared)?);
        let status = command.args(arguments).current_dir(self.directory).env_remove("VERIDOR_LEDGER").status();
        Ok(status.map_err(unprepared)?.code())
    }

    fn latest(&self) -> Value {
        let document = std::fs::read(self.directory.join(".veridor").join("latest.json")).unwrap_or_default();
        serde_json::from_slice(&document).unwrap_or_default()
    }
}

fn unprepared(error: std::io::Error) -> Error {
    Error::new(format!("cannot set up the demo: {error}"), "point TMPDIR at a directory that you can write to")
}
