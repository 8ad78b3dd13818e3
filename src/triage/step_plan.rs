//! The commands that a triage runs and the result that it expects, once the block has been validated.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::attachments::Attachments;
use super::claim::{Component, Oracle, Signature, Told};

#[derive(Default, Serialize)]
pub struct StepPlan {
    pub commands: Vec<Command>,
    /// The input that the oracle `authorization` runs in place of any command.
    pub capsule: Option<String>,
    pub oracle: Option<Oracle>,
    pub signature: Option<String>,
    pub class: Option<String>,
    pub component: Component,
    /// What the report says, if it has no block. A blank field is then unknown, and not merely left open.
    #[serde(skip)]
    pub told: Option<Told>,
    /// The reporter's own script or source file, if a command runs one.
    pub script: Option<String>,
}

impl StepPlan {
    /// A signature says what is claimed more exactly than the prose does.
    pub fn claim_in_words(&self) -> Told {
        let of_the_signature = self.signature.clone().map(|text| Told { text, function: None });
        of_the_signature.or_else(|| self.told.clone()).unwrap_or_default()
    }

    /// The names of the types, without their modules.
    pub fn claimed_exceptions(&self) -> BTreeSet<String> {
        let told = self.claim_in_words();
        match (self.oracle, self.signature.as_deref().map(Signature::parse)) {
            (Some(Oracle::Exception), Some(signature)) => {
                signature.exception_type().rsplit('.').take(1).map(str::to_owned).collect()
            }
            (Some(Oracle::Exception) | None, _) => told.exception_types().map(str::to_owned).collect(),
            _ => BTreeSet::new(),
        }
    }

    /// The component, or else the function that the prose names.
    pub fn claimed_place(&self) -> Component {
        match self.told.as_ref().and_then(|told| told.function.clone()) {
            Some(function) => Component { file: None, function: vec![function] },
            None => self.component.clone(),
        }
    }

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

impl Command {
    /// The reporter's own script or source file, if the command runs one.
    pub fn script(&self) -> Option<&str> {
        self.program.is_none().then(|| self.source.as_deref().unwrap_or_else(|| &self.arguments[1]))
    }
}

pub struct Program {
    pub path: String,
    pub is_interpreted: bool,
}
