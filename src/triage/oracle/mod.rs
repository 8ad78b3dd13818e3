//! The oracles decide what a run shows, and whether that is what the report claims. They do no I/O.

mod exception;
mod fault;
mod frame;
mod input;
mod reading;
mod sanitizer;
mod stackless;

pub use frame::Frame;
pub use input::OracleInput;
pub use reading::{Outcome, Reading};

use super::attempt::Attempt;
use super::claim::Oracle;
use super::sandbox::{CommandResult, Ending};
use fault::Fault;

/// What a preflight puts into the fields that a reporter left open.
pub struct Expectation {
    pub oracle: Oracle,
    pub signature: Option<String>,
    pub component: Option<String>,
}

pub fn readings(input: &OracleInput<'_>) -> Vec<Reading> {
    input.trial.attempts.iter().map(|attempt| read(input, attempt)).collect()
}

/// Describes what happened in the first run, for a reporter who left the expectation open.
pub fn expectation(input: &OracleInput<'_>, named: Option<Oracle>) -> Option<Expectation> {
    let attempt = input.trial.attempts.first()?;
    if named.is_none() && !attempt.canary.is_empty() {
        return Some(Expectation { oracle: Oracle::Canary, signature: None, component: None });
    }
    let fault =
        faults_of(input, attempt).into_iter().find(|fault| named.is_none_or(|oracle| oracle == fault.oracle))?;
    Some(Expectation {
        oracle: fault.oracle,
        signature: Some(fault.signature()),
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
    let own = match input.plan.oracle {
        Some(oracle @ (Oracle::Sanitizer | Oracle::Crash | Oracle::Exception)) => {
            fault::best_reading(&faults, oracle, input.plan)
        }
        Some(Oracle::Canary) => stackless::canary(input, attempt),
        Some(Oracle::Output) => stackless::output(input, attempt),
        Some(Oracle::Property) => stackless::property(attempt),
        Some(Oracle::Differential) => stackless::differential(input, attempt),
        Some(Oracle::Authorization) => Some(stackless::authorization(input, attempt)),
        None => None,
    };
    match own {
        Some(matched) if matched.outcome == Outcome::Matched => matched,
        own => {
            let undetectable =
                why_undetectable(input, attempt, &faults).map(|reason| Reading::new(Outcome::Doubt, reason));
            let other = || faults.first().map(|fault| fault.reading(Outcome::SomethingElse, ""));
            undetectable.or(own).or_else(other).unwrap_or_else(|| nothing_happened(input, attempt))
        }
    }
}

fn faults_of(input: &OracleInput<'_>, attempt: &Attempt) -> Vec<Fault> {
    let of_steps = attempt.steps.iter().filter(|_| input.plan.capsule.is_none()).flat_map(|step| {
        let signal = if let Ending::Signalled(number) = step.ending { Some(Fault::of_signal(number)) } else { None };
        exception::uncaught(step, input.trial).into_iter().chain(signal)
    });
    sanitizer::reports(&attempt.sanitizer_log, input.trial).into_iter().chain(of_steps).collect()
}

/// Why the flaw could not have shown, had it been there.
fn why_undetectable(input: &OracleInput<'_>, attempt: &Attempt, faults: &[Fault]) -> Option<String> {
    let lacks_a_library = |step: &&CommandResult| matches!(step.ending, Ending::Exited(126 | 127));
    if let Some(step) = attempt.steps.iter().find(lacks_a_library) {
        return Some(format!("{}, as a program does that lacks a library or a command", step.outcome()));
    }
    exception::why_undetectable(input, attempt, faults).or_else(|| sanitizer::why_undetectable(input, attempt, faults))
}

fn nothing_happened(input: &OracleInput<'_>, attempt: &Attempt) -> Reading {
    let ended =
        attempt.steps.iter().find(|step| !step.succeeded()).or(attempt.steps.last()).map(CommandResult::outcome);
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
