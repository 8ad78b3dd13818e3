//! One more chance for the reads that an outage left unanswered, so that a bad minute does not fail a build.

use std::cell::Cell;
use std::time::Duration;

use super::dispatch::{Dispatcher, EventLabel};
use crate::observation::{Observation, Reason};
use crate::suite::Expectation;

const PAUSE: Duration = Duration::from_secs(2);
/// After this many rounds that won nothing, the faults are taken to be lasting, and no more time is spent on them.
const MAX_FRUITLESS_ROUNDS: u32 = 3;

pub struct SecondRound<'s> {
    dispatcher: &'s Dispatcher<'s>,
    fruitless: Cell<u32>,
}

impl<'s> SecondRound<'s> {
    pub fn new(dispatcher: &'s Dispatcher<'s>) -> Self {
        Self { dispatcher, fruitless: Cell::new(0) }
    }

    /// An answer that broke off counts too, unless it already differs from the declaration: no repeat may hide that.
    pub fn is_for(&self, answer: &Observation, expected: Option<&Expectation>) -> bool {
        let broke_off = matches!(answer.reason, Some(Reason::BodyCutShort | Reason::Timeout | Reason::NextPageFailed));
        let is_as_declared = answer.status.zip(expected).is_some_and(|(status, it)| it.accepts(status, answer.access));
        self.dispatcher.pace.retries > 0 && (answer.is_worth_retrying() || (broke_off && is_as_declared))
    }

    /// Waits, and runs `round`, which says whether it won any answer. Nothing is run on a target that answers nobody.
    pub async fn after_a_pause(&self, round: impl AsyncFnOnce() -> bool) {
        let is_promising = self.dispatcher.has_had_an_answer() && self.fruitless.get() < MAX_FRUITLESS_ROUNDS;
        if is_promising && self.dispatcher.stop.pause(PAUSE).await && !round().await {
            self.fruitless.update(|rounds| rounds + 1);
        }
    }

    /// Its attempts are numbered after those of the first round.
    pub fn label(&self, first: &EventLabel) -> EventLabel {
        let mut label = first.clone();
        label.first_attempt = self.dispatcher.pace.retries + 2;
        label
    }
}
