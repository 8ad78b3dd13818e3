//! The types of the run document, which `--json` writes and every report reads.

use std::collections::HashMap;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use super::matrix::{Matrix, MatrixCell};
use crate::cell::Cell;
use crate::coverage::Coverage;
use crate::gate::GateReason;
use crate::judge::{Accepted, Comparison, Finding, Gate, IdentityStatus, Note, StepFailure, Unproven, WaiverReport};
use crate::ledger::RunState;
use crate::observation::{Access, Reason};
use crate::suite::Declaration;
use crate::text::Name;

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct RunDocument {
    pub schema_version: u32,
    pub run_id: String,
    pub target: String,
    /// The origins besides the target that received requests.
    #[serde(default)]
    pub origins: Vec<String>,
    pub interpretation: String,
    pub suite: String,
    pub environment: String,
    pub git_commit: Option<String>,
    pub git_branch: Option<String>,
    pub label: Option<String>,
    pub veridor_version: String,
    pub started_at: String,
    pub finished_at: Option<String>,
    pub state: RunState,
    pub partial: bool,
    pub seal: Option<String>,
    pub summary: Summary,
    pub gate: Gate,
    pub findings: Vec<Finding>,
    pub diff: Diff,
    pub baseline: Option<Comparison>,
    pub liveness: LivenessReport,
    #[serde(default)]
    pub accepted_unproven: Vec<Accepted>,
    pub notes: Vec<Note>,
    pub failed_setups: Vec<StepFailure>,
    pub unclean_teardowns: Vec<StepFailure>,
    pub waivers: Vec<WaiverReport>,
    /// Only a run with `--openapi` has coverage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    #[serde(serialize_with = "each_on_one_line")]
    pub probes: Vec<Probe>,
    #[serde(serialize_with = "on_one_line")]
    pub declaration: Declaration,
}

/// Indenting the probes and the declaration would make a large suite's document three times the size.
fn on_one_line<S: Serializer>(value: &impl Serialize, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    let json = serde_json::to_string(value).map_err(serde::ser::Error::custom)?;
    // SAFETY: serde_json has just written it, as one value without white space. `to_raw_value` would parse it again.
    unsafe { RawValue::from_string_unchecked(json) }.serialize(serializer)
}

fn each_on_one_line<S: Serializer>(probes: &[Probe], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Line<'p>(#[serde(serialize_with = "on_one_line")] &'p Probe);
    serializer.collect_seq(probes.iter().map(Line))
}

impl RunDocument {
    /// Builds the matrix from the document alone, because a document from a file has no ledger.
    pub fn matrix(&self) -> Matrix {
        let owners: HashMap<&Name, &Name> =
            self.declaration.markers().map(|(owner, marker)| (&marker.name, owner)).collect();
        let cell = |probe: &Probe| {
            let is_own = |marker: &Name| owners.get(marker) == Some(&&probe.identity);
            let (own, foreign_markers): (Vec<Name>, _) = probe.markers_seen.iter().cloned().partition(is_own);
            MatrixCell {
                status: probe.status,
                access: probe.access,
                reason: probe.reason,
                scan_complete: probe.scan_complete,
                own_marker: !own.is_empty(),
                foreign_markers,
                ..MatrixCell::unsent(probe.check_id.clone(), probe.identity.clone())
            }
        };
        let matrix = Matrix {
            identities: self.declaration.identities.keys().cloned().collect(),
            dead: self.liveness.dead.clone(),
            sought: owners.keys().copied().cloned().collect(),
            lost_markers: Vec::new(),
            cells: self.probes.iter().map(cell).collect(),
        };
        matrix.mark_measured(self.state).sorted()
    }

    /// Returns false if any boundary went unmeasured, whatever the exit code.
    pub fn was_measured(&self) -> bool {
        self.summary.unmeasured_boundaries == 0 && self.gate.reasons.iter().all(GateReason::is_failure)
    }

    /// A killed run has no end time, so its start time is used.
    pub fn ended_at(&self) -> &str {
        self.finished_at.as_deref().unwrap_or(&self.started_at)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub probes: usize,
    pub matched: usize,
    pub vulnerable: usize,
    pub unexpected_denial: usize,
    pub unexpected_status: usize,
    pub inconclusive: usize,
    /// The number of boundary probes that are inconclusive or unproven.
    #[serde(default)]
    pub unmeasured_boundaries: usize,
    #[serde(default)]
    pub accepted_unproven: usize,
}

/// The ids of the findings in each state.
#[derive(Serialize, Deserialize)]
pub struct Diff {
    pub new: Vec<String>,
    pub unchanged: Vec<String>,
    pub escalated: Vec<String>,
    pub resolved: Vec<String>,
    pub not_measured: Vec<String>,
    pub redeclared: Vec<String>,
}

impl LivenessReport {
    pub fn unproven_cells(&self) -> impl Iterator<Item = &Cell> {
        self.unproven.iter().map(|unproven| &unproven.cell)
    }
}

#[derive(Serialize, Deserialize)]
pub struct LivenessReport {
    /// This is false under `--no-prove-liveness`.
    pub checked: bool,
    pub controls: usize,
    pub unproven: Vec<Unproven>,
    pub dead: Vec<Name>,
    pub identities: Vec<IdentityStatus>,
}

/// A probe has no body digest here, because a run document serves as a baseline and may be committed.
#[derive(Serialize, Deserialize)]
pub struct Probe {
    pub check_id: Name,
    pub identity: Name,
    pub status: Option<u16>,
    pub access: Access,
    pub matched: bool,
    pub reason: Option<Reason>,
    pub attempts: u32,
    pub scan_complete: bool,
    pub markers_seen: Vec<Name>,
}
