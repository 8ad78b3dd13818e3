//! Sends again the reads that an outage left unanswered, so that a brief outage does not fail a build.

use std::cell::Cell;
use std::time::Duration;

use super::dispatch::{Dispatcher, EventLabel};
use crate::observation::{Observation, Reason};
use crate::suite::Expectation;

const PAUSE: Duration = Duration::from_secs(2);
/// After this many rounds that got no new answer, the outage is taken to be lasting and no more rounds are tried.
const MAX_FRUITLESS_ROUNDS: u32 = 3;

pub struct SecondRound<'s> {
    dispatcher: &'s Dispatcher<'s>,
    fruitless: Cell<u32>,
}

impl<'s> SecondRound<'s> {
    pub fn new(dispatcher: &'s Dispatcher<'s>) -> Self {
        Self { dispatcher, fruitless: Cell::new(0) }
    }

    /// Whether this answer gets a second round. An answer that broke off does too, unless it already differs from the
    /// declaration, because a repeat could hide that finding.
    pub fn applies_to(&self, answer: &Observation, expected: Option<&Expectation>) -> bool {
        let broke_off = matches!(answer.reason, Some(Reason::BodyCutShort | Reason::Timeout | Reason::NextPageFailed));
        let is_as_declared =
            answer.status.zip(expected).is_some_and(|(status, expected)| expected.accepts(status, answer.access));
        self.dispatcher.pace.retries > 0 && (answer.is_worth_retrying() || (broke_off && is_as_declared))
    }

    /// Waits, and then runs `round`, which returns whether it got any new answer. If the target has not answered
    /// anything yet, no round is run.
    pub async fn after_a_pause(&self, round: impl AsyncFnOnce() -> bool) {
        let is_promising = self.dispatcher.has_had_an_answer() && self.fruitless.get() < MAX_FRUITLESS_ROUNDS;
        if is_promising && self.dispatcher.stop.pause(PAUSE).await && !round().await {
            self.fruitless.update(|rounds| rounds + 1);
        }
    }

    /// Returns the label for a second round, whose attempts are numbered after those of the first.
    pub fn label(&self, first: &EventLabel) -> EventLabel {
        let mut label = first.clone();
        label.first_attempt = self.dispatcher.pace.retries + 2;
        label
    }
}
