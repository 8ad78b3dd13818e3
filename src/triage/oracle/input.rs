//! Everything that an oracle may look at.

use crate::triage::attachments::Attachments;
use crate::triage::step_plan::StepPlan;
use crate::triage::trial::Trial;

#[derive(Clone, Copy)]
pub struct OracleInput<'i> {
    pub plan: &'i StepPlan,
    pub attachments: &'i Attachments,
    pub trial: &'i Trial,
    /// The trial of the other version, if `--compare` names one.
    pub other: Option<&'i Trial>,
}

impl OracleInput<'_> {
    /// Whether the report's own arguments or inputs contain this text, ignoring case.
    pub fn is_from_the_report(&self, text: &str) -> bool {
        let Ok(finder) = aho_corasick::AhoCorasick::builder().ascii_case_insensitive(true).build([text]) else {
            return true;
        };
        self.plan.commands.iter().any(|command| finder.is_match(&command.arguments.join(" ")))
            || self.attachments.files.iter().any(|file| finder.is_match(&file.bytes) || finder.is_match(&file.path))
    }
}
