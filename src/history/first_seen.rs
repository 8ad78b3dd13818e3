//! When each finding appeared: the first run of its present streak in this history.

use std::collections::{HashMap, HashSet};

use super::events;
use super::runs::{Run, RunFilter};
use crate::cell::Cell;
use crate::error::Result;
use crate::judge::{Finding, FirstSeen, Verdict};
use crate::ledger::{Ledger, RunState};

/// Each run passes the date on, so this bounds only a stretch of runs that did not measure the probe.
const MAX_RUNS_BACK: usize = 50;

/// Where the history says nothing, as on a new branch, the baseline's findings give the date.
pub fn date_findings(ledger: &Ledger, run: &Run, findings: &mut [Finding], baseline: &[Finding]) -> Result<()> {
    let now = FirstSeen { run_id: run.run_id.clone(), at: run.started_at.clone(), git_commit: run.git_commit.clone() };
    let mut undated: Vec<&mut Finding> = findings.iter_mut().collect();
    if undated.is_empty() {
        return Ok(());
    }
    let verbs = [run.verb];
    let earlier = RunFilter { until: run.point(), ..RunFilter::of(&verbs).in_history(&run.history) };
    for earlier in earlier.find(ledger, MAX_RUNS_BACK, |earlier| earlier.state == RunState::Finished)? {
        let then: Vec<Finding> = events::records(ledger, &earlier)?;
        let dates = dates_by_id(&then);
        let unmeasured: HashSet<&Cell> =
            then.iter().filter(|old| old.verdict == Verdict::Inconclusive).map(|old| &old.cell).collect();
        let selected: Option<HashSet<_>> = events::plan_summary(ledger, &earlier)?.selected.map(HashSet::from_iter);
        undated.retain_mut(|finding| {
            let planned = selected.as_ref().is_none_or(|selected| selected.contains(&finding.cell.subject));
            let was_clean = planned && !unmeasured.contains(&finding.cell);
            finding.first_seen = dates.get(&*finding.id).copied().or(was_clean.then_some(&now)).cloned();
            finding.first_seen.is_none()
        });
        if undated.is_empty() {
            break;
        }
    }
    let dates = dates_by_id(baseline);
    for finding in undated {
        finding.first_seen = Some(dates.get(&*finding.id).copied().unwrap_or(&now).clone());
    }
    Ok(())
}

fn dates_by_id(findings: &[Finding]) -> HashMap<&str, &FirstSeen> {
    findings.iter().filter_map(|finding| Some((&*finding.id, finding.first_seen.as_ref()?))).collect()
}
