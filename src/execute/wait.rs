//! Repeats a read for as long as its target may take to show a change.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::dispatch::{Dispatcher, EventLabel, Guard};
use super::pace::backoff;
use super::pages;
use super::plan::Wait;
use crate::judge::step_holds;
use crate::ledger::Role;
use crate::observation::{Observation, Reason};
use crate::probe::{Outcome, ProbeRequest};

const MAX_PAUSE: Duration = Duration::from_secs(1);

/// Sends the read until its answer is final. The earlier answers are recorded with the role `wait`, and are not judged.
pub async fn deliver<G: Guard>(
    dispatcher: &Dispatcher<'_>,
    label: &EventLabel,
    probe: &ProbeRequest<'_>,
    acquire: &impl AsyncFn() -> Result<G, Reason>,
    wait: Wait,
) -> Outcome {
    let (deadline, sought, expected) = (Instant::now() + wait.length, (probe.sought)(), probe.expected);
    let gives_too_much = |answer: &Observation| {
        sought.excluded.iter().chain(&sought.withheld).any(|marker| answer.saw(marker))
            || answer.has_foreign_rows()
            || expected.is_some_and(|expected| {
                (answer.access.is_served() && !expected.declares_success())
                    || expected.excludes_fields.iter().any(|pointer| answer.has_field(pointer))
            })
    };
    let holds = |answer: &Observation| match expected {
        _ if !sought.any_of.is_empty() && !sought.any_of.iter().any(|marker| answer.saw(marker)) => false,
        Some(expected) => step_holds(expected, answer) && !gives_too_much(answer),
        None => answer.access.is_served() && sought.required.iter().all(|marker| answer.saw(marker)),
    };
    // What is absent at first may still come, unless somebody has already been shown it.
    let must_last = wait.watches_a_write
        || expected
            .is_some_and(|expected| !expected.each.is_empty() || (expected.withholds() && !wait.follows_a_reader));
    let (failures, pause) = (Cell::new(0), Cell::new(None));
    let role_of = |answer: &Observation| {
        let left = deadline.saturating_duration_since(Instant::now());
        let has_ended_access = wait.may_see_access_end && failures.get() > 0;
        pause.set(match holds(answer) {
            _ if left.is_zero() || (gives_too_much(answer) && !wait.may_see_access_end) => None,
            true => (must_last && !has_ended_access).then_some(left),
            false => Some(backoff(failures.replace(failures.get() + 1), None).min(MAX_PAUSE).min(left)),
        });
        if pause.get().is_some() { Role::Wait } else { label.role }
    };
    loop {
        let outcome = pages::deliver(dispatcher, label, probe, acquire, Some(&role_of)).await;
        let Some(pause) = pause.take() else { return outcome };
        // If the run stops meanwhile, the next attempt is recorded as not sent.
        dispatcher.stop.pause(pause).await;
    }
}
