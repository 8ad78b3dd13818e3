//! Whether a run reproduces the finding that a capsule claims.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::cell::Cell;
use crate::exit::Exit;
use crate::gate::{Ending, GateReason, ReasonCode, exit_for};
use crate::judge::{
    Answer, Evidence, FailOn, Finding, Gate, GateFlags, Judgement, Liveness, MarkerState, NoteCode, Rule, Verdict,
    all_unmeasured_reasons,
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
    /// The gate flags with which a verification is recorded. Under them, only unmeasured probes fail the gate.
    pub const FLAGS: GateFlags = GateFlags { fail_on: FailOn::None, require_complete: true, ..GateFlags::DEFAULT };

    pub fn of(finding: &Finding) -> Self {
        let Finding { cell, verdict, rule, leak, declared, seen, .. } = finding.clone();
        Self { cell, verdict, rule, leak, declared, seen }
    }

    /// Drops the need for twins. The claimed request was served when it was recorded, which shows that it works.
    pub fn stand_in_for_twins(&self, judgement: &mut Judgement) {
        judgement.unproven.retain(|unproven| unproven.lacks_proof_of_life);
        judgement.unproven.iter_mut().for_each(|unproven| unproven.lacks_twin = None);
    }

    /// Returns exit 1 if the claim is reproduced, 0 if everything was measured and it is not, and 2 in any doubt.
    pub fn decide(
        &self,
        judgement: &Judgement,
        declaration: &Declaration,
        evidence: &Evidence,
        ending: Ending,
    ) -> Gate {
        let verification = Verification { claim: self, judgement, declaration, evidence };
        let (exit_code, reasons) = exit_for(all_unmeasured_reasons(judgement, ending), ending);
        let mut gate = Gate { fail_on: Self::FLAGS.fail_on, exit_code, reasons };
        let vacuous = judgement.notes.iter().filter(|note| note.code == NoteCode::AssertsNothing);
        if !vacuous.flat_map(|note| &note.probes).any(|cell| *cell == self.cell) {
            gate.reasons.retain(|reason| reason.code != ReasonCode::AssertsNothing);
        }
        if matches!(ending, Ending::Signalled(_)) {
            return gate;
        }
        // Too much access proves itself, whatever else is in doubt. Too little access could also come from a wrong
        // target or dead credentials, so it counts only in a run without doubts.
        let is_conclusive = self.verdict == Verdict::Vulnerable || gate.reasons.is_empty();
        if let Some(finding) =
            judgement.findings.iter().find(|finding| is_conclusive && verification.is_shown_by(finding))
        {
            let message =
                format!("{} is {} ({}): {}", finding.cell, finding.verdict, finding.evidence_grade, finding.message);
            return Gate {
                exit_code: Exit::Failed,
                reasons: vec![GateReason { code: ReasonCode::Findings, message }],
                ..gate
            };
        }
        gate.reasons.extend(
            [verification.other_findings(), verification.unanswered_control(), verification.missing_object()]
                .into_iter()
                .flatten(),
        );
        Gate { exit_code: if gate.reasons.is_empty() { Exit::Passed } else { Exit::Error }, ..gate }
    }
}

struct Verification<'c> {
    claim: &'c Claim,
    judgement: &'c Judgement,
    declaration: &'c Declaration,
    evidence: &'c Evidence,
}

impl Verification<'_> {
    fn expectation(&self, cell: &Cell) -> Option<&Expectation> {
        self.declaration.all_checks().find(|check| check.id == cell.subject)?.expect.get(&cell.identity)
    }

    fn answer(&self, cell: &Cell) -> &Observation {
        &self.evidence.answer(&cell.subject, &cell.identity).last
    }

    /// Whether this finding reproduces the claim. A target that serves everyone the same page must confirm nothing. So
    /// a claimed leak needs its marker, and other access counts only if no served identity lacked the markers or fields
    /// that it should get.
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

    /// Whether the finding is a proven refusal with another status than declared, as when a fix chose 403 over 404.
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

    /// The gate looks only at probes, so a claim about a control needs its own check that the control was answered.
    fn unanswered_control(&self) -> Option<GateReason> {
        let Cell { subject: check_id, identity } = &self.claim.cell;
        let controls = self.evidence.controls(check_id);
        let is_whole = |(_, answer): &(Name, Answer)| answer.access().is_answer() && answer.last.scan_complete;
        (&**identity == FABRICATED && (controls.is_empty() || !controls.iter().all(is_whole))).then(|| GateReason {
            code: ReasonCode::Inconclusive,
            message: "the request with a made-up credential was not answered in full".to_owned(),
        })
    }

    fn missing_object(&self) -> Option<GateReason> {
        let is_served =
            |check: &Check| check.expect.keys().any(|name| self.evidence.answer(&check.id, name).access().is_served());
        let is_not_found = matches!(self.answer(&self.claim.cell).status, Some(404 | 410));
        (is_not_found && !self.declaration.all_checks().any(is_served)).then(|| GateReason {
            code: ReasonCode::Unproven,
            message: "nobody was served, so this target may only lack the object".to_owned(),
        })
    }
}
