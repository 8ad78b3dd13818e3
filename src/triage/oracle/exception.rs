//! Makes faults of the uncaught exceptions of Python and Node.
//!
//! A program could echo a forged trace from an input. A trace therefore counts only if it has a path in the working
//! directory, whose name is random.

use super::fault::Fault;
use super::input::OracleInput;
use crate::triage::claim::Oracle;
use crate::triage::sandbox::{CommandResult, Workspace};
use crate::triage::stack::trace::{self, Place, Trace};
use crate::triage::stack::{Frame, Located};
use crate::triage::watch::Raised;

/// The exceptions that the step's standard error shows, latest first. One without frames is not the project's.
pub fn uncaught(input: &OracleInput<'_>, step: &CommandResult) -> Vec<Fault> {
    trace::uncaught(step).iter().filter_map(|trace| fault(input, trace, &step.stderr)).collect()
}

/// An exception that the watched run saw, whether or not it was caught.
pub fn watched(input: &OracleInput<'_>, raised: &Raised) -> Option<Fault> {
    fault(input, &Trace { heading: &raised.heading, places: raised.places.clone(), ..Trace::default() }, "")
}

fn fault(input: &OracleInput<'_>, trace: &Trace<'_>, stderr: &str) -> Option<Fault> {
    let trial = input.trial;
    let (kind, message) = trace.heading.split_once(':').unwrap_or((trace.heading, ""));
    // Node adds a code, as in `RangeError [ERR_OUT_OF_RANGE]`. Python names a local class as `parse.<locals>.Stop`.
    let kind = kind
        .split(" [")
        .next()
        .filter(|kind| !kind.is_empty() && kind.chars().all(|c| c.is_alphanumeric() || "._$<>".contains(c)))?;
    // The stack is cut at the first frame in the reporter's files. So an exception that the reporter's own code threw
    // has no frames, and does not count.
    let located = trace.places.iter().map_while(|place| Some((place, trial.places.get(place)?)));
    let located: Vec<(&Place, &Located)> =
        located.take_while(|(_, whose)| !matches!(whose, Located::Reporter)).collect();
    let own: Vec<(&Place, &Frame)> = located
        .iter()
        .filter_map(|(place, whose)| if let Located::Project(frame) = whose { Some((*place, frame)) } else { None })
        .collect();

    let is_in_the_root = |place: &Place| place.path.starts_with(Workspace::random_prefix(&trial.root));
    let has_the_root = trace.places.iter().any(is_in_the_root);
    if !has_the_root && (!own.is_empty() || !stderr.contains(&trial.root)) {
        return None;
    }
    let may_be_spelled = trace.has_frames_after_the_message
        && input.plan.script.is_none()
        && own.iter().any(|(place, _)| !is_in_the_root(place));
    let has_passed_another_version = located.iter().any(|(_, whose)| matches!(whose, Located::OtherVersion));
    let doubts = [
        (trace.was_caught, "it was caught, and another one ended the program"),
        (may_be_spelled, "a frame lies outside the project's directory, at a path that an input could name"),
        (has_passed_another_version, "it passed through an installed file that differs from this commit's"),
    ];
    let is_a_step = |frame: &Frame| {
        input
            .plan
            .commands
            .iter()
            .any(|command| command.program.as_ref().map(|program| &program.path) == frame.file.as_ref())
    };
    Some(Fault {
        message: message.trim().to_owned(),
        heading: trace.heading.to_owned(),
        frames: own.iter().map(|(_, frame)| (*frame).clone()).collect(),
        doubt: doubts.into_iter().find(|(applies, _)| *applies).map(|(_, doubt)| doubt),
        has_passed_another_version,
        is_deliberate: trace.is_deliberate,
        is_from_loading: own.iter().any(|(place, frame)| place.is_top_level && !is_a_step(frame)),
        ..Fault::new(Oracle::Exception, kind)
    })
}
