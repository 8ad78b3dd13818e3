//! The stand-in for systems other than Linux, which have no sandbox. Starting one fails with an error that says so.

use super::interruption::Interruption;
use super::job::{CommandResult, Job};
use super::settings::{SandboxKind, Settings};
use super::workspace::Workspace;
use crate::error::{Error, Result};

pub enum Launcher {}

pub fn require_support() -> Result<()> {
    Err(unsupported())
}

fn unsupported() -> Error {
    Error::new(
        "running a report's steps needs Linux, with bubblewrap installed",
        "use a Linux machine, a virtual machine or a CI runner; the other commands work here",
    )
}

impl Launcher {
    pub fn find(_: SandboxKind) -> Result<Self> {
        Err(unsupported())
    }

    pub fn version(&self) -> &str {
        match *self {}
    }

    pub fn run(&self, _: &Settings, _: &Interruption, _: &Workspace, _: &Job) -> Result<CommandResult> {
        match *self {}
    }
}

pub fn supervise() -> Result<()> {
    require_support()
}
