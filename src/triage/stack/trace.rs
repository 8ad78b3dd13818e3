//! Reads the traces of uncaught exceptions from a step's standard error, as Python and Node print them.

use serde::Deserialize;

use crate::triage::sandbox::CommandResult;

const MAX_TRACES: usize = 100;
/// Python prints one of these between the trace of an exception that was caught, and that of the one raised for it.
const CHAIN_LINKS: [&str; 2] = ["During handling of the above exception", "The above exception was the direct cause"];

#[derive(Default)]
pub struct Trace<'t> {
    /// The line with the exception's type and message.
    pub heading: &'t str,
    /// Innermost first.
    pub places: Vec<Place>,
    pub was_caught: bool,
    /// Whether a `raise` or `throw` statement made it, which is how a program rejects its input.
    pub is_deliberate: bool,
    /// Node prints the frames after the message, so a message of several lines can add frames to a real trace.
    pub has_frames_after_the_message: bool,
}

/// A frame as the runtime printed it.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Place {
    /// Empty for a syntax error.
    pub function: String,
    pub path: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
    /// Whether this is a module's own code, which runs while the module is loaded.
    pub is_top_level: bool,
}

/// Latest first.
pub fn uncaught(step: &CommandResult) -> Vec<Trace<'_>> {
    let lines: Vec<&str> = step.stderr.lines().collect();
    let traces = python_traces(&lines, !step.succeeded()).chain(node_trace(&lines).filter(|_| !step.succeeded()));
    traces.take(MAX_TRACES).collect()
}

fn python_traces<'t>(lines: &[&'t str], has_failed: bool) -> impl Iterator<Item = Trace<'t>> {
    // Python prints the members of an exception group with `| ` before each line.
    let unbarred = |line: &'t str| line.trim_start().strip_prefix("| ").filter(|_| line.starts_with(' '));
    let is_a_start = move |index: &usize| lines[*index].ends_with("Traceback (most recent call last):");
    let starts: Vec<usize> = (0..lines.len()).rev().filter(is_a_start).take(MAX_TRACES).collect();
    let above = move |start: usize, distance: usize| start.checked_sub(distance).map_or("", |index| lines[index]);
    let is_chained = move |start: &usize| CHAIN_LINKS.iter().any(|link| above(*start, 2).starts_with(link));
    (0..starts.len()).filter_map(move |later| {
        let start = starts[later];
        let body = lines[start + 1..].iter().map(|line| unbarred(line).unwrap_or(line));
        let heading = body.clone().find(|line| !line.starts_with(' '))?;
        let frames: Vec<&str> = body.take_while(|line| line.starts_with(' ')).collect();
        let mut innermost_source = frames.iter().rev().take_while(|line| python_place(line).is_none());
        let is_relayed = later == 0 || above(start, 1) == "\"\"\"" || unbarred(lines[start]).is_some();
        let first_of_the_chain = starts[later..].iter().find(|start| !is_chained(start));
        let is_a_workers = first_of_the_chain.is_some_and(|first| announces_a_worker(above(*first, 1)));
        let ended_a_worker = is_a_workers && !starts[..later].last().is_some_and(is_chained);
        (has_failed || is_a_workers).then(|| Trace {
            heading,
            places: frames.iter().rev().copied().filter_map(python_place).collect(),
            was_caught: !is_relayed && !ended_a_worker,
            is_deliberate: innermost_source.any(|line| line.contains(" raise ")),
            has_frames_after_the_message: false,
        })
    })
}

/// A thread, or a process of `multiprocessing`, can end on an exception while the program exits with 0.
fn announces_a_worker(line: &str) -> bool {
    line.starts_with("Exception in thread ") || (line.starts_with("Process ") && line.ends_with(':'))
}

fn python_place(line: &str) -> Option<Place> {
    let (path, rest) = line.strip_prefix("  File \"")?.split_once("\", line ")?;
    let (number, function) = rest.split_once(", in ").unwrap_or((rest, ""));
    Some(Place {
        function: function.to_owned(),
        path: path.to_owned(),
        line: number.parse().ok(),
        column: None,
        is_top_level: function == "<module>",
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
    let frames = rest.skip_while(|line| !is_a_frame(line)).take_while(is_a_frame);
    let mut places: Vec<Place> = frames.filter_map(|line| node_place(line)).collect();
    for caller in 1..places.len() {
        places[caller - 1].is_top_level = places[caller].path.starts_with("node:internal/modules/");
    }
    let underlined = carets.and_then(|carets| lines.get(carets.checked_sub(1)?)?.get(lines[carets].find('^')?..));
    Some(Trace {
        heading,
        places,
        was_caught: false,
        is_deliberate: underlined.is_some_and(|source| source.starts_with("throw new ")),
        has_frames_after_the_message: true,
    })
}

fn node_place(line: &str) -> Option<Place> {
    let described = line.trim_start().strip_prefix("at ")?.trim_end_matches([' ', '{']).trim_start_matches("async ");
    let (function, location) =
        described.strip_suffix(')').and_then(|named| named.split_once(" (")).unwrap_or(("<anonymous>", described));
    let mut parts = location.rsplitn(3, ':');
    let (column, number, file) = (parts.next()?, parts.next()?, parts.next()?);
    let from_a_url = file.strip_prefix("file://").map(|path| percent_encoding::percent_decode_str(path));
    Some(Place {
        function: function.to_owned(),
        path: from_a_url.map_or(file.into(), |path| path.decode_utf8_lossy()).into_owned(),
        line: number.parse().ok(),
        column: column.parse().ok(),
        is_top_level: false,
    })
}
