//! Decides a map's exit code. Candidates never affect the exit code.

use serde::{Deserialize, Serialize};

use super::baseline_warnings::{FOUND_NOTHING, found_nothing};
use crate::exit::Exit;
use crate::gate::{Ending, GateReason, ReasonCode, exit_for};
use crate::history::Matrix;
use crate::history::drift::{Drift, DriftFlags, DriftGate, FailOnDrift};
use crate::judge::{IdentityStatus, cut_short_or_dead, lost_markers};
use crate::observation::Access;
use crate::suite::Declaration;
use crate::text::counted;

#[derive(Serialize, Deserialize)]
pub struct Gate {
    pub fail_on_drift: FailOnDrift,
    pub exit_code: Exit,
    pub reasons: Vec<GateReason>,
    /// False if the map has a blind spot, whatever the comparison with its baseline shows.
    pub measured: bool,
}

/// What a map measured.
pub struct Measured<'m> {
    pub declaration: &'m Declaration,
    pub matrix: &'m Matrix,
    pub identity_statuses: &'m [IdentityStatus],
    pub ending: Ending,
}

type Reasons = Vec<(ReasonCode, String)>;

impl Measured<'_> {
    fn blind_spots(&self, flags: DriftFlags) -> Reasons {
        let mut reasons = cut_short_or_dead(self.identity_statuses, self.ending);
        reasons.extend(lost_markers(self.identity_statuses));
        if !self.matrix.cells.iter().any(|cell| matches!(cell.access, Access::Served | Access::Refused)) {
            reasons.push((ReasonCode::NothingMeasured, "nothing was served or refused".to_owned()));
        }
        let is_gated = flags.fail_on_drift != FailOnDrift::None && !flags.allow_unmeasured;
        if (is_gated || flags.require_complete) && found_nothing(self.matrix, self.declaration) {
            reasons.push((ReasonCode::NothingMeasured, FOUND_NOTHING.to_owned()));
        }
        let blind = self.matrix.cells.iter().filter(|cell| cell.is_blind()).count();
        let gaps = [(blind, "unmeasured cell"), (self.matrix.partly_scanned(), "partly scanned answer")];
        reasons.extend(incomplete(gaps).filter(|_| flags.require_complete));
        reasons
    }
}

fn incomplete<const N: usize>(gaps: [(usize, &str); N]) -> impl Iterator<Item = (ReasonCode, String)> {
    let gaps = gaps.into_iter().filter(|(count, _)| *count > 0);
    gaps.map(|(count, noun)| (ReasonCode::Inconclusive, format!("{} under --require-complete", counted(count, noun))))
}

impl Gate {
    pub fn decide(measured: &Measured<'_>, drift: Option<&Drift>, flags: DriftFlags) -> Self {
        let mut reasons = Reasons::new();
        if let Some(drift) = drift.filter(|_| flags.fail_on_drift != FailOnDrift::None) {
            reasons.extend(DriftGate::reasons(drift, flags));
            let late = if drift.cells.compared > 0 { drift.cells.late } else { 0 };
            reasons.extend(incomplete([(late, "late cell")]).filter(|_| flags.require_complete));
        }
        let blind_spots = measured.blind_spots(flags);
        let is_measured = blind_spots.is_empty();
        // A blind spot already explains the unmeasured cells, so they need no reason of their own.
        reasons.retain(|(code, _)| is_measured || flags.require_complete || *code != ReasonCode::Inconclusive);
        reasons.extend(blind_spots);
        let (exit_code, reasons) = exit_for(reasons, measured.ending);
        Self { fail_on_drift: flags.fail_on_drift, exit_code, reasons, measured: is_measured }
    }

    /// Returns this gate for a drift report. All reasons are kept, so that the report cannot pass when the map failed.
    pub fn for_drift(&self) -> DriftGate {
        DriftGate::of(self.fail_on_drift, self.exit_code, &self.reasons)
    }
}
