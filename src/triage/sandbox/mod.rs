//! The sandbox in which the build and a reporter's steps run. It decides what they can see and when they are stopped.

mod interruption;
mod job;
#[cfg(target_os = "linux")]
mod linux;
mod settings;
#[cfg(not(target_os = "linux"))]
mod unsupported;
mod workspace;

use std::path::PathBuf;

pub use job::{CommandResult, Ending, Job, SUPERVISOR, Server, signal_name};
#[cfg(target_os = "linux")]
pub use linux::{require_support, supervise};
pub use settings::{Limit, Limits, SandboxKind};
#[cfg(not(target_os = "linux"))]
pub use unsupported::{require_support, supervise};
pub use workspace::{JobPaths, Workspace};

use crate::error::Result;
use interruption::Interruption;
#[cfg(target_os = "linux")]
use linux::Launcher;
use settings::Settings;
#[cfg(not(target_os = "linux"))]
use unsupported::Launcher;

const SYSTEM_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Sandbox {
    pub interruption: Interruption,
    settings: Settings,
    launcher: Launcher,
}

impl Sandbox {
    pub fn new(kind: SandboxKind, toolchains: &[PathBuf], limits: Limits) -> Result<Self> {
        let launcher = Launcher::find(kind)?;
        let settings = Settings { kind, toolchains: toolchains.to_vec(), limits };
        Ok(Self { interruption: Interruption::default(), settings, launcher })
    }

    pub fn kind(&self) -> SandboxKind {
        self.settings.kind
    }

    /// The name and version of the sandbox program, such as `bubblewrap 0.8.0`.
    pub fn version(&self) -> &str {
        self.launcher.version()
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::new(self.kind())
    }

    /// No process of the job is left when this returns. An error means that the sandbox failed, not the job.
    pub fn run(&self, workspace: &Workspace, mut job: Job) -> Result<CommandResult> {
        if self.interruption.signal().is_some() {
            return Ok(CommandResult::without_output(&job, Ending::Stopped(Limit::Interrupted)));
        }
        let toolchains: String =
            self.settings.toolchains.iter().map(|prefix| format!("{}/bin:", prefix.display())).collect();
        let scratch = &workspace.inside.scratch;
        let base = [
            ("PATH", &(toolchains + SYSTEM_PATH)),
            ("HOME", &workspace.inside.home),
            ("TMPDIR", scratch),
            ("LANG", &"C.UTF-8".into()),
        ];
        job.environment.splice(..0, base.map(|(name, value)| (name.to_owned(), value.clone())));
        self.launcher.run(&self.settings, &self.interruption, workspace, &job)
    }
}
