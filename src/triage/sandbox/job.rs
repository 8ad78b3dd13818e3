//! A job is one command for the sandbox to run. This defines jobs and their results.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::settings::Limit;

/// The hidden command that runs Veridor inside the sandbox, as the parent of a job.
pub const SUPERVISOR: &str = "__supervise";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Job {
    pub arguments: Vec<String>,
    /// A file in the working directory.
    pub stdin: Option<String>,
    pub environment: Vec<(String, String)>,
    pub server: Option<Server>,
    pub has_network: bool,
    pub time: Duration,
}

/// A server that must be listening before the job starts. All that it prints counts as the job's standard error.
#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    pub command: String,
    pub port: u16,
}

impl Job {
    pub fn shell(script: &str, time: Duration) -> Self {
        Self { arguments: ["/bin/sh", "-ec", script].map(str::to_owned).into(), time, ..Self::default() }
    }

    fn shown(&self) -> String {
        match &self.arguments[..] {
            [shell, _, script] if shell == "/bin/sh" => script.trim().to_owned(),
            words => words.iter().map(|word| crate::report::quoted(word)).collect::<Vec<_>>().join(" "),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    /// The job could not start, or its supervisor never reported. The text gives the reason.
    NotRun(String),
    Stopped(Limit),
}

impl Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with {code}"),
            Self::Signalled(number) => write!(f, "died of {}", signal_name(*number)),
            Self::NotRun(reason) => write!(f, "could not run: {reason}"),
            Self::Stopped(Limit::Interrupted) => f.write_str("was interrupted"),
            Self::Stopped(limit) => write!(f, "was stopped at the limit on {limit}"),
        }
    }
}

/// Names a signal by the number that it has on Linux.
pub fn signal_name(number: i32) -> String {
    const NAMES: [&str; 15] = [
        "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM",
        "TERM",
    ];
    NAMES.get((number - 1) as usize).map_or_else(|| format!("signal {number}"), |name| format!("SIG{name}"))
}

#[derive(Serialize, Deserialize)]
pub struct CommandResult {
    pub command: String,
    pub ending: Ending,
    pub stdout: String,
    pub stderr: String,
    pub took: Duration,
}

impl CommandResult {
    pub(super) fn without_output(job: &Job, ending: Ending) -> Self {
        Self { command: job.shown(), ending, stdout: String::new(), stderr: String::new(), took: Duration::ZERO }
    }

    pub fn succeeded(&self) -> bool {
        self.ending == Ending::Exited(0)
    }

    pub fn was_cut_short(&self) -> bool {
        matches!(self.ending, Ending::NotRun(_) | Ending::Stopped(_))
    }

    pub fn printed(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// The command and its ending in one phrase, such as "`make` exited with 2".
    pub fn outcome(&self) -> String {
        format!("`{}` {}", crate::text::shortened(&self.command.replace('\n', "; "), 120), self.ending)
    }

    pub fn log(&self) -> String {
        let stream = |name: &str, text: &str| match text {
            "" => String::new(),
            text => format!("--- {name}\n{}\n", text.strip_suffix('\n').unwrap_or(text)),
        };
        let (stdout, stderr) = (stream("stdout", &self.stdout), stream("stderr", &self.stderr));
        format!("$ {}\n{stdout}{stderr}--- {} after {} ms\n\n", self.command, self.ending, self.took.as_millis())
    }
}
