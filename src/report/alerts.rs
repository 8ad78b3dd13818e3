//! A run as the alerts that code scanners show, each on a line of the configuration.

use super::findings::{Declared, explanation};
use crate::history::RunDocument;
use crate::judge::{Finding, Rule};
use crate::syntax::Position;

pub struct Alert<'d> {
    pub id: &'d str,
    pub rule: Rule,
    pub title: String,
    pub text: String,
    pub at: Position,
    /// `None` for the alert that says that the run was not measured.
    pub finding: Option<&'d Finding>,
}

impl Alert<'_> {
    pub fn is_waived(&self) -> bool {
        self.finding.is_some_and(|finding| finding.waived)
    }
}

/// Returns the run's alerts, gravest first. Most viewers show only alerts, so a run that was not measured always gets
/// an alert that says so.
pub fn of(document: &RunDocument) -> Vec<Alert<'_>> {
    const TOP: Position = Position { line: 1, column: 1, width: 1 };
    let declared = Declared::of(document);
    let mut alerts = Vec::new();
    for finding in &document.findings {
        alerts.push(Alert {
            id: &finding.id,
            rule: finding.rule,
            title: format!("{}: {}", finding.cell, finding.verdict),
            text: format!("{}: {}", finding.cell, explanation(finding)),
            at: declared.position(finding).unwrap_or(TOP),
            finding: Some(finding),
        });
    }
    alerts.sort_by_key(|alert| (alert.is_waived(), alert.rule.verdict()));
    let says_so = |alert: &Alert<'_>| alert.finding.is_some_and(Finding::is_undecided);
    if !document.was_measured() && !alerts.iter().any(says_so) {
        let (title, reasons) = ("The run was not measured".to_owned(), super::run_notes::outcome(document));
        alerts.insert(
            0,
            Alert {
                id: "not-measured",
                rule: Rule::Exec,
                text: format!("{title}: {reasons}."),
                title,
                at: TOP,
                finding: None,
            },
        );
    }
    alerts
}

/// Returns the suite's path for formats that take only a relative one. An absolute path is cut to its file name.
pub fn relative_file(document: &RunDocument) -> &str {
    let file = &document.declaration.file;
    if std::path::Path::new(file).is_absolute() { file.rsplit('/').next().unwrap_or(file) } else { file }
}
