//! A bearer token from a mounted file or from a command's output.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::suite::{Secret, Suite, Template, TokenSource};
use crate::text::{self, MIB};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// The error says what went wrong, and quotes nothing that the file or the command gave.
pub async fn read_token(source: &TokenSource, suite: &Suite) -> Result<Secret, String> {
    let token = match source {
        TokenSource::File(path) => text::read_file(suite.values.fill(path).expose().as_ref(), MIB)
            .map_err(|_| format!("the token file {} cannot be read as text", path.as_written()))?,
        TokenSource::Command(command) => {
            run(command, suite).await.map_err(|what| format!("the token command {} {what}", command[0].as_written()))?
        }
    };
    Ok(Secret::new(token.trim().to_owned()))
}

async fn run(command: &[Template], suite: &Suite) -> Result<String, String> {
    let words: Vec<Secret> = command.iter().map(|word| suite.values.fill(word)).collect();
    let output = tokio::process::Command::new(words[0].expose())
        .args(words[1..].iter().map(Secret::expose))
        .current_dir(Path::new(".").join(&suite.directory))
        .stdin(Stdio::null())
        .stderr(Stdio::null())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| format!("could not be started: {error}"))?
        .wait_with_output();
    let output = tokio::time::timeout(COMMAND_TIMEOUT, output)
        .await
        .map_err(|_| format!("ran for more than {COMMAND_TIMEOUT:?}"))?;
    let output = output.map_err(|error| format!("failed: {error}"))?;
    if !output.status.success() {
        return Err(format!("ended with {}; run it yourself to see why", output.status));
    }
    text::read(&output.stdout[..], &"", MIB).map_err(|_| "printed something other than text".to_owned())
}
