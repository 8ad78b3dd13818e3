//! Starts the supervisor, inside bubblewrap or bare, and watches it to the end.

mod bubblewrap;
mod processes;
mod supervisor;
mod watchdog;
mod wire;

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;

pub use supervisor::supervise;

use super::{Ending, Job, Kind, Ran, SUPERVISOR, Sandbox, Workspace};
use crate::error::{Error, Result};
use crate::fs::MIB;
use bubblewrap::Bubblewrap;
use watchdog::Watchdog;

pub struct Launcher(Option<Bubblewrap>);

pub fn require_support() -> Result<()> {
    Ok(())
}

impl Launcher {
    pub fn find(kind: Kind) -> Result<Self> {
        (kind == Kind::Bubblewrap).then(Bubblewrap::find).transpose().map(Self)
    }

    pub fn version(&self) -> &str {
        self.0.as_ref().map_or("none", |bubblewrap| &bubblewrap.version)
    }
}

pub fn run(sandbox: &Sandbox, workspace: &Workspace, job: &Job) -> Result<Ran> {
    let mut command = match &sandbox.launcher.0 {
        Some(bubblewrap) => {
            bubblewrap.command(workspace, &sandbox.toolchains, job.has_network).map_err(Workspace::unusable)?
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
    let (mut orders, reports, mut complaints) =
        (child.stdin.take().expect(piped), child.stdout.take().expect(piped), child.stderr.take().expect(piped));
    let order = wire::Order {
        job: job.clone(),
        directory: workspace.inside.tree.clone(),
        largest_file: sandbox.limits.disk_mib * MIB,
    };
    // It stays open: the supervisor takes its end for Veridor's.
    let _ = writeln!(orders, "{}", serde_json::json!(order));

    let (ended, has_ended) = mpsc::channel();
    let most_output = sandbox.limits.output_mib * MIB;
    let listener = std::thread::spawn(move || wire::listen(reports, most_output, &ended));
    let stopped = Watchdog::new(sandbox, workspace, started + job.time).watch(&mut child, &has_ended);
    let heard = listener.join().expect("a panic ends the process");
    if !heard.has_started && stopped.is_none() {
        let mut complaint = String::new();
        let _ = complaints.read_to_string(&mut complaint);
        return Err(did_not_start(complaint.trim()));
    }
    let ending = stopped.map(Ending::Stopped).or(heard.ending);
    Ok(Ran {
        stdout: String::from_utf8_lossy(&heard.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&heard.stderr).into_owned(),
        took: started.elapsed(),
        ..Ran::silent(job, ending.unwrap_or_else(|| Ending::NotRun("its supervisor was killed".to_owned())))
    })
}

fn did_not_start(reason: &str) -> Error {
    Error::new(
        format!("the sandbox did not start: {reason}"),
        "bubblewrap needs user namespaces, which most containers and Ubuntu's AppArmor profile forbid; \
         use a virtual machine, or on Ubuntu run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
    )
}
