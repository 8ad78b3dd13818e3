//! Streams stored runs out of the ledger, and checks each one against its hash chain on the way.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, Row, Transaction};
use sha2::{Digest, Sha256};

use super::RowResult;
use super::chain::Chain;
use super::event::{AT, COLUMNS, Content, DOCUMENT, Storage, starts};
use super::tables::INDEXED;
use crate::error::Error;

/// One item in a stream of runs that goes to another ledger or to an export.
pub enum Item<'i> {
    Run {
        run_id: &'i str,
        events: i64,
        last_hash: &'i [u8],
    },
    /// A document is sent once, before the first event that refers to it.
    Document(&'i [u8]),
    Event {
        content: &'i Content<'i>,
        hash: &'i [u8],
    },
}

pub type Receiver<'r> = &'r mut dyn FnMut(Item<'_>) -> crate::error::Result<()>;

pub enum ReadError {
    /// The text describes the first fault that was found.
    Damaged(String),
    Unreadable(rusqlite::Error),
    Receiver(Error),
}

impl From<rusqlite::Error> for ReadError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(rusqlite::ErrorCode::DatabaseCorrupt) => Self::Damaged(format!("SQLite reports: {error}")),
            _ => Self::Unreadable(error),
        }
    }
}

pub struct IndexedRun {
    pub run: i64,
    pub run_id: String,
    started_at: i64,
    pub events: i64,
    agrees_with_start: bool,
}

/// A read transaction, which gives a consistent view of the ledger while a run may be appending.
pub struct Snapshot<'s> {
    pub transaction: Transaction<'s>,
    texts: HashMap<i64, Vec<u8>>,
    /// The digest of each document that has been streamed, by its id. Digests are computed afresh, so that an edited
    /// document breaks the chain.
    digests: HashMap<i64, [u8; 32]>,
}

impl<'s> Snapshot<'s> {
    pub fn of(connection: &'s Connection) -> RowResult<Self> {
        let transaction = connection.unchecked_transaction()?;
        let text = |row: &Row<'_>| Ok((row.get(0)?, row.get_ref(1)?.as_bytes()?.to_vec()));
        let texts =
            transaction.prepare("SELECT id, text FROM texts")?.query_map([], text)?.collect::<RowResult<_>>()?;
        Ok(Self { transaction, texts, digests: HashMap::new() })
    }

    /// Returns every run in the index, oldest first.
    pub fn runs(&self) -> RowResult<Vec<IndexedRun>> {
        let run = |row: &Row<'_>| {
            Ok(IndexedRun {
                run: row.get(0)?,
                run_id: row.get(1)?,
                started_at: row.get(2)?,
                events: row.get(3)?,
                agrees_with_start: row.get(4)?,
            })
        };
        let sql = format!(
            "SELECT run, run_id, started_at, events, ({INDEXED}) IS (SELECT {INDEXED} FROM _starts WHERE id = run << 32)
             FROM run_index ORDER BY started_at, run_id"
        );
        self.transaction.prepare(&sql)?.query_map([], run)?.collect()
    }

    pub fn check_nothing_is_missing(&self, runs: &[IndexedRun]) -> Result<(), ReadError> {
        let (ever_started, stored): (i64, i64) = self.transaction.query_row(
            "SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'run_index'), 0),
                    (SELECT count(*) FROM events)",
            [],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )?;
        let numbers: HashSet<i64> = runs.iter().map(|run| run.run).collect();
        if let Some(gone) = (1..=ever_started).find(|number| !numbers.contains(number)) {
            return Err(ReadError::Damaged(format!(
                "run number {gone} of this ledger is missing (events.id {} onward)",
                gone << 32
            )));
        }
        let chained: i64 = runs.iter().map(|run| run.events).sum();
        if stored != chained {
            let sql = "SELECT min(id) FROM events WHERE id >> 32 NOT IN (SELECT run FROM run_index)";
            let stray: i64 = self.transaction.query_row(sql, [], |row| row.get(0))?;
            return Err(ReadError::Damaged(format!("the event with events.id {stray} belongs to no run")));
        }
        Ok(())
    }

    pub fn stream_run(&mut self, run: &IndexedRun, receive: Receiver<'_>) -> Result<(), ReadError> {
        let first = run.run << 32;
        let damaged = |position: i64, fault: &str| {
            ReadError::Damaged(format!(
                "event {position} of run {} (events.id {}) {fault}",
                run.run_id,
                first | position
            ))
        };
        let mut select = self.transaction.prepare_cached("SELECT hash FROM events WHERE id = ?")?;
        let last_hash: Vec<u8> =
            select.query_row([first + run.events - 1], |row| row.get(0)).optional()?.unwrap_or_default();
        receive(Item::Run { run_id: &run.run_id, events: run.events, last_hash: &last_hash })
            .map_err(ReadError::Receiver)?;

        let names = COLUMNS.map(|(name, _)| name).join(", ");
        let sql = format!("SELECT {names}, hash, id FROM events WHERE id >= ? AND id < ? ORDER BY id");
        let mut select = self.transaction.prepare_cached(&sql)?;
        let mut rows = select.query([first, (run.run + 1) << 32])?;
        let (mut chain, mut position) = (Chain::default(), 0);
        while let Some(row) = rows.next()? {
            if position >= run.events {
                return Err(damaged(position, "was added after the run"));
            }
            if row.get::<_, i64>(COLUMNS.len() + 1)? != first | position {
                return Err(damaged(position, "is missing"));
            }
            if let ValueRef::Integer(id) = row.get_ref(DOCUMENT)?
                && let Entry::Vacant(unsent) = self.digests.entry(id)
                && let Some(json) = document(&self.transaction, id)?
            {
                unsent.insert(Sha256::digest(&json).into());
                receive(Item::Document(&json)).map_err(ReadError::Receiver)?;
            }
            let content = content(row, &self.texts, &self.digests);
            let hash = chain.link(&content);
            if row.get_ref(COLUMNS.len())? != ValueRef::Blob(hash) {
                return Err(damaged(position, "was changed"));
            }
            if position == 0
                && !(run.agrees_with_start
                    && starts(&content, &run.run_id)
                    && content[AT] == ValueRef::Integer(run.started_at))
            {
                return Err(damaged(position, "disagrees with the index of runs"));
            }
            receive(Item::Event { content: &content, hash }).map_err(ReadError::Receiver)?;
            position += 1;
        }
        if position < run.events.max(1) { Err(damaged(position, "is missing")) } else { Ok(()) }
    }
}

fn document(connection: &Connection, id: i64) -> RowResult<Option<Vec<u8>>> {
    connection
        .query_row("SELECT json FROM documents WHERE id = ?", [id], |row| Ok(row.get_ref(0)?.as_bytes()?.to_vec()))
        .optional()
}

fn content<'r>(row: &'r Row<'_>, texts: &'r HashMap<i64, Vec<u8>>, digests: &'r HashMap<i64, [u8; 32]>) -> Content<'r> {
    std::array::from_fn(|index| match (COLUMNS[index].1, row.get_ref_unwrap(index)) {
        (Storage::Interned, stored @ ValueRef::Integer(id)) => {
            texts.get(&id).map_or(stored, |text| ValueRef::Text(text))
        }
        (Storage::Document, stored @ ValueRef::Integer(id)) => {
            digests.get(&id).map_or(stored, |digest| ValueRef::Blob(digest))
        }
        (_, stored) => stored,
    })
}
