//! Finds runs. History is ordered by when a run started, not by when it reached the ledger.

use std::fmt;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::ledger::{Ledger, Row, RowResult, RunState, Verb, named_params, word_column};

#[derive(Clone, Debug, Serialize)]
pub struct Run {
    /// The run's number in this ledger. Another ledger may give it another number.
    #[serde(skip)]
    pub number: i64,
    pub run_id: String,
    #[serde(skip)]
    pub started_ms: i64,
    pub verb: Verb,
    #[serde(flatten)]
    pub history: HistoryKey,
    pub base_url: String,
    pub started_at: String,
    pub finished_at: Option<String>,
    pub state: RunState,
    pub git_commit: Option<String>,
    pub label: Option<String>,
    pub partial: bool,
    pub version: String,
    pub seal: Option<String>,
}

/// Runs are compared only within one history, so that interleaved pull requests invent no changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct HistoryKey {
    pub suite: String,
    pub environment: String,
    pub branch: Option<String>,
}

impl fmt::Display for HistoryKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "suite {}, environment {}", self.suite, self.environment)?;
        self.branch.iter().try_for_each(|branch| write!(f, ", branch {branch}"))
    }
}

/// A point in history. The run id orders the runs that started in the same millisecond.
#[derive(Clone, Debug)]
pub struct Point {
    pub ms: i64,
    pub run_id: String,
}

impl Point {
    /// Returns the point after every run that started in that millisecond or before.
    pub fn at(ms: i64) -> Self {
        Self { ms, run_id: char::MAX.to_string() }
    }
}

impl Run {
    pub fn point(&self) -> Point {
        Point { ms: self.started_ms, run_id: self.run_id.clone() }
    }

    /// Returns the day on which the run started, in UTC.
    pub fn day(&self) -> chrono::NaiveDate {
        chrono::DateTime::from_timestamp_millis(self.started_ms).unwrap_or_default().date_naive()
    }

    pub fn is_whole_and_finished(&self) -> bool {
        self.state == RunState::Finished && !self.partial
    }

    fn from_row(row: &Row<'_>) -> RowResult<Self> {
        Ok(Self {
            number: row.get(0)?,
            run_id: row.get(1)?,
            started_ms: row.get(2)?,
            verb: word_column(row, 3)?,
            history: HistoryKey { suite: row.get(4)?, environment: row.get(5)?, branch: row.get(11)? },
            base_url: row.get(6)?,
            started_at: row.get(7)?,
            finished_at: row.get(8)?,
            state: word_column(row, 9)?,
            git_commit: row.get(10)?,
            label: row.get(12)?,
            partial: row.get(13)?,
            version: row.get(14)?,
            seal: row.get(15)?,
        })
    }
}

#[derive(Clone)]
pub struct RunFilter<'f> {
    pub verbs: &'f [Verb],
    pub id_prefix: Option<&'f str>,
    pub suite: Option<&'f str>,
    pub environment: Option<&'f str>,
    /// `Some(None)` asks for runs with no branch.
    pub branch: Option<Option<&'f str>>,
    pub after: Point,
    pub until: Point,
}

impl<'f> RunFilter<'f> {
    pub fn of(verbs: &'f [Verb]) -> Self {
        Self {
            verbs,
            id_prefix: None,
            suite: None,
            environment: None,
            branch: None,
            after: Point::at(i64::MIN),
            until: Point::at(i64::MAX),
        }
    }

    pub fn in_history(self, key: &'f HistoryKey) -> Self {
        Self {
            suite: Some(&key.suite),
            environment: Some(&key.environment),
            branch: Some(key.branch.as_deref()),
            ..self
        }
    }

    /// Returns the newest run first, and stops reading once it has found `limit` runs.
    pub fn find(&self, ledger: &Ledger, limit: usize, wanted: impl Fn(&Run) -> bool) -> Result<Vec<Run>> {
        let verbs = serde_json::json!(self.verbs).to_string();
        let parameters = named_params! {
            ":after_ms": self.after.ms, ":after_id": self.after.run_id,
            ":until_ms": self.until.ms, ":until_id": self.until.run_id,
            ":verbs": verbs, ":id_prefix": self.id_prefix, ":suite": self.suite, ":environment": self.environment,
            ":on_branch": self.branch.is_some(), ":branch": self.branch.flatten(),
        };
        let mut runs = Vec::new();
        ledger.each_until(include_str!("../../queries/internal/find_runs.sql"), parameters, |row| {
            runs.extend(Some(Run::from_row(row)?).filter(&wanted));
            Ok(if runs.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(runs)
    }

    pub fn newest(&self, ledger: &Ledger, wanted: impl Fn(&Run) -> bool) -> Result<Option<Run>> {
        Ok(self.find(ledger, 1, wanted)?.pop())
    }
}
