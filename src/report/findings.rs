//! A run's findings, in the order and with the context in which every format shows them.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::curl::Script;
use crate::cell::Cell;
use crate::history::RunDocument;
use crate::judge::{Finding, Verdict};
use crate::observation::Reason;
use crate::suite::{Check, Waiver};
use crate::syntax::Position;
use crate::text::Name;

pub fn gravest_first(document: &RunDocument) -> Vec<&Finding> {
    let mut findings: Vec<&Finding> = document.findings.iter().collect();
    findings.sort_by_key(|finding| (finding.waived, finding.verdict, finding.evidence_grade));
    findings
}

/// Returns all the findings except the inconclusive ones, gravest first.
pub fn decided(document: &RunDocument) -> Vec<&Finding> {
    let mut findings = gravest_first(document);
    findings.retain(|finding| finding.verdict != Verdict::Inconclusive);
    findings
}

/// Groups the inconclusive findings by what was seen and by message, since an outage produces many that are alike.
pub fn inconclusive_by_cause(document: &RunDocument) -> IndexMap<(&str, &str), Vec<&Cell>> {
    let mut by_cause: IndexMap<(&str, &str), Vec<&Cell>> = IndexMap::new();
    for finding in document.findings.iter().filter(|finding| finding.verdict == Verdict::Inconclusive) {
        by_cause.entry((&finding.seen, &finding.message)).or_default().push(&finding.cell);
    }
    by_cause
}

/// Returns the finding's waiver only if it applies. A finding also carries a waiver that names it but does not apply,
/// such as an expired one.
pub fn waiver_in_force(finding: &Finding) -> Option<&Waiver> {
    finding.waiver.as_ref().filter(|_| finding.waived)
}

pub fn explanation(finding: &Finding) -> String {
    format!("{}. Declared: {}. Seen: {}.", finding.message, finding.declared, finding.seen)
}

/// What a run's declaration says about a finding. A run document may have been edited, so any of it may be missing.
pub struct Declared<'d> {
    document: &'d RunDocument,
    checks: HashMap<&'d Name, &'d Check>,
    /// The writes that the run did not send, since they would have changed an older object. No script may send them.
    withheld: HashSet<(&'d Name, &'d Name)>,
}

impl<'d> Declared<'d> {
    pub fn of(document: &'d RunDocument) -> Self {
        let withheld = document.probes.iter().filter(|probe| probe.reason == Some(Reason::SendersOwnObject));
        Self {
            document,
            checks: document.declaration.all_checks().map(|check| (&check.id, check)).collect(),
            withheld: withheld.map(|probe| (&probe.check_id, &probe.identity)).collect(),
        }
    }

    pub fn check(&self, id: &Name) -> Option<&'d Check> {
        self.checks.get(id).copied()
    }

    pub fn name(&self, finding: &Finding) -> Option<&'d str> {
        self.check(&finding.cell.subject)?.name.as_deref()
    }

    /// Returns the finding's cell, followed by the check's name in brackets if it has one.
    pub fn title(&self, finding: &Finding) -> String {
        self.name(finding).map_or(finding.cell.to_string(), |name| format!("{} ({name})", finding.cell))
    }

    /// Returns the position of the expectation that was not met or, if the request has none, of its sender.
    pub fn position(&self, finding: &Finding) -> Option<Position> {
        match self.check(&finding.cell.subject) {
            Some(check) => Some(check.expect.get(finding.sender())?.at),
            None => Some(self.document.declaration.identities.get(finding.sender())?.at),
        }
    }

    /// Returns the finding's place in the suite, such as `veridor.yaml:12`.
    pub fn file_and_line(&self, finding: &Finding) -> Option<String> {
        self.position(finding).map(|at| format!("{}:{}", self.document.declaration.file, at.line))
    }

    pub fn script(&self, finding: &Finding) -> Option<Script> {
        let (declaration, sender) = (&self.document.declaration, finding.sender());
        let check = self.check(&finding.cell.subject)?;
        (check.expect.contains_key(sender) && declaration.identities.contains_key(sender))
            .then(|| Script::new(declaration, &self.document.target, check, sender, finding.stands_for.is_some()))
            .filter(|script| !script.requests.iter().any(|(check, sender)| self.withheld.contains(&(check, sender))))
    }
}
