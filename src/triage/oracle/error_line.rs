//! Reads what a failed command printed: whether it speaks of something that was missing, and which line to quote.

use std::sync::LazyLock;

use regex::Regex;

use crate::triage::sandbox::CommandResult;

/// What programs and runtimes say when they were called wrongly, or lack a file, a module or a service.
static CANNOT_START: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"^\W*usage\b",
        r"(unknown|unrecogni[sz]ed|invalid|illegal|unexpected|missing|no such) (option|flag|argument|(sub)?command)",
        r"bad option|missing operand",
        r"(requires|needs|expected) (an|one) argument|arguments are required|too (few|many) arguments|--help\b",
        r"no such file|(file|command) not found|does not exist|permission denied|read-only file system",
        r"(cannot|can't|could not|couldn't|unable to|failed to) (open|find|load|import|connect|resolve)",
        r"connection refused|network is unreachable|name resolution|loading shared libraries|symbol lookup error",
        r"no module named|module '[\w.]+' has no attribute|is not defined|does not provide an export",
        r"(?-i:\b(ENOENT|EACCES|EROFS|ECONNREFUSED|ENOTFOUND|EAI_AGAIN)\b)",
        r"(?-i:\b(ERR_REQUIRE_ESM|ImportError|FileNotFoundError)\b)",
    ];
    Regex::new(&format!("(?im){}", phrases.join("|"))).expect("a constant")
});
/// What runtimes print when a program ends on a fault, and what a shell prints when its child does.
static FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r#"^ +File ".*", line \d|^\s+at .*:\d+\)?( \{)?$|^Node\.js v\d|^\S+:\d+:in [`']|^goroutine \d"#,
        r#"terminate called |panicked at |Exception in thread "|Fatal error: |syntax error near|: Syntax error: "#,
        r"Segmentation fault|core dumped|Bus error|Floating point exception|\bAborted\b|Sanitizer: ",
    ];
    Regex::new(&format!("(?m){}", phrases.join("|"))).expect("a constant")
});
static EXCEPTION_HEADING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^[\w.]*(Error|Exception)( \[\w+\])?(:|$)").expect("a constant"));
static ERROR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\berror\b|undefined reference").expect("a constant"));

/// The lines that say that a program could not get to its work.
pub fn about_starting(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| CANNOT_START.is_match(line))
}

/// The lines that belong to a stack trace or announce a crash.
pub fn about_a_fault(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| FAULT.is_match(line))
}

/// The line that says best why the command failed. Standard output counts only if nothing went to standard error.
pub fn of(command: &CommandResult) -> Option<&str> {
    let text = if command.stderr.trim().is_empty() { &command.stdout } else { &command.stderr };
    (text.lines().rfind(|line| EXCEPTION_HEADING.is_match(line)))
        .or_else(|| text.lines().find(|line| ERROR.is_match(line)))
        .or_else(|| about_starting(text).next())
        .or_else(|| text.lines().rfind(|line| !line.trim().is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_to_start_is_told_from_a_rejected_input() {
        for (line, expected) in [
            ("Usage: tool [-n] FILE", true),
            ("tool: unrecognized option '--fast'", true),
            ("tool: error: the following arguments are required: file", true),
            ("error: Could not open poc.json: No such file or directory", true),
            ("AttributeError: module 'collections' has no attribute 'Mapping'", true),
            ("ReferenceError: require is not defined in ES module scope", true),
            ("error: invalid header", false),
            ("ValueError: memory usage would pass the limit", false),
            ("AttributeError: 'NoneType' object has no attribute 'name'", false),
        ] {
            assert_eq!(about_starting(line).count() == 1, expected, "{line}");
        }
    }
}
