use std::path::PathBuf;

use super::args::{LedgerArguments, note};
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::history::{self, BaselineFile, Run};
use crate::ledger::Ledger;
use crate::output::{self, OutputFile};
use crate::report::rows::Format;
use crate::text::printable;
use crate::{baseline, report};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a run or map that you reviewed a name, by which --baseline and --since find it
    #[command(after_help = "Example:\n  veridor baseline accept --name reviewed --reason 'sharing is intended'")]
    Accept {
        /// Its id, latest~N, git:COMMIT or branch:NAME
        #[arg(value_name = "REF", default_value = "latest")]
        reference: String,
        /// Accepting under a name again moves it
        #[arg(long)]
        name: String,
        /// Why, for whoever asks later
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        #[command(flatten)]
        scope: Scope,
    },
    /// List the names, newest first
    #[command(after_help = "Example:\n  veridor baseline list --all")]
    List {
        /// Also the runs that a name has moved on from
        #[arg(long)]
        all: bool,
        #[arg(long, default_value = "table", ignore_case = true)]
        format: Format,
        #[command(flatten)]
        scope: Scope,
    },
    /// Write a baseline as a file to commit, which --baseline reads without a ledger
    #[command(after_help = "Example:\n  veridor baseline export reviewed --output veridor.baseline.json")]
    Export {
        /// A baseline's name, or any other reference to a run
        #[arg(value_name = "NAME")]
        reference: String,
        /// [default: standard output]
        #[arg(long, short, value_name = "PATH")]
        output: Option<PathBuf>,
        #[command(flatten)]
        scope: Scope,
    },
}

#[derive(clap::Args)]
pub struct Scope {
    /// Only this suite; each has its own names
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(command: Command) -> Result<Exit> {
    match command {
        Command::Accept { reference, name, reason, scope } => accept(&reference, name.trim(), note(reason), &scope)?,
        Command::List { all, format, scope } => {
            let ledger = scope.location.open()?;
            terminal::print_rows(format, |sink| history::list_baselines(ledger, scope.suite, all, sink))?;
        }
        Command::Export { reference, output: path, scope } => export(&reference, &path, &scope)?,
    }
    Ok(Exit::Passed)
}

fn accept(reference: &str, name: &str, reason: Option<String>, scope: &Scope) -> Result<()> {
    let run = baseline::accept(name, reason.as_deref(), || scope.finished_run(reference))?;
    let message = format!("the baseline {name} of the suite {} is now {} {}", run.history.suite, run.verb, run.run_id);
    terminal::print(|out| writeln!(out, "{}", printable(&message)))
}

fn export(reference: &str, path: &Option<PathBuf>, scope: &Scope) -> Result<()> {
    let (ledger, run) = scope.finished_run(reference)?;
    let (file, destination) = (BaselineFile::of(&ledger, &run)?, OutputFile::given([("--output", path)]));
    output::write_or_print(destination.first(), &scope.location.ledger_files(), |out| {
        report::baseline::write(out, &file)
    })
}

impl Scope {
    /// Finds the run, and warns if it would make a poor baseline.
    fn finished_run(&self, reference: &str) -> Result<(Ledger, Run)> {
        let ledger = self.location.open()?;
        let (run, weaknesses) = baseline::finished_run(&ledger, reference, self.suite.as_deref())?;
        weaknesses.iter().for_each(|weakness| terminal::notice(&format!("a poor baseline: {weakness}")));
        Ok((ledger, run))
    }
}
