//! Dates a new run's findings. The view behind `finding_periods` decides when each one began.

use std::collections::HashMap;

use super::events;
use super::recorded_comparison::compare_recorded;
use super::runs::{Run, RunFilter};
use crate::error::Result;
use crate::judge::{Baseline, Finding, FirstSeen, Resolution, Verdict};
use crate::ledger::{Ledger, RunState, json_column, named_params};

/// A finding continues its open period. If its history says nothing of it, as on a new branch, it keeps the baseline's
/// date. Otherwise it begins in this run.
pub fn date_findings(ledger: &Ledger, run: &Run, findings: &mut [Finding], baseline: Option<&Baseline>) -> Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    let with_inconclusive = findings.iter().any(|finding| finding.verdict == Verdict::Inconclusive);
    let mut dates = starts_of_open_periods(ledger, run, with_inconclusive)?;
    if let Some(baseline) = baseline {
        let undated = findings.iter().map(|finding| &*finding.id).filter(|id| !dates.contains_key(*id));
        let inherited = dates_from_baseline(ledger, run, baseline, undated)?;
        dates.extend(inherited);
    }
    let now = FirstSeen { run_id: run.run_id.clone(), at: run.started_at.clone(), git_commit: run.git_commit.clone() };
    for finding in findings {
        finding.first_seen = Some(dates.get(&finding.id).unwrap_or(&now).clone());
    }
    Ok(())
}

fn starts_of_open_periods(ledger: &Ledger, run: &Run, with_inconclusive: bool) -> Result<HashMap<String, FirstSeen>> {
    let parameters = named_params! {
        ":suite": run.history.suite, ":environment": run.history.environment, ":branch": run.history.branch,
        ":verb": run.verb.to_string(), ":ms": run.started_ms, ":run_id": run.run_id,
        ":with_inconclusive": with_inconclusive,
    };
    let starts = ledger.all(include_str!("../../queries/internal/open_finding_starts.sql"), parameters, |row| {
        let first_run = FirstSeen { run_id: row.get(1)?, at: row.get(2)?, git_commit: row.get(3)? };
        Ok((row.get(0)?, json_column::<Option<FirstSeen>>(row, 4)?.unwrap_or(first_run)))
    })?;
    Ok(starts.into_iter().collect())
}

/// Returns the baseline's date for each of these findings that no earlier run of the history shows to have ended.
fn dates_from_baseline<'f>(
    ledger: &Ledger,
    run: &Run,
    baseline: &Baseline,
    ids: impl Iterator<Item = &'f str>,
) -> Result<HashMap<String, FirstSeen>> {
    let known: HashMap<&str, &FirstSeen> =
        baseline.findings.iter().filter_map(|finding| Some((&*finding.id, finding.first_seen.as_ref()?))).collect();
    let mut dates: HashMap<String, FirstSeen> =
        ids.filter_map(|id| Some((id.to_owned(), (*known.get(id)?).clone()))).collect();
    if dates.is_empty() {
        return Ok(dates);
    }
    let verbs = [run.verb];
    let history = RunFilter { until: run.point(), ..RunFilter::of(&verbs).in_history(&run.history) };
    for earlier in history.find(ledger, usize::MAX, |earlier| earlier.state == RunState::Finished)? {
        let (_, comparison) = compare_recorded(ledger, &earlier, &events::declaration(ledger, &earlier)?, baseline)?;
        for ended in comparison.gone.iter().filter(|gone| gone.fate != Resolution::NotMeasured) {
            dates.remove(&ended.id);
        }
        if dates.is_empty() {
            break;
        }
    }
    Ok(dates)
}
