//! Puts runs, events and documents into the tables. The caller holds the transaction.

use foldhash::HashMap;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{CachedStatement, Connection, OptionalExtension, params};
use sha2::{Digest, Sha256};

use super::RowResult;
use super::event::{COLUMNS, Content, Storage};

/// The columns that `run_index` copies from each run's first event.
pub const INDEXED: &str = "verb, suite, environment, git_branch, git_commit";

/// A cache of the ids in the `texts` table. The cache outlives a transaction, so it must be dropped if one fails.
pub type TextIds = HashMap<Box<[u8]>, i64>;

pub struct Tables<'t> {
    connection: &'t Connection,
    insert: CachedStatement<'t>,
    text_ids: &'t mut TextIds,
}

impl<'t> Tables<'t> {
    pub fn new(connection: &'t Connection, text_ids: &'t mut TextIds) -> RowResult<Self> {
        let names = COLUMNS.map(|(name, _)| name).join(", ");
        let sql = format!("INSERT INTO events ({names}, hash, id) VALUES ({}?, ?)", "?, ".repeat(COLUMNS.len()));
        Ok(Self { connection, insert: connection.prepare_cached(&sql)?, text_ids })
    }

    /// Returns the run's number in this ledger.
    pub fn add_run(&self, run_id: &str, started_at: i64) -> RowResult<i64> {
        let sql = "INSERT INTO run_index (run_id, started_at, events) VALUES (?, ?, 0) RETURNING run";
        self.connection.query_row(sql, params![run_id, started_at], |row| row.get(0))
    }

    pub fn count_events(&self, run: i64, events: i64) -> RowResult<()> {
        self.connection
            .prepare_cached("UPDATE run_index SET events = ? WHERE run = ?")?
            .execute([events, run])
            .map(drop)
    }

    /// Stores the document unless it is there already, and returns the digest by which an event refers to it.
    pub fn add_document(&self, json: &[u8]) -> RowResult<[u8; 32]> {
        let digest: [u8; 32] = Sha256::digest(json).into();
        if self.document_id(&digest).optional()?.is_none() {
            let sql = "INSERT INTO documents (sha256, json) VALUES (?, ?)";
            self.connection.execute(sql, params![digest, ToSqlOutput::Borrowed(ValueRef::Text(json))])?;
        }
        Ok(digest)
    }

    pub fn add_event(&mut self, run: i64, position: i64, content: &Content<'_>, hash: &[u8]) -> RowResult<()> {
        for (index, ((_, storage), value)) in COLUMNS.iter().zip(content).enumerate() {
            let stored = match (storage, *value) {
                (Storage::Interned, ValueRef::Text(text)) => ValueRef::Integer(self.text_id(text)?),
                (Storage::Document, ValueRef::Blob(digest)) => ValueRef::Integer(self.document_id(digest)?),
                (_, inline) => inline,
            };
            self.insert.raw_bind_parameter(index + 1, ToSqlOutput::Borrowed(stored))?;
        }
        self.insert.raw_bind_parameter(COLUMNS.len() + 1, hash)?;
        self.insert.raw_bind_parameter(COLUMNS.len() + 2, run << 32 | position)?;
        self.insert.raw_execute()?;
        if position == 0 {
            let sql = format!(
                "UPDATE run_index SET ({INDEXED}) = (SELECT {INDEXED} FROM _starts WHERE id = ?1 << 32) WHERE run = ?1"
            );
            self.connection.prepare_cached(&sql)?.execute([run])?;
        }
        Ok(())
    }

    fn text_id(&mut self, text: &[u8]) -> RowResult<i64> {
        if let Some(&id) = self.text_ids.get(text) {
            return Ok(id);
        }
        let value = || [ToSqlOutput::Borrowed(ValueRef::Text(text))];
        let known =
            self.connection.prepare_cached("SELECT id FROM texts WHERE text = ?")?.query_row(value(), |row| row.get(0));
        let id = match known.optional()? {
            Some(id) => id,
            None => self.connection.prepare_cached("INSERT INTO texts (text) VALUES (?)")?.insert(value())?,
        };
        self.text_ids.insert(text.into(), id);
        Ok(id)
    }

    fn document_id(&self, digest: &[u8]) -> RowResult<i64> {
        self.connection
            .prepare_cached("SELECT id FROM documents WHERE sha256 = ?")?
            .query_row([digest], |row| row.get(0))
    }
}
