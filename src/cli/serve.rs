use std::time::Duration;

use super::args::{LedgerArguments, seconds};
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::runtime::loopback::Listener;
use crate::viewer;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  veridor serve --ledger ci/ledger.db")]
pub struct Arguments {
    /// On 127.0.0.1; 0 picks a free one
    #[arg(long, default_value_t = 8787)]
    port: u16,
    /// Stop a query of the console that runs longer than this
    #[arg(long, value_name = "SECONDS", default_value = "15", value_parser = seconds)]
    timeout: Duration,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let ledger = arguments.location.ledger();
    if ledger.exists() {
        arguments.location.open()?;
    }
    let listener = Listener::bind(arguments.port)?;
    terminal::print(|out| writeln!(out, "serving the viewer at {}", listener.url))?;
    Err(viewer::serve(listener, &ledger, arguments.timeout))
}
