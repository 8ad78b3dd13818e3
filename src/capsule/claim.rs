//! Whether a run reproduces the finding that a capsule claims.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::cell::Cell;
use crate::exit::Exit;
use crate::gate::{Ending, GateReason, ReasonCode, exit_for};
use crate::judge::{
    Answer, Evidence, FailOn, Finding, Gate, GateFlags, Judgement, Liveness, MarkerState, NoteCode, Rule, Verdict,
    every_doubt,
};
use crate::observation::{Access, Observation};
use crate::suite::{Check, Declaration, Expectation, FABRICATED};
use crate::text::{Name, listed};

#[derive(Clone, Serialize, Deserialize)]
pub struct Claim {
    #[serde(flatten)]
    pub cell: Cell,
    pub verdict: Verdict,
    pub rule: Rule,
    pub leak: bool,
    pub declared: String,
    pub seen: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum Reproduction {
    Confirmed,
    NotReproduced,
    Inconclusive,
}

impl Reproduction {
    pub fn of(gate: &Gate) -> Self {
        match gate.exit_code {
            Exit::Failed => Self::Confirmed,
            Exit::Passed => Self::NotReproduced,
            _ => Self::Inconclusive,
        }
    }
}

impl Claim {
    /// The flags that such a run is recorded with. Under them only what was not measured fails the gate.
    pub const FLAGS: GateFlags = GateFlags { fail_on: FailOn::None, require_complete: true, ..GateFlags::DEFAULT };

    pub fn of(finding: &Finding) -> Self {
        let Finding { cell, verdict, rule, leak, declared, seen, .. } = finding.clone();
        Self { cell, verdict, rule, leak, declared, seen }
    }

    /// The claimed request was served when it was recorded, which makes that its twin.
    pub fn stand_in_for_twins(&self, judgement: &mut Judgement) {
        judgement.unproven.retain(|unproven| unproven.lacks_proof_of_life);
        judgement.unproven.iter_mut().for_each(|unproven| unproven.lacks_twin = None);
    }

    /// Exit 1 if it is reproduced, 0 if all was measured and it is not, and 2 in any doubt.
    pub fn decide(
        &self,
        judgement: &Judgement,
        declaration: &Declaration,
        evidence: &Evidence,
        ending: Ending,
    ) -> Gate {
        let case = Case { claim: self, judgement, declaration, evidence };
        let (exit_code, reasons) = exit_for(every_doubt(judgement, ending), ending);
        let mut gate = Gate { fail_on: Self::FLAGS.fail_on, exit_code, reasons };
        let vacuous = judgement.notes.iter().filter(|note| note.code == NoteCode::AssertsNothing);
        if !vacuous.flat_map(|note| &note.probes).any(|cell| *cell == self.cell) {
            gate.reasons.retain(|reason| reason.code != ReasonCode::AssertsNothing);
        }
        if matches!(ending, Ending::Signalled(_)) {
            return gate;
        }
        // A claim of too much access stands by itself. One of too little could as well be a wrong target or dead credentials.
        let stands = self.verdict == Verdict::Vulnerable || gate.reasons.is_empty();
        if let Some(finding) = judgement.findings.iter().find(|finding| stands && case.is_shown_by(finding)) {
            let message =
                format!("{} is {} ({}): {}", finding.cell, finding.verdict, finding.evidence_grade, finding.message);
            return Gate {
                exit_code: Exit::Failed,
                reasons: vec![GateReason { code: ReasonCode::Findings, message }],
                ..gate
            };
        }
        gate.reasons
            .extend([case.other_findings(), case.unanswered_control(), case.absent_object()].into_iter().flatten());
        Gate { exit_code: if gate.reasons.is_empty() { Exit::Passed } else { Exit::Error }, ..gate }
    }
}

struct Case<'c> {
    claim: &'c Claim,
    judgement: &'c Judgement,
    declaration: &'c Declaration,
    evidence: &'c Evidence,
}

impl Case<'_> {
    fn expectation(&self, cell: &Cell) -> Option<&Expectation> {
        self.declaration.all_checks().find(|check| check.id == cell.subject)?.expect.get(&cell.identity)
    }

    fn answer(&self, cell: &Cell) -> &Observation {
        &self.evidence.answer(&cell.subject, &cell.identity).last
    }

    /// A target that serves everyone the same page must confirm nothing. So a leak is shown only by its marker, and
    /// other access only if nobody who is declared served got something else than the object.
    fn is_shown_by(&self, finding: &Finding) -> bool {
        let got_something_else = |other: &Finding| {
            other.verdict != Verdict::Vulnerable
                && other.cell != finding.cell
                && self.answer(&other.cell).access.is_served()
                && self.expectation(&other.cell).is_some_and(|expected| {
                    !(expected.contains_marker.is_empty() && expected.contains_fields.is_empty())
                })
        };
        finding.cell == self.claim.cell
            && finding.verdict == self.claim.verdict
            && (finding.leak || !(self.claim.leak || self.judgement.findings.iter().any(got_something_else)))
    }

    fn other_findings(&self) -> Option<GateReason> {
        let others = self
            .judgement
            .findings
            .iter()
            .filter(|finding| finding.verdict != Verdict::Inconclusive && !self.is_another_refusal(finding));
        let others =
            listed(others.map(|finding| format!("{} is {} ({})", finding.cell, finding.verdict, finding.seen)));
        (!others.is_empty()).then(|| GateReason {
            code: ReasonCode::OtherFindings,
            message: format!("not as claimed, and not as declared either: {others}"),
        })
    }

    /// A proven refusal with another status than declared, as when a fix chose 403 over 404.
    fn is_another_refusal(&self, finding: &Finding) -> bool {
        let identity_status = self
            .judgement
            .identity_statuses
            .iter()
            .find(|identity_status| identity_status.identity == finding.cell.identity);
        finding.verdict == Verdict::UnexpectedDenial
            && finding.marker_state != MarkerState::Unverified
            && self.answer(&finding.cell).access == Access::Refused
            && self.expectation(&finding.cell).is_some_and(|expected| !expected.declares_success())
            && identity_status.is_some_and(|identity_status| {
                matches!(identity_status.liveness, Liveness::Live | Liveness::Anonymous | Liveness::Revoked)
            })
    }

    /// A control is no probe, so the gate does not miss its answer.
    fn unanswered_control(&self) -> Option<GateReason> {
        let Cell { subject: check_id, identity } = &self.claim.cell;
        let controls = self.evidence.controls(check_id);
        let is_whole = |(_, answer): &(Name, Answer)| answer.access().is_answer() && answer.last.scan_complete;
        (&**identity == FABRICATED && (controls.is_empty() || !controls.iter().all(is_whole))).then(|| GateReason {
            code: ReasonCode::Inconclusive,
            message: "the request with a made-up credential was not answered in full".to_owned(),
        })
    }

    fn absent_object(&self) -> Option<GateReason> {
        let is_served =
            |check: &Check| check.expect.keys().any(|name| self.evidence.answer(&check.id, name).access().is_served());
        let is_not_found = matches!(self.answer(&self.claim.cell).status, Some(404 | 410));
        (is_not_found && !self.declaration.all_checks().any(is_served)).then(|| GateReason {
            code: ReasonCode::Unproven,
            message: "nobody was served, so this target may only lack the object".to_owned(),
        })
    }
}
