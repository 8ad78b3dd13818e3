//! The event with which a `run` ends.

use serde::{Deserialize, Serialize};

use super::{
    Accepted, Comparison, FailOn, Finding, Gate, IdentityStatus, Judgement, Note, StepFailure, Unproven, WaiverReport,
};
use crate::exit::Exit;
use crate::gate::{GateReason, ReasonCode};
use crate::ledger::{Event, Kind};

/// What a run concluded, apart from its findings and the status of each identity.
#[derive(Serialize, Deserialize)]
pub struct Conclusion {
    pub comparison: Option<Comparison>,
    pub liveness_checked: bool,
    pub unproven: Vec<Unproven>,
    #[serde(default)]
    pub accepted: Vec<Accepted>,
    #[serde(default)]
    pub undecided_boundaries: usize,
    pub notes: Vec<Note>,
    pub failed_setups: Vec<StepFailure>,
    pub unclean_teardowns: Vec<StepFailure>,
    pub waivers: Vec<WaiverReport>,
    pub gate: Gate,
}

impl Event for Conclusion {
    const KIND: Kind = Kind::Conclusion;
}

impl Judgement {
    /// The findings and identity statuses are returned separately, because the ledger records each as its own event.
    pub fn conclude(
        self,
        gate: Gate,
        comparison: Option<Comparison>,
        liveness_checked: bool,
    ) -> (Conclusion, Vec<Finding>, Vec<IdentityStatus>) {
        let Self {
            findings,
            identity_statuses,
            unproven,
            accepted,
            undecided_boundaries,
            notes,
            failed_setups,
            unclean_teardowns,
            waivers,
            ..
        } = self;
        let conclusion = Conclusion {
            comparison,
            liveness_checked,
            unproven,
            accepted,
            undecided_boundaries,
            notes,
            failed_setups,
            unclean_teardowns,
            waivers,
            gate,
        };
        (conclusion, findings, identity_statuses)
    }

    /// Concludes a run that was killed or is still going, and so has recorded no conclusion.
    pub fn of_killed_run(self) -> (Conclusion, Vec<Finding>, Vec<IdentityStatus>) {
        let message = "the run is incomplete: it was killed, or is still going".to_owned();
        let reasons = vec![GateReason { code: ReasonCode::Incomplete, message }];
        self.conclude(Gate { fail_on: FailOn::None, exit_code: Exit::NotMeasured, reasons }, None, true)
    }
}
