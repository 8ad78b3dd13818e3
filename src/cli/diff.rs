use super::args::LedgerArguments;
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::history::{Reference, RunDiff, RunFilter};
use crate::ledger::Verb;
use crate::report;
use crate::report::rows::Format;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor diff branch:main latest\n  veridor diff env:staging env:production")]
pub struct Arguments {
    /// A run or map: its id, latest~N, a baseline's name, git:COMMIT, branch:NAME or env:NAME
    #[arg(value_name = "A")]
    before: String,
    /// Another, in the same forms
    #[arg(value_name = "B", default_value = "latest")]
    after: String,
    /// Only this suite
    #[arg(long)]
    suite: Option<String>,
    /// Only this branch, for the references that do not name one
    #[arg(long)]
    branch: Option<String>,
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let ledger = arguments.location.open()?;
    let scope = RunFilter {
        suite: arguments.suite.as_deref(),
        branch: arguments.branch.as_deref().map(Some),
        ..RunFilter::of(Verb::PROBING)
    };
    let (before, after) = (Reference::parse(&arguments.before), Reference::parse(&arguments.after));
    let diff = RunDiff::between(&ledger, &before, &after, &scope)?;
    if matches!(arguments.format, Format::Csv | Format::Jsonl) {
        report::diff::caveats(&diff).iter().for_each(|caveat| terminal::notice(caveat));
    }
    terminal::print_as(arguments.format, |out| report::diff::write(out, &diff, arguments.format))?;
    Ok(Exit::Passed)
}
