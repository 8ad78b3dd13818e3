//! Everything that an oracle may look at.

use crate::text::{printable, shortened};
use crate::triage::attachments::Attachments;
use crate::triage::recipe::Recipe;
use crate::triage::sandbox::Workspace;
use crate::triage::step_plan::StepPlan;
use crate::triage::trial::Trial;

const MAX_QUOTED_CHARACTERS: usize = 200;

#[derive(Clone, Copy)]
pub struct OracleInput<'i> {
    pub recipe: &'i Recipe,
    pub plan: &'i StepPlan,
    pub attachments: &'i Attachments,
    pub trial: &'i Trial,
    /// The trial of the other version, if `--compare` names one.
    pub other: Option<&'i Trial>,
}

impl OracleInput<'_> {
    pub fn is_from_the_report(&self, text: &str) -> bool {
        self.plan.contains(self.attachments, text)
    }

    /// The same, with the compared version as the one that is judged.
    pub fn swapped(&self) -> Option<Self> {
        Some(Self { trial: self.other?, other: Some(self.trial), ..*self })
    }

    /// The end of a sentence that quotes a line of output. The line is masked before it is cut, since the start of a
    /// secret would no longer be recognised.
    pub fn quotation(&self, line: Option<&str>) -> String {
        let Some(line) = line else { return String::new() };
        let plain = anstream::adapter::strip_str(line.trim()).to_string();
        let masked = self.recipe.masked(&Workspace::without_its_name(&plain, &self.trial.root));
        format!(": `{}`", printable(&shortened(&masked, MAX_QUOTED_CHARACTERS)))
    }
}
