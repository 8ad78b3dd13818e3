//! Compares a run's findings with an earlier run's: which are new, and how each of the others ended.
//!
//! The views `_finding_spans` and `finding_periods` apply the same rules to a whole history, for a stock `sqlite3`.
//! The test `findings_model` holds the two together.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use strum::Display;

use super::Judgement;
use super::evidence::{Answer, Evidence};
use super::finding::{DiffState, Finding, MarkerState, Rule, Verdict};
use super::liveness::Liveness;
use super::loosening::{Loosening, accepts_more, drops_assertions, loosenings};
use super::verdict::is_as_declared;
use crate::cell::Cell;
use crate::ledger::RunState;
use crate::suite::{Check, Declaration, Expectation, Request, Selection};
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

impl Comparison {
    /// A run that did not finish ends no finding, because it may not have proved its identities live.
    pub fn for_run_in(mut self, state: RunState) -> Self {
        if state != RunState::Finished {
            self.gone.iter_mut().for_each(|gone| gone.fate = Resolution::NotMeasured);
        }
        self
    }
}

/// Returns what became of the baseline's findings, and sets the diff state of each current finding.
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
            // The finding is no longer waived, or the waiver that names it does not apply.
            Some(old) if !finding.waived && (old.waived || finding.waiver.is_some()) => DiffState::Escalated,
            Some(_) => DiffState::Unchanged,
        };
    }
    let current: HashSet<&str> = judgement.findings.iter().map(|finding| &*finding.id).collect();
    let selected: HashSet<&Name> = selection.in_sending_order().map(|planned| &planned.check.id).collect();
    let mut shown: HashSet<&str> = evidence.markers_seen().map(|marker| &**marker).collect();
    for lost in judgement.identity_statuses.iter().flat_map(|identity_status| &identity_status.lost_markers) {
        shown.remove(&**lost);
    }
    let later = LaterRun {
        before: Requests::of(&baseline.declaration),
        after: Requests::of(selection.declaration),
        is_whole: selected.len() == selection.declaration.checks_and_teardowns().count(),
        selected,
        findings: judgement.findings.iter().map(|finding| (&finding.cell, finding)).collect(),
        dead: judgement
            .identity_statuses
            .iter()
            .filter(|identity_status| identity_status.liveness == Liveness::Dead)
            .map(|identity_status| &identity_status.identity)
            .collect(),
        unproven: judgement.unproven.iter().map(|unproven| &unproven.cell).collect(),
        shown,
        evidence,
    };
    let gone = |finding: &Finding| GoneFinding {
        id: finding.id.clone(),
        cell: finding.cell.clone(),
        verdict: finding.verdict,
        fate: later.resolution_of(finding),
    };
    Comparison {
        run_id: baseline.run_id.clone(),
        gone: baseline.findings.iter().filter(|finding| !current.contains(&*finding.id)).map(gone).collect(),
        loosened: loosenings(&baseline.declaration, selection.declaration),
    }
}

/// A declaration's requests, by the subject under which a run records them.
struct Requests<'d> {
    declaration: &'d Declaration,
    /// The checks and all steps, including teardowns.
    checks: HashMap<&'d Name, &'d Check>,
    teardowns: HashSet<&'d Name>,
    /// The owner's read after each shared write that must have no effect.
    shared_witnesses: HashMap<Cell, &'d Request>,
}

impl<'d> Requests<'d> {
    fn of(declaration: &'d Declaration) -> Self {
        let mut shared_witnesses = HashMap::new();
        for write in declaration.all_checks() {
            let Some((witness, owner)) = write.shared_witness().zip(write.owner()) else { continue };
            for (writer, _) in write.expect.iter().filter(|(_, expected)| expected.is_watched()) {
                shared_witnesses.insert(Cell::new(&write.witness_subject(Some(writer)), owner), &witness.request);
            }
        }
        Self {
            declaration,
            shared_witnesses,
            checks: declaration.checks_and_teardowns().map(|check| (&check.id, check)).collect(),
            teardowns: declaration.teardowns().map(|check| &check.id).collect(),
        }
    }

    /// Returns the request of a check, a step, a shared witness or an identity's own probe, if the cell's identity
    /// sends it.
    fn request(&self, cell @ Cell { subject, identity }: &Cell) -> Option<&'d Request> {
        if let Some(witness) = self.shared_witnesses.get(cell) {
            return Some(witness);
        }
        if let Some(check) = self.checks.get(subject) {
            return check.expect.contains_key(identity).then_some(&check.request);
        }
        let mut own_probes = self.declaration.identities.get(identity)?.own_probes();
        own_probes.find(|(probe, _)| probe.subject(identity) == *subject).map(|(_, request)| request)
    }

    fn expectation(&self, cell: &Cell) -> Option<&'d Expectation> {
        self.checks.get(&cell.subject)?.expect.get(&cell.identity)
    }
}

/// A run that lacks some of the baseline's findings.
struct LaterRun<'c> {
    before: Requests<'c>,
    after: Requests<'c>,
    is_whole: bool,
    selected: HashSet<&'c Name>,
    findings: HashMap<&'c Cell, &'c Finding>,
    dead: HashSet<&'c Name>,
    unproven: HashSet<&'c Cell>,
    /// The markers that the run saw somewhere and did not lose.
    shown: HashSet<&'c str>,
    evidence: &'c Evidence,
}

impl LaterRun<'_> {
    /// An effect has ended only if the reads that showed it were measured again too.
    fn resolution_of(&self, finding: &Finding) -> Resolution {
        let own = Cell::new(&finding.cell.subject, finding.sender());
        let mut witnesses = finding.witnesses.iter();
        if witnesses.clone().chain([&own]).any(|cell| self.is_removed(cell)) {
            return Resolution::Redeclared;
        }
        let (is_measured, is_redeclared) = if finding.stands_for.is_some() {
            let control = self.control_of(&own);
            let has_sightings = |control: &Answer| !control.last.sightings.is_empty();
            (
                control.is_some_and(|it| has_sightings(it) || (it.access().is_answer() && it.last.scan_complete)),
                control.is_some_and(|it| it.sightings().next().is_some()) || self.request_is_edited(&own),
            )
        } else {
            let answer = self.evidence.answer(&own.subject, &own.identity);
            // A leaked marker that still arrives, and is no longer a finding, was granted since.
            let still_leaks = finding.leak && finding.exposed.iter().any(|marker| answer.saw(marker));
            (
                self.is_decided(&own, finding)
                    && (!finding.leak || answer.last.scan_complete)
                    && (finding.verdict != Verdict::Vulnerable || self.is_proven(&own)),
                still_leaks || self.is_redeclared(&own),
            )
        };
        // No run can show a marker that was deleted or redefined, so only the others need a positive control.
        let (before, after) = (self.before.declaration, self.after.declaration);
        let leaked = finding.exposed.iter().filter_map(|name| before.marker(name));
        let (kept, edited): (Vec<_>, Vec<_>) = leaked.partition(|&marker| after.marker(&marker.name) == Some(marker));
        let is_controlled = kept.iter().all(|marker| self.shown.contains(&*marker.name));
        if !is_measured || !is_controlled || !witnesses.clone().all(|cell| self.is_decided(cell, finding)) {
            Resolution::NotMeasured
        } else if is_redeclared
            || !edited.is_empty()
            || witnesses.any(|read| self.is_redeclared(read) || !self.still_watches(read, &own))
        {
            Resolution::Redeclared
        } else {
            Resolution::Resolved
        }
    }

    /// Whether the read that showed a write's effect still follows that write.
    fn still_watches(&self, read: &Cell, write: &Cell) -> bool {
        if self.after.shared_witnesses.contains_key(read) {
            return true;
        }
        let Some(check) = self.after.checks.get(&write.subject) else { return false };
        if self.before.checks.get(&write.subject).is_some_and(|old| old.witness.is_some()) {
            let answer = self.evidence.answer(&check.witness_subject(Some(&write.identity)), &read.identity);
            return check.witness.as_ref() == Some(&read.subject) && answer.attempts > 0;
        }
        let from_write = self.after.declaration.checks_and_teardowns().skip_while(|step| step.id != write.subject);
        from_write.skip(1).any(|step| step.id == read.subject)
    }

    /// A partial run says nothing about the checks that it left out, as in drift.
    fn is_removed(&self, cell: &Cell) -> bool {
        self.after.request(cell).is_none() && (self.is_whole || self.selected.contains(&cell.subject))
    }

    /// Whether a live identity got an answer, and no other finding on the cell leaves open what this one was about.
    fn is_decided(&self, cell: &Cell, finding: &Finding) -> bool {
        let answer = self.evidence.answer(&cell.subject, &cell.identity);
        let fields_are_unknown = answer.last.fields.is_none()
            && self.after.expectation(cell).is_some_and(|it| !it.excludes_fields.is_empty());
        let is_left_open = self.findings.get(cell).is_some_and(|other| {
            other.verdict == Verdict::Inconclusive
                || (other.verdict == Verdict::UnexpectedDenial && finding.witnesses.contains(cell))
                || (finding.leak && other.marker_state == MarkerState::Unverified)
                || (finding.rule == Rule::Field && fields_are_unknown)
        });
        answer.access().is_answer() && !self.dead.contains(&cell.identity) && !is_left_open
    }

    /// A refusal also proves nothing if the object may be gone, as when the flaw itself deleted it last time.
    fn is_proven(&self, cell: &Cell) -> bool {
        let check = self.after.checks.get(&cell.subject).filter(|_| !self.after.teardowns.contains(&cell.subject));
        let object_is_gone = check.is_some_and(|check| {
            check.expect.values().any(Expectation::must_be_served)
                && !check.expect.keys().any(|name| self.evidence.answer(&check.id, name).access().is_served())
        });
        !self.unproven.contains(cell) && !object_is_gone
    }

    /// Whether the cell's request, credentials or markers were edited, or its expectation was loosened.
    fn is_redeclared(&self, cell: &Cell) -> bool {
        let (before, after) = (self.before.declaration, self.after.declaration);
        let senders = before.identities.get(&cell.identity).zip(after.identities.get(&cell.identity));
        let answer = self.evidence.answer(&cell.subject, &cell.identity);
        self.request_is_edited(cell)
            || senders.is_some_and(|(was, is)| !was.signs_in_like(is))
            || self.before.expectation(cell).zip(self.after.expectation(cell)).is_some_and(|(was, is)| {
                was.markers().any(|name| before.marker(name) != after.marker(name))
                    || drops_assertions(was, is)
                    || (accepts_more(was, is) && !is_as_declared(was, answer))
            })
    }

    fn request_is_edited(&self, cell: &Cell) -> bool {
        let (before, after) = (self.before.declaration, self.after.declaration);
        self.before.request(cell).zip(self.after.request(cell)).is_none_or(|(old, new)| {
            old != new
                || before.denied_when(old) != after.denied_when(new)
                || before.served_when(old) != after.served_when(new)
        })
    }

    /// Returns the answer to the fabricated credential that is shaped like the cell's identity.
    fn control_of(&self, cell: &Cell) -> Option<&Answer> {
        self.after.request(cell)?;
        self.evidence.control_for(&cell.subject, &cell.identity, self.after.declaration)
    }
}
