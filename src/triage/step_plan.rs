//! The commands that a triage runs and the result that it expects, once the block has been validated.

use std::collections::BTreeMap;

use serde::Serialize;

use super::attachments::Attachments;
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
    /// Whether the report has no block, so that a blank field is unknown and not merely left open by the reporter.
    #[serde(skip)]
    pub is_from_prose: bool,
    /// The reporter's own script or source file, if a command runs one.
    pub script: Option<String>,
}

impl StepPlan {
    /// Each source file of the reporter's that a step runs, with the program that is made of it.
    pub fn compiled(&self) -> BTreeMap<&str, &str> {
        self.commands.iter().filter_map(|command| Some((command.source.as_deref()?, &*command.arguments[0]))).collect()
    }

    /// Whether every step has an interpreter run a script of the reporter's.
    pub fn runs_only_scripts(&self) -> bool {
        self.script.is_some()
            && self.commands.iter().all(|command| command.program.is_none() && command.source.is_none())
    }

    /// Whether the report's own arguments or inputs contain this text, ignoring case.
    pub fn contains(&self, attachments: &Attachments, text: &str) -> bool {
        let Ok(finder) = aho_corasick::AhoCorasick::builder().ascii_case_insensitive(true).build([text]) else {
            return true;
        };
        self.commands.iter().any(|command| finder.is_match(&command.arguments.join(" ")))
            || attachments.files.iter().any(|file| finder.is_match(&file.bytes) || finder.is_match(&file.path))
    }
}

#[derive(Serialize)]
pub struct Command {
    #[serde(skip)]
    pub written: String,
    pub arguments: Vec<String>,
    pub stdin: Option<String>,
    /// The reporter's C or C++ file, if the command runs the program that the recipe's `compile` makes of it.
    pub source: Option<String>,
    /// The interpreter that the step names, if it is a particular version and the recipe's has another name.
    #[serde(skip)]
    pub replaced_interpreter: Option<String>,
    /// The file that is run, which must come from the export or the build. `None` if it is a reporter's script.
    #[serde(skip)]
    pub program: Option<Program>,
}

pub struct Program {
    pub path: String,
    pub is_interpreted: bool,
}
