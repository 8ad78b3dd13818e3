//! The oracles: what a run shows, and whether that is what the report claims. They do no I/O.

mod exception;
mod fault;
mod frame;
mod sanitizer;
mod stackless;

use serde::Serialize;

pub use frame::Frame;

use super::attachments::Attachments;
use super::attempt::Attempt;
use super::claim::Oracle;
use super::planner::StepPlan;
use super::sandbox::{CommandResult, Ending};
use super::trial::Trial;
use fault::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Matched,
    SomethingElse,
    Nothing,
    Doubt,
}

/// What an oracle made of one run.
#[derive(Clone, Debug, Serialize)]
pub struct Reading {
    pub outcome: Outcome,
    /// In Veridor's words. Of a program's own it holds only the names of a fault and of its functions.
    pub seen: String,
    /// Such as `heap-buffer-overflow`, `SIGSEGV` or `KeyError`.
    pub fault: Option<String>,
    /// The top of its stack, within the project.
    pub frames: Vec<Frame>,
}

impl Reading {
    pub fn new(outcome: Outcome, seen: impl Into<String>) -> Self {
        Self { outcome, seen: seen.into(), fault: None, frames: Vec::new() }
    }
}

/// What a preflight puts into the fields that a reporter left open.
pub struct Expectation {
    pub oracle: Oracle,
    pub signature: Option<String>,
    pub component: Option<String>,
}

/// All that an oracle may look at.
#[derive(Clone, Copy)]
pub struct OracleInput<'s> {
    pub plan: &'s StepPlan,
    pub attachments: &'s Attachments,
    pub trial: &'s Trial,
    /// Of the commit that `--compare` names.
    pub other: Option<&'s Trial>,
}

impl OracleInput<'_> {
    pub fn readings(&self) -> Vec<Reading> {
        self.trial.attempts.iter().map(|attempt| self.read(attempt)).collect()
    }

    /// What happened, for a reporter who left that open.
    pub fn expectation(&self, named: Option<Oracle>) -> Option<Expectation> {
        let attempt = self.trial.attempts.first()?;
        if named.is_none() && !attempt.canary.is_empty() {
            return Some(Expectation { oracle: Oracle::Canary, signature: None, component: None });
        }
        let fault = self.faults(attempt).into_iter().find(|fault| named.is_none_or(|oracle| oracle == fault.oracle))?;
        Some(Expectation {
            oracle: fault.oracle,
            signature: Some(fault.signature()),
            component: fault.frames.first().map(|top| top.component().to_string()),
        })
    }

    fn read(&self, attempt: &Attempt) -> Reading {
        if let Some(command) = attempt.cut_short_command() {
            return Reading::new(Outcome::Doubt, command.outcome());
        }
        if let Some(program) = &attempt.changed_program {
            return Reading::new(
                Outcome::Doubt,
                format!("the steps changed `{program}`, so what ran after them may not be the project's"),
            );
        }
        let faults = self.faults(attempt);
        let own = match self.plan.oracle {
            Some(oracle @ (Oracle::Sanitizer | Oracle::Crash | Oracle::Exception)) => {
                fault::best_reading(&faults, oracle, self.plan)
            }
            Some(Oracle::Canary) => stackless::canary(self, attempt),
            Some(Oracle::Output) => stackless::output(self, attempt),
            Some(Oracle::Property) => stackless::property(attempt),
            Some(Oracle::Differential) => stackless::differential(self, attempt),
            Some(Oracle::Authorization) => Some(stackless::authorization(self, attempt)),
            None => None,
        };
        match own {
            Some(matched) if matched.outcome == Outcome::Matched => matched,
            own => {
                let undetectable =
                    self.why_undetectable(attempt, &faults).map(|reason| Reading::new(Outcome::Doubt, reason));
                let other = || faults.first().map(|fault| fault.reading(Outcome::SomethingElse, ""));
                undetectable.or(own).or_else(other).unwrap_or_else(|| self.nothing(attempt))
            }
        }
    }

    fn faults(&self, attempt: &Attempt) -> Vec<Fault> {
        let of_steps = attempt.steps.iter().filter(|_| self.plan.capsule.is_none()).flat_map(|step| {
            let signal =
                if let Ending::Signalled(number) = step.ending { Some(Fault::of_signal(number)) } else { None };
            exception::uncaught(step, self.trial).into_iter().chain(signal)
        });
        sanitizer::reports(&attempt.sanitizer_log, self.trial).into_iter().chain(of_steps).collect()
    }

    /// Why the flaw could not have shown, had it been there.
    fn why_undetectable(&self, attempt: &Attempt, faults: &[Fault]) -> Option<String> {
        let lacks_a_library = |step: &&CommandResult| matches!(step.ending, Ending::Exited(126 | 127));
        if let Some(step) = attempt.steps.iter().find(lacks_a_library) {
            return Some(format!("{}, as a program does that lacks a library or a command", step.outcome()));
        }
        exception::why_undetectable(self, attempt, faults)
            .or_else(|| sanitizer::why_undetectable(self, attempt, faults))
    }

    fn nothing(&self, attempt: &Attempt) -> Reading {
        let ended =
            attempt.steps.iter().find(|step| !step.succeeded()).or(attempt.steps.last()).map(CommandResult::outcome);
        let absent = match self.plan.oracle {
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

    /// Whether the report itself supplied this text, in any case of letters.
    fn is_from_the_report(&self, text: &str) -> bool {
        let Ok(finder) = aho_corasick::AhoCorasick::builder().ascii_case_insensitive(true).build([text]) else {
            return true;
        };
        self.plan.commands.iter().any(|command| finder.is_match(&command.arguments.join(" ")))
            || self.attachments.files.iter().any(|file| finder.is_match(&file.bytes) || finder.is_match(&file.path))
    }
}
