use super::args::PeriodArguments;
use super::sql::SqlArguments;
use super::terminal;
use crate::error::{Result, printed};
use crate::exit::Exit;
use crate::history::NamedQuery;
use crate::ledger::ValueRef;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor query\n  veridor query open-findings --branch main\n  \
    veridor query who-reached --param 'subject=GET /invoices/{id}' --since 90d")]
pub struct Arguments {
    /// The report [default: list them]
    name: Option<String>,
    /// Print its SQL, with what each parameter means, and do not run it
    #[arg(long, requires = "name")]
    show: bool,
    #[command(flatten)]
    period: PeriodArguments,
    #[command(flatten)]
    console: SqlArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let Some(query) = arguments.name.as_deref().map(NamedQuery::named).transpose()? else {
        return list(&arguments.console);
    };
    if arguments.show {
        return terminal::print(|out| out.write_all(query.sql.as_bytes())).map(|()| Exit::Passed);
    }
    let ledger = arguments.console.location.open()?;
    let parameters = query.bind(arguments.period.selector(), &arguments.console.param, &ledger)?;
    arguments.console.print(ledger, query.sql, &parameters)
}

fn list(console: &SqlArguments) -> Result<Exit> {
    terminal::print_rows(console.format, |sink| {
        printed(sink.columns(&["name", "answers", "parameters"]))?;
        NamedQuery::ALL.iter().try_for_each(|query| {
            let parameters = query.parameters().join(", ");
            printed(sink.row(&[query.name, query.summary(), &parameters].map(ValueRef::from)))
        })
    })?;
    Ok(Exit::Passed)
}
