//! Renders a scan for the terminal.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};

use super::phrases::{changes, claim, guard_advice, headline, omissions, outcome, returned};
use crate::exit::Exit;
use crate::report::terminal::{BAD, DOUBTFUL, FAINT, STRONG, Terminal, style_of};
use crate::scan::conventions::Convention;
use crate::scan::document::{Document, Group, Lead, SCOPE, Shared, Status};
use crate::text::{counted, listed};

const MAX_NOTES_SHOWN: usize = 5;
const MAX_NAMES_SHOWN: usize = 8;

pub fn text(out: &mut dyn Write, document: &Document) -> io::Result<()> {
    let (terminal, learned) = (&mut Terminal(out), &document.conventions);
    let mut kinds = BTreeMap::new();
    document.endpoints.iter().for_each(|endpoint| *kinds.entry(endpoint.kind).or_insert(0) += 1);
    let names = |conventions: &[Convention]| first_few(conventions.iter().map(|convention| &convention.name).collect());
    let fields = [
        ("read", counted(document.files_read, "file")),
        ("endpoints", listed(kinds.iter().map(|(kind, count)| format!("{count} {kind}")))),
        ("session", names(&learned.session_helpers)),
        ("guards", names(&learned.guards)),
        ("brands", names(&learned.branded_types)),
        ("tenancy", first_few(learned.tenant_columns.iter().collect())),
    ];
    fields.iter().filter(|(_, text)| !text.is_empty()).try_for_each(|(label, text)| terminal.field(label, text))?;
    document.groups.iter().try_for_each(|group| write_group(terminal, group, &document.leads))?;
    terminal.gap()?;
    changes(document).into_iter().try_for_each(|(label, text)| terminal.led_by(FAINT, label, text))?;
    omissions(document).into_iter().try_for_each(|(label, text)| terminal.led_by(DOUBTFUL, label, text))?;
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

fn first_few(names: Vec<impl Display>) -> String {
    let shown = listed(names.iter().take(MAX_NAMES_SHOWN));
    if names.len() > MAX_NAMES_SHOWN { format!("{shown} and {} more", names.len() - MAX_NAMES_SHOWN) } else { shown }
}

/// Shows the first lead whole, and one line for the others of each query.
fn write_group(terminal: &mut Terminal<'_>, group: &Group, leads: &[Lead]) -> io::Result<()> {
    let (first, others) = group.members.split_first().expect("a group has a lead");
    write_lead(terminal, &leads[*first])?;
    if group.shares == Shared::Public {
        terminal.detail("public?", "this group's endpoints never ask who is calling, and find a row by a name")?;
    }
    let mut by_query: IndexMap<_, Vec<&Lead>> = IndexMap::new();
    others.iter().map(|index| &leads[*index]).for_each(|lead| by_query.entry(&lead.place).or_default().push(lead));
    for (place, leads) in by_query {
        let name = |lead: &&Lead| match lead.status {
            Status::Unverified => lead.endpoint.name(),
            status => format!("{} ({status})", lead.endpoint.name()),
        };
        let endpoints = first_few(leads.iter().map(name).collect::<IndexSet<_>>().into_iter().collect());
        match group.shares {
            Shared::Query => terminal.detail("likewise", endpoints)?,
            Shared::Guard | Shared::Public => terminal
                .detail("likewise", format_args!("{place} {} {}: {endpoints}", leads[0].operation, leads[0].model))?,
        }
    }
    Ok(())
}

fn write_lead(terminal: &mut Terminal<'_>, lead: &Lead) -> io::Result<()> {
    let style = match lead.status {
        Status::Upheld => BAD,
        Status::Unverified => DOUBTFUL,
        Status::Dismissed => FAINT,
    };
    terminal.gap()?;
    let kind = if lead.new.is_some() { "new lead" } else { "lead" };
    terminal.led_by(style, format_args!("{} {kind}:", lead.status), claim(lead))?;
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
        ("guard", guard_advice(lead)),
        ("reason", lead.reason.clone()),
    ];
    details.into_iter().try_for_each(|(label, text)| text.map_or(Ok(()), |text| terminal.detail(label, text)))
}
