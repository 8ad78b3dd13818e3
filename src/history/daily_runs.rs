//! Chooses the run that stands for each day.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::runs::{Run, RunFilter};
use crate::error::Result;
use crate::exit::Exit;
use crate::ledger::{Ledger, named_params};

/// Returns up to `limit` runs, newest first: the newest of all, and the gravest of each day. That is the run with the
/// most `vulnerable` findings, and among equals the last of those that measured the most.
pub fn daily_runs(ledger: &Ledger, scope: &RunFilter<'_>, limit: usize) -> Result<Vec<Run>> {
    let runs = scope.find(ledger, usize::MAX, |_| true)?;
    let days: Vec<&[Run]> = runs.chunk_by(|a, b| a.day() == b.day()).take(limit).collect();
    let numbers = serde_json::json!(Vec::from_iter(days.iter().copied().flatten().map(|run| run.number))).to_string();
    let sql = include_str!("../../queries/internal/gravity_of_runs.sql");
    let rows = ledger.all(sql, named_params! {":runs": numbers}, |row| {
        Ok((row.get(0)?, (row.get::<_, Option<u8>>(1)?.and_then(Exit::from_repr), row.get(2)?, row.get(3)?)))
    })?;
    let outcomes: HashMap<i64, (Option<Exit>, usize, usize)> = rows.into_iter().collect();
    let gravity = |run: &&Run| {
        let (exit, vulnerable, inconclusive) = outcomes[&run.number];
        let has_measured = matches!(exit, Some(Exit::Passed | Exit::Failed));
        (vulnerable, has_measured, run.is_whole_and_finished(), Reverse(inconclusive), run.started_ms)
    };
    let gravest = days.iter().filter_map(|of_day| of_day.iter().max_by_key(gravity));
    let mut chosen: Vec<Run> = runs.first().into_iter().chain(gravest).cloned().collect();
    chosen.dedup_by_key(|run| run.number);
    chosen.truncate(limit);
    Ok(chosen)
}
