//! `veridor learn` turns recorded traffic into a suite. It links each value to the answer that gave it, splits the
//! requests into sequences, replays those as the owner and then as everyone, and proposes a policy.

mod accounts;
mod actors;
mod analysis;
mod call;
mod candidates;
mod catalogue;
mod csrf;
mod decisions;
mod document;
mod draft;
mod earlier;
mod filter;
mod given;
mod glance;
mod learner;
mod link;
mod naming;
mod openings;
mod operation;
mod options;
mod origin;
mod outcome;
mod policy;
mod refusals;
mod repair;
mod replay;
mod request;
mod subtrees;
mod suite;
pub mod summary;
#[cfg(test)]
mod tests;
mod treatment;
mod unfit;
mod witnesses;
mod words;
mod yaml;

use accounts::Accounts;
use analysis::Analysis;
use document::LearnDocument;
use draft::Drafter;
use learner::Learner;
pub use options::Options;
use replay::{Replayer, Stop};
use suite::Stage;
pub use yaml::is_unedited;

use crate::error::Result;
use crate::execute::RunContext;
use crate::suite::Suite;
use crate::traffic::Recording;

/// Returns the report, and the text of the suite if there is one to write.
pub fn learn(
    original: &Suite,
    recording: &Recording,
    options: &Options<'_>,
    context: &RunContext<'_>,
) -> Result<(LearnDocument, Option<String>)> {
    let replayer = Replayer::new(original, options.output, options.overrides, context, options.max_requests)?;
    let accounts = Accounts::of(original, options.owner, &options.output.path);
    let Analysis { catalogue, counts, secrets } =
        Analysis::of(recording, original, &accounts, options.may_write || options.dry_run);
    let secrets = [&secrets, &original.secrets];
    replayer.within_the_limit(catalogue.subjects.len() * original.declaration.identities.len())?;
    let drafter = Drafter::new(&catalogue, &accounts);
    let mut learner = Learner {
        catalogue: &catalogue,
        accounts: &accounts,
        drafter,
        replayer: &replayer,
        decisions: Default::default(),
    };

    let planned = learner.valid_sequences(Stage::Proposed);
    let requests = if planned.is_empty() {
        0
    } else {
        replayer.count_requests(&learner.writer(Stage::Proposed).file(&planned))?
    };
    let report = outcome::Reporter { counts, secrets, requests };
    if options.dry_run || planned.is_empty() {
        return Ok((report.unsent(&learner, &planned, options), None));
    }
    let mut replay = || {
        let showing = learner.replay_as_the_owner()?;
        learner.replay_as_everyone(&showing)?;
        let sequences = learner.valid_sequences(Stage::Proposed);
        if sequences.is_empty() {
            return Err(Stop::NotMeasured(format!(
                "nothing that was recorded could be replayed as {} and shows a boundary",
                options.owner
            )));
        }
        let file = learner.writer(Stage::Proposed).file(&sequences);
        Ok((replayer.send(&file, "running the proposed suite")?, sequences, file))
    };
    match replay() {
        Ok((round, sequences, file)) => {
            let document = report.learned(&learner, &sequences, &round, options);
            let text = yaml::text(&file, &document.openings, &options.output.path);
            Ok((document, Some(text)))
        }
        Err(Stop::Failed(error)) => Err(error),
        Err(Stop::Interrupted(signal)) => {
            Ok((report.stopped(&learner, signal.exit(), format!("the replay was interrupted by {signal}")), None))
        }
        Err(Stop::NotMeasured(why)) => Ok((report.stopped(&learner, crate::exit::Exit::NotMeasured, why), None)),
    }
}
