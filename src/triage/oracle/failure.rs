//! Decides whether a run in which the claimed flaw did not show says anything about it. A failed step does so only if
//! there is evidence that it got to the project's code, and was turned away there.

use std::borrow::Cow;

use super::error_line;
use super::exception;
use super::fault::Fault;
use super::input::OracleInput;
use crate::triage::attempt::Attempt;
use crate::triage::claim::{Fit, Oracle, Signature, function};
use crate::triage::sandbox::{CommandResult, Ending};

/// A shell exits with one of these if it cannot run a program, or if its child dies of a signal.
const SHELL_FAILURES: std::ops::RangeInclusive<i32> = 126..=192;
/// Each line that may be an echo takes a search of the inputs, so their number and length are bounded.
const MAX_ECHOED_LINES: usize = 100;
const MAX_ECHO_CHARACTERS: usize = 200;

/// Why a step's failure leaves the claim open, and the line that shows it.
struct Doubt<'s> {
    reason: &'static str,
    line: Option<Cow<'s, str>>,
}

pub struct Failures<'f> {
    pub input: &'f OracleInput<'f>,
    pub attempt: &'f Attempt,
    /// The reports in the sanitizer's log that ended a program. The log does not say of which step.
    pub reports: &'f [&'f Fault],
}

impl Failures<'_> {
    /// Describes the first step that seems not to have got to its work at all.
    pub fn failed_start(&self) -> Option<String> {
        self.describe(|_, step| self.doubt_about_the_start(step))
    }

    /// Describes the first step whose ending is not understood. `reproduces_elsewhere` says that the same steps show
    /// the flaw in the compared version.
    pub fn not_understood(&self, reproduces_elsewhere: bool) -> Option<String> {
        self.describe(|index, step| {
            (self.doubt_about_the_start(step))
                .or_else(|| self.printed_fault(step))
                .or_else(|| self.doubt_about_the_ending(index, step, reproduces_elsewhere))
        })
    }

    fn describe<'s>(&'s self, doubt: impl Fn(usize, &'s CommandResult) -> Option<Doubt<'s>>) -> Option<String> {
        let mut steps = self.attempt.steps.iter().enumerate().filter(|_| self.input.plan.capsule.is_none());
        steps.find_map(|(index, step)| {
            let Doubt { reason, line } = doubt(index, step)?;
            let line = line.or_else(|| {
                error_line::of(step).filter(|_| !step.succeeded() || !step.stderr.is_empty()).map(Into::into)
            });
            Some(format!("{}, {reason}{}", step.outcome(), self.input.quotation(line.as_deref())))
        })
    }

    fn doubt_about_the_start<'s>(&self, step: &'s CommandResult) -> Option<Doubt<'s>> {
        if matches!(step.ending, Ending::Exited(126 | 127)) {
            return Some(Doubt { reason: "as a program does that lacks a library or a command", line: None });
        }
        if let Some(fault) = exception::uncaught(self.input, step).first() {
            return self
                .doubt_about_an_exception(fault)
                .map(|reason| Doubt { reason, line: Some(fault.heading.clone().into()) });
        }
        // A script may catch its error, and a program may print its usage, and still exit with 0.
        let counts = |line: &&str| {
            !step.succeeded()
                || self.input.plan.script.is_some()
                || line.trim_start().to_lowercase().starts_with("usage:")
        };
        let lines = error_line::about_starting(&step.stderr).chain(error_line::about_starting(&step.stdout));
        let line = self.first_that_is_no_echo(lines.filter(counts))?;
        Some(Doubt { reason: "and seems to have been called wrongly or to lack something", line: Some(line.into()) })
    }

    fn doubt_about_an_exception(&self, fault: &Fault) -> Option<&'static str> {
        let is_a_failed_import = ["ModuleNotFoundError", "ImportError"].contains(&&*fault.kind)
            || ["Cannot find module", "Cannot find package"].iter().any(|words| fault.message.starts_with(words))
            || fault.frames.first().is_some_and(|frame| frame.function.is_empty());
        if is_a_failed_import {
            return Some("because a module is missing from the build, or this interpreter cannot load it");
        } else if fault.has_passed_another_version {
            return Some("on an exception from an installed file that differs from this commit's");
        }
        let Some(top) = fault.frames.first() else {
            return Some("on an exception that did not come from the project's code");
        };
        let claimed = &self.input.plan.component;
        let has_reached_the_claim =
            !claimed.function.is_empty() && fault.frames.iter().any(|frame| frame.is_in(claimed) == Fit::Yes);
        if error_line::about_starting(&fault.heading).next().is_some() {
            Some("on an exception that speaks of something missing")
        } else if (fault.is_from_loading || top.is_an_entry_point()) && !has_reached_the_claim {
            Some("on an exception from loading or starting the project")
        } else {
            None
        }
    }

    /// The flaw may have shown in a child process, or in code that caught and printed it.
    fn printed_fault<'s>(&self, step: &'s CommandResult) -> Option<Doubt<'s>> {
        let (plan, uncaught) = (self.input.plan, exception::uncaught(self.input, step));
        let claimed = plan.signature.as_deref().map(Signature::parse);
        let names_it = |line: &&str| match &claimed {
            Some(claimed) => function::has_word(line, claimed.exception_type().rsplit('.').next().unwrap_or_default()),
            None => Oracle::names_an_exception(line),
        };
        // A trace quotes source code, which may name the type without raising it. Node adds the exception's cause.
        let is_unread = |line: &&str| uncaught.is_empty() || line.trim_start().starts_with("[cause]: ");
        let lines = step.stderr.lines().rev().chain(step.stdout.lines().rev());
        let lines = lines.filter(|_| plan.oracle == Some(Oracle::Exception)).filter(is_unread).filter(names_it);
        if let Some(line) = self.first_that_is_no_echo(lines) {
            let reason = "and printed the claimed exception, but not as a trace that can be read";
            return Some(Doubt { reason, line: Some(line.into()) });
        }
        let seeks_a_fault = matches!(plan.oracle, Some(Oracle::Sanitizer | Oracle::Crash | Oracle::Exception));
        let is_unread = uncaught.is_empty() && self.reports.is_empty() && matches!(step.ending, Ending::Exited(_));
        let is_in_the_output = |text| self.first_that_is_no_echo(error_line::about_a_fault(text)).is_some();
        let matters = !step.succeeded() || seeks_a_fault || plan.script.is_some();
        (is_unread && matters && (is_in_the_output(&step.stderr) || is_in_the_output(&step.stdout)))
            .then_some(Doubt { reason: "and printed a fault that the oracle cannot read", line: None })
    }

    fn doubt_about_the_ending<'s>(
        &self,
        index: usize,
        step: &CommandResult,
        reproduces_elsewhere: bool,
    ) -> Option<Doubt<'s>> {
        let has_a_script = self.input.plan.commands[index].program.is_none();
        let has_a_report = self.reports.iter().any(|report| !report.frames.is_empty() || !has_a_script);
        let reason = match step.ending {
            Ending::Exited(0) if self.input.trial.has_left_the_project_unread => {
                "but loaded none of the project's files, so it may have used another copy"
            }
            Ending::Exited(0) => return None,
            _ if has_a_report || !exception::uncaught(self.input, step).is_empty() => return None,
            Ending::Signalled(number) if Fault::of_signal(number).doubt.is_some() => {
                "which comes from outside a program"
            }
            _ if has_a_script && (!self.reports.is_empty() || matches!(step.ending, Ending::Signalled(_))) => {
                "and no stack shows that the fault is in the project's code"
            }
            Ending::Exited(code) if SHELL_FAILURES.contains(&code) => "as a shell does whose child died of a signal",
            Ending::Exited(_) if self.input.trial.lacks_submodules => "perhaps because a submodule is missing",
            Ending::Exited(_) => {
                let has_tried_an_input = !has_a_script
                    && self.attempt.reads[index].iter().any(|file| self.input.attachments.get(file).is_some());
                if has_tried_an_input || reproduces_elsewhere || self.printed_a_message_of_the_function(step) {
                    return None;
                }
                "and nothing shows that it got to the claimed code"
            }
            _ => return None,
        };
        Some(Doubt { reason, line: None })
    }

    fn printed_a_message_of_the_function(&self, step: &CommandResult) -> bool {
        // What `main` prints may come before any of the work.
        let name = self.input.plan.component.function.last().filter(|name| *name != "main");
        let Some((source, name)) = self.input.trial.claimed_source.as_ref().zip(name) else { return false };
        let messages = function::messages(source, name);
        messages.iter().any(|message| step.printed(message) && !self.input.is_from_the_report(message))
    }

    /// A program may print its input back. A reporter's script holds whatever it prints, so that excuses nothing.
    fn first_that_is_no_echo<'s>(&self, lines: impl Iterator<Item = &'s str>) -> Option<&'s str> {
        let is_an_echo = |number: usize, line: &str| {
            let start: String = line.trim().chars().take(MAX_ECHO_CHARACTERS).collect();
            self.input.plan.script.is_none() && number < MAX_ECHOED_LINES && self.input.is_from_the_report(&start)
        };
        lines.enumerate().find(|(number, line)| !is_an_echo(*number, line)).map(|(_, line)| line)
    }
}
