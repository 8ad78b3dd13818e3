//! Chooses the histories that a drift request reports, and the runs of each.

use std::collections::{BTreeMap, HashSet};

use crate::error::Result;
use crate::history::run_reference::Reference;
use crate::history::runs::{HistoryKey, Point, Run, RunFilter};
use crate::history::time_spec::{Bound, TimeSpec, check_order};
use crate::ledger::{Ledger, Verb};

/// More than one run is kept at each end, so that an outage or a partial run there hides no change.
const RUNS_AT_EACH_END: usize = 10;

pub struct DriftRequest<'r> {
    pub since: TimeSpec,
    pub until: Option<TimeSpec>,
    /// The histories to choose from.
    pub among: RunFilter<'r>,
}

pub struct Period {
    pub key: HistoryKey,
    /// The oldest run comes first.
    pub runs: Vec<Run>,
    /// The earlier measurements are those of this history, up to `start`.
    pub before_from: HistoryKey,
    pub start: Point,
}

impl Period {
    /// Keeps the first and the last runs of each verb, and returns how many runs it dropped.
    pub fn keep_only_the_ends(&mut self) -> usize {
        let mut dropped = HashSet::new();
        for verb in Verb::PROBING {
            let of_verb = self.runs.iter().filter(|run| run.verb == *verb).map(|run| run.number);
            dropped.extend(Vec::from_iter(of_verb.skip(RUNS_AT_EACH_END)).into_iter().rev().skip(RUNS_AT_EACH_END));
        }
        self.runs.retain(|run| !dropped.contains(&run.number));
        dropped.len()
    }
}

/// Returns the periods to report, and the histories that have runs in the same time but were not chosen.
pub fn choose(ledger: &Ledger, request: &DriftRequest<'_>) -> Result<(Vec<Period>, Vec<HistoryKey>)> {
    let asked = request.among.clone();
    let end = request.until.as_ref().map(|until| until.as_end(ledger, &asked)).transpose()?;
    let until = end.as_ref().map_or(Point::at(i64::MAX), |end| end.point.clone());
    let start = start(ledger, &request.since, &asked)?;
    let (first, last) = (start.run.as_ref(), end.as_ref().and_then(|end| end.run.as_ref()));

    // A named run also chooses the environment, because two hosts can differ although nothing has changed.
    let named = last.or(first).map(|run| &run.history);
    let mut chosen = RunFilter {
        suite: asked.suite.or(first.or(last).map(|run| &*run.history.suite)),
        environment: asked.environment.or(named.map(|key| &*key.environment)),
        branch: asked.branch.or(last.map(|run| run.history.branch.as_deref())),
        until: until.clone(),
        ..asked.clone()
    };
    let in_time = RunFilter { after: start.point.clone(), until, ..RunFilter::of(Verb::PROBING) };
    let mut runs = in_time.find(ledger, usize::MAX, |_| true)?;
    let in_any_environment = RunFilter { environment: asked.environment, ..chosen.clone() };
    let newest = runs.iter().find(|run| is_chosen(&in_any_environment, &run.history)).map(|run| run.history.clone());
    chosen.branch = chosen.branch.or(newest.as_ref().map(|key| key.branch.as_deref()));
    // Another branch is compared wherever it ran, as a pull request is in its preview environment.
    let is_another_branch =
        first.is_some_and(|first| chosen.branch.is_some_and(|branch| branch != first.history.branch.as_deref()));
    if is_another_branch && !runs.iter().any(|run| is_chosen(&chosen, &run.history)) {
        chosen.environment = asked.environment;
    }
    // A pull request's last run may be older than the run of main that it is compared with.
    if first.is_some_and(|first| !is_chosen(&chosen, &first.history)) && newest.is_none() {
        runs.extend(chosen.newest(ledger, |_| true)?);
    } else {
        check_order(&start.point, &in_time.until)?;
    }

    let mut by_history: BTreeMap<HistoryKey, Vec<Run>> = BTreeMap::new();
    for run in runs.into_iter().rev() {
        by_history.entry(run.history.clone()).or_default().push(run);
    }
    let (reported, others): (Vec<_>, Vec<_>) = by_history.into_iter().partition(|(key, _)| is_chosen(&chosen, key));
    let period = |(key, runs): (HistoryKey, Vec<Run>)| Period {
        before_from: first.map_or(&key, |run| &run.history).clone(),
        key,
        runs,
        start: start.point.clone(),
    };
    Ok((reported.into_iter().map(period).collect(), others.into_iter().map(|(key, _)| key).collect()))
}

fn is_chosen(chosen: &RunFilter<'_>, key: &HistoryKey) -> bool {
    chosen.suite.is_none_or(|suite| suite == key.suite)
        && chosen.environment.is_none_or(|environment| environment == key.environment)
        && chosen.branch.is_none_or(|branch| branch == key.branch.as_deref())
}

/// A branch or a commit may have runs in several suites and environments. This prefers the run with the same
/// suite and environment as the newest run, and otherwise takes any run of the suite.
fn start(ledger: &Ledger, since: &TimeSpec, asked: &RunFilter<'_>) -> Result<Bound> {
    let since = &since.understood(ledger, asked)?;
    let TimeSpec::Run(reference @ (Reference::Branch(_) | Reference::Commit(_))) = since else {
        return since.as_start(ledger, asked);
    };
    let any_branch = RunFilter { branch: None, environment: None, ..asked.clone() };
    if let Some(newest) = asked.newest(ledger, |_| true)? {
        let alike = RunFilter { branch: None, ..any_branch.clone().in_history(&newest.history) };
        if reference.find(ledger, &alike, |_| true)?.is_some() {
            return since.as_start(ledger, &alike);
        }
    }
    since.as_start(ledger, &any_branch)
}
