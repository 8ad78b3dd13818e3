//! What a maintainer can choose about the sandbox: its kind, its toolchains and its limits.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::Display;

pub struct Settings {
    pub kind: SandboxKind,
    /// Install prefixes, which are mounted read-only and come first on `PATH`.
    pub toolchains: Vec<PathBuf>,
    pub limits: Limits,
}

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

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// The time for `fetch` and `build` together.
    pub build_seconds: f64,
    /// The time for all steps of one run together.
    pub run_seconds: f64,
    pub memory_mib: u64,
    /// Threads count too.
    pub processes: u64,
    pub disk_mib: u64,
    /// The output of each command.
    pub output_mib: u64,
    /// The size of all inputs together.
    pub input_mib: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            build_seconds: 1_800.0,
            run_seconds: 60.0,
            memory_mib: 4_096,
            processes: 1_024,
            disk_mib: 8_192,
            output_mib: 16,
            input_mib: 32,
        }
    }
}

impl Limits {
    const MAX_VALUE: f64 = 1e7;

    pub fn are_in_range(&self) -> bool {
        let counts = [self.memory_mib, self.processes, self.disk_mib, self.output_mib, self.input_mib];
        let mut all = counts.map(|count| count as f64).into_iter().chain([self.build_seconds, self.run_seconds]);
        all.all(|limit| limit > 0.0 && limit <= Self::MAX_VALUE)
    }

    pub fn build_time(&self) -> Duration {
        Duration::from_secs_f64(self.build_seconds)
    }

    pub fn run_time(&self) -> Duration {
        Duration::from_secs_f64(self.run_seconds)
    }
}

/// What stopped a job.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
    Output,
    Interrupted,
}
