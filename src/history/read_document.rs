//! Builds the run document from what the ledger holds of a run.

use foldhash::HashSet;

use super::document::{Diff, LivenessReport, Probe, RunDocument, SCHEMA_VERSION, Summary};
use super::events;
use super::runs::Run;
use crate::error::Result;
use crate::judge::{
    self, Comparison, Conclusion, DiffState, Evidence, Finding, IdentityStatus, Liveness, Resolution, Verdict,
};
use crate::ledger::{Ledger, RunState};
use crate::suite::{Declaration, Selection};
use crate::text::Name;

const INTERPRETATION: &str = "A finding means that the target differed from your declaration, not that the declaration is right. \
    A match is agreement for one request, not proof of enforcement; a marker shows data flow, not entitlement.";

pub fn document(ledger: &Ledger, run: Run) -> Result<RunDocument> {
    let (declaration, evidence) = (events::declaration(ledger, &run)?, events::evidence(ledger, &run)?);
    document_from(ledger, run, declaration, &evidence)
}

/// Takes the declaration and the evidence from a caller that already has them, since they are slow to read.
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

/// Returns the base URLs, besides the target's, that received a run's checks and steps.
pub fn other_origins(declaration: &Declaration, evidence: &Evidence, target: &str) -> Vec<String> {
    let checks = declaration.checks_and_teardowns();
    let senders = checks.flat_map(|check| check.expect.keys().map(move |name| (check, name)));
    let sent = senders.filter(|(check, name)| evidence.answer(&check.id, name).last.was_sent());
    declaration.origins_of(sent.map(|(check, name)| (&check.request, name)), target)
}
