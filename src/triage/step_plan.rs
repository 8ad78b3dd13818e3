//! The commands that a triage runs and the result that it expects, once the block has been validated.

use serde::Serialize;

use super::claim::{Component, Oracle};

#[derive(Default, Serialize)]
pub struct StepPlan {
    pub commands: Vec<Command>,
    /// The input that the oracle `authorization` runs in place of any command.
    pub capsule: Option<String>,
    pub oracle: Option<Oracle>,
    pub signature: Option<String>,
    pub class: Option<String>,
    pub component: Component,
    /// The reporter's own script, if a command runs one.
    pub script: Option<String>,
}

#[derive(Serialize)]
pub struct Command {
    #[serde(skip)]
    pub written: String,
    pub arguments: Vec<String>,
    pub stdin: Option<String>,
    /// The file that is run, which must come from the export or the build. `None` if it is a reporter's script.
    #[serde(skip)]
    pub program: Option<Program>,
}

pub struct Program {
    pub path: String,
    pub is_interpreted: bool,
}
