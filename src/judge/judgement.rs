//! What the judge makes of a run.

use super::finding::Finding;
use super::liveness::IdentityStatus;
use super::notes::Note;
use super::sequence::StepFailure;
use super::unproven::{Accepted, Unproven};
use super::waivers::WaiverReport;

#[derive(Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub identity_statuses: Vec<IdentityStatus>,
    pub unproven: Vec<Unproven>,
    pub accepted: Vec<Accepted>,
    /// How many boundary probes have a finding that leaves them undecided.
    pub undecided_boundaries: usize,
    /// Which checks were not sent for lack of a value, in words.
    pub unfilled: Option<String>,
    pub notes: Vec<Note>,
    pub failed_setups: Vec<StepFailure>,
    pub unclean_teardowns: Vec<StepFailure>,
    pub waivers: Vec<WaiverReport>,
}
