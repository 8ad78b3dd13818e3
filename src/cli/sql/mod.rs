mod time_limit;

use std::path::PathBuf;
use std::time::Duration;

use super::args::{LedgerArguments, seconds};
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::fs::{self, MIB};
use crate::history;
use crate::ledger::{Ledger, Query, VIEWS, Value};
use crate::report::rows::Format;
use time_limit::TimeLimit;

const MAX_QUERY_BYTES: u64 = MIB;

#[derive(clap::Args)]
#[command(after_help = format!("Views: {VIEWS}\n\n\
    Example:\n  veridor sql \"SELECT subject, status FROM probes WHERE identity = :who\" --param who=bob"))]
pub struct Arguments {
    /// One SELECT, or - to read it from standard input
    #[arg(required_unless_present = "file", conflicts_with = "file", allow_hyphen_values = true)]
    query: Option<String>,
    /// Read the query from this file
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
    #[command(flatten)]
    console: SqlArguments,
}

#[derive(clap::Args)]
pub struct SqlArguments {
    /// The value of :NAME in the query; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    pub param: Vec<(String, Value)>,
    #[arg(long, default_value = "table", ignore_case = true)]
    pub format: Format,
    /// Stop a query that runs longer than this
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    pub location: LedgerArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let sql = match (arguments.query.as_deref(), &arguments.file) {
        (None, Some(path)) if path.as_os_str() != "-" => fs::read_file(path, MAX_QUERY_BYTES)?,
        (Some("-") | None, _) => fs::read(std::io::stdin(), &"standard input", MAX_QUERY_BYTES)?,
        (Some(sql), _) => sql.to_owned(),
    };
    let ledger = arguments.console.location.open()?;
    let parameters = history::bind_described(&sql, &arguments.console.param, &ledger)?;
    arguments.console.print(ledger, &sql, &parameters)
}

impl SqlArguments {
    pub fn print(&self, ledger: Ledger, sql: &str, parameters: &[(String, Value)]) -> Result<Exit> {
        let mut stdout = terminal::stdout(self.format.into());
        let limit = TimeLimit::start(self.timeout);
        terminal::write_rows(&mut limit.excluding(&mut stdout), self.format, |sink| {
            ledger.query(&Query { sql, parameters, check_time: limit.check() }, sink)
        })?;
        Ok(Exit::Passed)
    }
}

/// A value is a number only if it reads back the same, so `007` and `1e5` stay text.
/// The views' text columns compare a number as text.
fn parameter(written: &str) -> std::result::Result<(String, Value), &'static str> {
    let (name, value) = written.split_once('=').ok_or("write NAME=VALUE")?;
    let integer = value.parse::<i64>().ok().filter(|number| number.to_string() == value).map(Value::Integer);
    let real = value
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite() && format!("{number:?}") == value && !value.contains('e'));
    let typed = integer.or(real.map(Value::Real)).unwrap_or_else(|| Value::Text(value.to_owned()));
    Ok((name.trim_start_matches([':', '@', '$']).to_owned(), typed))
}
