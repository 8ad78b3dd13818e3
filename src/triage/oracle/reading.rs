//! What an oracle concluded from one run of the steps.

use serde::Serialize;

use crate::triage::stack::Frame;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Matched,
    SomethingElse,
    Nothing,
    Doubt,
}

#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub outcome: Outcome,
    /// What happened, in Veridor's words. It quotes the names of a fault and of its functions, or one line of a step
    /// that failed.
    pub seen: String,
    /// The kind of fault, such as `heap-buffer-overflow`, `SIGSEGV` or `KeyError`.
    pub fault: Option<String>,
    /// The project's top frames in the fault's stack.
    pub frames: Vec<Frame>,
}

impl Reading {
    pub fn new(outcome: Outcome, seen: impl Into<String>) -> Self {
        Self { outcome, seen: seen.into(), fault: None, frames: Vec::new() }
    }
}
