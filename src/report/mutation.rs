//! A mutation score, with what survived and what to do about it.

use std::io::{self, Write};

use super::terminal::{BAD, DOUBTFUL, FAINT, PLAIN, Terminal, style_of};
use crate::mutate::{Mutant, MutationDocument, Outcome};
use crate::text::listed;

const MAX_SHOWN: usize = 50;

pub fn write(out: &mut dyn Write, document: &MutationDocument) -> io::Result<()> {
    let (terminal, conclusion) = (&mut Terminal(out), &document.conclusion);
    let not_killed = document.not_killed();
    for mutant in not_killed.iter().take(MAX_SHOWN) {
        let style = if mutant.result.outcome == Outcome::Errored { DOUBTFUL } else { BAD };
        terminal.led_by(style, mutant.result.outcome, name(mutant))?;
        mutant.result.diagnosis.iter().try_for_each(|diagnosis| terminal.detail("because", diagnosis))?;
        mutant.result.fix.iter().try_for_each(|fix| terminal.detail("fix", fix))?;
        terminal.gap()?;
    }
    if not_killed.len() > MAX_SHOWN {
        terminal.line(PLAIN, format_args!("and {} more, which --json writes", not_killed.len() - MAX_SHOWN))?;
        terminal.gap()?;
    }
    let counts =
        document.summary.iter().filter(|(_, count)| **count > 0).map(|(outcome, count)| format!("{count} {outcome}"));
    let counts = Some(listed(counts)).filter(|counts| !counts.is_empty()).unwrap_or_else(|| "no mutants".to_owned());
    terminal.led_by(
        style_of(conclusion.exit_code),
        format_args!("mutate {}: score {}", document.run_id, score(document)),
        format_args!("({counts})"),
    )?;
    terminal.field("target", format_args!("{} (suite {})", document.target, document.suite))?;
    terminal.other_origins(&document.origins)?;
    document.narrowing().iter().try_for_each(|narrowing| terminal.field("note", narrowing))?;
    if !conclusion.not_evaluable.is_empty() {
        terminal.field("note", format_args!("no mutant applies to {}", listed(&conclusion.not_evaluable)))?;
    }
    terminal.outcome(conclusion.exit_code, conclusion.explanation().as_deref().unwrap_or("every mutant was killed"))?;
    terminal.line(FAINT, document.interpretation)
}

/// Rounds down, so that 1.00 means every mutant was killed.
pub fn score(document: &MutationDocument) -> String {
    document.score.map_or("unknown".to_owned(), |score| format!("{:.2}", (score * 100.0 + 1e-9).floor() / 100.0))
}

pub fn name(mutant: &Mutant) -> String {
    match (&mutant.hook, &mutant.check_id, &mutant.identity) {
        (Some(hook), ..) => format!("the hook {hook}"),
        (_, Some(check), Some(identity)) => format!("{} on {check} as {identity}", mutant.operator),
        (_, check, _) => format!("{} on {}", mutant.operator, check.as_deref().unwrap_or_default()),
    }
}
