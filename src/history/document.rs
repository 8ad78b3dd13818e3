//! The run document: one sealed run, as `--json` writes it and as every report reads it.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize, Serializer};

use super::events;
use super::matrix::{Matrix, MatrixCell};
use super::runs::Run;
use crate::cell::Cell;
use crate::coverage::Coverage;
use crate::error::Result;
use crate::gate::GateReason;
use crate::judge::{
    self, Accepted, Comparison, Conclusion, DiffState, Evidence, Finding, Gate, IdentityStatus, Liveness, Note,
    Resolution, StepFailure, Unproven, Verdict, WaiverReport,
};
use crate::ledger::{Ledger, RunState};
use crate::observation::{Access, Reason};
use crate::suite::{Declaration, Selection};
use crate::text::Name;

pub const SCHEMA_VERSION: u32 = 1;

const INTERPRETATION: &str = "A finding means that the target differed from your declaration, not that the declaration is right. \
    A match is agreement for one request, not proof of enforcement; a marker shows data flow, not entitlement.";

#[derive(Serialize, Deserialize)]
pub struct RunDocument {
    pub schema_version: u32,
    pub run_id: String,
    pub target: String,
    /// The other origins that were sent to.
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
    /// With `--openapi`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    #[serde(serialize_with = "each_on_one_line")]
    pub probes: Vec<Probe>,
    #[serde(serialize_with = "on_one_line")]
    pub declaration: Declaration,
}

/// Indented, the probes and the declaration would make a large suite's document three times the size.
fn on_one_line<S: Serializer>(value: &impl Serialize, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serde_json::value::to_raw_value(value).map_err(serde::ser::Error::custom)?.serialize(serializer)
}

fn each_on_one_line<S: Serializer>(probes: &[Probe], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Line<'p>(#[serde(serialize_with = "on_one_line")] &'p Probe);
    serializer.collect_seq(probes.iter().map(Line))
}

impl RunDocument {
    /// A document that came from a file has no ledger to read it from.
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

    /// False whenever a boundary went unmeasured, whatever the exit code.
    pub fn was_measured(&self) -> bool {
        self.summary.unmeasured_boundaries == 0 && self.gate.reasons.iter().all(GateReason::is_failure)
    }

    /// A run that was killed has no end of its own.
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
    /// The boundary probes that are inconclusive or unproven.
    #[serde(default)]
    pub unmeasured_boundaries: usize,
    #[serde(default)]
    pub accepted_unproven: usize,
}

/// Finding ids.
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
    /// False under `--no-prove-liveness`.
    pub checked: bool,
    pub controls: usize,
    pub unproven: Vec<Unproven>,
    pub dead: Vec<Name>,
    pub identities: Vec<IdentityStatus>,
}

/// It has no digest, because a run document serves as a baseline and may be committed.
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

pub fn document(ledger: &Ledger, run: Run) -> Result<RunDocument> {
    let (declaration, evidence) = (events::declaration(ledger, &run)?, events::evidence(ledger, &run)?);
    document_from(ledger, run, declaration, &evidence)
}

/// For a run that has just been judged, whose two largest parts need not be read again.
pub fn document_from(ledger: &Ledger, run: Run, declaration: Declaration, evidence: &Evidence) -> Result<RunDocument> {
    let coverage = events::optional_attachment(ledger, &run)?;
    let selection = Selection::new(&declaration, events::plan_summary(ledger, &run)?.selected.as_deref());
    let (conclusion, findings, identity_statuses): (Conclusion, Vec<Finding>, Vec<IdentityStatus>) = match run.state {
        RunState::Incomplete => judge::judge(&selection, evidence, true, run.day()).of_killed_run(),
        _ => (events::only_record(ledger, &run)?, events::records(ledger, &run)?, events::records(ledger, &run)?),
    };
    let probes = probes(&selection, evidence, &findings);
    let dead = identity_statuses.iter().filter(|identity_status| identity_status.liveness == Liveness::Dead);
    Ok(RunDocument {
        schema_version: SCHEMA_VERSION,
        run_id: run.run_id,
        origins: other_origins(&declaration, evidence, &run.base_url),
        target: run.base_url,
        interpretation: INTERPRETATION.to_owned(),
        suite: run.history.suite,
        environment: run.history.environment,
        git_commit: run.git_commit,
        git_branch: run.history.branch,
        label: run.label,
        veridor_version: run.version,
        started_at: run.started_at,
        finished_at: run.finished_at,
        state: run.state,
        partial: run.partial,
        seal: run.seal,
        summary: summary(&probes, &findings, &conclusion),
        gate: conclusion.gate,
        diff: diff(&findings, conclusion.comparison.as_ref()),
        findings,
        baseline: conclusion.comparison,
        liveness: LivenessReport {
            checked: conclusion.liveness_checked,
            controls: evidence.controls_sent(),
            unproven: conclusion.unproven,
            dead: dead.map(|identity_status| identity_status.identity.clone()).collect(),
            identities: identity_statuses,
        },
        accepted_unproven: conclusion.accepted,
        notes: conclusion.notes,
        failed_setups: conclusion.failed_setups,
        unclean_teardowns: conclusion.unclean_teardowns,
        waivers: conclusion.waivers,
        coverage,
        probes,
        declaration,
    })
}

fn probes(selection: &Selection<'_>, evidence: &Evidence, findings: &[Finding]) -> Vec<Probe> {
    let unmatched: HashSet<(&Name, &Name)> = findings
        .iter()
        .flat_map(|finding| finding.witnesses.iter().chain([&finding.cell]))
        .map(|cell| (&cell.subject, &cell.identity))
        .collect();
    let probe = |(check_id, identity): (&Name, &Name)| {
        let answer = evidence.answer(check_id, identity);
        let mut markers_seen: Vec<Name> = answer.sightings().map(|sighting| sighting.marker.clone()).collect();
        markers_seen.sort_unstable();
        markers_seen.dedup();
        Probe {
            check_id: check_id.clone(),
            identity: identity.clone(),
            status: answer.last.status,
            access: answer.last.access,
            matched: !unmatched.contains(&(check_id, identity)),
            reason: answer.last.reason,
            attempts: answer.attempts,
            scan_complete: answer.last.scan_complete,
            markers_seen,
        }
    };
    selection.cells().map(probe).collect()
}

fn summary(probes: &[Probe], findings: &[Finding], conclusion: &Conclusion) -> Summary {
    let count = |verdict| findings.iter().filter(|finding| finding.verdict == verdict).count();
    Summary {
        probes: probes.len(),
        matched: probes.iter().filter(|probe| probe.matched).count(),
        vulnerable: count(Verdict::Vulnerable),
        unexpected_denial: count(Verdict::UnexpectedDenial),
        unexpected_status: count(Verdict::UnexpectedStatus),
        inconclusive: count(Verdict::Inconclusive),
        unmeasured_boundaries: conclusion.undecided_boundaries + conclusion.unproven.len(),
        accepted_unproven: conclusion.accepted.len(),
    }
}

fn diff(findings: &[Finding], comparison: Option<&Comparison>) -> Diff {
    let present =
        |state| findings.iter().filter(|finding| finding.diff == state).map(|finding| finding.id.clone()).collect();
    let gone = |fate| {
        let gone = comparison.iter().flat_map(|comparison| &comparison.gone);
        gone.filter(|finding| finding.fate == fate).map(|finding| finding.id.clone()).collect()
    };
    Diff {
        new: present(DiffState::New),
        unchanged: present(DiffState::Unchanged),
        escalated: present(DiffState::Escalated),
        resolved: gone(Resolution::Resolved),
        not_measured: gone(Resolution::NotMeasured),
        redeclared: gone(Resolution::Redeclared),
    }
}

/// The base URLs besides the target's that a run's checks and steps were sent to.
pub fn other_origins(declaration: &Declaration, evidence: &Evidence, target: &str) -> Vec<String> {
    let checks = declaration.checks_and_teardowns();
    let senders = checks.flat_map(|check| check.expect.keys().map(move |name| (check, name)));
    let sent = senders.filter(|(check, name)| evidence.answer(&check.id, name).last.was_sent());
    declaration.origins_of(sent.map(|(check, name)| (&check.request, name)), target)
}
