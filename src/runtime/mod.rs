//! Where synchronous code enters tokio: to catch signals, to serve on loopback, and to run a user's command.

pub mod loopback;
mod process_group;
mod signals;
pub mod test_command;
pub mod user_command;

use std::io;

pub use signals::Signals;
use tokio::runtime::{Builder, Runtime};

use crate::error::{Error, Result};

pub fn start() -> Result<Runtime> {
    builder().build().map_err(unavailable)
}

fn builder() -> Builder {
    let mut builder = Builder::new_current_thread();
    builder.enable_all();
    builder
}

fn unavailable(error: io::Error) -> Error {
    Error::new(format!("cannot start the network runtime: {error}"), "raise the limit on open files")
}
