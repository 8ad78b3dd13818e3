//! The card: a triage's result for the terminal.

use std::io::{self, Write};

use super::wording::{SCOPE_NOTE, summary_fields};
use crate::report::terminal::{DOUBTFUL, FAINT, PLAIN, STRONG, Terminal, style_of};
use crate::triage::document::Document;
use crate::triage::verdict::Verdict;

pub fn card(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let terminal = &mut Terminal(out);
    summary_fields(document).iter().try_for_each(|(label, text)| terminal.field(label, text))?;
    terminal.gap()?;
    // These verdicts exit with 0, but the flaw is real, so they are not coloured as a pass.
    let style = if matches!(document.verdict, Verdict::Duplicate | Verdict::OutOfScope) {
        DOUBTFUL
    } else {
        style_of(document.exit_code)
    };
    let exit =
        document.run_id.as_ref().map(|_| format!(" (exit {})", u8::from(document.exit_code))).unwrap_or_default();
    let why = if document.ask_for.is_empty() { &document.why } else { "the report lacks" };
    terminal.led_by(style, format_args!("{}{exit}:", document.headline()), why)?;
    document.ask_for.iter().try_for_each(|question| terminal.line(PLAIN, format_args!("  - {question}")))?;
    terminal.gap()?;
    terminal.line(STRONG, "Not established:")?;
    document.not_established.iter().try_for_each(|caveat| terminal.line(PLAIN, format_args!("  - {caveat}")))?;
    if document.run_id.is_some() {
        terminal.led_by(STRONG, "Next:", &document.next_action)?;
    }
    terminal.line(FAINT, SCOPE_NOTE)
}
