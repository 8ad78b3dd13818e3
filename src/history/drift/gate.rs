//! Decides whether drift fails the build.

use serde::{Deserialize, Serialize};

use super::summary::{Drift, HistorySummary};
use crate::exit::Exit;
use crate::gate::{Ending, GateReason, ReasonCode, exit_for};
use crate::text::{counted, listed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum FailOnDrift {
    /// Report only
    None,
    /// More access: reach_opened, marker_appeared, guard_passed, field_appeared or effect_appeared
    Opened,
    /// Any change
    Any,
}

#[derive(Serialize, Deserialize)]
pub struct DriftGate {
    pub fail_on_drift: FailOnDrift,
    pub exit_code: Exit,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
pub struct DriftFlags {
    pub fail_on_drift: FailOnDrift,
    pub allow_unmeasured: bool,
    pub require_complete: bool,
}

type Reasons = Vec<(ReasonCode, String)>;

impl DriftGate {
    pub fn decide(drift: &Drift, flags: DriftFlags) -> Self {
        let mut reasons = Self::reasons(drift, flags);
        if flags.require_complete && drift.cells.blind > 0 {
            let blind = counted(drift.cells.blind, "blind cell");
            reasons.push((ReasonCode::Inconclusive, format!("{blind} under --require-complete")));
        }
        let (exit_code, reasons) = exit_for(reasons, Ending::Completed);
        Self::of(flags.fail_on_drift, exit_code, &reasons)
    }

    pub fn of(fail_on_drift: FailOnDrift, exit_code: Exit, reasons: &[GateReason]) -> Self {
        let reasons: Vec<&str> = reasons.iter().map(|reason| &*reason.message).collect();
        Self { fail_on_drift, exit_code, reason: (!reasons.is_empty()).then(|| reasons.join("; ")) }
    }

    /// Returns the reasons to stop that come from the comparison itself. The gates of `drift` and `map` share them.
    pub fn reasons(drift: &Drift, flags: DriftFlags) -> Reasons {
        let (caught, which) = match flags.fail_on_drift {
            FailOnDrift::None if !flags.require_complete => return Reasons::new(),
            FailOnDrift::None => (0, ""),
            FailOnDrift::Opened => {
                (drift.changes.iter().filter(|change| change.kind.is_more_access()).count(), " to more access")
            }
            FailOnDrift::Any => (drift.changes.len(), ""),
        };
        let mut reasons = Reasons::new();
        if caught > 0 {
            reasons.push((ReasonCode::Drift, format!("{}{which} under --fail-on-drift", counted(caught, "change"))));
        } else if drift.cells.compared == 0 {
            reasons.push((ReasonCode::NothingCompared, "no cell was compared".to_owned()));
        }
        reasons.extend(drift.histories.iter().filter(|_| !flags.allow_unmeasured).flat_map(reasons_from_gaps));
        reasons
    }
}

/// Returns a reason for each gap in which access may have opened unseen, so that the gate does not pass.
fn reasons_from_gaps(history: &HistorySummary) -> Reasons {
    const REVIEW: &str = "if that is intended, make this run the baseline";
    let uncompared = &history.uncompared;
    let mut gaps = vec![(
        ReasonCode::Inconclusive,
        "measured before and not now:",
        listed(&uncompared.no_longer_measured),
        "run again once the target answers, and each has its value",
    )];
    if history.cells.compared > 0 {
        gaps.extend([
            (
                ReasonCode::NothingCompared,
                "new, and served without credentials:",
                listed(&uncompared.new_and_open),
                "if it is public, give its operation `security: []`, or make this run the baseline",
            ),
            (
                ReasonCode::NothingCompared,
                "the baseline has no scan to compare with another's marker in",
                listed(&uncompared.new_with_marker),
                REVIEW,
            ),
            (
                ReasonCode::NothingCompared,
                "the baseline measured nothing for",
                listed(&history.identities_without_before),
                REVIEW,
            ),
            (
                ReasonCode::MarkerLost,
                "unlike in the baseline, no route shows its own marker to",
                listed(&history.owners_without_marker),
                "plant it again",
            ),
        ]);
    }
    let open = gaps.into_iter().filter(|(_, _, which, _)| !which.is_empty());
    open.map(|(code, what, which, remedy)| (code, format!("{what} {which} ({remedy})"))).collect()
}
