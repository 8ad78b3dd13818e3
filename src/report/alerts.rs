//! A run as the alerts that code scanners show, each on a line of the configuration.

use std::cmp::Reverse;

use super::coverage::gaps;
use super::findings::{Declared, explanation, gravest_first};
use super::rule_texts::text_of;
use crate::history::RunDocument;
use crate::judge::{Finding, Rule};
use crate::syntax::Position;

pub struct Alert<'d> {
    pub id: &'d str,
    pub rule: Rule,
    pub title: String,
    pub text: String,
    pub at: Position,
    /// `None` for an alert that says that the run was not measured, or that operations are not covered.
    pub finding: Option<&'d Finding>,
}

impl Alert<'_> {
    pub fn is_waived(&self) -> bool {
        self.finding.is_some_and(|finding| finding.waived)
    }

    pub fn is_leak(&self) -> bool {
        self.finding.is_some_and(|finding| finding.leak)
    }

    /// The score by which code scanning ranks the alert, in tenths.
    fn severity(&self) -> u8 {
        (text_of(self.rule).security_severity.parse::<f32>().unwrap_or_default() * 10.0).round() as u8
    }
}

/// Returns the run's alerts, gravest first. Most viewers show only alerts, so a run that was not measured always gets
/// an alert that says so.
pub fn of(document: &RunDocument) -> Vec<Alert<'_>> {
    const TOP: Position = Position { line: 1, column: 1, width: 1 };
    let declared = Declared::of(document);
    let mut alerts = Vec::new();
    for finding in gravest_first(document) {
        alerts.push(Alert {
            id: &finding.id,
            rule: finding.rule,
            title: format!("{}: {}", finding.cell, finding.verdict),
            text: format!("{}: {}", finding.cell, explanation(finding)),
            at: declared.position(finding).unwrap_or(TOP),
            finding: Some(finding),
        });
    }
    for gap in document.coverage.iter().flat_map(gaps) {
        alerts.push(Alert {
            id: gap.cause.into(),
            rule: Rule::Uncovered,
            text: format!("Not covered: {gap}."),
            title: gap.title,
            at: document.declaration.coverage.require_all.filter(|at| !at.is_unset()).unwrap_or(TOP),
            finding: None,
        });
    }
    alerts.sort_by_key(|alert| (alert.is_waived(), !alert.is_leak(), Reverse(alert.severity())));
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

/// Returns the environment if the user named it. An unnamed one is the target's URL, which may be another in each
/// pipeline, and would then make every alert new.
pub fn named_environment(document: &RunDocument) -> Option<&str> {
    Some(&*document.environment).filter(|environment| *environment != document.target)
}

/// Returns the suite's path for formats that take only a relative one. An absolute path is cut to its file name.
pub fn relative_file(document: &RunDocument) -> &str {
    let file = &document.declaration.file;
    if std::path::Path::new(file).is_absolute() { file.rsplit('/').next().unwrap_or(file) } else { file }
}
