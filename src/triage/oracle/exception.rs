//! Reads the uncaught exceptions of Python and Node from a step's standard error.
//!
//! A program could echo a forged trace from an input. A frame therefore counts only if its path lies in the working
//! directory, whose name is random.

use super::fault::Fault;
use super::frame::Frame;
use super::input::OracleInput;
use crate::triage::attempt::Attempt;
use crate::triage::claim::{Oracle, function};
use crate::triage::sandbox::CommandResult;
use crate::triage::trial::{Origin, Trial};

const MAX_TRACES: usize = 100;
/// What the runtimes of C++, Rust, Java and Go print for an uncaught exception or a panic.
const OTHER_LANGUAGES_HEADINGS: [&str; 4] =
    ["terminate called after throwing", "panicked at ", "Exception in thread \"", "\ngoroutine "];

struct Trace<'t> {
    heading: &'t str,
    /// The function, file and line of each frame, innermost first. The function is empty for a syntax error.
    places: Vec<(&'t str, &'t str, Option<u32>)>,
    was_caught: bool,
}

/// The exceptions that the step's standard error shows, latest first.
pub fn uncaught(step: &CommandResult, trial: &Trial) -> Vec<Fault> {
    let lines: Vec<&str> = step.stderr.lines().collect();
    let traces = python_traces(&lines, !step.succeeded()).chain(node_trace(&lines).filter(|_| !step.succeeded()));
    traces.take(MAX_TRACES).filter_map(|trace| fault(&trace, trial, &step.stderr)).collect()
}

fn fault(trace: &Trace<'_>, trial: &Trial, stderr: &str) -> Option<Fault> {
    let (kind, message) = trace.heading.split_once(':').unwrap_or((trace.heading, ""));
    // Node adds a code, as in `RangeError [ERR_OUT_OF_RANGE]`.
    let kind = kind
        .split(" [")
        .next()
        .filter(|kind| !kind.is_empty() && kind.chars().all(|c| c.is_alphanumeric() || "._$".contains(c)))?;
    let in_tree = |(function, file, line): &(&str, &str, Option<u32>)| {
        let file = file.trim_start_matches("file://").strip_prefix(&trial.root)?.strip_prefix('/')?;
        let file = file.split('/').filter(|part| *part != ".").collect::<Vec<_>>().join("/");
        let source = trial.claimed_source.as_ref().filter(|(claimed, _)| *claimed == file).zip(*line);
        Some(Frame {
            origin: trial.files.get(&file).copied().unwrap_or(Origin::Build),
            enclosing: source.map(|((_, source), line)| function::enclosing(source, line)).unwrap_or_default(),
            ..Frame::new(function, Some(&file), *line)
        })
    };
    let is_the_projects = |frame: &Frame| frame.file.as_ref().is_some_and(|file| trial.files.contains_key(file));
    let fault = Fault {
        message: message.trim().to_owned(),
        // The stack is cut at the first frame in the reporter's files. So an exception that the reporter's own code
        // threw has no frames, and does not count.
        frames: trace.places.iter().filter_map(in_tree).take_while(is_the_projects).collect(),
        doubt: trace.was_caught.then_some("it was caught, and another one ended the program"),
        ..Fault::new(Oracle::Exception, kind)
    };
    (!fault.frames.is_empty() || (is_failed_import(&fault) && stderr.contains(&trial.root))).then_some(fault)
}

fn is_failed_import(fault: &Fault) -> bool {
    ["ModuleNotFoundError", "ImportError"].contains(&&*fault.kind)
        || ["Cannot find module", "Cannot find package"].iter().any(|words| fault.message.starts_with(words))
        || fault.frames.first().is_some_and(|frame| frame.function.is_empty())
}

pub fn why_undetectable(input: &OracleInput<'_>, attempt: &Attempt, faults: &[Fault]) -> Option<String> {
    if let Some(fault) = faults.iter().find(|fault| is_failed_import(fault) && fault.doubt.is_none()) {
        return Some(format!("{}: a module is missing from the build, or this interpreter cannot load it", fault.kind));
    }
    let is_foreign = |step: &CommandResult| {
        !step.succeeded()
            && OTHER_LANGUAGES_HEADINGS
                .iter()
                .any(|words| step.stderr.contains(words) && !input.is_from_the_report(words))
    };
    (input.plan.oracle == Some(Oracle::Exception) && attempt.steps.iter().any(is_foreign)).then(|| {
        "a step ended on an exception, but only Python's and Node's are read; use the oracle `crash` or `output`"
            .to_owned()
    })
}

fn python_traces<'t>(lines: &[&'t str], has_failed: bool) -> impl Iterator<Item = Trace<'t>> {
    // Python prints the members of an exception group with `| ` before each line.
    let unbarred = |line: &'t str| line.trim_start().strip_prefix("| ").filter(|_| line.starts_with(' '));
    let place = |line: &'t str| {
        let (file, rest) = line.strip_prefix("  File \"")?.split_once("\", line ")?;
        let (number, function) = rest.split_once(", in ").unwrap_or((rest, ""));
        Some((function, file, number.parse().ok()))
    };
    let starts =
        (0..lines.len()).rev().filter(move |index| lines[*index].ends_with("Traceback (most recent call last):"));
    starts.enumerate().filter_map(move |(later, start)| {
        let body = lines[start + 1..].iter().map(|line| unbarred(line).unwrap_or(line));
        let heading = body.clone().find(|line| !line.starts_with(' '))?;
        let mut places: Vec<_> = body.take_while(|line| line.starts_with(' ')).filter_map(place).collect();
        places.reverse();
        let before = start.checked_sub(1).map_or("", |index| lines[index]);
        let is_relayed = later == 0 || before == "\"\"\"" || unbarred(lines[start]).is_some();
        let ended_a_thread = before.starts_with("Exception in thread ");
        (has_failed || ended_a_thread).then_some(Trace { heading, places, was_caught: !is_relayed && !ended_a_thread })
    })
}

/// Node underlines the source, or ends with its version, only when the exception was uncaught.
fn node_trace<'t>(lines: &[&'t str]) -> Option<Trace<'t>> {
    let is_a_frame = |line: &&&str| line.starts_with("    at ");
    let last_frame = lines.iter().rposition(|line| is_a_frame(&line))?;
    let carets = lines[..last_frame]
        .iter()
        .rposition(|line| line.contains('^') && line.chars().all(|c| c == '^' || c.is_whitespace()));
    let is_signed = lines.last().is_some_and(|line| line.starts_with("Node.js v"));
    let start =
        carets.or_else(|| lines[..last_frame].iter().rposition(|line| line.trim().is_empty()).filter(|_| is_signed))?;
    let mut rest = lines[start + 1..].iter().skip_while(|line| line.is_empty());
    let heading = rest.next()?;
    let place = |line: &&'t str| {
        let described =
            line.trim_start().strip_prefix("at ")?.trim_end_matches([' ', '{']).trim_start_matches("async ");
        let (function, location) =
            described.strip_suffix(')').and_then(|named| named.split_once(" (")).unwrap_or(("<anonymous>", described));
        let mut parts = location.rsplitn(3, ':').skip(1);
        let (number, file) = (parts.next()?, parts.next()?);
        Some((function, file, number.parse().ok()))
    };
    let places = rest.skip_while(|line| !is_a_frame(line)).take_while(is_a_frame).filter_map(place).collect();
    Some(Trace { heading, places, was_caught: false })
}
