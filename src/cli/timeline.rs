use super::args::{LedgerArguments, PeriodArguments};
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::history::drift;
use crate::ledger::Verb;
use crate::report;
use crate::report::rows::Format;
use crate::text::normalised;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  veridor timeline invoice-tenant-isolation --identity outsider\n  veridor timeline 'GET /invoices/{id}' --branch main"
)]
pub struct Arguments {
    /// A check's id, SEQUENCE#STEP, or a map's route
    subject: String,
    /// Only this identity
    #[arg(long, value_name = "NAME")]
    identity: Option<String>,
    #[command(flatten)]
    period: PeriodArguments,
    /// All but table give a row for each change
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let (ledger, selector) = (arguments.location.open()?, arguments.period.selector());
    let (subject, identity) = (normalised(&arguments.subject), arguments.identity.as_deref().map(normalised));
    let timelines = drift::timeline(&ledger, &subject, identity.as_deref(), &selector.filter(&ledger, Verb::PROBING)?)?;
    if !matches!(arguments.format, Format::Table | Format::Markdown) {
        report::timeline::caveats(&timelines).for_each(|caveat| terminal::notice(&caveat));
    }
    terminal::print_as(arguments.format, |out| report::timeline::write(out, &subject, &timelines, arguments.format))?;
    Ok(Exit::Passed)
}
