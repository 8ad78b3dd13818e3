//! Summarizes a ledger for the viewer: its histories, how each run ended, and how long each finding lasted.

use super::runs::{HistoryKey, Run};
use crate::error::Result;
use crate::exit::Exit;
use crate::judge::Resolution;
use crate::ledger::{Ledger, RowResult, Verb, named_params, word_column};

/// The runs of one verb in one history. They have the same cells, unless the suite was edited.
#[derive(Clone)]
pub struct HistoryOverview {
    pub key: HistoryKey,
    pub verb: Verb,
    pub runs: usize,
    /// How many of the ledger's newest runs belong to this history.
    pub recent_runs: usize,
}

/// The history with the newest run comes first.
pub fn histories(ledger: &Ledger) -> Result<Vec<HistoryOverview>> {
    ledger.all(include_str!("../../queries/internal/histories.sql"), &[], |row| {
        Ok(HistoryOverview {
            key: HistoryKey { suite: row.get(0)?, environment: row.get(1)?, branch: row.get(2)? },
            verb: word_column(row, 3)?,
            runs: row.get(4)?,
            recent_runs: row.get(5)?,
        })
    })
}

pub struct RunOutcome {
    pub exit: Option<Exit>,
    pub findings: usize,
    pub inconclusive: usize,
    /// Some refusal is unproven, liveness proofs were turned off, or a mutation may have left out operators.
    pub has_doubts: bool,
    /// The run is one pass of a tier 2 mutation, and has no score of its own.
    pub is_observation: bool,
}

impl RunOutcome {
    pub fn of(ledger: &Ledger, run: &Run) -> Result<Self> {
        ledger.one(
            include_str!("../../queries/internal/outcome_of_run.sql"),
            named_params! {":run": run.number},
            |row| {
                Ok(Self {
                    exit: row.get::<_, Option<u8>>(0)?.and_then(Exit::from_repr),
                    findings: row.get(1)?,
                    inconclusive: row.get(2)?,
                    has_doubts: row.get(3)?,
                    is_observation: row.get(4)?,
                })
            },
        )
    }
}

/// A row of the view `finding_periods`.
pub struct FindingPeriod {
    pub finding_id: String,
    pub subject: String,
    pub identity: String,
    pub verdict: String,
    pub evidence_grade: String,
    pub waived: bool,
    pub outcome: String,
    pub runs: usize,
    pub first: RunRef,
    pub last_run: String,
    pub last_seen_at: String,
    pub ended: Option<RunRef>,
}

impl FindingPeriod {
    /// Whether the finding had begun by this run of its history, and neither it nor an earlier run had ended it.
    pub fn is_open_after(&self, run: &Run) -> bool {
        let is_by_then = |other: &RunRef| (&other.at, &other.run_id) <= (&run.started_at, &run.run_id);
        is_by_then(&self.first) && !self.ended.as_ref().is_some_and(is_by_then)
    }

    pub fn was_resolved(&self) -> bool {
        self.outcome == Resolution::Resolved.to_string()
    }
}

pub struct RunRef {
    pub run_id: String,
    pub commit: Option<String>,
    pub at: String,
}

pub fn finding_periods(ledger: &Ledger, history: &HistoryKey) -> Result<Vec<FindingPeriod>> {
    let parameters =
        named_params! {":suite": history.suite, ":environment": history.environment, ":branch": history.branch};
    ledger.all(include_str!("../../queries/internal/finding_periods.sql"), parameters, |row| {
        let run_ref = |from: usize| {
            RowResult::Ok(RunRef { run_id: row.get(from)?, commit: row.get(from + 1)?, at: row.get(from + 2)? })
        };
        Ok(FindingPeriod {
            finding_id: row.get(0)?,
            subject: row.get(1)?,
            identity: row.get(2)?,
            verdict: row.get(3)?,
            evidence_grade: row.get(4)?,
            waived: row.get(5)?,
            outcome: row.get(6)?,
            runs: row.get(7)?,
            first: run_ref(8)?,
            last_run: row.get(11)?,
            last_seen_at: row.get(12)?,
            ended: row.get::<_, Option<String>>(13)?.map(|_| run_ref(13)).transpose()?,
        })
    })
}
