//! `veridor learn` turns recorded traffic and a description into a suite. It links each value to the answer that gave
//! it, splits the requests into sequences, replays those as the owner and then as everyone, and proposes a policy.

mod accounts;
mod actors;
mod analysis;
mod call;
mod candidates;
mod capture_history;
mod catalogue;
mod concurrency;
mod csrf;
mod decisions;
mod described;
mod document;
mod draft;
mod earlier;
mod filter;
mod given;
mod glance;
mod independence;
mod learner;
mod link;
mod naming;
mod obstacles;
mod openings;
mod operation;
mod operations;
mod options;
mod origin;
mod outcome;
mod policy;
mod proposal;
mod refusals;
mod repair;
mod replay;
mod request;
mod sample;
mod subtrees;
mod suite;
pub mod summary;
#[cfg(test)]
mod tests;
mod treatment;
mod unfit;
mod update;
mod witnesses;
mod words;
mod yaml;

use accounts::Accounts;
use analysis::Analysis;
use described::{Exploration, Setting, Supplies};
use document::LearnDocument;
use draft::Drafter;
use learner::Learner;
use operations::Operations;
pub use options::Options;
use outcome::Reporter;
use proposal::Proposal;
use replay::{Replayer, Round, Stop};
use suite::Stage;
use update::Existing;
pub use yaml::is_unedited;

use crate::api::Description;
use crate::coverage::{Survey, Usage};
use crate::error::Result;
use crate::execute::RunContext;
use crate::exit::Exit;
use crate::suite::Suite;
use crate::traffic::Recording;

/// Returns the report, and the text of the suite if there is one to write.
pub fn learn(
    original: &Suite,
    recording: &Recording,
    api: Option<&Description>,
    options: &Options<'_>,
    context: &RunContext<'_>,
) -> Result<(LearnDocument, Option<String>)> {
    let operations = api.map_or(&[][..], |it| &it.operations);
    let existing = options.existing.map(|(suite, text)| Existing::new(suite, text, operations));
    let mut exploration = Exploration::default();
    let accounts = Accounts::of(original, options.owner, &options.output.path);
    let Analysis { mut catalogue, counts, secrets } =
        Analysis::of(recording, original, &accounts, options.may_write || options.dry_run);
    let recorded = catalogue.recorded_among(operations);
    let mut supplies = api.map(|api| Supplies::of(original, options, &api.operations)).transpose()?.unwrap_or_default();
    supplies.add_recorded_payloads(&catalogue, &accounts, &recorded);
    for name in &supplies.unmatched {
        context.progress.notice(&format!("`matrix` names {name}, which is not described"));
    }
    let replayer = Replayer::new(original, options, &supplies.variables, context)?;
    replayer.within_the_limit(catalogue.subjects.len() * original.declaration.identities.len())?;

    let setting = api.map(|api| Setting { api, suite: original, supplies: &supplies, options });
    let explored =
        setting.as_ref().filter(|_| !options.dry_run).map_or(Ok(()), |it| replayer.explore(it, &mut exploration));
    exploration.add_to(&mut catalogue);
    catalogue.test_only(|call| {
        call.described.is_none_or(|it| !recorded.contains_key(&it.operation))
            && existing.as_ref().is_none_or(|it| it.lacks(call))
    });
    let drafter = Drafter::new(&catalogue, &accounts);
    let mut learner = Learner {
        catalogue: &catalogue,
        accounts: &accounts,
        existing: existing.as_ref(),
        drafter,
        replayer: &replayer,
        decisions: Default::default(),
    };

    let mut report = Reporter { counts, secrets: [&secrets, &original.secrets], requests: 0 };
    let planned = learner.valid_sequences(Stage::Proposed);
    if explored.is_ok() && !planned.is_empty() {
        report.requests = replayer.count_requests(&learner.writer(Stage::Proposed).file(&planned))?;
    }
    if options.dry_run || (planned.is_empty() && api.is_none() && (existing.is_none() || catalogue.calls.is_empty())) {
        let previewed = setting.map(|it| Operations::previewed(operations, it.preview(), options.owner));
        return Ok((LearnDocument { operations: previewed, ..report.unsent(&learner, &planned, options) }, None));
    }

    let stopped = |report: Reporter<'_>, learner: &Learner<'_>, exit, why| {
        let operations = api.map(|_| Operations::explored(operations, &exploration));
        Ok((LearnDocument { operations, ..report.stopped(learner, exit, why) }, None))
    };
    let Proposal { sequences, file, round } = match explored.and_then(|()| learner.propose()) {
        Ok(proposal) => proposal,
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Interrupted(it)) => {
            return stopped(report, &learner, it.exit(), format!("it was interrupted by {it}"));
        }
        Err(Stop::NotMeasured(why)) => return stopped(report, &learner, Exit::NotMeasured, why),
    };
    let found = api.map(|_| {
        let of_round = |it: &Round| Survey::of(&it.declaration, &it.values, operations, true).usages;
        let usages = round.as_ref().map_or_else(|| vec![Usage::default(); operations.len()], of_round);
        Operations::learned(operations, &exploration, &learner, &sequences, &usages)
    });
    let mut document = match (&round, &existing) {
        (Some(round), _) => report.learned(&learner, &sequences, round, options),
        (None, Some(_)) => report.nothing_added(&learner, options),
        (None, None) => {
            let why = format!("nothing that {} was served shows a boundary", options.owner);
            return Ok((LearnDocument { operations: found, ..report.stopped(&learner, Exit::NotMeasured, why) }, None));
        }
    };
    let path = &options.output.path;
    let text = match &existing {
        Some(existing) => {
            let sequences = file["sequences"].as_array().map_or(&[][..], Vec::as_slice);
            existing.updated(path, (sequences, &document.openings), found.as_ref().map(|it| (operations, it)))?
        }
        None => yaml::text(&file, found.as_ref().map(Operations::block), &document.openings, path),
    };
    let concealed = original.declaration.concealed.keys().filter(|it| text.contains(&format!("${{{it}}}")));
    document.variables_to_set = concealed.map(ToString::to_string).collect();
    (document.operations, document.is_an_update) = (found, existing.is_some());
    // Steps whose refusals prove nothing are not added to a suite that works.
    let is_written = existing.is_none() || document.exit_code == Exit::Passed;
    document.suite = document.suite.filter(|_| is_written);
    Ok((document, is_written.then_some(text)))
}
