//! What the gates of `run`, `map`, `drift` and `mutate` share: the reasons for not passing, and the exit code that
//! follows from them. Each of those commands collects its own reasons.

use serde::{Deserialize, Serialize};

use crate::exit::{Exit, Signal};

/// How the sending of a run came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Completed,
    StoppedEarly,
    Signalled(Signal),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GateReason {
    pub code: ReasonCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    Findings,
    Loosened,
    Drift,
    Interrupted,
    Incomplete,
    StoppedEarly,
    LoginFailed,
    IdentityDead,
    IdentityUnanswered,
    MarkerLost,
    SetupFailed,
    UncleanTeardown,
    Inconclusive,
    Unproven,
    Unfilled,
    AssertsNothing,
    NothingMeasured,
    NothingCompared,
    OtherFindings,
    Survivors,
    NotGreen,
    Errored,
    Aberrant,
    NotEvaluable,
    RestoreFailed,
}

impl GateReason {
    /// Whether this reason fails the gate. Every other reason says that something was not measured.
    pub fn is_failure(&self) -> bool {
        matches!(self.code, ReasonCode::Findings | ReasonCode::Loosened | ReasonCode::Drift)
    }
}

pub fn exit_for(reasons: Vec<(ReasonCode, String)>, ending: Ending) -> (Exit, Vec<GateReason>) {
    let reasons: Vec<_> = reasons.into_iter().map(|(code, message)| GateReason { code, message }).collect();
    let exit_code = match ending {
        Ending::Signalled(signal) => signal.exit(),
        _ if reasons.iter().any(GateReason::is_failure) => Exit::Failed,
        _ if reasons.is_empty() => Exit::Passed,
        _ => Exit::NotMeasured,
    };
    (exit_code, reasons)
}
