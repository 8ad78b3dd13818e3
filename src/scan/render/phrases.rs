//! The wording that the formats share.

use crate::exit::Exit;
use crate::scan::document::{Bucket, Document, Endpoint, Lead};
use crate::scan::files::SkippedFile;
use crate::scan::trace::Operation;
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
    let counts = format!(
        "{}{statuses}{ignored}; of {}, {} analyzed, {} excluded, {} not analyzed",
        counted(summary.leads, "lead"),
        counted(summary.endpoints, "endpoint"),
        summary.analyzed,
        summary.excluded,
        summary.not_analyzed
    );
    document.decision.reasons.iter().cloned().chain([counts]).collect::<Vec<_>>().join("; ")
}

pub fn not_analyzed(document: &Document) -> impl Iterator<Item = (&Endpoint, &str)> {
    let endpoints = document.endpoints.iter().filter(|endpoint| endpoint.bucket == Bucket::NotAnalyzed);
    endpoints.map(|endpoint| (endpoint, endpoint.reason.as_deref().unwrap_or_default()))
}

pub fn skipped(file: &SkippedFile) -> String {
    format!("{}{}: {}", file.file, file.line.map(|line| format!(":{line}")).unwrap_or_default(), file.reason)
}

pub fn returned(lead: &Lead) -> Option<String> {
    (lead.operation == Operation::Read)
        .then(|| if lead.fields.is_empty() { "every column".to_owned() } else { listed(&lead.fields) })
}
