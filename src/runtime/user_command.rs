//! Runs a command that the user wrote into a file, with no shell and within a time limit.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use super::process_group::ProcessGroup;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The command is run for its standard output. It stays in the terminal's process group, so that it can ask for a
    /// passphrase.
    Output,
    /// The command changes something. It gets its own process group, so that Ctrl-C cannot cut it short.
    Effect,
}

/// Returns what the command printed, if that is its purpose. The error says what went wrong, and quotes no output,
/// since that may be a secret.
pub async fn run(words: &[&str], directory: &Path, purpose: Purpose, timeout: Duration) -> Result<Vec<u8>, String> {
    let mut command = tokio::process::Command::new(words[0]);
    let stdout = if purpose == Purpose::Output { Stdio::piped() } else { Stdio::null() };
    command.args(&words[1..]).current_dir(Path::new(".").join(directory)).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(stdout).stderr(Stdio::null());
    #[cfg(unix)]
    if purpose == Purpose::Effect {
        command.process_group(0);
    }
    let child = command.spawn().map_err(|error| format!("could not be started: {error}"))?;
    let mut group = ProcessGroup(child.id().filter(|_| purpose == Purpose::Effect));
    let output = tokio::time::timeout(timeout, child.wait_with_output()).await;
    let output =
        output.map_err(|_| format!("ran for more than {timeout:?}"))?.map_err(|error| format!("failed: {error}"))?;
    if !output.status.success() {
        return Err(format!("ended with {}; run it yourself to see why", output.status));
    }
    // A command that succeeded may leave processes running on purpose, such as a server that it restarted.
    group.0 = None;
    Ok(output.stdout)
}
