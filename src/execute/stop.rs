//! When a run stops sending: at a signal, when the ledger fails, or when the target answers nobody.

use std::cell::Cell;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

const MAX_UNANSWERED_IN_A_ROW: u32 = 10;

/// Three degrees of stopping, of which each implies the one before.
pub struct Stop {
    /// Requests in flight may finish, and only teardown is still sent.
    stopped: CancellationToken,
    /// The first signal has come. Requests in flight are given up, except those that teardown needs.
    interrupted: CancellationToken,
    /// A second signal has come. Teardown is given up too.
    abandoned: CancellationToken,
    unanswered_in_a_row: Cell<u32>,
}

impl Stop {
    pub fn new() -> Self {
        let abandoned = CancellationToken::new();
        let interrupted = abandoned.child_token();
        Self { stopped: interrupted.child_token(), interrupted, abandoned, unanswered_in_a_row: Cell::new(0) }
    }

    pub fn stop(&self) {
        self.stopped.cancel();
    }

    pub fn note_signal(&self) {
        if self.interrupted.is_cancelled() { self.abandoned.cancel() } else { self.interrupted.cancel() }
    }

    pub fn note_request(&self, somebody_was_answered: bool) {
        let streak = if somebody_was_answered { 0 } else { self.unanswered_in_a_row.get() + 1 };
        self.unanswered_in_a_row.set(streak);
        if streak >= MAX_UNANSWERED_IN_A_ROW {
            self.stop();
        }
    }

    pub fn has_stopped(&self) -> bool {
        self.stopped.is_cancelled()
    }

    /// The token is cancelled once such a request may no longer be sent.
    pub fn before_sending(&self, is_cleanup: bool) -> &CancellationToken {
        if is_cleanup { &self.abandoned } else { &self.stopped }
    }

    /// The token is cancelled once the answer to such a request is no longer waited for.
    pub fn in_flight(&self, is_needed_for_cleanup: bool) -> &CancellationToken {
        if is_needed_for_cleanup { &self.abandoned } else { &self.interrupted }
    }

    /// Returns false if the run stopped meanwhile.
    pub async fn pause(&self, length: Duration) -> bool {
        self.stopped.run_until_cancelled(tokio::time::sleep(length)).await.is_some()
    }
}
