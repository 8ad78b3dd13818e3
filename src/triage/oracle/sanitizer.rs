//! Reads the log of ASan, UBSan, TSan, MSan or LSan. What a program prints is never taken for such a log.

use std::path::Path;

use super::fault::Fault;
use super::input::OracleInput;
use crate::fs::tidy_path;
use crate::triage::attempt::Attempt;
use crate::triage::claim::{Oracle, Signature};
use crate::triage::stack::{Frame, Origin};
use crate::triage::trial::Trial;

const MAX_REPORTS: usize = 100;
const RUNTIME_PREFIXES: [&str; 8] =
    ["__interceptor_", "___interceptor_", "__asan", "__ubsan", "__tsan", "__msan", "__lsan", "__sanitizer"];
const SIGNALS: [(&str, &str); 6] = [
    ("SEGV", "SIGSEGV"),
    ("stack-overflow", "SIGSEGV"),
    ("BUS", "SIGBUS"),
    ("FPE", "SIGFPE"),
    ("ILL", "SIGILL"),
    ("ABRT", "SIGABRT"),
];
/// Without debug information, these functions of a statically linked sanitizer look like the project's own.
const INTERCEPTED_FUNCTIONS: &str = "memcpy memmove memset memcmp strcpy strncpy strcat strncat strlen strcmp strncmp \
    strchr strdup malloc calloc realloc free printf vprintf sprintf vsprintf snprintf vsnprintf printf_common puts \
    read fread fgets operator";
const UBSAN_HEADING: &str = ": runtime error: ";
/// Each row has a phrase of a signature, the symbol prefix of the sanitizer that reports it, and that sanitizer's
/// `-fsanitize` name. Any sanitizer may report a fault that is not listed.
const SANITIZER_FOR_FAULT: [(&str, &str, &str); 7] = [
    ("buffer overflow", "__asan_", "address"),
    ("after free", "__asan_", "address"),
    ("double free", "__asan_", "address"),
    ("integer overflow", "__ubsan_", "undefined"),
    ("shift", "__ubsan_", "undefined"),
    ("data race", "__tsan_", "thread"),
    ("uninitialized", "__msan_", "memory"),
];

pub fn reports(log: &str, input: &OracleInput<'_>) -> Vec<Fault> {
    let is_a_heading = |line: &str| {
        line.contains(UBSAN_HEADING)
            || ((line.contains("ERROR: ") || line.starts_with("WARNING: ") || line.contains("==WARNING: "))
                && line.contains("Sanitizer: "))
    };
    let lines: Vec<&str> = log.lines().collect();
    let reports = lines.chunk_by(|_, next| !is_a_heading(next)).filter(|report| is_a_heading(report[0]));
    let mut faults: Vec<Fault> = reports.take(MAX_REPORTS).map(|report| fault(report, input)).collect();
    // ASan's reports come first, because they say more than UBSan's about the same access.
    faults.sort_by_key(|fault| !fault.ends_the_program());
    faults
}

fn fault(report: &[&str], input: &OracleInput<'_>) -> Fault {
    fn after_the_name(line: &str) -> Option<&str> {
        line.split_once("Sanitizer: ").map(|(_, rest)| rest)
    }
    let heading = report[0];
    let message = heading.split_once(UBSAN_HEADING).map(|(_, message)| message.split(':').next().unwrap_or(message));
    let summary = report.iter().find(|line| line.starts_with("SUMMARY: ")).copied().and_then(after_the_name);
    let kind = match summary.or_else(|| after_the_name(heading)) {
        _ if heading.contains("LeakSanitizer") => "memory-leak",
        _ if heading.contains("data race") => "data-race",
        described => described.and_then(|described| described.split(' ').next()).unwrap_or("undefined-behavior"),
    };
    let access = |line: &&str| match line.trim_start() {
        line if line.starts_with("READ of") || line.contains("caused by a READ") => Some(false),
        line if line.starts_with("WRITE of") || line.contains("caused by a WRITE") => Some(true),
        _ => None,
    };
    let from =
        |words: &str| report.iter().position(|line| line.contains(words)).map_or(&[][..], |start| &report[start..]);
    let in_project = |lines| {
        // A fault in the reporter's own code is not the project's, even if the project called that code.
        let below_the_reporter = stack(lines).take_while(|(_, place)| !is_the_reporters(place, input));
        let mut frames: Vec<Frame> =
            below_the_reporter.filter_map(|(function, place)| frame(function, place, input.trial)).collect();
        let has_files = frames.iter().any(|frame| frame.file.is_some());
        frames.retain(|frame| frame.file.is_some() || !has_files);
        frames
    };
    Fault {
        message: message.unwrap_or_default().to_owned(),
        is_write: report.iter().find_map(access),
        signal: SIGNALS.iter().find(|(name, _)| *name == kind).map(|(_, signal)| *signal),
        frames: in_project(report),
        freed_in: in_project(from("freed by")),
        allocated_in: in_project(from("allocated by")),
        innermost: stack(report).next().map(|(function, _)| {
            function.rsplit("interceptor_").next().unwrap_or(function).trim_start_matches("__asan_").to_owned()
        }),
        ..Fault::new(Oracle::Sanitizer, kind)
    }
}

/// The first stack in these lines, as each function and its place: `FILE:LINE`, or `(MODULE+OFFSET)`.
fn stack<'l>(lines: &[&'l str]) -> impl Iterator<Item = (&'l str, &'l str)> {
    let is_a_frame = |line: &&str| line.starts_with('#');
    lines.iter().map(|line| line.trim()).skip_while(move |line| !is_a_frame(line)).take_while(is_a_frame).filter_map(
        |line| {
            let (_, rest) = line.split(" (BuildId").next()?.split_once(' ')?;
            let rest = if rest.starts_with("0x") { rest.split_once(" in ")?.1 } else { rest };
            let (named, last) = rest.rsplit_once(' ')?;
            // TSan adds the module after the file.
            let with_a_file =
                named.rsplit_once(' ').filter(|(_, file)| last.starts_with('(') && line_of(file).1.is_some());
            Some(with_a_file.unwrap_or((named, last)))
        },
    )
}

fn line_of(place: &str) -> (&str, Option<u32>) {
    let mut parts = place.split(':');
    (parts.next().unwrap_or(place), parts.next().and_then(|line| line.parse().ok()))
}

fn is_the_reporters(place: &str, input: &OracleInput<'_>) -> bool {
    let (file, _) = line_of(place);
    let in_the_tree = file.strip_prefix(&input.trial.root).map_or(file, |file| file.trim_start_matches('/'));
    input.attachments.get(in_the_tree).is_some()
}

fn frame(function: &str, place: &str, trial: &Trial) -> Option<Frame> {
    if RUNTIME_PREFIXES.iter().any(|prefix| function.starts_with(prefix)) || function == "_start" {
        return None;
    }
    if let Some(module) = place.strip_prefix('(') {
        let is_intercepted =
            INTERCEPTED_FUNCTIONS.split(' ').any(|name| function.split([' ', '(']).next() == Some(name));
        return (tidy_path(module).starts_with(&tidy_path(&trial.root)) && !is_intercepted)
            .then(|| Frame::new(function, None, None));
    }
    let (file, line) = line_of(place);
    // A compiler that ran in a subdirectory names its files from there.
    let written = file
        .strip_prefix(&trial.root)
        .map(|file| file.trim_start_matches('/'))
        .or(Some(file).filter(|file| !file.starts_with('/')))?;
    let tail = written.rsplit("../").next()?.trim_start_matches("./");
    let (file, origin) = file_ending_in(tail, trial)?;
    Some(Frame { origin, ..Frame::new(function, Some(file), line) })
}

fn file_ending_in<'t>(tail: &'t str, trial: &'t Trial) -> Option<(&'t str, Origin)> {
    if let Some(origin) = trial.files.get(tail) {
        return Some((tail, *origin));
    }
    let mut fitting = trial.files.iter().filter(|(file, _)| Path::new(file).ends_with(tail));
    let (file, origin) = fitting.next()?;
    Some(if fitting.next().is_none() { (file, *origin) } else { (tail, Origin::Ambiguous) })
}

pub fn why_undetectable(input: &OracleInput<'_>, attempt: &Attempt, faults: &[Fault]) -> Option<String> {
    let has_reported = faults.iter().any(|fault| fault.oracle == Oracle::Sanitizer);
    if !has_reported
        && ["ERROR", "FATAL", "CHECK failed", "fatal error", "does not come first"]
            .iter()
            .any(|word| attempt.sanitizer_log.contains(word))
    {
        return Some("the sanitizer itself failed; its log is in the bundle".to_owned());
    }
    if input.plan.oracle != Some(Oracle::Sanitizer) {
        return None;
    }
    let signature = Signature::parse(input.plan.signature.as_deref().unwrap_or_default());
    let built_in = &input.trial.sanitizers;
    if let Some((.., name)) =
        SANITIZER_FOR_FAULT.iter().find(|(kind, symbol, _)| signature.says(kind) && !built_in.contains(symbol))
    {
        return Some(format!(
            "nothing that the recipe builds has the sanitizer that reports this; add -fsanitize={name}"
        ));
    }
    if built_in.is_empty() {
        return Some("nothing that the recipe builds has a sanitizer; add -fsanitize=address,undefined".to_owned());
    }
    let printed_its_own = attempt.steps.iter().any(|step| step.stderr.contains(UBSAN_HEADING))
        && !input.is_from_the_report(UBSAN_HEADING.trim_matches([':', ' ']));
    (printed_its_own && built_in.contains(&"__ubsan_")).then(|| {
        "UBSan seems to have printed a report and not logged it, and print is no evidence; \
         link with -static-libubsan"
            .to_owned()
    })
}
