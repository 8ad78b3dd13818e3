//! Renders a scan as Markdown.

use std::io::{self, Write};

use super::phrases::{headline, not_analyzed, outcome, returned, skipped};
use crate::report::markdown::Page;
use crate::scan::document::{Document, Lead, SCOPE};

pub fn markdown(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let mut page = Page::default();
    page.heading("scan", headline(document), document.decision.exit_code);
    page.paragraph(&format!("Result: {}.", outcome(document)));
    let row = |lead: &Lead| {
        let remarks = [
            returned(lead).map(|fields| format!(" It returns {fields}.")),
            lead.reason.as_ref().map(|reason| format!(" {reason}")),
        ];
        [
            lead.status.to_string(),
            lead.endpoint.name(),
            format!("It {}.{}", lead.message, remarks.into_iter().flatten().collect::<String>()),
            lead.path.iter().map(|step| step.place.to_string()).collect::<Vec<_>>().join(" → "),
            lead.sibling.as_ref().map(|sibling| sibling.endpoint.clone()).unwrap_or_default(),
        ]
    };
    page.table("lead", ["Status", "Endpoint", "Lead", "Path", "Guarded sibling"], document.leads.iter().map(row));
    let unknown = not_analyzed(document)
        .map(|(endpoint, reason)| ("Not analyzed", format!("{} ({}): {reason}", endpoint.name(), endpoint.place)));
    let unread = document.skipped_files.iter().map(|file| ("Not read", skipped(file)));
    page.list(unknown.chain(unread).chain(document.notes.iter().map(|note| ("Note", note.clone()))).collect());
    page.paragraph(SCOPE);
    page.write(out)
}
