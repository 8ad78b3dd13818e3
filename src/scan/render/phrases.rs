//! The wording that the formats share.

use crate::exit::Exit;
use crate::scan::conventions::Convention;
use crate::scan::document::{Document, Endpoint, Lead};
use crate::scan::files::SkippedFile;
use crate::scan::trace::Operation;
use crate::scan::unread::UnreadRoutes;
use crate::text::{counted, listed};

/// Exit 0 is not called a pass, because a scan without `--fail-on` exits 0 even if it has leads.
pub fn headline(document: &Document) -> &'static str {
    match document.decision.exit_code {
        Exit::Passed => "SCANNED",
        exit => crate::report::terminal::word_for(exit),
    }
}

pub fn outcome(document: &Document) -> String {
    let summary = &document.decision.summary;
    let statuses = [(summary.upheld, "upheld"), (summary.unverified, "unverified"), (summary.dismissed, "dismissed")];
    let statuses =
        listed(statuses.iter().filter(|(count, _)| *count > 0).map(|(count, status)| format!("{count} {status}")));
    let statuses = if statuses.is_empty() { statuses } else { format!(" ({statuses})") };
    let ignored =
        if summary.ignored > 0 { format!(", and {} set aside by comments", summary.ignored) } else { String::new() };
    let grouped = if summary.groups < summary.leads {
        format!(" in {}", counted(summary.groups, "group"))
    } else {
        String::new()
    };
    let change = document.since.as_ref().map(|change| {
        let (removed, older) = (change.removed_leads.len(), document.leads.len() - summary.leads);
        format!(" since {}, {removed} removed and {older} older", change.reference)
    });
    let counts = format!(
        "{}{statuses}{grouped}{}{ignored}; of {}, {} analyzed, {} excluded, {} not analyzed",
        counted(summary.leads, document.lead_noun()),
        change.unwrap_or_default(),
        counted(summary.endpoints, "endpoint"),
        summary.analyzed,
        summary.excluded,
        summary.not_analyzed
    );
    document.decision.reasons.iter().cloned().chain([counts]).collect::<Vec<_>>().join("; ")
}

/// What the scan could not see, each with its label.
pub fn omissions(document: &Document) -> Vec<(&'static str, String)> {
    let endpoints = document.open_endpoints().map(|endpoint| {
        ("not analyzed", format!("{}: {}", located(endpoint), endpoint.reason.as_deref().unwrap_or_default()))
    });
    let files = document.open_files().map(|file| ("not read", skipped(file)));
    let routes = document.unread.iter().filter(|routes| !routes.ignored).map(|routes| ("not read", unread(routes)));
    let ignored = [
        (document.endpoints.iter().filter(|endpoint| endpoint.ignored).count(), "endpoint"),
        (document.skipped_files.iter().filter(|file| file.ignored).count(), "file"),
    ];
    let ignored = ignored.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun));
    let ignored_routes = document.unread.iter().filter(|routes| routes.ignored);
    let ignored = listed(ignored.chain(ignored_routes.map(|routes| format!("the routes in {}", routes.name))));
    endpoints.chain(files).chain(routes).chain((!ignored.is_empty()).then_some(("ignored", ignored))).collect()
}

/// What a change did besides adding leads, each with its label.
pub fn changes(document: &Document) -> Vec<(&'static str, String)> {
    let Some(change) = &document.since else { return Vec::new() };
    let leads = change.removed_leads.iter().map(|lead| ("removed lead", format!("{} ({})", claim(lead), lead.place)));
    let added = change.added_endpoints.iter().map(|endpoint| ("added endpoint", located(endpoint)));
    let removed = change.removed_endpoints.iter().map(|endpoint| ("removed endpoint", located(endpoint)));
    leads.chain(added).chain(removed).collect()
}

pub fn claim(lead: &Lead) -> String {
    format!("{} {}", lead.endpoint.name(), lead.message)
}

pub fn guard_advice(lead: &Lead) -> Option<String> {
    let Convention { name, file, line } = lead.suspected_guard.as_ref()?;
    Some(format!("{name} ({file}:{line}) may be its guard. If so, write `// veridor-guard` above that function"))
}

fn located(endpoint: &Endpoint) -> String {
    format!("{} ({})", endpoint.name(), endpoint.place)
}

fn unread(UnreadRoutes { name, files, .. }: &UnreadRoutes) -> String {
    let others =
        if files.len() > 1 { format!(" and {}", counted(files.len() - 1, "more file")) } else { String::new() };
    let word = name.to_lowercase();
    format!(
        "the routes in {name} ({}{others}): test them with `veridor learn`, and then pass --ignore {word}",
        files[0]
    )
}

fn skipped(file: &SkippedFile) -> String {
    format!("{}{}: {}", file.file, file.line.map(|line| format!(":{line}")).unwrap_or_default(), file.reason)
}

pub fn returned(lead: &Lead) -> Option<String> {
    (lead.operation == Operation::Read)
        .then(|| if lead.fields.is_empty() { "every column".to_owned() } else { listed(&lead.fields) })
}
