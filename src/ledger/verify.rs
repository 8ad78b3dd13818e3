//! Checks that the ledger holds what was appended to it, and nothing else.

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::Connection;

use super::error::failure;
use super::snapshot::{ReadError, Snapshot};
use super::{Ledger, RowResult, Tally, open};
use crate::error::Result;

pub enum Verification {
    Sound(Tally),
    /// The text describes the first fault that was found.
    Damaged(String),
}

impl Ledger {
    pub fn verify(path: &Path) -> Result<Verification> {
        let (ledger, second_connection) = match (Self::open(path), open::for_reading(path)) {
            (Ok(ledger), Ok(second_connection)) => (ledger, second_connection),
            (Err(error), _) | (_, Err(error)) if open::is_corrupt(path) => {
                return Ok(Verification::Damaged(error.cause));
            }
            (Err(error), _) | (_, Err(error)) => return Err(error),
        };
        // SQLite's integrity check takes about as long as checking the chains, so the two run in parallel.
        let (chains, integrity) = std::thread::scope(|scope| {
            let integrity = scope.spawn(move || check_integrity(&second_connection));
            (check_chains(&ledger.connection), integrity.join().expect("a panic ends the process"))
        });
        match integrity.and(chains) {
            Ok(tally) => Ok(Verification::Sound(tally)),
            Err(ReadError::Damaged(fault)) => Ok(Verification::Damaged(fault)),
            Err(ReadError::Unreadable(error)) => Err(failure(path, &error)),
            Err(ReadError::Receiver(error)) => Err(error),
        }
    }
}

fn check_integrity(connection: &Connection) -> std::result::Result<(), ReadError> {
    match connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0))? {
        report if report == "ok" => Ok(()),
        report => Err(ReadError::Damaged(format!("SQLite's integrity check reports: {report}"))),
    }
}

fn check_chains(connection: &Connection) -> std::result::Result<Tally, ReadError> {
    let mut snapshot = Snapshot::of(connection)?;
    let runs = snapshot.runs()?;
    runs.iter().try_for_each(|run| snapshot.stream_run(run, &mut |_| Ok(())))?;
    snapshot.check_nothing_is_missing(&runs)?;
    check_schema(&snapshot.transaction)?;
    Ok(Tally { runs: runs.len(), events: runs.iter().map(|run| run.events as usize).sum() })
}

/// Checks the views, indexes and triggers, since a changed view would misreport sound events. Objects that the user
/// added are ignored.
fn check_schema(connection: &Connection) -> std::result::Result<(), ReadError> {
    let definitions = |connection: &Connection| {
        let mut select = connection
            .prepare("SELECT type || ' ' || name, sql FROM sqlite_schema WHERE type <> 'table' AND sql NOT NULL")?;
        select.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<RowResult<BTreeMap<String, String>>>()
    };
    let found = definitions(connection)?;
    match definitions(&open::blank_like(connection)?)?.into_iter().find(|(name, sql)| found.get(name) != Some(sql)) {
        Some((name, _)) => Err(ReadError::Damaged(format!(
            "the {name} was dropped or changed; the events are sound, so import them into a new ledger"
        ))),
        None => Ok(()),
    }
}
