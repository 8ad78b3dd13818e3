//! What the gates of `run`, `map`, `drift` and `mutate` share: the reasons for not passing. Each command collects its
//! own reasons, and all but `mutate` take their exit code from `exit_for`.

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
    Uncovered,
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
        matches!(self.code, ReasonCode::Findings | ReasonCode::Loosened | ReasonCode::Uncovered | ReasonCode::Drift)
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

#[cfg(test)]
mod tests {
    use super::ReasonCode::{Drift, Findings, IdentityDead, Interrupted, Loosened, StoppedEarly, Unproven};
    use super::{Ending, Signal, exit_for};

    #[test]
    fn a_signal_outranks_a_failure_and_a_failure_outranks_what_was_not_measured() {
        for (reasons, ending, exit_code) in [
            (&[][..], Ending::Completed, 0),
            (&[Findings], Ending::Completed, 1),
            (&[Loosened], Ending::Completed, 1),
            (&[Drift], Ending::Completed, 1),
            (&[Unproven], Ending::Completed, 3),
            (&[IdentityDead, Findings], Ending::Completed, 1),
            (&[StoppedEarly], Ending::StoppedEarly, 3),
            (&[Findings, StoppedEarly], Ending::StoppedEarly, 1),
            (&[Findings, Interrupted], Ending::Signalled(Signal::Sigint), 130),
            (&[Interrupted], Ending::Signalled(Signal::Sigterm), 143),
        ] {
            let (exit, _) = exit_for(reasons.iter().map(|&code| (code, String::new())).collect(), ending);
            assert_eq!(u8::from(exit), exit_code, "{reasons:?} {ending:?}");
        }
    }
}
