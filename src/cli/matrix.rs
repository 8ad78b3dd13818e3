use super::args::LedgerArguments;
use super::terminal;
use crate::baseline::BaselineSource;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::history::{self, Matrix, Reference, RunFilter, SavedRun, TimeSpec};
use crate::ledger::Verb;
use crate::report;
use crate::report::rows::Format;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor matrix\n  veridor matrix --at 2027-01-05 --format csv")]
pub struct Arguments {
    /// A run or map: its id, latest~N, a baseline's name or file, git:COMMIT or branch:NAME [default: latest]
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// As it stood then: 7d, a date, an RFC 3339 time or a run
    #[arg(long, value_name = "WHEN")]
    at: Option<String>,
    /// Only this suite
    #[arg(long)]
    suite: Option<String>,
    /// Only this environment
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    /// table and markdown give the grid, the others a row for each cell
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    if let Some(BaselineSource::File(path)) = arguments.reference.as_deref().map(BaselineSource::parse) {
        let SavedRun::Exported(file) = SavedRun::read(&path)? else {
            return Err(Error::new(format!("{} is a run document", path.display()), "name that run by its id"));
        };
        terminal::print_as(arguments.format, |out| {
            report::matrix::write(out, None, &file.into_matrix(), arguments.format)
        })?;
        return Ok(Exit::Passed);
    }
    let ledger = arguments.location.open()?;
    let scope = RunFilter {
        suite: arguments.suite.as_deref(),
        environment: arguments.env.as_deref(),
        ..RunFilter::of(Verb::PROBING)
    };
    let at = arguments.at.as_deref().map(TimeSpec::parse);
    let run = history::run_at(&ledger, scope, arguments.reference.as_deref().map(Reference::parse), at)?;
    let matrix = Matrix::of(&ledger, &run)?;
    terminal::print_as(arguments.format, |out| report::matrix::write(out, Some(&run), &matrix, arguments.format))?;
    Ok(Exit::Passed)
}
