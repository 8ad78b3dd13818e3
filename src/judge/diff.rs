//! Findings against a baseline's: what is new, and what became of the old ones.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use strum::Display;

use super::Judgement;
use super::evidence::Evidence;
use super::finding::{DiffState, Finding, MarkerState, Rule, Verdict};
use super::liveness::Liveness;
use super::loosening::{Loosening, drops_assertions, loosenings, same_answers};
use super::verdict::is_as_declared;
use crate::cell::Cell;
use crate::suite::{Check, Declaration, Expectation, Selection};
use crate::text::Name;

pub struct Baseline {
    pub run_id: String,
    pub declaration: Declaration,
    pub findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub run_id: String,
    /// The baseline's findings that this run does not have.
    pub gone: Vec<GoneFinding>,
    pub loosened: Vec<Loosening>,
}

#[derive(Serialize, Deserialize)]
pub struct GoneFinding {
    pub id: String,
    #[serde(flatten)]
    pub cell: Cell,
    pub verdict: Verdict,
    pub fate: Resolution,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Resolution {
    Resolved,
    NotMeasured,
    Redeclared,
}

/// Also sets each current finding's diff state.
pub fn compare(
    judgement: &mut Judgement,
    selection: &Selection<'_>,
    evidence: &Evidence,
    baseline: &Baseline,
) -> Comparison {
    let old: HashMap<&str, &Finding> = baseline.findings.iter().map(|finding| (&*finding.id, finding)).collect();
    for finding in &mut judgement.findings {
        if finding.marker_state == MarkerState::Unverified && old.get(&*finding.id).is_some_and(|old| old.leak) {
            finding.leak = true;
            finding.exposed.clone_from(&old[&*finding.id].exposed);
            finding.waived &= finding.waiver.as_ref().is_some_and(|waiver| waiver.leak);
            finding.message += "; it was a leak in the baseline, and this run could not show the marker gone";
        }
        finding.diff = match old.get(&*finding.id) {
            None => DiffState::New,
            Some(old) if finding.leak && !old.leak => DiffState::Escalated,
            Some(old) if !finding.exposed.iter().all(|it| old.may_have_exposed(it)) => DiffState::Escalated,
            // It is no longer waived, or a waiver names it and does not hold.
            Some(old) if !finding.waived && (old.waived || finding.waiver.is_some()) => DiffState::Escalated,
            Some(_) => DiffState::Unchanged,
        };
    }
    let current: HashSet<&str> = judgement.findings.iter().map(|finding| &*finding.id).collect();
    let change = Change {
        before: &baseline.declaration,
        after: selection.declaration,
        old_checks: baseline.declaration.checks_by_id(),
        new_checks: selection.declaration.checks_by_id(),
        findings: judgement.findings.iter().map(|finding| (&finding.cell, finding)).collect(),
        dead: judgement
            .identity_statuses
            .iter()
            .filter(|identity_status| identity_status.liveness == Liveness::Dead)
            .map(|identity_status| &identity_status.identity)
            .collect(),
        unproven: judgement.unproven.iter().map(|unproven| &unproven.cell).collect(),
        evidence,
    };
    let gone = |finding: &Finding| GoneFinding {
        id: finding.id.clone(),
        cell: finding.cell.clone(),
        verdict: finding.verdict,
        fate: change.fate_of(finding),
    };
    Comparison {
        run_id: baseline.run_id.clone(),
        gone: baseline.findings.iter().filter(|finding| !current.contains(&*finding.id)).map(gone).collect(),
        loosened: loosenings(&baseline.declaration, selection.declaration),
    }
}

struct Change<'c> {
    before: &'c Declaration,
    after: &'c Declaration,
    old_checks: HashMap<&'c Name, &'c Check>,
    new_checks: HashMap<&'c Name, &'c Check>,
    findings: HashMap<&'c Cell, &'c Finding>,
    dead: HashSet<&'c Name>,
    unproven: HashSet<&'c Cell>,
    evidence: &'c Evidence,
}

impl Change<'_> {
    fn fate_of(&self, finding: &Finding) -> Resolution {
        let Cell { subject: check_id, identity } = &finding.cell;
        let (old, new) = match (self.old_checks.get(check_id), self.new_checks.get(check_id)) {
            (Some(old), Some(new)) => (old, new),
            // An identity's own probe, or a teardown.
            (None, _) if self.evidence.answer(check_id, identity).attempts > 0 => {
                return self.fate_of_markers(finding).unwrap_or(Resolution::Resolved);
            }
            _ => return Resolution::Redeclared,
        };
        // An effect is gone only if the reads that showed it were asked again, and held.
        let mut witness_fates = finding.witnesses.iter().map(|read| {
            self.fate_of(&Finding {
                cell: read.clone(),
                witnesses: Vec::new(),
                exposed: Vec::new(),
                verdict: Verdict::UnexpectedDenial,
                ..finding.clone()
            })
        });
        if let Some(fate) = witness_fates.find(|fate| *fate != Resolution::Resolved) {
            return fate;
        }
        if !self.asks_the_same(old, new) {
            return Resolution::Redeclared;
        }
        if let Some(imitated) = &finding.stands_for {
            return self.fate_of_fabricated_leak(new, imitated);
        }
        let (Some(was), Some(is)) = (old.expect.get(identity), new.expect.get(identity)) else {
            return Resolution::Redeclared;
        };
        let answer = self.evidence.answer(check_id, identity);
        let undecided = self.findings.get(&finding.cell).is_some_and(|successor| {
            successor.verdict == Verdict::Inconclusive
                || (finding.leak && successor.marker_state == MarkerState::Unverified)
        });
        let fields_unknown =
            finding.rule == Rule::Field && answer.last.fields.is_none() && !is.excludes_fields.is_empty();
        if !answer.access().is_answer() || fields_unknown || undecided || self.dead.contains(identity) {
            Resolution::NotMeasured
        } else if drops_assertions(was, is)
            || (!same_answers(was, is) && !is_as_declared(was, answer))
            || !self.means_the_same(identity, was)
        {
            Resolution::Redeclared
        } else if finding.verdict == Verdict::Vulnerable
            && (self.unproven.contains(&finding.cell) || self.object_is_gone(new))
        {
            Resolution::NotMeasured
        } else {
            self.fate_of_markers(finding).unwrap_or(Resolution::Resolved)
        }
    }

    /// For a marker that only another check withheld: it may have been granted since, or missed. `None` if it is gone.
    fn fate_of_markers(&self, finding: &Finding) -> Option<Resolution> {
        let answer = self.evidence.answer(&finding.cell.subject, &finding.cell.identity);
        if !finding.leak || finding.exposed.is_empty() {
            None
        } else if finding.exposed.iter().any(|marker| answer.saw(marker)) {
            Some(Resolution::Redeclared)
        } else {
            (!answer.access().is_answer() || !answer.last.scan_complete).then_some(Resolution::NotMeasured)
        }
    }

    /// Nobody who should be served was, as when the flaw itself deleted the object last time.
    fn object_is_gone(&self, check: &Check) -> bool {
        let mut entitled = check.expect.iter().filter(|(_, expected)| !expected.declares_refusal()).peekable();
        entitled.peek().is_some()
            && !entitled.any(|(name, _)| self.evidence.answer(&check.id, name).access().is_served())
    }

    /// Whether the identity and the expectation's markers are still declared as they were.
    fn means_the_same(&self, identity: &Name, expected: &Expectation) -> bool {
        let (was, is) = (&self.before.identities[identity], &self.after.identities[identity]);
        was.signs_in_like(is) && expected.markers().all(|name| self.before.marker(name) == self.after.marker(name))
    }

    fn fate_of_fabricated_leak(&self, check: &Check, imitated: &Name) -> Resolution {
        let control =
            self.after.shape_of(imitated).and_then(|shape| self.evidence.control(&check.id, shape, self.after));
        match control {
            Some(control) if control.sightings().next().is_some() => Resolution::Redeclared,
            Some(control) if control.access().is_answer() && control.last.scan_complete => Resolution::Resolved,
            _ => Resolution::NotMeasured,
        }
    }

    fn asks_the_same(&self, old: &Check, new: &Check) -> bool {
        old.request == new.request
            && self.before.denied_when(&old.request) == self.after.denied_when(&new.request)
            && self.before.served_when(&old.request) == self.after.served_when(&new.request)
    }
}
