//! Where a build and a stranger's steps run: what they can see, and when they are stopped.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;

mod interruption;
mod job;
mod settings;
mod workspace;

use std::path::PathBuf;

use serde::Serialize;
use strum::Display;

pub use job::{CommandResult, Ending, Job, Server, signal_name};
pub use platform::{require_support, supervise};
pub use settings::{Limit, Limits};
pub use workspace::Workspace;

use crate::error::Result;
use interruption::Interruption;

/// The hidden command under which Veridor is a step's parent.
pub const SUPERVISOR: &str = "__supervise";
const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Display, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SandboxKind {
    /// No network, no home, and one writable directory
    #[value(alias = "bwrap")]
    Bubblewrap,
    /// No boundary: the steps can do whatever you can. Only the limits apply
    Local,
}

pub struct Sandbox {
    pub kind: SandboxKind,
    pub limits: Limits,
    pub interruption: Interruption,
    toolchains: Vec<PathBuf>,
    launcher: platform::Launcher,
}

impl Sandbox {
    pub fn new(kind: SandboxKind, toolchains: &[PathBuf], limits: Limits) -> Result<Self> {
        let launcher = platform::Launcher::find(kind)?;
        Ok(Self { kind, limits, interruption: Interruption::default(), toolchains: toolchains.to_vec(), launcher })
    }

    /// Such as `bubblewrap 0.8.0`.
    pub fn version(&self) -> &str {
        self.launcher.version()
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::new(self.kind)
    }

    /// When it returns, no process of the job is left. It fails only if the sandbox itself does.
    pub fn run(&self, workspace: &Workspace, mut job: Job) -> Result<CommandResult> {
        if self.interruption.signal().is_some() {
            return Ok(CommandResult::without_output(&job, Ending::Stopped(Limit::Interrupted)));
        }
        let toolchains: String = self.toolchains.iter().map(|prefix| format!("{}/bin:", prefix.display())).collect();
        let scratch = &workspace.inside.scratch;
        let base = [
            ("PATH", &(toolchains + SYSTEM_PATH)),
            ("HOME", scratch),
            ("TMPDIR", scratch),
            ("LANG", &"C.UTF-8".into()),
        ];
        job.environment.splice(..0, base.map(|(name, value)| (name.to_owned(), value.clone())));
        platform::run(self, workspace, &job)
    }
}
