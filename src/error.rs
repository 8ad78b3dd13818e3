//! Veridor's one error type. An error ends the command with exit code 2.

use std::fmt::Display;
use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    pub cause: String,
    /// Where in the user's file the cause lies, ready to print.
    pub excerpt: Vec<String>,
    pub remedy: String,
}

impl Error {
    pub fn new(cause: impl Display, remedy: impl Display) -> Self {
        Self { cause: cause.to_string(), excerpt: Vec::new(), remedy: remedy.to_string() }
    }
}

/// Checks the result of writing output. A closed pipe is not an error, because the reader has seen enough.
pub fn printed(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the output: {error}"), "check where standard output is redirected to"))
        }
        _ => Ok(()),
    }
}
