//! The state that the rounds of replay share.

use super::accounts::Accounts;
use super::catalogue::Catalogue;
use super::decisions::Decisions;
use super::draft::Drafter;
use super::replay::Replayer;
use super::suite::{Sequence, Stage, SuiteWriter};
use super::update::Existing;

pub struct Learner<'l> {
    pub catalogue: &'l Catalogue<'l>,
    pub accounts: &'l Accounts,
    pub existing: Option<&'l Existing<'l>>,
    pub drafter: Drafter<'l>,
    pub replayer: &'l Replayer<'l>,
    pub decisions: Decisions,
}

impl Learner<'_> {
    pub fn writer(&self, stage: Stage) -> SuiteWriter<'_> {
        let Self { catalogue, accounts, existing, .. } = *self;
        SuiteWriter { catalogue, accounts, existing, decisions: &self.decisions, stage }
    }

    /// Drops each step that a suite may not have, such as one whose path cannot be sent.
    pub fn valid_sequences(&mut self, stage: Stage) -> Vec<Sequence> {
        loop {
            let mut drafts = self.drafter.drafts(&self.decisions, stage != Stage::Owner);
            drafts.extend(self.drafter.liveness(&self.decisions).filter(|_| stage == Stage::Everyone));
            let (writer, mut sequences) = (self.writer(stage), self.writer(stage).sequences(drafts));
            if self.replayer.declaration(&writer.file(&sequences)).is_ok() {
                return sequences;
            }
            let invalid: Vec<_> =
                sequences.iter_mut().filter_map(|sequence| self.first_invalid_step(sequence, stage)).collect();
            if invalid.is_empty() {
                return sequences;
            }
            self.decisions.dropped.extend(invalid);
        }
    }

    fn first_invalid_step(
        &self,
        sequence: &Sequence,
        stage: Stage,
    ) -> Option<(super::decisions::StepKey, Option<String>)> {
        let mut file = self.writer(stage).file([sequence]);
        let mut cause = self.replayer.declaration(&file).err()?.cause;
        file["sequences"][0]["teardown"] = serde_json::json!([]);
        let mut blamed = *sequence.draft.steps.keys().next_back()?;
        for &call in sequence.draft.steps.keys().rev() {
            let Err(error) = self.replayer.declaration(&file) else { break };
            (blamed, cause) = (call, error.cause);
            file["sequences"][0]["steps"].as_array_mut()?.pop();
        }
        Some(((sequence.draft.key, blamed), Some(format!("it cannot be written as a step: {cause}"))))
    }
}
