//! Compares the findings, the access and the declarations of any two runs, for `veridor diff`.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;

use super::drift::{self, Before, Drift};
use super::events;
use super::recorded_comparison::compare_recorded;
use super::run_reference::Reference;
use super::runs::{Run, RunFilter};
use super::suite_diff::{Edit, edits};
use crate::cell::Cell;
use crate::error::{Error, Result};
use crate::judge::{self, Baseline, Comparison, DiffState, Finding, Grade, Resolution, Rule, Verdict};
use crate::ledger::{Ledger, RunState, Verb};
use crate::suite::Declaration;

#[derive(Serialize)]
pub struct RunDiff {
    pub before: Run,
    pub after: Run,
    /// This is `None` if either run is a map or was killed, since those have no findings.
    pub findings: Option<Vec<DiffedFinding>>,
    #[serde(flatten)]
    pub access: Drift,
    pub declaration: Vec<Edit>,
}

#[derive(Serialize)]
pub struct DiffedFinding {
    pub diff: FindingState,
    pub id: String,
    #[serde(flatten)]
    pub cell: Cell,
    pub rule: Rule,
    pub verdict: Verdict,
    pub evidence_grade: Grade,
    pub message: String,
    /// This is false if the earlier run did not measure the cell, so that a new finding may have existed already.
    pub measured_before: bool,
}

/// These are the same states that a run gives its findings against a baseline.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum FindingState {
    Present(DiffState),
    Gone(Resolution),
}

impl FindingState {
    pub fn is_worse(self) -> bool {
        matches!(self, Self::Present(DiffState::New | DiffState::Escalated))
    }
}

impl fmt::Display for FindingState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Present(state) => state.fmt(f),
            Self::Gone(fate) => fate.fmt(f),
        }
    }
}

impl RunDiff {
    pub fn between(ledger: &Ledger, before: &Reference, after: &Reference, scope: &RunFilter<'_>) -> Result<Self> {
        let (before, after) = two_runs(ledger, before, after, scope)?;
        let declared = |run: &Run| {
            events::declaration(ledger, run).map(|mut declaration: Declaration| {
                declaration.forget_positions();
                declaration
            })
        };
        let (old, new) = (declared(&before)?, declared(&after)?);
        let access = drift::against(ledger, after.clone(), Before::Exactly(before.clone()))?;
        let was_judged = |run: &Run| run.verb == Verb::Run && run.state != RunState::Incomplete;
        let declaration = edits(&old, &new, &judge::loosenings(&old, &new));
        let mut findings = None;
        if was_judged(&before) && was_judged(&after) {
            let baseline = Baseline {
                run_id: before.run_id.clone(),
                declaration: old,
                findings: events::records(ledger, &before)?,
            };
            let (present, comparison) = compare_recorded(ledger, &after, &new, &baseline)?;
            findings = Some(diffed_findings(&baseline.findings, &present, &comparison, &access));
        }
        Ok(Self { findings, declaration, access, before, after })
    }
}

/// If a reference fits several runs, `after` prefers a run to a map, and `before` the run that is most like `after`.
fn two_runs(ledger: &Ledger, before: &Reference, after: &Reference, scope: &RunFilter<'_>) -> Result<(Run, Run)> {
    let with_findings = match after {
        Reference::Latest(_) => None,
        named => named.find(ledger, &RunFilter { verbs: &[Verb::Run], ..scope.clone() }, |_| true)?,
    };
    let after = with_findings.map_or_else(|| after.resolve(ledger, scope), Ok)?;
    let before = before.resolve_like(&after, ledger, scope)?;
    if before.run_id == after.run_id {
        return Err(Error::new(
            format!("both name {} {}, so there is nothing to compare", after.verb, after.run_id),
            "`veridor log` lists the runs",
        ));
    }
    Ok((before, after))
}

fn diffed_findings(
    before: &[Finding],
    after: &[Finding],
    comparison: &Comparison,
    access: &Drift,
) -> Vec<DiffedFinding> {
    let late = access.histories.iter().flat_map(|history| &history.late).map(|cell| (&cell.subject, &cell.identity));
    let undecided = before.iter().filter(|finding| finding.verdict == Verdict::Inconclusive);
    let unmeasured_before: HashSet<_> =
        late.chain(undecided.map(|finding| (&finding.cell.subject, &finding.cell.identity))).collect();
    let diffed = |diff: FindingState, finding: &Finding| DiffedFinding {
        diff,
        id: finding.id.clone(),
        cell: finding.cell.clone(),
        rule: finding.rule,
        verdict: finding.verdict,
        evidence_grade: finding.evidence_grade,
        message: finding.message.clone(),
        measured_before: !unmeasured_before.contains(&(&finding.cell.subject, &finding.cell.identity)),
    };
    let earlier: HashMap<&String, &Finding> = before.iter().map(|finding| (&finding.id, finding)).collect();
    let present = after.iter().map(|finding| diffed(FindingState::Present(finding.diff), finding));
    let gone = comparison.gone.iter().map(|gone| diffed(FindingState::Gone(gone.fate), earlier[&gone.id]));
    present.chain(gone).collect()
}
