//! Takes the drafts through their replays, to a suite that has been run as it will be written.

use serde_json::Value;

use super::concurrency::{self, Trial};
use super::learner::Learner;
use super::replay::{Round, Stop};
use super::suite::{Sequence, Stage};

const MAX_RUNS: usize = 4;

pub struct Proposal {
    pub sequences: Vec<Sequence>,
    pub file: Value,
    /// The file's run, unless it has no sequences.
    pub round: Option<Round>,
}

impl Learner<'_> {
    pub fn propose(&mut self) -> Result<Proposal, Stop> {
        let showing = self.replay_as_the_owner()?;
        self.replay_as_everyone(&showing)?;
        let first = self.run_proposal("running the proposed suite")?;
        let serial = self.without_what_cannot_be_judged(first)?;
        let Some(alone) = &serial.round else { return Ok(serial) };
        let tried = concurrency::try_side_by_side(&serial.file, alone, self.replayer);
        let outcome = match tried {
            Ok(Trial::Untried) => return Ok(serial),
            Ok(Trial::Agreed(file)) => return Ok(Proposal { file, ..serial }),
            Ok(Trial::Differed) => self.propose_after_a_failed_trial(alone),
            Err(stop) => Err(stop),
        };
        let Err(Stop::NotMeasured(_)) = outcome else { return outcome };
        self.replayer.context.progress.notice(
            "the target stopped answering when the sequences ran side by side, so none is marked as concurrent; --jobs 1 leaves that trial out",
        );
        Ok(serial)
    }

    /// Overlapping writes may have met a race in the target, and the suite must fit the target as it now is.
    fn propose_after_a_failed_trial(&mut self, before: &Round) -> Result<Proposal, Stop> {
        let again = self.run_proposal("running them one at a time again")?;
        let changed = again.round.as_ref().map(|it| concurrency::differing(before, it)).unwrap_or_default().join(", ");
        if !changed.is_empty() {
            self.replayer.context.progress.notice(&format!(
                "these now answer otherwise one at a time too, so overlapping writes may have damaged the target: {changed}; reset it, and learn with --jobs 1"
            ));
        }
        self.without_what_cannot_be_judged(again)
    }

    fn without_what_cannot_be_judged(&mut self, mut proposal: Proposal) -> Result<Proposal, Stop> {
        for _ in 1..MAX_RUNS {
            if !proposal.round.as_ref().is_some_and(|it| self.drop_what_cannot_be_judged(&proposal.sequences, it)) {
                break;
            }
            proposal = self.run_proposal("running it without what could not be judged")?;
        }
        Ok(proposal)
    }

    fn run_proposal(&mut self, purpose: &str) -> Result<Proposal, Stop> {
        let sequences = self.valid_sequences(Stage::Proposed);
        let file = self.writer(Stage::Proposed).file(&sequences);
        let round = (!sequences.is_empty()).then(|| self.replayer.send(&file, purpose)).transpose()?;
        Ok(Proposal { sequences, file, round })
    }
}
