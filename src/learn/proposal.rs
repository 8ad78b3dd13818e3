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
        let proposal = self.run_proposal("running the proposed suite", |_| {})?;
        let Some(alone) = &proposal.round else { return Ok(proposal) };
        match concurrency::try_side_by_side(&proposal.file, alone, self.replayer)? {
            Trial::Untried => Ok(proposal),
            Trial::Agreed(file) => Ok(Proposal { file, ..proposal }),
            // Overlapping writes may have met a race in the target, and the suite must fit the target as it now is.
            Trial::Differed => {
                let progress = self.replayer.context.progress;
                self.run_proposal("running them one at a time again", |again| {
                    let changed = concurrency::differing(alone, again).join(", ");
                    if !changed.is_empty() {
                        progress.notice(&format!(
                            "these now answer otherwise one at a time too, so overlapping writes may have damaged the target: {changed}; reset it, and learn with --jobs 1"
                        ));
                    }
                })
            }
        }
    }

    /// Runs the suite, and again whenever that showed steps that cannot be judged. `inspect` is given the first run.
    fn run_proposal(&mut self, mut purpose: &str, inspect: impl Fn(&Round)) -> Result<Proposal, Stop> {
        for runs in 1.. {
            let sequences = self.valid_sequences(Stage::Proposed);
            let file = self.writer(Stage::Proposed).file(&sequences);
            let round = (!sequences.is_empty()).then(|| self.replayer.send(&file, purpose)).transpose()?;
            round.iter().filter(|_| runs == 1).for_each(&inspect);
            if runs == MAX_RUNS || !round.as_ref().is_some_and(|it| self.drop_what_cannot_be_judged(&sequences, it)) {
                return Ok(Proposal { sequences, file, round });
            }
            purpose = "running it without what could not be judged";
        }
        unreachable!("the last run returns")
    }
}
