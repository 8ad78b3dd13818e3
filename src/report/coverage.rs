//! Writes coverage as text for a terminal and as a badge.

use std::io::{self, Write};

use serde_json::json;
use strum::IntoEnumIterator;

use super::terminal::{DOUBTFUL, FAINT, PLAIN, STRONG, Terminal};
use crate::coverage::{Coverage, CoverageState, DiagnosticCode};
use crate::suite::PLACEHOLDER;
use crate::text::{counted, listed};

const MAX_UNCOVERED_SHOWN: usize = 50;

pub fn write(out: &mut dyn Write, coverage: &Coverage) -> io::Result<()> {
    let terminal = &mut Terminal(out);
    terminal.line(if coverage.state == CoverageState::Reviewed { STRONG } else { DOUBTFUL }, headline(coverage))?;
    if coverage.state != CoverageState::Undefined && !coverage.uncovered.is_empty() {
        terminal.gap()?;
        terminal.line(PLAIN, "No denial is asserted on:")?;
        coverage
            .uncovered
            .iter()
            .take(MAX_UNCOVERED_SHOWN)
            .try_for_each(|name| terminal.line(PLAIN, format_args!("  {name}")))?;
        if let Some(more) = coverage.uncovered.len().checked_sub(MAX_UNCOVERED_SHOWN).filter(|more| *more > 0) {
            terminal.line(PLAIN, format_args!("  and {more} more, which --coverage PATH writes"))?;
        }
        terminal.gap()?;
    }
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
    terminal.line(FAINT, &coverage.interpretation)
}

pub(super) fn headline(coverage: &Coverage) -> String {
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
    let (message, color) = match (coverage.state, coverage.covered) {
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
