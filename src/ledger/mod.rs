//! The SQLite file that holds all runs. No other module touches SQLite, and this one never sees a body or a secret.

mod appender;
mod chain;
mod error;
mod event;
mod open;
mod record;
mod route;
mod run;
mod snapshot;
mod tables;
mod transfer;
mod user_sql;
mod verify;
mod writer;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

pub use error::RowResult;
pub use event::{ProbeEvent, ResendReason, Role, json_column, optional_word_column, word_column};
pub use open::files_of;
pub use record::{Attachment, Event, Kind, Record};
pub use route::{Route, Skip};
pub use run::{IdentitySummary, PlanSummary, RunState, Start, Verb};
pub use rusqlite::types::{ToSql, Value, ValueRef};
pub use rusqlite::{Row, named_params};
pub use transfer::{Imported, import};
pub use user_sql::{Query, RowSink, VIEWS, described_parameters, optional_parameters};
pub use verify::Verification;
pub use writer::RunWriter;

use crate::error::Result;
use crate::text::counted;
use error::failure;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub runs: usize,
    pub events: usize,
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in {}", counted(self.events, "event"), counted(self.runs, "run"))
    }
}

/// A connection for reading. Runs are appended through a `RunWriter`.
pub struct Ledger {
    connection: Connection,
    path: PathBuf,
}

impl Ledger {
    /// Opens an existing ledger. A missing file is an error, and is not created.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { connection: open::for_reading(path)?, path: path.to_owned() })
    }

    pub fn close(self) -> PathBuf {
        self.path
    }

    /// Streams the rows of one of the queries in `queries/internal/`, until `visit` returns `Break`.
    pub fn each_until(
        &self,
        sql: &str,
        parameters: &[(&str, &dyn ToSql)],
        mut visit: impl FnMut(&Row<'_>) -> RowResult<ControlFlow<()>>,
    ) -> Result<()> {
        let mut read = || {
            let mut statement = self.connection.prepare_cached(sql)?;
            let mut rows = statement.query(parameters)?;
            while let Some(row) = rows.next()? {
                if visit(row)?.is_break() {
                    break;
                }
            }
            Ok(())
        };
        read().map_err(|error| failure(&self.path, &error))
    }

    pub fn each(
        &self,
        sql: &str,
        parameters: &[(&str, &dyn ToSql)],
        mut visit: impl FnMut(&Row<'_>) -> RowResult<()>,
    ) -> Result<()> {
        self.each_until(sql, parameters, |row| visit(row).map(ControlFlow::Continue))
    }

    pub fn one<T>(
        &self,
        sql: &str,
        parameters: &[(&str, &dyn ToSql)],
        read: impl FnOnce(&Row<'_>) -> RowResult<T>,
    ) -> Result<T> {
        let found = self.connection.prepare_cached(sql).and_then(|mut statement| statement.query_row(parameters, read));
        found.map_err(|error| failure(&self.path, &error))
    }

    pub fn all<T>(
        &self,
        sql: &str,
        parameters: &[(&str, &dyn ToSql)],
        mut read: impl FnMut(&Row<'_>) -> RowResult<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.each(sql, parameters, |row| read(row).map(|item| items.push(item)))?;
        Ok(items)
    }
}
