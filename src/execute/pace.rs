//! How fast a run sends: as the user asked, and slower while the target limits the rate.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// The pauses under a limit stay this short, so that the run goes on soon after the limit's window has ended.
const MAX_PAUSE_UNDER_A_LIMIT: Duration = Duration::from_secs(10);
/// Each of `--retries` lets a limited request wait this long and be sent this often. The default covers a minute.
const PATIENCE_PER_RETRY: (Duration, u32) = (Duration::from_secs(20), 4);
const MAX_ADAPTED_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Pace {
    pub jobs: usize,
    pub retries: u32,
    /// The least time from the start of one request to the start of the next.
    pub interval: Option<Duration>,
    pub wait_for_target: Option<Duration>,
}

/// The pause before a request is sent again, after it has failed this often before.
pub fn backoff(earlier_failures: u32, retry_after: Option<Duration>) -> Duration {
    retry_after.unwrap_or(FIRST_BACKOFF * 2u32.pow(earlier_failures.min(15))).min(MAX_BACKOFF)
}

/// How often one request has drawn a 429, and how long it has waited for that.
#[derive(Default)]
pub struct Limited {
    pub times: u32,
    waited: Duration,
}

/// Keeps all requests at least one interval apart. Idle time is not saved up for a later burst.
pub struct Pacer {
    pace: Pace,
    interval: Cell<Duration>,
    next_turn: Cell<Instant>,
    /// When the interval was last fitted to a limit, and how many answers have come since.
    measured: Cell<(Instant, u32)>,
    is_paused_by_a_limit: Cell<bool>,
    /// Whether a limit has outlasted one request's patience. A 429 is then retried like any other failure.
    has_given_up: Cell<bool>,
}

impl Pacer {
    pub fn new(pace: Pace) -> Self {
        Self {
            pace,
            interval: Cell::new(pace.interval.unwrap_or_default()),
            next_turn: Cell::new(Instant::now()),
            measured: Cell::new((Instant::now(), 0)),
            is_paused_by_a_limit: Cell::new(false),
            has_given_up: Cell::new(false),
        }
    }

    pub async fn wait_for_turn(&self, stop: &CancellationToken) {
        if self.interval.get().is_zero() && !self.is_paused_by_a_limit.get() {
            return;
        }
        while Instant::now() < self.next_turn.get() && !stop.is_cancelled() {
            stop.run_until_cancelled(tokio::time::sleep_until(self.next_turn.get().into())).await;
        }
        self.next_turn.set(Instant::now() + self.interval.get());
    }

    /// Returns how long a request that drew a 429 waits before it is sent again, or `None` if the limit has lasted too
    /// long. One 429 may be chance, so only a request's second one holds up the other requests too.
    pub fn note_limit(&self, limited: &mut Limited, retry_after: Option<Duration>) -> Option<Duration> {
        let (time, attempts) = PATIENCE_PER_RETRY;
        if limited.waited >= time * self.pace.retries || limited.times >= attempts * self.pace.retries {
            self.has_given_up.set(true);
        }
        if self.has_given_up.get() {
            self.is_paused_by_a_limit.set(false);
            self.interval.set(self.pace.interval.unwrap_or_default());
            return None;
        }
        let pause = backoff(limited.times, None).min(MAX_PAUSE_UNDER_A_LIMIT).max(backoff(0, retry_after));
        *limited = Limited { times: limited.times + 1, waited: limited.waited + pause };
        if limited.times > 1 {
            self.is_paused_by_a_limit.set(true);
            self.next_turn.update(|turn| turn.max(Instant::now() + pause));
        }
        Some(pause)
    }

    /// When a limit lifts, the pace drops to a little below the rate at which the target has answered. It then rises
    /// again with each answer, in case the limit was only brief.
    pub fn note_answer(&self, limited: &Limited) {
        let (since, answers) = self.measured.get();
        let interval = if limited.times > 1 && self.is_paused_by_a_limit.take() {
            self.measured.set((Instant::now(), 0));
            (since.elapsed() / answers.max(1)).mul_f64(1.25).min(MAX_ADAPTED_INTERVAL)
        } else {
            self.measured.set((since, answers.saturating_add(1)));
            // A timer cannot keep an interval below a millisecond.
            Some(self.interval.get().mul_f64(0.99)).filter(|it| it.as_millis() > 0).unwrap_or_default()
        };
        self.interval.set(interval.max(self.pace.interval.unwrap_or_default()));
    }
}
