//! Replays the drafts as the owner alone, and changes or drops each step that the target does not serve her.

use foldhash::HashSet;

use super::decisions::{DraftKey, StepKey};
use super::draft::Role;
use super::filter::leads_to_a_login;
use super::learner::Learner;
use super::replay::{Round, Stop};
use super::suite::{Sequence, Stage};
use super::treatment::Attempt;
use super::words::Verb;
use crate::observation::Reason;
use crate::suite::DEFAULT_TEARDOWN_STATUSES;

/// Each round repairs one failure in each chain of steps. What still fails after these is dropped.
const ROUNDS_WITH_RETRIES: usize = 10;
const MAX_ROUNDS: usize = 15;

impl Learner<'_> {
    /// Returns the reads that showed a marker.
    pub fn replay_as_the_owner(&mut self) -> Result<HashSet<StepKey>, Stop> {
        let (mut served, mut showing) = (HashSet::<String>::default(), HashSet::default());
        for number in 0.. {
            let mut sequences = self.valid_sequences(Stage::Owner);
            sequences.retain(|it| !served.contains(&it.written.to_string()));
            if sequences.is_empty() {
                break;
            }
            if number == MAX_ROUNDS {
                for sequence in &sequences {
                    let steps = sequence.draft.steps.keys().map(|&call| {
                        ((sequence.draft.key, call), Some("its sequence kept failing in replay".to_owned()))
                    });
                    self.decisions.dropped.extend(steps);
                }
                break;
            }
            let purpose = if number == 0 {
                format!("replaying as {}", self.accounts.owner)
            } else {
                "trying again what failed".to_owned()
            };
            let round = self.replayer.send(&self.writer(Stage::Owner).file(&sequences), &purpose)?;
            if let Some(failure) = round.evidence.login_failures.first() {
                return Err(Stop::login_failed(failure));
            }
            let mut retried = HashSet::default();
            for sequence in &sequences {
                if !self.repair(sequence, &round, (number < ROUNDS_WITH_RETRIES).then_some(&mut retried)) {
                    let shows = |call: &usize| {
                        round
                            .evidence
                            .answer(&sequence.subject(*call), &self.accounts.owner)
                            .sightings()
                            .next()
                            .is_some()
                    };
                    showing.extend(sequence.draft.shared_steps().filter(shows).map(|call| (sequence.draft.key, call)));
                    served.insert(sequence.written.to_string());
                }
            }
        }
        Ok(showing)
    }

    /// Returns whether any step failed. `retried` holds the calls that have got their next attempt in this round.
    fn repair(&mut self, sequence: &Sequence, round: &Round, mut retried: Option<&mut HashSet<usize>>) -> bool {
        let (key, mut has_failed) = (sequence.draft.key, false);
        for (&call, step) in &sequence.draft.steps {
            let Some(failure) = self.failure_of(sequence, call, round) else { continue };
            let was_sent = round.evidence.answer(&sequence.subject(call), &self.accounts.owner).last.was_sent();
            if !was_sent && has_failed {
                continue;
            }
            has_failed = true;
            let has_no_answer = round.evidence.answer(&sequence.subject(call), &self.accounts.owner).last.reason
                == Some(Reason::Connection);
            let tried = self.decisions.attempts.entry(call).or_default();
            let next = Attempt::after(tried, self.catalogue, call, step.plants).filter(|_| was_sent);
            let has_parents =
                matches!(key, DraftKey::Object(object) if !self.drafter.earlier_writes(object).is_empty());
            match (retried.as_deref_mut(), next) {
                (Some(retried), _) if retried.contains(&call) => {}
                (Some(retried), Some(next)) => {
                    retried.insert(call);
                    tried.push(next);
                }
                // A server may close its connection after an error, which then fails the next request.
                (Some(_), None) if has_no_answer && self.decisions.resent.insert((key, call)) => {}
                (Some(_), None) if has_parents && self.decisions.with_earlier_writes.insert(key) => tried.clear(),
                _ => _ = self.decisions.dropped.insert((key, call), Some(failure)),
            }
        }
        self.note_teardown(sequence, round);
        has_failed
    }

    /// Says how the owner's sending of a step went wrong.
    pub fn failure_of(&self, sequence: &Sequence, call: usize, round: &Round) -> Option<String> {
        let (subject, owner) = (sequence.subject(call), &self.accounts.owner);
        let (answer, glance) = (&round.evidence.answer(&subject, owner).last, round.glance(&subject, owner));
        // A tested read is fine without its capture. The steps that need the value fail in its place.
        let lacks_a_value =
            answer.reason == Some(Reason::NothingCaptured) && sequence.draft.steps[&call].role != Role::Shared;
        if glance.redirect.as_deref().is_some_and(leads_to_a_login) {
            Some(format!("{owner} was sent to a login page"))
        } else if glance.failure.is_some() && answer.access.is_served() {
            Some(format!("{owner} got a {} that reports a failure", answer.status.unwrap_or_default()))
        } else if answer.reason == Some(Reason::MissingValue) {
            Some("a value that it needs was not in the answer that had given it in the recording".to_owned())
        } else if answer.reason == Some(Reason::Unrecognised) && self.catalogue.creates(call) {
            Some("it got 200 where the recording had 201, so its object may have been there before".to_owned())
        } else if let Some(status) = answer.status.filter(|_| answer.access.is_withheld()) {
            Some(format!("{owner} was refused it in replay ({status})"))
        } else {
            (!answer.access.is_served() || lacks_a_value).then(|| format!("{owner} got {answer}"))
        }
    }

    /// Removing an object may remove others with it, and the target may then answer their teardown in its own way.
    pub fn note_teardown(&mut self, sequence: &Sequence, round: &Round) {
        let answer = |subject: &str| &round.evidence.answer(subject, &self.accounts.owner).last;
        let was_made = |call: &usize| answer(&sequence.subject(*call)).access.is_served();
        self.decisions.left_behind.extend(self.drafter.without_teardown(&sequence.draft).filter(was_made));
        // The exploration has shown that a described removal works, so a step has taken its object away.
        for (position, &call) in
            (1..).zip(&sequence.draft.teardown).filter(|(_, call)| self.catalogue.calls[**call].described.is_some())
        {
            let subject = format!("{}#teardown-{position}", sequence.id);
            let is_unclean = round.judgement.unclean_teardowns.iter().any(|it| *it.step == subject);
            let status = answer(&subject).status.filter(|it| is_unclean && matches!(it, 404 | 410));
            self.decisions.statuses_when_gone.extend(status.map(|status| ((sequence.draft.key, call), status)));
        }
        let is_a_removal = |call: &usize| self.catalogue.calls[*call].verb() == Verb::Remove;
        if !sequence
            .draft
            .shared_steps()
            .filter(is_a_removal)
            .any(|call| answer(&sequence.subject(call)).access.is_served())
        {
            return;
        }
        let Some(own) = sequence.draft.key.object() else { return };
        for (position, &call) in (1..).zip(&sequence.draft.teardown) {
            let is_a_part = self.catalogue.subjects[&call]
                .is_some_and(|it| self.catalogue.calls[it].dependencies().any(|parent| parent == own));
            let answer = answer(&format!("{}#teardown-{position}", sequence.id));
            let status = answer.status.filter(|it| is_a_part && *it >= 400 && !DEFAULT_TEARDOWN_STATUSES.contains(it));
            self.decisions.statuses_when_gone.extend(status.map(|status| ((sequence.draft.key, call), status)));
        }
    }
}
