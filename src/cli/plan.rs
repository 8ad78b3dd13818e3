use std::path::PathBuf;

use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::report::rows::Format;
use crate::suite::{self, ConfigPath};
use crate::{report, run};

#[derive(clap::Args)]
#[command(
    after_help = "In the table, +NAME must be in the answer and -NAME must not. each:POINTER is tested in every row.\n\nExample:\n  veridor plan --config policy.yaml"
)]
pub struct Arguments {
    /// The configuration [default: veridor.json, veridor.yaml or veridor.yml]
    #[arg(long, short, value_name = "PATH")]
    config: Option<PathBuf>,
    /// json gives the checks and sequences as a configuration would write them
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let declaration =
        suite::load_offline(&ConfigPath::find(arguments.config.as_deref())?, &Default::default())?.declaration;
    terminal::print_as(arguments.format, |out| {
        report::plan::write(out, &declaration, &run::preview(&declaration), arguments.format)
    })?;
    Ok(Exit::Passed)
}
