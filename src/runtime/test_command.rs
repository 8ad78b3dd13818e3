//! Runs a command from the command line, such as a team's tests, with no shell and no time limit.

use std::ffi::OsString;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::time::sleep;

use super::Signals;
use super::process_group::ProcessGroup;
use crate::exit::Signal;

/// How long an interrupted command has to remove what it created.
const MAX_CLEANUP: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct TestCommand {
    child: Child,
    group: ProcessGroup,
}

impl TestCommand {
    /// The command's output goes to stderr, since stdout is for Veridor's results. It gets no input, because a process
    /// outside the terminal's group is stopped when it reads from there.
    pub fn start(words: &[OsString], variable: &str, value: &str) -> io::Result<Self> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env(variable, value).stdin(Stdio::null()).stdout(io::stderr()).kill_on_drop(true);
        #[cfg(unix)]
        command.process_group(0);
        let child = command.spawn()?;
        Ok(Self { group: ProcessGroup(child.id()), child })
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.child.wait().await?;
        // A command that ended by itself may leave processes running on purpose, such as the target.
        self.group.0 = None;
        Ok(status)
    }

    /// Passes the signal on, and waits for the command and its children. They are killed if they take too long, or at
    /// the next signal.
    pub async fn end(mut self, signal: Signal, signals: &mut Signals) {
        self.group.signal(signal);
        let all_ended = async {
            let _ = self.child.wait().await;
            while self.group.has_processes() {
                sleep(POLL_INTERVAL).await;
            }
        };
        tokio::select! {
            () = all_ended => {}
            () = sleep(MAX_CLEANUP) => {}
            _ = signals.next() => {}
        }
        drop(self.group);
        let _ = self.child.kill().await;
    }
}
