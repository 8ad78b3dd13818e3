//! A triage's result as Markdown, for a job summary.

use std::io::{self, Write};

use super::wording::{SCOPE_NOTE, prose, summary_fields};
use crate::report::markdown::Page;
use crate::triage::document::Document;

pub fn markdown(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let mut page = Page::default();
    page.heading("triage", &document.headline(), document.exit_code);
    if document.ask_for.is_empty() {
        page.paragraph(&format!("Why: {}.", prose(&document.why)));
    }
    page.list(document.ask_for.iter().map(|question| ("Ask for", prose(question))).collect());
    let lines = summary_fields(document).into_iter();
    page.list(lines.chain(document.not_established.iter().map(|caveat| ("not established", prose(caveat)))).collect());
    page.paragraph(&format!("Next: {}", prose(&document.next_action)));
    page.paragraph(SCOPE_NOTE);
    page.write(out)
}
