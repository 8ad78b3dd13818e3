//! Runs a job on Linux: starts the supervisor, with or without bubblewrap, and watches it until it ends.

mod bubblewrap;
mod processes;
mod protocol;
mod supervisor;
mod watchdog;

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;

pub use supervisor::supervise;

use super::interruption::Interruption;
use super::job::{CommandResult, Ending, Job, SUPERVISOR};
use super::settings::{SandboxKind, Settings};
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::fs::MIB;
use bubblewrap::Bubblewrap;
use watchdog::Watchdog;

pub struct Launcher(Option<Bubblewrap>);

pub fn require_support() -> Result<()> {
    Ok(())
}

impl Launcher {
    pub fn find(kind: SandboxKind) -> Result<Self> {
        (kind == SandboxKind::Bubblewrap).then(Bubblewrap::find).transpose().map(Self)
    }

    pub fn version(&self) -> &str {
        self.0.as_ref().map_or("none", |bubblewrap| &bubblewrap.version)
    }

    pub fn run(
        &self,
        settings: &Settings,
        interruption: &Interruption,
        workspace: &Workspace,
        job: &Job,
    ) -> Result<CommandResult> {
        let mut command = match &self.0 {
            Some(bubblewrap) => {
                bubblewrap.command(workspace, &settings.toolchains, job.has_network).map_err(Workspace::unusable)?
            }
            None => Command::new(&workspace.inside.veridor),
        };
        // Bubblewrap's own --clearenv would leave the caller's variables in /proc.
        command
            .arg(SUPERVISOR)
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let started = Instant::now();
        let mut child = command.spawn().map_err(|error| did_not_start(&error.to_string()))?;
        let piped = "all three are piped";
        let (mut requests, frames, mut stderr) =
            (child.stdin.take().expect(piped), child.stdout.take().expect(piped), child.stderr.take().expect(piped));
        let request = protocol::JobRequest {
            job: job.clone(),
            directory: workspace.inside.tree.clone(),
            max_file_bytes: settings.limits.disk_mib * MIB,
        };
        // The pipe stays open, because the supervisor takes its closing to mean that Veridor has ended.
        let _ = writeln!(requests, "{}", serde_json::json!(request));

        let (overrun_sender, overruns) = mpsc::channel();
        let max_output_bytes = settings.limits.output_mib * MIB;
        let listener = std::thread::spawn(move || protocol::listen(frames, max_output_bytes, &overrun_sender));
        let stopped =
            Watchdog::new(&settings.limits, interruption, workspace, started + job.time).watch(&mut child, &overruns);
        let output = listener.join().expect("a panic ends the process");
        if !output.has_started && stopped.is_none() {
            let mut message = String::new();
            let _ = stderr.read_to_string(&mut message);
            return Err(did_not_start(message.trim()));
        }
        let ending = stopped.map(Ending::Stopped).or(output.ending);
        Ok(CommandResult {
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            took: started.elapsed(),
            ..CommandResult::without_output(
                job,
                ending.unwrap_or_else(|| Ending::NotRun("its supervisor was killed".to_owned())),
            )
        })
    }
}

fn did_not_start(reason: &str) -> Error {
    Error::new(
        format!("the sandbox did not start: {reason}"),
        "bubblewrap needs user namespaces, which most containers and Ubuntu's AppArmor profile forbid; \
         use a virtual machine, or on Ubuntu run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
    )
}
