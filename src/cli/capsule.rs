use std::path::PathBuf;

use super::args::LedgerArguments;
use super::terminal;
use crate::capsule::{self, FindingSelector};
use crate::error::Result;
use crate::exit::Exit;
use crate::history::{Reference, RunFilter};
use crate::ledger::Verb;
use crate::output::{self, OutputFile};
use crate::report;
use crate::text::normalised;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  veridor capsule --check invoice-tenant-isolation --output proof.json")]
pub struct Arguments {
    /// The run: its id, latest~N, a baseline's name, git:COMMIT or branch:NAME
    #[arg(value_name = "REF", default_value = "latest")]
    reference: String,
    /// The check, sequence, step or finding, by its id; needed if several have findings
    #[arg(long, value_name = "ID")]
    check: Option<String>,
    /// The identity, if several have a finding on it [default: that of the gravest]
    #[arg(long, value_name = "NAME")]
    identity: Option<String>,
    /// [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Only this suite
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let ledger = arguments.location.open()?;
    let scope = RunFilter { suite: arguments.suite.as_deref(), ..RunFilter::of(&[Verb::Run]) };
    let run = Reference::parse(&arguments.reference).resolve(&ledger, &scope)?;
    let selector = FindingSelector {
        check: arguments.check.as_deref().map(normalised),
        identity: arguments.identity.as_deref().map(normalised),
    };
    let capsule = capsule::from_run(&ledger, &run, &selector)?;
    let destination = OutputFile::given([("--output", &arguments.output)]);
    output::write_or_print(destination.first(), &arguments.location.ledger_files(), |out| {
        report::json::write(out, &capsule)
    })?;
    terminal::notice(&format!("the capsule claims that {} is {}", capsule.claim.cell, capsule.claim.verdict));
    capsule
        .variables
        .iter()
        .for_each(|variable| terminal::notice(&format!("to verify it, set {}", variable.described())));
    Ok(Exit::Passed)
}
