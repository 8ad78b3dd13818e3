//! The oracles that need no stack trace: canary, output, property, differential and authorization. A result of `None`
//! means that the oracle did not fire.

use super::input::OracleInput;
use super::reading::{Outcome, Reading};
use crate::fs::tidy_path;
use crate::text::shortened;
use crate::triage::attempt::RUNS;
use crate::triage::attempt::{Attempt, CANARY, CanaryAccess};
use crate::triage::claim::class;
use crate::triage::sandbox::Ending;
use crate::triage::trial::Trial;

fn mismatch(seen: &str, claimed: &str) -> Reading {
    Reading::new(Outcome::SomethingElse, format!("{seen}, where the report claims {}", shortened(claimed, 120)))
}

fn match_unless_class_differs(input: &OracleInput<'_>, kind: &str, seen: String) -> Reading {
    match input.plan.class.as_deref().filter(|claimed| class::fits(claimed, kind, None) == Some(false)) {
        Some(claimed) => mismatch(&seen, claimed),
        None => Reading::new(Outcome::Matched, seen),
    }
}

pub fn canary(input: &OracleInput<'_>, attempt: &Attempt) -> Option<Reading> {
    let expected = input.plan.signature.as_deref().unwrap_or_default().to_lowercase();
    let is_expected = |access: &&CanaryAccess| {
        let (wants_a_write, wants_a_read) = (expected.contains("writ"), expected.contains("read"));
        wants_a_write == wants_a_read || wants_a_write == (**access == CanaryAccess::FileWritten)
    };
    let access = attempt.canary.iter().find(is_expected).or(attempt.canary.first())?;
    let seen = match access {
        CanaryAccess::FileRead => format!("what the planted file {CANARY} holds came out"),
        CanaryAccess::FileWritten => format!("the planted file {CANARY} was changed"),
        CanaryAccess::VariableRead => "the planted variable VERIDOR_CANARY came out".to_owned(),
    };
    let mut arguments = input.plan.commands.iter().flat_map(|command| &command.arguments);
    Some(if arguments.any(|argument| names_the_canary(argument)) {
        Reading::new(Outcome::Doubt, format!("{seen}, but a step names that very file, as any caller may"))
    } else if is_expected(&access) {
        match_unless_class_differs(input, class::CANARY, seen)
    } else {
        mismatch(&seen, &expected)
    })
}

fn names_the_canary(argument: &str) -> bool {
    tidy_path(argument.rsplit('=').next().unwrap_or(argument)) == CANARY
}

pub fn output(input: &OracleInput<'_>, attempt: &Attempt) -> Option<Reading> {
    let signature = input.plan.signature.as_deref().filter(|signature| attempt.printed(signature))?;
    Some(if input.is_from_the_report(signature) {
        Reading::new(
            Outcome::SomethingElse,
            "the signature was printed, but the report's own inputs or arguments hold it",
        )
    } else {
        Reading::new(Outcome::Matched, "the signature was printed, and is in no input or argument")
    })
}

pub fn property(attempt: &Attempt) -> Option<Reading> {
    let [before, after] = &attempt.property[..] else { return None };
    Some(match (&before.ending, &after.ending) {
        (Ending::Exited(0), Ending::Exited(0)) => return None,
        (Ending::Exited(0), Ending::Exited(1)) => {
            Reading::new(Outcome::Matched, "the recipe's property held before the steps, and not after them")
        }
        (Ending::Exited(0), other) => Reading::new(
            Outcome::Doubt,
            format!("after the steps the recipe's property {other}, and only 1 means that it is broken"),
        ),
        (other, _) => Reading::new(Outcome::Doubt, format!("even before the steps the recipe's property {other}")),
    })
}

pub fn differential(input: &OracleInput<'_>, attempt: &Attempt) -> Option<Reading> {
    let behaviour = |trial: &Trial, attempt: &Attempt| -> Vec<(Ending, String)> {
        attempt.steps.iter().map(|step| (step.ending.clone(), step.stdout.replace(&trial.root, ""))).collect()
    };
    let is_steady = |trial: &&Trial| {
        let is_whole =
            trial.attempts.len() == RUNS && trial.attempts.iter().all(|attempt| attempt.cut_short_command().is_none());
        is_whole
            && trial.attempts.iter().all(|attempt| behaviour(trial, attempt) == behaviour(trial, &trial.attempts[0]))
    };
    let Some(other) = input.other.filter(is_steady).filter(|_| is_steady(&input.trial)) else {
        return Some(Reading::new(
            Outcome::Doubt,
            "the two versions cannot be compared: one did not build or run, or its output changes from run to run",
        ));
    };
    let (own, others) = (behaviour(input.trial, attempt), behaviour(other, &other.attempts[0]));
    let (own, others) = own.iter().zip(&others).find(|(own, others)| own != others)?;
    let seen = if own.0 == others.0 {
        "a step's standard output differs between the two versions".to_owned()
    } else {
        format!("a step {}, and in the other version {}", own.0, others.0)
    };
    Some(match input.plan.signature.as_deref() {
        Some(signature) if !attempt.printed(signature) || other.attempts[0].printed(signature) => {
            Reading::new(Outcome::SomethingElse, format!("{seen}, but the signature is not what only this one prints"))
        }
        _ => Reading::new(Outcome::Matched, seen),
    })
}

/// The only step is `veridor verify`. Its standard output can be trusted, since the application's is kept apart.
pub fn authorization(input: &OracleInput<'_>, attempt: &Attempt) -> Reading {
    let verify = &attempt.steps[0];
    let line = |start: &str| verify.stdout.lines().find_map(|line| line.strip_prefix(start)).map(str::trim);
    match (&verify.ending, line("claim")) {
        (Ending::Exited(1), Some(claim)) => {
            match_unless_class_differs(input, class::AUTHORIZATION, format!("the capsule is confirmed: {claim}"))
        }
        (Ending::Exited(0), Some(_)) => {
            Reading::new(Outcome::Nothing, "the capsule's requests were all answered, and its boundary held")
        }
        _ => {
            let error_line = || verify.stderr.lines().rev().find_map(|line| line.strip_prefix("error: "));
            let reason = line("INCONCLUSIVE (exit 2):")
                .or_else(error_line)
                .map_or_else(|| format!("it {}", verify.ending), str::to_owned);
            Reading::new(Outcome::Doubt, format!("`veridor verify` could not decide: {}", shortened(&reason, 400)))
        }
    }
}
