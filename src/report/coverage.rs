//! Words coverage for a terminal, for the other reports and for a badge.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, Write};

use anstyle::Style;
use serde_json::json;
use strum::IntoEnumIterator;

use super::terminal::{BAD, DOUBTFUL, FAINT, PLAIN, STRONG, Terminal};
use crate::coverage::{Cause, Coverage, CoverageState, DiagnosticCode, Entry};
use crate::suite::PLACEHOLDER;
use crate::text::{counted, listed};

const MAX_UNCOVERED_SHOWN: usize = 50;

pub fn write(out: &mut dyn Write, coverage: &Coverage) -> io::Result<()> {
    let (terminal, requirement) = (&mut Terminal(out), &coverage.requirement);
    terminal.line(if coverage.state == CoverageState::Reviewed { STRONG } else { DOUBTFUL }, headline(coverage))?;
    if requirement.required {
        for gap in gaps(coverage) {
            operations(terminal, BAD, &gap.title, &gap.named)?;
            terminal.field("remedy", gap.remedy)?;
        }
    } else if coverage.state != CoverageState::Undefined {
        let rest = undecided(coverage);
        if !rest.is_empty() {
            operations(terminal, PLAIN, "No denial is asserted on", &rest)?;
            terminal.gap()?;
        }
    }
    if !requirement.failing.is_empty() {
        terminal.gap()?;
    }
    entry_warnings(coverage).iter().try_for_each(|warning| terminal.field("note", warning))?;
    for code in DiagnosticCode::iter() {
        let places = coverage.diagnostics.iter().filter(|diagnostic| diagnostic.code == code).map(|diagnostic| {
            diagnostic
                .identity
                .as_ref()
                .map_or(diagnostic.check_id.to_string(), |identity| format!("{} as {identity}", diagnostic.check_id))
        });
        let meaning = match code {
            DiagnosticCode::AcceptsBoth => "accepts both success and refusal, so it asserts no denial",
            DiagnosticCode::AuthenticationOnly => {
                "asserts only authentication; expect 403 or 404 of an identity with credentials"
            }
            DiagnosticCode::NoOperation => "matches no operation of the description",
        };
        match listed(places) {
            none if none.is_empty() => {}
            places => terminal.field("note", format_args!("{places}: {meaning}"))?,
        }
    }
    if requirement.required {
        let why = requirement.failure().unwrap_or_else(|| "every operation is covered, public or excused".to_owned());
        terminal.outcome(requirement.exit(), why)?;
    }
    terminal.line(FAINT, &coverage.interpretation)
}

/// Returns the operations that are neither covered, public nor excused.
pub(super) fn undecided(coverage: &Coverage) -> Vec<&str> {
    let excused = coverage.requirement.excused.iter().map(|excused| &excused.operation);
    let exempt: HashSet<&String> = coverage.requirement.public.iter().chain(excused).collect();
    coverage.uncovered.iter().filter(|it| !exempt.contains(it)).map(String::as_str).collect()
}

fn operations(terminal: &mut Terminal<'_>, style: Style, title: &str, names: &[&str]) -> io::Result<()> {
    terminal.gap()?;
    terminal.line(style, format_args!("{title}{}", if names.is_empty() { "" } else { ":" }))?;
    names.iter().take(MAX_UNCOVERED_SHOWN).try_for_each(|name| terminal.line(PLAIN, format_args!("  {name}")))?;
    match names.len().saturating_sub(MAX_UNCOVERED_SHOWN) {
        0 => Ok(()),
        more => terminal.line(PLAIN, format_args!("  and {more} more, which --coverage PATH writes")),
    }
}

/// The operations that fail `require: all` for one cause.
pub(super) struct Gap<'c> {
    pub cause: Cause,
    pub title: String,
    /// The operations that are worth naming.
    named: Vec<&'c str>,
    pub remedy: &'static str,
}

impl fmt::Display for Gap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = if self.named.is_empty() { String::new() } else { format!(": {}", listed(&self.named)) };
        write!(f, "{}{named}; {}", self.title, self.remedy)
    }
}

pub(super) fn gaps(coverage: &Coverage) -> impl Iterator<Item = Gap<'_>> {
    coverage.requirement.failing_by_cause().map(|(cause, names)| {
        let (what, remedy) = match cause {
            Cause::Untested => {
                ("that nothing tests", "add a check for each, or list it in `coverage.public` or `coverage.excused`")
            }
            Cause::NoDenial => (
                "whose checks assert no denial",
                "expect a signed-in identity to be refused, or list each in `coverage.public` or `coverage.excused`",
            ),
            Cause::Expired => ("whose excuse has expired", "add a check for each, or move its `expires`"),
            Cause::Unreviewed => (
                "that only unreviewed checks or sequences test",
                "review them, fill in any placeholder, and delete their `_generated_by`",
            ),
        };
        let title = format!("{} {what}", counted(names.len(), "operation"));
        // In a new suite every operation is unreviewed, and their names would bury those that nothing tests.
        Gap { cause, title, named: if cause == Cause::Unreviewed { Vec::new() } else { names }, remedy }
    })
}

/// Names the entries of `public` and `excused` that have no effect. None of them fails the gate by itself.
pub(super) fn entry_warnings(coverage: &Coverage) -> Vec<String> {
    let requirement = &coverage.requirement;
    let entries = |entries: &[Entry]| listed(entries.iter().map(|it| format!("{} (line {})", it.operation, it.line)));
    // Under `require: all`, an expired excuse is already among the gaps.
    let expired = requirement.expired.iter().filter(|_| !requirement.required).map(|it| &it.operation);
    let warnings = [
        (entries(&requirement.unmatched), "names no operation of the description; correct or delete the entry"),
        (entries(&requirement.needless), "is covered now; delete its excuse"),
        (listed(expired), "its excuse has expired"),
    ];
    warnings.iter().filter(|(names, _)| !names.is_empty()).map(|(names, what)| format!("{names}: {what}")).collect()
}

pub(super) fn headline(coverage: &Coverage) -> String {
    let mut headline = count_of_covered(coverage);
    let exempt = [(coverage.requirement.public.len(), "public"), (coverage.requirement.excused.len(), "excused")];
    headline.extend(exempt.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("; {count} {what}")));
    headline
}

fn count_of_covered(coverage: &Coverage) -> String {
    let Some((covered, corroborated)) = coverage.covered.zip(coverage.corroborated) else {
        return format!("unknown: no check is for any of the {}", counted(coverage.operations, "operation"));
    };
    let asserted = format!(
        "a denial is asserted on {covered} of {} ({}%), {corroborated} corroborated by someone declared served",
        counted(coverage.operations, "operation"),
        percent(covered, coverage),
    );
    match coverage.unreviewed.len() {
        0 => asserted,
        guesses => format!(
            "unreviewed: not counting {} with `_generated_by` or {PLACEHOLDER}, {asserted}",
            counted(guesses, "check")
        ),
    }
}

/// Rounds down, so that 100% means every operation.
fn percent(covered: usize, coverage: &Coverage) -> usize {
    covered * 100 / coverage.operations
}

/// Writes the JSON that a shields.io endpoint badge reads.
pub fn badge(out: &mut dyn Write, coverage: &Coverage) -> io::Result<()> {
    let failing = coverage.requirement.failing.len();
    let (message, color) = match (coverage.state, coverage.covered) {
        _ if failing > 0 => (format!("failing: {failing} uncovered"), "red"),
        (CoverageState::Unreviewed, _) => ("unreviewed".to_owned(), "lightgrey"),
        (_, None) => ("unknown".to_owned(), "lightgrey"),
        // The badge is never green, because it counts what is declared and must not look like a test that passed.
        (_, Some(covered)) => (format!("{}% ({covered}/{})", percent(covered, coverage), coverage.operations), "blue"),
    };
    super::json::write(
        out,
        &json!({"schemaVersion": 1, "label": "authz denial asserted", "message": message, "color": color}),
    )
}
