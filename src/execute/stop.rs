//! When a run stops sending: at a signal, when the ledger fails, or when the target answers nobody.

use std::cell::Cell;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

const MAX_CONSECUTIVE_UNANSWERED: u32 = 10;

/// Three degrees of stopping. Each degree includes the one before it.
pub struct Stop {
    /// Requests in flight may finish, and only teardown is still sent.
    stopped: CancellationToken,
    /// The first signal has come. Requests in flight are given up, except those that teardown needs.
    interrupted: CancellationToken,
    /// A second signal has come. Teardown is given up too.
    abandoned: CancellationToken,
    consecutive_unanswered: Cell<u32>,
}

impl Stop {
    pub fn new() -> Self {
        let abandoned = CancellationToken::new();
        let interrupted = abandoned.child_token();
        Self { stopped: interrupted.child_token(), interrupted, abandoned, consecutive_unanswered: Cell::new(0) }
    }

    pub fn stop(&self) {
        self.stopped.cancel();
    }

    /// Returns whether it is the first.
    pub fn note_signal(&self) -> bool {
        let is_the_first = !self.interrupted.is_cancelled();
        if is_the_first { &self.interrupted } else { &self.abandoned }.cancel();
        is_the_first
    }

    pub fn note_request(&self, somebody_was_answered: bool) {
        let streak = if somebody_was_answered { 0 } else { self.consecutive_unanswered.get() + 1 };
        self.consecutive_unanswered.set(streak);
        if streak >= MAX_CONSECUTIVE_UNANSWERED {
            self.stop();
        }
    }

    pub fn has_stopped(&self) -> bool {
        self.stopped.is_cancelled()
    }

    /// Returns a token that is cancelled once this kind of request may no longer be sent.
    pub fn before_sending(&self, is_cleanup: bool) -> &CancellationToken {
        if is_cleanup { &self.abandoned } else { &self.stopped }
    }

    /// Returns a token that is cancelled once this kind of request should be abandoned in flight.
    pub fn in_flight(&self, is_needed_for_cleanup: bool) -> &CancellationToken {
        if is_needed_for_cleanup { &self.abandoned } else { &self.interrupted }
    }

    /// Returns false if the run stopped meanwhile.
    pub async fn pause(&self, length: Duration) -> bool {
        self.stopped.run_until_cancelled(tokio::time::sleep(length)).await.is_some()
    }
}
