//! Decides whether the claimed flaw may have gone unseen in steps that gave no other cause for doubt: because its
//! exception was caught, or because a reporter's script did not call the claimed code.

use super::exception;
use super::fault::best_reading;
use super::input::OracleInput;
use super::reading::Outcome;
use crate::text::shortened;
use crate::triage::attempt::Attempt;
use crate::triage::claim::{Oracle, Signature};
use crate::triage::watch::{self, Reach};

/// `reproduces_elsewhere` says that the same steps show the flaw in the compared version. They are then known to try
/// it, and not to hide it.
pub fn doubt(input: &OracleInput<'_>, attempt: &Attempt, reproduces_elsewhere: bool) -> Option<String> {
    if reproduces_elsewhere {
        return printed_message(input, attempt);
    }
    caught_exception(input).or_else(|| printed_message(input, attempt)).or_else(|| untried_claim(input, attempt))
}

fn caught_exception(input: &OracleInput<'_>) -> Option<String> {
    let plan = input.plan;
    if plan.oracle == Some(Oracle::Exception) && plan.claimed_exceptions().is_empty() {
        return Some("no type of exception is claimed, so a caught one would go unseen; give --signature".to_owned());
    }
    let mut faults = input.trial.watched.raised.iter().filter_map(|raised| exception::watched(input, raised));
    let fault = faults.find(|fault| {
        let reading = best_reading(std::slice::from_ref(fault), Oracle::Exception, plan);
        !fault.frames.is_empty() && reading.is_some_and(|reading| reading.outcome != Outcome::SomethingElse)
    })?;
    Some(format!(
        "the claimed exception was raised in {}, but something caught it{}",
        fault.frames[0],
        input.quotation(Some(&fault.heading))
    ))
}

/// A program may print an exception's message without its type. A single word could be in any output.
fn printed_message(input: &OracleInput<'_>, attempt: &Attempt) -> Option<String> {
    let (told, types) = (input.plan.claim_in_words(), input.plan.claimed_exceptions());
    let quoted = types.iter().flat_map(|kind| told.messages_of(kind));
    let mut messages =
        quoted.map(Signature::parse).map(|quoted| quoted.without_its_place()).filter(|it| it.contains(' '));
    let steps = || attempt.steps.iter().filter(|step| exception::uncaught(input, step).is_empty());
    messages.find_map(|message| {
        let message = message.trim_matches(['`', '"', '.', ' ']);
        let is_an_echo = input.plan.script.is_none() && input.is_from_the_report(message);
        let step = steps().find(|step| !message.is_empty() && !is_an_echo && step.printed(message))?;
        Some(format!(
            "{}, and printed the message that the report quotes{}",
            step.outcome(),
            input.quotation(Some(message))
        ))
    })
}

fn untried_claim(input: &OracleInput<'_>, attempt: &Attempt) -> Option<String> {
    let OracleInput { plan, trial, .. } = input;
    // A script that only prepares an input for the project's program need call nothing.
    let (command, step) = plan.commands.iter().zip(&attempt.steps).next_back()?;
    let has_only_scripts = plan.commands.iter().all(|command| command.program.is_none());
    if !has_only_scripts || !watch::follows(command) || !step.succeeded() || trial.has_run_a_program {
        return None;
    }
    let function = plan.claimed_place().function.join(".");
    let reason = match trial.reach {
        _ if !trial.watched.is_whole && command.source.is_some() => {
            "its calls could not be watched; build and compile with -g -finstrument-functions".to_owned()
        }
        Reach::Claim if trial.watched.is_whole || plan.claimed_exceptions().is_empty() => return None,
        _ if !trial.watched.is_whole => "what it calls and catches could not be watched to the end".to_owned(),
        Reach::Project => format!("was not seen to call `{}`", shortened(&function, 120)),
        _ => "was not seen to call any function of the project".to_owned(),
    };
    Some(format!("{}, but {reason}", step.outcome()))
}
