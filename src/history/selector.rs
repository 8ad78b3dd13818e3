//! Chooses runs by `--since`, `--until`, `--suite`, `--env` and `--branch`, and lists them for `veridor log`.

use super::runs::{Run, RunFilter};
use super::time_spec::{Bound, TimeSpec, check_order};
use crate::error::{Error, Result};
use crate::ledger::{Ledger, RowSink, Value, Verb};

#[derive(Default)]
pub struct Selector {
    pub since: Option<TimeSpec>,
    pub until: Option<TimeSpec>,
    pub suite: Option<String>,
    pub environment: Option<String>,
    pub branch: Option<String>,
}

impl Selector {
    /// Rejects a name that no run has, since a misspelling would look like a period in which nothing happened.
    pub fn filter<'f>(&'f self, ledger: &Ledger, verbs: &'f [Verb]) -> Result<RunFilter<'f>> {
        let any_branch = RunFilter {
            suite: self.suite.as_deref(),
            environment: self.environment.as_deref(),
            ..RunFilter::of(verbs)
        };
        let mut filter = RunFilter { branch: self.branch.as_deref().map(Some), ..any_branch.clone() };
        let is_narrowed = filter.suite.is_some() || filter.environment.is_some() || filter.branch.is_some();
        if is_narrowed && filter.newest(ledger, |_| true)?.is_none() {
            return Err(Error::new(
                "no run in the ledger has that suite, environment and branch",
                "`veridor log` lists the runs with their suite, environment and branch",
            ));
        }
        let scope_of = |when: &TimeSpec| if when.is_latest() { filter.clone() } else { any_branch.clone() };
        let after = self.since.as_ref().map(|since| since.as_start(ledger, &scope_of(since))).transpose()?;
        let until = self.until.as_ref().map(|until| until.as_end(ledger, &scope_of(until))).transpose()?;
        filter.after = after.map_or(filter.after, |bound| bound.point);
        filter.until = until.map_or(filter.until, |bound| bound.point);
        check_order(&filter.after, &filter.until)?;
        Ok(filter)
    }
}

impl RunFilter<'_> {
    /// Returns the run that `at` names, or else the newest whole run at that time.
    pub fn as_it_stood(&self, ledger: &Ledger, at: Bound) -> Result<Option<Run>> {
        match at.run {
            Some(run) => Ok(Some(run)),
            None => Self { until: at.point, ..self.clone() }.newest(ledger, Run::is_whole_and_finished),
        }
    }
}

/// Writes the rows of `veridor log`. Without a limit, it lists every run.
pub fn log(
    ledger: Ledger,
    selector: &Selector,
    verb: Option<Verb>,
    limit: Option<u32>,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let scope = selector.filter(&ledger, Verb::ALL)?;
    let parameters: [(&str, Value); 9] = [
        ("after_ms", scope.after.ms.into()),
        ("after_id", scope.after.run_id.into()),
        ("until_ms", scope.until.ms.into()),
        ("until_id", scope.until.run_id.into()),
        ("verb", verb.map(|verb| verb.to_string()).into()),
        ("suite", selector.suite.clone().into()),
        ("environment", selector.environment.clone().into()),
        ("branch", selector.branch.clone().into()),
        ("limit", limit.map_or(-1, i64::from).into()),
    ];
    ledger.stream(include_str!("../../queries/internal/log.sql"), parameters, sink)
}
