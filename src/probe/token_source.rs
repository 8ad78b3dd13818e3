//! A bearer token from a mounted file or from a command's output.

use std::time::Duration;

use crate::fs::{self, MIB};
use crate::runtime::user_command::{self, Purpose};
use crate::suite::{Secret, Suite, Template, TokenSource};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// The error says what went wrong, and quotes nothing that the file or the command gave.
pub async fn read_token(source: &TokenSource, suite: &Suite) -> Result<Secret, String> {
    let token = match source {
        TokenSource::File(path) => fs::read_file(suite.values.fill(path).expose().as_ref(), MIB)
            .map_err(|_| format!("the token file {} cannot be read as text", path.as_written()))?,
        TokenSource::Command(command) => {
            run(command, suite).await.map_err(|what| format!("the token command {} {what}", command[0].as_written()))?
        }
    };
    Ok(Secret::new(token.trim().to_owned()))
}

async fn run(command: &[Template], suite: &Suite) -> Result<String, String> {
    let words: Vec<Secret> = command.iter().map(|word| suite.values.fill(word)).collect();
    let words: Vec<&str> = words.iter().map(Secret::expose).collect();
    let output = user_command::run(&words, &suite.directory, Purpose::Output, COMMAND_TIMEOUT).await?;
    fs::read(&output[..], &"", MIB).map_err(|_| "printed something other than text".to_owned())
}
