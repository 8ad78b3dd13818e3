//! Imports runs from exports and from other ledgers. Either all the runs are added, or none is.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::jsonl;
use crate::error::{Error, Result};
use crate::ledger::error::failure;
use crate::ledger::event::{AT, Content};
use crate::ledger::snapshot::{Item, Receiver};
use crate::ledger::tables::{Tables, TextIds};
use crate::ledger::{Ledger, RowResult, open};

const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";

#[derive(Clone, Copy, Default)]
pub struct Imported {
    pub new_runs: usize,
    /// Runs of which this ledger had only the first events.
    pub extended_runs: usize,
    pub known_runs: usize,
    pub events: usize,
}

/// Verifies every source, then calls `prepare` to create the ledger's directory, and then imports the runs.
pub fn import(path: &Path, sources: &[PathBuf], prepare: impl FnOnce() -> Result<()>) -> Result<Imported> {
    let sources = sources.iter().map(|source| Source::find(source)).collect::<Result<Vec<_>>>()?;
    sources.iter().try_for_each(|source| source.stream_runs(&mut |_| Ok(())))?;
    prepare()?;

    let fail = |error| failure(path, &error);
    let mut connection = open::for_writing(path)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(fail)?;
    let mut text_ids = TextIds::default();
    let tables = Tables::new(&transaction, &mut text_ids).map_err(fail)?;
    let mut importer =
        Importer { connection: &transaction, tables, run: IncomingRun::default(), imported: Imported::default() };
    for source in &sources {
        source.stream_runs(&mut |item| match importer.receive(item).map_err(fail)? {
            Outcome::Accepted => Ok(()),
            Outcome::Conflict => Err(Error::new(
                format!(
                    "run {} in {} differs from the run of that id that is here already",
                    importer.run.run_id,
                    source.name()
                ),
                "nothing was imported; one of the two was rewritten, so compare their seals with one kept elsewhere",
            )),
        })?;
    }
    let imported = importer.imported;
    drop(importer);
    transaction.commit().map_err(fail)?;
    open::checkpoint(&connection).map_err(fail)?;
    Ok(imported)
}

/// A source is read once to verify it and once to import it. There may be thousands, so each is open only while it is
/// being read.
enum Source {
    Ledger(PathBuf),
    Export(PathBuf),
    /// A copy of what came through a pipe.
    Piped(File),
}

impl Source {
    fn find(path: &Path) -> Result<Self> {
        let find = || {
            let mut source: Box<dyn Read> =
                if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            if !path.is_file() {
                let mut copy = tempfile::tempfile()?;
                return io::copy(&mut source, &mut copy).map(|_| Self::Piped(copy));
            }
            let mut start = Vec::new();
            source.take(SQLITE_HEADER.len() as u64).read_to_end(&mut start)?;
            Ok(if start == SQLITE_HEADER { Self::Ledger(path.to_owned()) } else { Self::Export(path.to_owned()) })
        };
        find().map_err(|error| unreadable(&path.display().to_string(), &error))
    }

    fn name(&self) -> String {
        match self {
            Self::Ledger(path) | Self::Export(path) => path.display().to_string(),
            Self::Piped(_) => "the piped input".to_owned(),
        }
    }

    fn stream_runs(&self, receive: Receiver<'_>) -> Result<()> {
        let export = match self {
            Self::Ledger(path) => return Ledger::open(path)?.stream_runs(&|_| true, receive),
            Self::Export(path) => File::open(path),
            Self::Piped(copy) => copy.try_clone().and_then(|mut copy| copy.rewind().map(|()| copy)),
        };
        jsonl::stream_runs(export.map_err(|error| unreadable(&self.name(), &error))?, &self.name(), receive)
    }
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    Error::new(format!("cannot read {name}: {error}"), "name exports or ledger.db files; nothing was imported")
}

struct Importer<'i> {
    connection: &'i Connection,
    tables: Tables<'i>,
    run: IncomingRun,
    imported: Imported,
}

/// The run whose events are coming in.
#[derive(Default)]
struct IncomingRun {
    run_id: String,
    events: i64,
    position: i64,
    /// The run's number in this ledger.
    number: i64,
    /// How many of the run's events this ledger held before the import.
    stored: i64,
}

enum Outcome {
    Accepted,
    Conflict,
}

impl Importer<'_> {
    fn receive(&mut self, item: Item<'_>) -> RowResult<Outcome> {
        match item {
            Item::Run { run_id, events, .. } => {
                let mut select =
                    self.connection.prepare_cached("SELECT run, events FROM run_index WHERE run_id = ?")?;
                let (number, stored) =
                    select.query_row([run_id], |row| Ok((row.get(0)?, row.get(1)?))).optional()?.unwrap_or_default();
                self.run = IncomingRun { run_id: run_id.to_owned(), events, position: 0, number, stored };
                *match stored {
                    0 => &mut self.imported.new_runs,
                    _ if stored < events => &mut self.imported.extended_runs,
                    _ => &mut self.imported.known_runs,
                } += 1;
            }
            Item::Document(json) => _ = self.tables.add_document(json)?,
            Item::Event { content, hash } => return self.event(content, hash),
        }
        Ok(Outcome::Accepted)
    }

    fn event(&mut self, content: &Content<'_>, hash: &[u8]) -> RowResult<Outcome> {
        let run = &mut self.run;
        let position = run.position;
        run.position += 1;
        if position < run.stored {
            // Each hash covers all earlier events, so it is enough to compare the last event that both copies have.
            let is_last_shared = run.position == run.stored.min(run.events);
            let sql = "SELECT hash = ? AND (kind <> 'seal' OR ?) FROM events WHERE id = ?";
            let parameters = (hash, run.events <= run.stored, run.number << 32 | position);
            let hashes_agree = !is_last_shared || self.connection.query_row(sql, parameters, |row| row.get(0))?;
            return Ok(if hashes_agree { Outcome::Accepted } else { Outcome::Conflict });
        }
        if position == 0 {
            run.number = self.tables.add_run(&run.run_id, content[AT].as_i64()?)?;
        }
        self.tables.add_event(run.number, position, content, hash)?;
        self.imported.events += 1;
        if run.position == run.events {
            self.tables.count_events(run.number, run.events)?;
        }
        Ok(Outcome::Accepted)
    }
}
