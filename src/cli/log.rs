use super::args::{LedgerArguments, PeriodArguments};
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::history;
use crate::ledger::Verb;
use crate::report::rows::Format;
use crate::text::listed;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  veridor log --branch main --since 2w")]
pub struct Arguments {
    #[command(flatten)]
    period: PeriodArguments,
    /// Only runs of this command
    #[arg(long, value_parser = verb)]
    verb: Option<Verb>,
    /// At most this many runs
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<u32>,
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    location: LedgerArguments,
}

/// Rejects an unknown verb, whose empty log would look like a period without runs.
fn verb(written: &str) -> std::result::Result<Verb, String> {
    written.parse().map_err(|_| format!("write one of {}", listed(Verb::ALL)))
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let ledger = arguments.location.open()?;
    terminal::print_rows(arguments.format, |sink| {
        history::log(ledger, &arguments.period.selector(), arguments.verb, arguments.limit, sink)
    })?;
    Ok(Exit::Passed)
}
