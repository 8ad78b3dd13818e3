//! Renders a scan for the terminal.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::phrases::{headline, not_analyzed, outcome, returned, skipped};
use crate::exit::Exit;
use crate::report::terminal::{BAD, DOUBTFUL, FAINT, STRONG, Terminal, style_of};
use crate::scan::conventions::Convention;
use crate::scan::document::{Document, Lead, SCOPE, Status};
use crate::text::{counted, listed};

const MAX_NOTES_SHOWN: usize = 5;

pub fn text(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let (terminal, learned) = (&mut Terminal(out), &document.conventions);
    let mut kinds = BTreeMap::new();
    document.endpoints.iter().for_each(|endpoint| *kinds.entry(endpoint.kind).or_insert(0) += 1);
    let names = |conventions: &[Convention]| listed(conventions.iter().map(|convention| &convention.name));
    let fields = [
        ("read", counted(document.files_read, "file")),
        ("endpoints", listed(kinds.iter().map(|(kind, count)| format!("{count} {kind}")))),
        ("session", names(&learned.session_helpers)),
        ("guards", names(&learned.guards)),
        ("brands", names(&learned.branded_types)),
        ("tenancy", listed(&learned.tenant_columns)),
    ];
    fields.iter().filter(|(_, text)| !text.is_empty()).try_for_each(|(label, text)| terminal.field(label, text))?;
    document.leads.iter().try_for_each(|lead| write_lead(terminal, lead))?;
    terminal.gap()?;
    for (endpoint, reason) in not_analyzed(document) {
        terminal.led_by(
            DOUBTFUL,
            "not analyzed",
            format_args!("{} ({}): {reason}", endpoint.name(), endpoint.place),
        )?;
    }
    document.skipped_files.iter().try_for_each(|file| terminal.led_by(DOUBTFUL, "not read", skipped(file)))?;
    document.notes.iter().take(MAX_NOTES_SHOWN).try_for_each(|note| terminal.led_by(FAINT, "note", note))?;
    if let Some(more @ 1..) = document.notes.len().checked_sub(MAX_NOTES_SHOWN) {
        terminal.led_by(FAINT, "note", format_args!("and {more} more, which the JSON has"))?;
    }
    if let Some(review) = &document.decision.review {
        terminal
            .field("review", format_args!("{}: {} tokens, {} resumed", review.model, review.tokens, review.resumed))?;
    }
    let exit = document.decision.exit_code;
    let style = if exit == Exit::Passed { STRONG } else { style_of(exit) };
    terminal.led_by(style, format_args!("{} (exit {}):", headline(document), u8::from(exit)), outcome(document))?;
    terminal.line(FAINT, SCOPE)
}

fn write_lead(terminal: &mut Terminal<'_>, lead: &Lead) -> io::Result<()> {
    let style = match lead.status {
        Status::Upheld => BAD,
        Status::Unverified => DOUBTFUL,
        Status::Dismissed => FAINT,
    };
    terminal.gap()?;
    terminal.led_by(
        style,
        format_args!("{} lead:", lead.status),
        format_args!("{} {}", lead.endpoint.name(), lead.message),
    )?;
    lead.path.iter().enumerate().try_for_each(|(index, step)| {
        terminal.detail(if index == 0 { "path" } else { "" }, format_args!("{} {}", step.place, step.what))
    })?;
    let details = [
        ("returns", returned(lead)),
        ("also", Some(listed(&lead.also)).filter(|also| !also.is_empty())),
        (
            "sibling",
            lead.sibling
                .as_ref()
                .map(|sibling| format!("{} guards {} ({})", sibling.endpoint, lead.model, sibling.place)),
        ),
        ("reason", lead.reason.clone()),
    ];
    details.into_iter().try_for_each(|(label, text)| text.map_or(Ok(()), |text| terminal.detail(label, text)))
}
