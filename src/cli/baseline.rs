use std::path::PathBuf;

use super::location::LedgerArguments;
use super::outputs::{self, OutputFile};
use super::{note, terminal};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::history::{self, Acceptance, BaselineFile, Matrix, Reference, Run, RunFilter};
use crate::ledger::{Kind, Ledger, Record, RunState, RunWriter, Start, Verb};
use crate::report::{self, rows::Format};
use crate::text::printable;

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
        Command::Export { reference, output, scope } => export(&reference, &output, &scope)?,
    }
    Ok(Exit::Passed)
}

fn accept(reference: &str, name: &str, reason: Option<String>, scope: &Scope) -> Result<()> {
    if !Reference::could_name_a_baseline(name) {
        return Err(Error::new(
            format!("the name `{name}` could be taken for a file, a time or another way to name a run"),
            "use letters, digits, `-`, `_` and `.`, as in `reviewed` or `v2.1`",
        ));
    }
    let (ledger, run) = scope.finished_run(reference)?;
    let acceptance = Record::new(Kind::Baseline, &Acceptance { name, run_id: &run.run_id, reason: reason.as_deref() });
    let message = format!("the baseline {name} of the suite {} is now {} {}", run.history.suite, run.verb, run.run_id);
    let start = Start {
        verb: Verb::Baseline,
        suite: run.history.suite,
        environment: run.history.environment,
        base_url: run.base_url,
        git_commit: run.git_commit,
        git_branch: run.history.branch,
        label: Some(name.to_owned()),
        partial: false,
        flags: serde_json::json!({}),
    };
    RunWriter::start(&ledger.close(), &start, vec![acceptance])?.seal(RunState::Finished, Exit::Passed)?;
    terminal::print(|out| writeln!(out, "{}", printable(&message)))
}

fn export(reference: &str, output: &Option<PathBuf>, scope: &Scope) -> Result<()> {
    let (ledger, run) = scope.finished_run(reference)?;
    let (file, output) = (BaselineFile::of(&ledger, &run)?, OutputFile::given([("--output", output)]));
    outputs::deliver(output.first(), &scope.location.ledger_files(), |out| report::baseline::write(out, &file))
}

impl Scope {
    /// Warns if it makes a poor baseline.
    fn finished_run(&self, reference: &str) -> Result<(Ledger, Run)> {
        let ledger = self.location.open()?;
        let scope = RunFilter { suite: self.suite.as_deref(), ..RunFilter::of(Verb::PROBING) };
        let run = Reference::parse(reference).resolve(&ledger, &scope)?;
        if run.state != RunState::Finished {
            return Err(Error::new(format!("{} {} is {}", run.verb, run.run_id, run.state), "name one that finished"));
        }
        Matrix::of(&ledger, &run)?
            .weaknesses(&run)
            .iter()
            .for_each(|weakness| terminal::notice(&format!("a poor baseline: {weakness}")));
        Ok((ledger, run))
    }
}
