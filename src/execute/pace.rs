//! How fast a run sends.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy)]
pub struct Pace {
    pub jobs: usize,
    pub retries: u32,
    /// The least time from the start of one request to the start of the next.
    pub interval: Option<Duration>,
    pub wait_for_target: Option<Duration>,
}

/// Keeps all requests at least `Pace::interval` apart. Idle time is not saved up for a later burst.
pub struct Pacer {
    interval: Option<Duration>,
    next_turn: Cell<Instant>,
}

impl Pacer {
    pub fn new(pace: Pace) -> Self {
        Self { interval: pace.interval, next_turn: Cell::new(Instant::now()) }
    }

    pub async fn wait_for_turn(&self, stop: &CancellationToken) {
        let Some(interval) = self.interval else { return };
        while Instant::now() < self.next_turn.get() && !stop.is_cancelled() {
            stop.run_until_cancelled(tokio::time::sleep_until(self.next_turn.get().into())).await;
        }
        self.next_turn.set(Instant::now() + interval);
    }
}
