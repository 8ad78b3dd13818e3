//! Sends one request as one sender, retries when that is safe, and records every attempt.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tokio::sync::{RwLock, Semaphore, SemaphorePermit};

use super::pace::{Limited, Pace, Pacer, backoff};
use super::plan::Task;
use super::stop::Stop;
use crate::exit::Signal;
use crate::gate::Ending;
use crate::ledger::{ProbeEvent, ResendReason, Role, RunWriter};
use crate::observation::{Access, Observation, Reason};
use crate::probe::{CapturedValues, Outcome, Page, ProbeRequest, Prober, Sender, Sought};
use crate::progress::Progress;
use crate::runtime::Signals;
use crate::suite::{Expectation, FABRICATED, Request, Suite};
use crate::text::Name;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// How the events of one request are labelled.
#[derive(Clone)]
pub struct EventLabel {
    pub subject: Name,
    pub role: Role,
    pub occasion: Option<ResendReason>,
    /// True for teardown and the logins it needs, which are sent even after the run has stopped.
    pub is_cleanup: bool,
    /// True if the request holds a credential that may work only once, so that it must never arrive twice.
    pub is_one_time: bool,
    /// The number given to the first attempt. A second round continues the numbering of the first.
    pub first_attempt: u32,
    /// True if other sequences may be writing meanwhile.
    pub is_concurrent: bool,
    pub path: Name,
    pub request_version: u32,
}

/// What a sender holds while its request is under way.
pub trait Guard {
    /// Gives up the guard and the job. Returns false if the request may have carried a credential that was replaced.
    async fn release(self, answer: &Observation, job: Option<SemaphorePermit<'_>>) -> bool;
}

/// A login's request needs no guard, because the login holds its identity's.
impl Guard for () {
    async fn release(self, _: &Observation, _: Option<SemaphorePermit<'_>>) -> bool {
        true
    }
}

pub struct Dispatcher<'e> {
    pub suite: &'e Suite,
    pub prober: &'e Prober<'e>,
    pub writer: &'e RunWriter,
    pub pace: Pace,
    pub progress: &'e dyn Progress,
    pub stop: Stop,
    /// The writes of concurrent sequences share this lock. A list that has several pages takes it alone.
    pub concurrent_writes: RwLock<()>,
    pacer: Pacer,
    /// One permit for each request that may be under way.
    jobs: Semaphore,
    has_had_an_answer: Cell<bool>,
    has_named_a_limit: Cell<bool>,
}

impl<'e> Dispatcher<'e> {
    pub fn new(
        suite: &'e Suite,
        prober: &'e Prober<'e>,
        writer: &'e RunWriter,
        pace: Pace,
        progress: &'e dyn Progress,
    ) -> Self {
        let (stop, pacer) = (Stop::new(), Pacer::new(pace));
        Self {
            suite,
            prober,
            writer,
            pace,
            progress,
            stop,
            concurrent_writes: RwLock::default(),
            pacer,
            jobs: Semaphore::new(pace.jobs),
            has_had_an_answer: Cell::new(false),
            has_named_a_limit: Cell::new(false),
        }
    }

    pub fn name_of(&self, identity: usize) -> &Name {
        self.suite.declaration.identities.get_index(identity).expect("plans name declared identities").0
    }

    pub fn label(&self, subject: Name, role: Role, request: &Request) -> EventLabel {
        let request_version = self.suite.declaration.request_version(request);
        EventLabel {
            subject,
            role,
            occasion: None,
            is_cleanup: role == Role::Teardown,
            is_one_time: false,
            first_attempt: 1,
            is_concurrent: false,
            path: request.path.as_written().into(),
            request_version,
        }
    }

    pub fn label_of(&self, task: &Task<'_>) -> EventLabel {
        let is_concurrent = task.is_concurrent() && self.pace.jobs > 1;
        EventLabel { is_concurrent, ..self.label(task.subject.clone(), task.role, task.request) }
    }

    /// Builds a plain `ProbeRequest`, which captures nothing from its answer and follows no pages.
    pub fn probe<'s>(&self, request: &'s Request, sender: Sender, captured: &'s CapturedValues) -> ProbeRequest<'s> {
        let timeout = Duration::from_secs_f64(self.suite.declaration.target.timeout_seconds);
        ProbeRequest {
            request,
            sender,
            captured,
            extract: None,
            excluded_fields: &[],
            expected: None,
            timeout,
            page: Page::Unpaged,
            led_to: None,
            keeps_answer: false,
            sought: &Sought::default,
        }
    }

    /// Awaits the work, and meanwhile lets each signal stop more of it.
    pub async fn until_done<T>(
        &self,
        work: impl Future<Output = T>,
        signals: &mut Signals,
        tears_down: bool,
        mut note: impl FnMut(Signal),
    ) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            tokio::select! {
                biased;
                signal = signals.next() => {
                    if self.stop.note_signal() && tears_down {
                        self.progress.notice("interrupted; tearing down (signal again to skip that)");
                    }
                    note(signal);
                }
                result = &mut work => return result,
            }
        }
    }

    pub fn ending(&self, first_signal: Option<Signal>) -> Ending {
        let unsignalled = if self.stop.has_stopped() { Ending::StoppedEarly } else { Ending::Completed };
        first_signal.map_or(unsignalled, Ending::Signalled)
    }

    pub fn has_had_an_answer(&self) -> bool {
        self.has_had_an_answer.get()
    }

    /// Sends the request, with retries. `acquire` is called before each attempt, and the guard that it returns is held
    /// while the request is under way. If `acquire` fails, the attempt is recorded as unanswered.
    pub async fn deliver<G: Guard>(
        &self,
        label: &EventLabel,
        probe: &ProbeRequest<'_>,
        acquire: impl AsyncFn() -> Result<G, Reason>,
    ) -> Outcome {
        self.deliver_unless(label, probe, &acquire, |_| false).await.0
    }

    /// Does what `deliver` does, except that an answer for which `is_held_back` is true is not recorded. Such an answer
    /// is returned with the number of its attempt, so that the caller can complete and record it.
    pub async fn deliver_unless<G: Guard>(
        &self,
        label: &EventLabel,
        probe: &ProbeRequest<'_>,
        acquire: &impl AsyncFn() -> Result<G, Reason>,
        is_held_back: impl Fn(&Outcome) -> bool,
    ) -> (Outcome, Option<u32>) {
        let stop = self.stop.before_sending(label.is_cleanup);
        // Abandoning a request that creates something would lose the id that its teardown needs, and abandoning a
        // renewal would lose the only refresh token that still works.
        let creates = !probe.request.is_read() && (probe.extract.is_some() || label.role == Role::Setup);
        let interrupt = self.stop.in_flight(label.is_cleanup || creates || label.is_one_time);
        let (mut retried, mut resent, mut limited) = (0, 0, Limited::default());
        loop {
            // A login runs on the job of the request that needs it.
            let job = if label.role == Role::Login { None } else { self.jobs.acquire().await.ok() };
            let guard = if stop.is_cancelled() { Err(Reason::NotSent) } else { acquire().await };
            if guard.is_ok() {
                self.pacer.wait_for_turn(stop).await;
            }
            let mut outcome = match &guard {
                Ok(_) if stop.is_cancelled() => Outcome::unanswered(Reason::NotSent),
                Ok(_) => Box::pin(self.prober.send(probe, interrupt)).await,
                Err(reason) => Outcome::unanswered(*reason),
            };
            let is_certain = match guard.ok().map(|guard| guard.release(&outcome.observation, job)) {
                Some(released) => released.await,
                None => true,
            };
            let (answer, attempt) = (&mut outcome.observation, label.first_attempt + retried + resent + limited.times);
            if !is_certain && may_be_sent_again(probe, answer) {
                self.record(label, probe, attempt, outcome.observation);
                resent += 1;
                continue;
            }
            if answer.access.is_answer() {
                self.pacer.note_answer(&limited);
            }
            if label.role != Role::Login && answer.access.is_answer() {
                self.has_had_an_answer.set(true);
                let was_to_be_refused = answer.access == Access::Refused
                    && probe.expected.is_some_and(|it| it.access == Some(Access::Refused));
                if !was_to_be_refused && outcome.captured.values().any(Option::is_none) {
                    answer.reason = Some(Reason::NothingCaptured);
                }
            }
            if is_held_back(&outcome) {
                return (outcome, Some(attempt));
            }
            self.record(label, probe, attempt, outcome.observation.clone());
            let (answer, retry_after) = (&outcome.observation, outcome.retry_after);
            let may_arrive_again = !label.is_one_time || !answer.may_have_arrived();
            // A limiter turns a request away before it has any effect, so a write is sent again too.
            let is_limited = answer.reason == Some(Reason::RateLimited) && may_arrive_again;
            let wait = is_limited.then(|| self.wait_under_a_limit(&mut limited, retry_after)).flatten().or_else(|| {
                let may_retry = probe.request.is_read()
                    && may_arrive_again
                    && retried < self.pace.retries
                    && !(is_limited && limited.times > 0);
                retried += 1;
                (may_retry && answer.is_worth_retrying()).then(|| backoff(retried - 1, retry_after))
            });
            let Some(wait) = wait else { return (outcome, None) };
            if stop.run_until_cancelled(tokio::time::sleep(wait)).await.is_none() {
                return (outcome, None);
            }
        }
    }

    fn wait_under_a_limit(&self, limited: &mut Limited, retry_after: Option<Duration>) -> Option<Duration> {
        let wait = self.pacer.note_limit(limited, retry_after)?;
        if limited.times > 1 && !self.has_named_a_limit.replace(true) {
            self.progress
                .notice("the target limits the rate (429), so the run slows down; --rate sets a pace from the start");
        }
        Some(wait)
    }

    /// Polls the base URL without credentials until the answer is not a gateway error. Returns whether that happened.
    pub async fn wait_for_target(&self, max_wait: Duration) -> bool {
        let (request, no_captures) = (Request::get_base_url(), CapturedValues::new());
        let label = self.label("(wait-for-target)".into(), Role::Wait, &request);
        let probe = self.probe(&request, Sender::Nobody, &no_captures);
        let started = Instant::now();
        let mut attempt = 1;
        loop {
            self.pacer.wait_for_turn(self.stop.before_sending(false)).await;
            let observation = self.prober.send(&probe, self.stop.in_flight(false)).await.observation;
            let is_up = observation.status.is_some_and(|status| !matches!(status, 502..=504));
            self.record(&label, &probe, attempt, observation);
            if is_up || started.elapsed() >= max_wait || !self.stop.pause(POLL_INTERVAL).await {
                return is_up;
            }
            attempt += 1;
        }
    }

    pub fn record(&self, label: &EventLabel, probe: &ProbeRequest<'_>, attempt: u32, observation: Observation) {
        let name = probe.sender.identity().map(|identity| self.name_of(identity).clone());
        let (identity, stands_for) = match probe.sender {
            Sender::FabricatedLike(_) => (FABRICATED.into(), name),
            _ => (name.unwrap_or_else(|| "(nobody)".into()), None),
        };
        let event = ProbeEvent {
            role: label.role,
            subject: label.subject.clone(),
            identity,
            stands_for,
            occasion: label.occasion,
            method: probe.request.method.clone(),
            path: label.path.clone(),
            request_version: label.request_version,
            attempt,
            observation,
        };
        if self.writer.probe(event).is_err() {
            // The ledger has failed, and no request may be sent without being recorded.
            self.stop.stop();
        }
    }
}

/// A read can always be repeated. A write can be if it was turned away, and was not merely answered with a redirect
/// that its sender expects.
fn may_be_sent_again(probe: &ProbeRequest<'_>, answer: &Observation) -> bool {
    let is_expected = |it: &Expectation| {
        !it.declares_refusal() && answer.status.is_some_and(|status| it.accepts(status, answer.access))
    };
    probe.request.is_read()
        || answer.reason == Some(Reason::NoSession)
        || answer.access == Access::Refused
        || (answer.access == Access::Other && !probe.expected.is_some_and(is_expected))
}
