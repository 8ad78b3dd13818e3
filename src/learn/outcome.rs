//! Makes the report of each way in which learning can end.

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};

use super::decisions::DraftKey;
use super::document::{LearnDocument, LeftOut, SequenceSummary};
use super::filter::Counts;
use super::learner::Learner;
use super::obstacles::{obstacles, with_open_writes};
use super::options::Options;
use super::replay::Round;
use super::suite::Sequence;
use super::words::Verb;
use crate::cell::Cell;
use crate::exit::Exit;
use crate::gate::Ending;
use crate::judge::{self, Change};
use crate::suite::{KnownSecrets, Step, StepRole};
use crate::text::{counted, listed};

const INTERPRETATION: &str = "A learned suite is a draft to review. It tests only what was recorded or described.";

pub struct Reporter<'r> {
    pub counts: Counts,
    pub secrets: [&'r KnownSecrets; 2],
    pub requests: usize,
}

impl Reporter<'_> {
    /// Nothing was replayed, because of `--dry-run` or because there was nothing to replay.
    pub fn unsent(self, learner: &Learner<'_>, planned: &[Sequence], options: &Options<'_>) -> LearnDocument {
        let (exit, conclusion) = match () {
            _ if options.dry_run && (options.is_described || !learner.catalogue.calls.is_empty()) => {
                (Exit::Passed, "nothing was replayed or written")
            }
            _ if self.counts.recorded == 0 => (
                Exit::NotMeasured,
                "no request was recorded, so there is no suite; the command must send to the address in its URL variable",
            ),
            _ if self.counts.elsewhere == self.counts.recorded => (
                Exit::NotMeasured,
                "no request was below the base URL, so there is no suite; check --base-url, or give --recorded-at",
            ),
            _ => (
                Exit::NotMeasured,
                "nothing that was recorded can be replayed, so there is no suite; record a signed-in user who creates and reads something",
            ),
        };
        self.document(learner, planned, exit, conclusion.to_owned())
    }

    pub fn nothing_added(self, learner: &Learner<'_>, options: &Options<'_>) -> LearnDocument {
        let suite = Some(options.output.path.display().to_string());
        LearnDocument { suite, ..self.document(learner, &[], Exit::Passed, "there is no step to add".to_owned()) }
    }

    pub fn stopped(self, learner: &Learner<'_>, exit: Exit, why: String) -> LearnDocument {
        let result = if learner.existing.is_some() { "the suite is unchanged" } else { "there is no suite" };
        self.document(learner, &[], exit, format!("{result}: {why}"))
    }

    pub fn learned(
        mut self,
        learner: &Learner<'_>,
        sequences: &[Sequence],
        round: &Round,
        options: &Options<'_>,
    ) -> LearnDocument {
        let judgement = &round.judgement;
        let openings: Vec<_> = sequences.iter().flat_map(|it| it.openings.clone()).collect();

        let doubted: HashSet<&Cell> =
            judgement.findings.iter().map(|it| &it.cell).chain(judgement.unproven.iter().map(|it| &it.cell)).collect();
        let cells = round
            .declaration
            .all_checks()
            .flat_map(|check| check.expect.iter().map(move |(name, it)| (Cell::new(&check.id, name), it)));
        let boundaries = cells.filter(|(cell, expected)| expected.withholds() && !doubted.contains(cell)).count();

        let blind_spots = judge::cut_short_or_dead(&judgement.identity_statuses, Ending::Completed);
        let (exit, conclusion) = match () {
            _ if !blind_spots.is_empty() => {
                (Exit::NotMeasured, "an identity's credentials do not work, so its refusals show nothing".to_owned())
            }
            _ if boundaries == 0 && learner.existing.is_none() => {
                (Exit::NotMeasured, "nobody was shown to be refused anything".to_owned())
            }
            _ => (Exit::Passed, format!("{} held", counted(boundaries, "boundary probe"))),
        };
        let with_open_writes = with_open_writes(&openings);
        let mut by_cause = IndexMap::<String, Vec<&Cell>>::new();
        obstacles(round, &openings).for_each(|it| by_cause.entry(it.cause).or_default().push(it.cell));
        let mut problems: Vec<String> = blind_spots.into_iter().map(|(_, message)| message).collect();
        problems.extend(by_cause.into_iter().map(|(cause, cells)| format!("{}: {cause}", listed(cells))));
        // Where an outsider may delete the object, he has done so before the teardown.
        let is_open_to_removal = |step: &str| {
            openings.iter().any(|it| {
                step.split('#').next() == Some(&it.sequence) && it.operations.iter().any(|it| it.starts_with("DELETE "))
            })
        };
        let unclean = judgement
            .unclean_teardowns
            .iter()
            .filter(|it| !(it.step.ends_with("#teardown-1") && is_open_to_removal(&it.step)));
        problems.extend(unclean.map(|it| it.teardown_warning()));

        self.requests = crate::run::preview(&round.declaration).requests;
        let suite = Some(options.output.path.display().to_string());
        let shows_nothing = |step: &&Step| {
            matches!(judge::change_by(step, step.sender().0, &round.evidence), None | Some(Change::None))
        };
        let writes = round
            .declaration
            .sequences
            .iter()
            .filter(|it| !with_open_writes.contains(&*it.id))
            .flat_map(|it| &it.steps);
        let writes =
            writes.filter(|it| it.role == StepRole::Assert && !it.check.request.is_read() && it.capture.is_empty());
        let unwatched_writes = writes.filter(shows_nothing).map(|step| step.check.id.clone()).collect();
        LearnDocument {
            unwatched_writes,
            suite,
            openings: openings.clone(),
            problems,
            boundaries,
            ..self.document(learner, sequences, exit, conclusion)
        }
    }

    fn document(
        self,
        learner: &Learner<'_>,
        sequences: &[Sequence],
        exit_code: Exit,
        conclusion: String,
    ) -> LearnDocument {
        let (catalogue, decisions) = (learner.catalogue, &learner.decisions);
        let masked = |text: &str| self.secrets.iter().fold(text.to_owned(), |text, known| known.mask(&text));
        let described = |call: usize| catalogue.calls[call].label();
        let in_use: HashSet<String> =
            sequences.iter().flat_map(|it| it.draft.steps.keys()).map(|&call| described(call)).collect();

        // A described operation is accounted for by itself.
        let is_recorded = |call: &usize| catalogue.calls[*call].described.is_none() && catalogue.calls[*call].is_tested;
        let mut left_out = catalogue.left_out.clone();
        let failed = decisions
            .dropped
            .iter()
            .chain(&decisions.untested)
            .filter(|((key, call), _)| matches!(key, DraftKey::Object(_) | DraftKey::Account) && is_recorded(call));
        left_out.extend(failed.filter_map(|((_, call), reason)| Some((described(*call), reason.clone()?))));
        for &call in catalogue
            .subjects
            .keys()
            .filter(|it| is_recorded(it) && matches!(exit_code, Exit::Passed | Exit::NotMeasured))
        {
            let reason = if catalogue.creates(call) {
                "no other request uses what it creates"
            } else {
                "it needs a request that was left out"
            };
            left_out.entry(described(call)).or_insert_with(|| reason.to_owned());
        }
        left_out.retain(|request, _| !in_use.contains(request));

        let planned = sequences.iter().flat_map(|it| learner.drafter.without_teardown(&it.draft));
        let created = planned.chain(decisions.left_behind.iter().copied());
        let is_unmarked =
            |sequence: &Sequence, call: usize| decisions.unmarked_lists.contains(&(sequence.draft.key, call));
        let unmarked = sequences
            .iter()
            .flat_map(|it| it.draft.shared_steps().filter(|&call| is_unmarked(it, call)).map(|call| it.subject(call)));
        let summary = |sequence: &Sequence| SequenceSummary {
            id: sequence.id.clone(),
            steps: sequence.draft.shared_steps().map(|call| sequence.step_ids[&call].clone()).collect(),
            writes: sequence.draft.shared_steps().filter(|&call| catalogue.calls[call].verb() != Verb::Read).count(),
        };
        LearnDocument {
            schema_version: 1,
            interpretation: INTERPRETATION,
            operations: None,
            is_an_update: false,
            suite: None,
            sequences: sequences.iter().map(summary).collect(),
            requests_in_a_run: self.requests,
            openings: Vec::new(),
            problems: Vec::new(),
            left_out: left_out
                .iter()
                .map(|(request, reason)| LeftOut { request: masked(request), reason: masked(reason) })
                .collect(),
            without_teardown: created
                .map(|call| masked(&described(call)))
                .collect::<IndexSet<_>>()
                .into_iter()
                .collect(),
            unwatched_writes: Vec::new(),
            unmarked_lists: unmarked.collect(),
            variables_to_set: Vec::new(),
            boundaries: 0,
            conclusion,
            exit_code,
            requests: self.counts.clone(),
        }
    }
}
