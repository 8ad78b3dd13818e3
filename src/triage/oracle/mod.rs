//! The oracles decide what a run shows, and whether that is what the report claims. They do no I/O.

pub mod error_line;
mod exception;
mod failure;
mod fault;
mod input;
mod prose;
mod reading;
mod sanitizer;
mod stackless;
mod unseen;

pub use input::OracleInput;
pub use reading::{Outcome, Reading};

use super::attempt::Attempt;
use super::claim::{Oracle, Told};
use super::sandbox::{CommandResult, Ending};
use failure::Failures;
use fault::Fault;

/// What happened, in the words of a block. It fills the fields that were left open.
pub struct Expectation {
    pub oracle: Oracle,
    pub signature: Option<String>,
    pub component: Option<String>,
}

pub fn readings(input: &OracleInput<'_>) -> Vec<Reading> {
    input.trial.attempts.iter().map(|attempt| read(input, attempt)).collect()
}

/// Describes what happened in the first run. Given what a report `told`, only such a fault counts.
pub fn expectation(input: &OracleInput<'_>, named: Option<Oracle>, told: Option<&Told>) -> Option<Expectation> {
    let attempt = input.trial.attempts.first()?;
    if named.is_none() && !attempt.canary.is_empty() {
        return Some(Expectation { oracle: Oracle::Canary, signature: None, component: None });
    }
    let is_meant = |fault: &Fault| {
        named.is_none_or(|oracle| fault.is_seen_by(oracle)) && told.is_none_or(|told| prose::tells_of(told, fault))
    };
    let fault = faults_of(input, attempt).into_iter().find(is_meant)?;
    let oracle = named.unwrap_or(fault.oracle);
    Some(Expectation {
        oracle,
        signature: Some(fault.signature(oracle)),
        component: fault.frames.first().map(|top| top.component().to_string()),
    })
}

fn read(input: &OracleInput<'_>, attempt: &Attempt) -> Reading {
    if let Some(command) = attempt.cut_short_command() {
        return Reading::new(Outcome::Doubt, command.outcome());
    }
    if let Some(program) = &attempt.changed_program {
        return Reading::new(
            Outcome::Doubt,
            format!("the steps changed `{program}`, so what ran after them may not be the project's"),
        );
    }
    let faults = faults_of(input, attempt);
    match own_reading(input, attempt, &faults) {
        Some(matched) if matched.outcome == Outcome::Matched => matched,
        own => {
            // The oracle's own doubt about a place in the project says more than that the step failed.
            let is_about_a_place = |own: &Reading| own.outcome == Outcome::Doubt && !own.frames.is_empty();
            let reports = faults.iter().filter(|fault| fault.oracle == Oracle::Sanitizer && fault.ends_the_program());
            let reports: Vec<&Fault> = reports.collect();
            let shows_elsewhere = reproduces_elsewhere(input);
            let failure = || Failures { input, attempt, reports: &reports }.not_understood(shows_elsewhere);
            let unseen = || unseen::doubt(input, attempt, shows_elsewhere);
            let doubt = sanitizer::why_undetectable(input, attempt, &faults).or_else(failure).or_else(unseen);
            let doubt = doubt.filter(|_| !own.as_ref().is_some_and(is_about_a_place));
            let other = || faults.first().map(|fault| fault.reading_as_another(input.plan));
            let reading = doubt.map(|reason| Reading::new(Outcome::Doubt, reason)).or(own).or_else(other);
            reading.unwrap_or_else(|| nothing_happened(input, attempt))
        }
    }
}

/// What the report's own oracle makes of a run, if it fires at all.
fn own_reading(input: &OracleInput<'_>, attempt: &Attempt, faults: &[Fault]) -> Option<Reading> {
    match input.plan.oracle? {
        oracle @ (Oracle::Sanitizer | Oracle::Crash | Oracle::Exception) => {
            fault::best_reading(faults, oracle, input.plan)
        }
        Oracle::Canary => stackless::canary(input, attempt),
        Oracle::Output => stackless::output(input, attempt),
        Oracle::Property => stackless::property(attempt),
        Oracle::Differential => stackless::differential(input, attempt).map(|reading| {
            // A version in which the steps do not start differs from any other.
            let starts = [Some(*input), input.swapped()].into_iter().flatten().find_map(|input| {
                Failures { input: &input, attempt: input.trial.attempts.first()?, reports: &[] }.failed_start()
            });
            starts.map_or(reading, |failure| Reading::new(Outcome::Doubt, format!("in one version {failure}")))
        }),
        Oracle::Authorization => Some(stackless::authorization(input, attempt)),
    }
}

fn reproduces_elsewhere(input: &OracleInput<'_>) -> bool {
    input.swapped().is_some_and(|other| {
        let reading = |attempt| own_reading(&other, attempt, &faults_of(&other, attempt));
        other.trial.attempts.first().and_then(reading).is_some_and(|reading| reading.outcome == Outcome::Matched)
    })
}

fn faults_of(input: &OracleInput<'_>, attempt: &Attempt) -> Vec<Fault> {
    let of_steps = attempt.steps.iter().filter(|_| input.plan.capsule.is_none()).flat_map(|step| {
        let signal = if let Ending::Signalled(number) = step.ending { Some(Fault::of_signal(number)) } else { None };
        exception::uncaught(input, step).into_iter().filter(|fault| !fault.frames.is_empty()).chain(signal)
    });
    sanitizer::reports(&attempt.sanitizer_log, input).into_iter().chain(of_steps).collect()
}

fn nothing_happened(input: &OracleInput<'_>, attempt: &Attempt) -> Reading {
    let rejection = |step: &CommandResult| {
        format!("{}, which is the project's own refusal{}", step.outcome(), input.quotation(error_line::of(step)))
    };
    let ended = attempt.steps.iter().find(|step| !step.succeeded()).map(rejection);
    let ended = ended.or_else(|| attempt.steps.last().map(CommandResult::outcome));
    let absent = match input.plan.oracle {
        Some(Oracle::Sanitizer) => "no sanitizer logged anything",
        Some(Oracle::Crash) => "no step died of a signal",
        Some(Oracle::Exception) => "no exception went uncaught",
        Some(Oracle::Canary) => "the canary was not reached",
        Some(Oracle::Output) => "the signature was not printed",
        Some(Oracle::Property) => "the property still holds",
        Some(Oracle::Differential) => "both versions did the same",
        Some(Oracle::Authorization) | None => "no oracle fired",
    };
    Reading::new(Outcome::Nothing, format!("{absent}; {}", ended.unwrap_or_default()))
}
