//! Renders a scan as Markdown.

use std::io::{self, Write};

use super::phrases::{changes, guard_advice, headline, omissions, outcome, returned};
use crate::report::markdown::Page;
use crate::scan::document::{Document, Lead, SCOPE};

pub fn markdown(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let mut page = Page::default();
    page.heading("scan", headline(document), document.decision.exit_code);
    page.paragraph(&format!("Result: {}.", outcome(document)));
    let row = |(rank, lead): (usize, &Lead)| {
        let remarks = [
            returned(lead).map(|fields| format!(" It returns {fields}.")),
            guard_advice(lead).map(|advice| format!(" {advice}.")),
            lead.reason.as_ref().map(|reason| format!(" {reason}")),
        ];
        [
            rank.to_string(),
            lead.status.to_string(),
            lead.endpoint.name(),
            format!("It {}.{}", lead.message, remarks.into_iter().flatten().collect::<String>()),
            lead.path.iter().map(|step| step.place.to_string()).collect::<Vec<_>>().join(" → "),
            lead.sibling.as_ref().map(|sibling| sibling.endpoint.clone()).unwrap_or_default(),
        ]
    };
    let ranked = (1..).zip(&document.groups).flat_map(|(rank, group)| group.members.iter().map(move |it| (rank, *it)));
    let rows = Vec::from_iter(ranked.map(|(rank, index)| row((rank, &document.leads[index]))));
    page.table(
        document.lead_noun(),
        ["Group", "Status", "Endpoint", "Lead", "Path", "Guarded sibling"],
        rows.into_iter(),
    );
    let notes = document.notes.iter().map(|note| ("note", note.clone()));
    page.list(omissions(document).into_iter().chain(changes(document)).chain(notes).collect());
    page.paragraph(SCOPE);
    page.write(out)
}
