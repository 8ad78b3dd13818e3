//! Opens a ledger of any released schema. A writer migrates the file, and a reader leaves it as it is.

use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use refinery::Target;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, OpenFlags};

use super::RowResult;
use super::error::failure;
use crate::error::{Error, Result};
use crate::fs;

const APPLICATION_ID: i64 = 0x5652_4452;
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// Four times SQLite's default. A run rewrites the same index pages in every batch, and a checkpoint copies each once.
const PAGES_BETWEEN_CHECKPOINTS: i64 = 4_000;

mod embedded {
    refinery::embed_migrations!("migrations");
}

enum Schema {
    Absent,
    Older,
    Current,
}

pub fn for_writing(path: &Path) -> Result<Connection> {
    let fail = |error| failure(path, &error);
    // SQLite would create the file readable by everyone. It gives its -wal and -shm files the mode that this one has.
    let _ = fs::private_options().create_new(true).open(path);
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let mut connection = connect(path, flags).map_err(fail)?;
    let schema = schema(&connection, path)?;
    // In WAL mode, NORMAL survives a crash of the process. The checkpoint at the seal protects against power loss.
    connection.pragma_update(None, "synchronous", "NORMAL").map_err(fail)?;
    // The triggers give each insert a journal of its own, which would otherwise spill to a file.
    connection.pragma_update(None, "temp_store", "MEMORY").map_err(fail)?;
    if !matches!(schema, Schema::Current) {
        migrate(&mut connection, path)?;
    }
    Ok(connection)
}

/// Opens the connection of a run's writer. The triggers that keep the ledger append-only give each insert a journal of
/// its own, which doubles its cost. This connection skips them, while the file keeps them for everyone else. The
/// authorizer refuses it UPDATE and DELETE, and the plain INSERT of `tables.rs` cannot overwrite a row.
pub fn for_appending(path: &Path) -> Result<Connection> {
    let mut connection = for_writing(path)?;
    let only_appends = |context: AuthContext<'_>| match context.action {
        AuthAction::Update { table_name: "run_index", .. } => Authorization::Allow,
        AuthAction::Update { .. } | AuthAction::Delete { .. } => Authorization::Deny,
        _ => Authorization::Allow,
    };
    let fail = |error| failure(path, &error);
    connection.pragma_update(None, "wal_autocheckpoint", PAGES_BETWEEN_CHECKPOINTS).map_err(fail)?;
    connection.authorizer(Some(only_appends)).map_err(fail)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false).map_err(fail)?;
    Ok(connection)
}

/// Moves the write-ahead log into the main file, because CI caches copy only that file. The checkpoint is passive, so
/// it does not wait for readers.
pub fn checkpoint(connection: &Connection) -> rusqlite::Result<()> {
    connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let setup_error = |error: &dyn std::fmt::Display| {
        Error::new(
            format!("cannot set up the ledger {}: {error}", path.display()),
            "check the directory's permissions and free space, or pass another --ledger",
        )
    };
    // refinery takes no lock, so we take one. Locking the database file itself would not do, because closing that
    // handle would drop SQLite's own locks.
    let lock = fs::private_options().create(true).open(beside(path, ".lock")).map_err(|error| setup_error(&error))?;
    lock.lock().map_err(|error| setup_error(&error))?;
    connection.pragma_update(None, "journal_mode", "WAL").map_err(|error| failure(path, &error))?;
    embedded::migrations::runner().set_grouped(true).run(connection).map_err(|error| setup_error(&error))?;
    Ok(())
}

pub fn for_reading(path: &Path) -> Result<Connection> {
    let no_ledger = || {
        Error::new(
            format!("there is no ledger at {}", path.display()),
            "`veridor run` or `veridor ledger import` starts one; name another with --ledger or --output-dir",
        )
    };
    if !path.is_file() {
        return Err(no_ledger());
    }
    let fail = |error| failure(path, &error);
    let connection = connect_to_read(path).map_err(fail)?;
    match schema(&connection, path)? {
        Schema::Current => {}
        Schema::Absent => return Err(no_ledger()),
        Schema::Older => add_current_views(&connection).map_err(fail)?,
    }
    connection.pragma_update(None, "query_only", true).map_err(fail)?;
    Ok(connection)
}

/// Lets a reader use an older ledger without migrating it. Temporary views hide the file's views of the same names for
/// as long as the connection lasts. That is enough, since no migration has changed a table.
fn add_current_views(connection: &Connection) -> RowResult<()> {
    let current = blank(Target::Latest);
    let mut select = current.prepare("SELECT sql FROM sqlite_schema WHERE type = 'view'")?;
    for definition in select.query_map([], |row| row.get::<_, String>(0))? {
        connection.execute_batch(&definition?.replacen("CREATE VIEW", "CREATE TEMP VIEW", 1))?;
    }
    Ok(())
}

/// Whether SQLite reports the file as corrupt, as it does for a truncated one.
pub fn is_corrupt(path: &Path) -> bool {
    let read = connect_to_read(path)
        .and_then(|connection| connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(())));
    read.is_err_and(|error| error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseCorrupt))
}

/// An empty ledger in memory, with the schema that this ledger's file should have.
pub fn blank_like(connection: &Connection) -> RowResult<Connection> {
    Ok(blank(Target::Version(schema_version(connection)?)))
}

fn blank(schema: Target) -> Connection {
    let mut connection = Connection::open_in_memory().expect("there is memory");
    embedded::migrations::runner().set_target(schema).run(&mut connection).expect("the migrations are tested");
    connection
}

fn schema_version(connection: &Connection) -> RowResult<i32> {
    connection.query_row("SELECT max(version) FROM refinery_schema_history", [], |row| row.get(0))
}

fn connect_to_read(path: &Path) -> rusqlite::Result<Connection> {
    if beside(path, "-wal").exists() {
        return connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY);
    }
    // A read-only connection would leave -wal and -shm files behind, and an immutable one would not notice a run that
    // starts meanwhile. So try read-write first, and fall back on immutable if nothing can be written.
    let shared = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE).and_then(|connection| {
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(rusqlite::Error::InvalidQuery);
        }
        connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
        Ok(connection)
    });
    shared.or_else(|_| {
        let encoded = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        Connection::open_with_flags(format!("file:{encoded}?immutable=1"), flags)
    })
}

fn connect(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    // The leading `./` stops SQLite from giving a special meaning to names such as `:memory:` and `file:…`.
    let connection = Connection::open_with_flags(Path::new(".").join(path), flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // Without this setting, SQLite plans a query that could use the partial index on `kind` again each time that its
    // parameters are bound.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(connection)
}

fn schema(connection: &Connection, path: &Path) -> Result<Schema> {
    let fail = |error| failure(path, &error);
    let (application, own_tables): (i64, i64) = connection
        .query_row(
            "SELECT application_id, (SELECT count(*) FROM sqlite_schema WHERE tbl_name <> 'refinery_schema_history')
             FROM pragma_application_id",
            [],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
        .map_err(fail)?;
    if own_tables == 0 {
        return Ok(Schema::Absent);
    }
    if application != APPLICATION_ID {
        return Err(Error::new(
            format!("{} is another program's database, not a ledger", path.display()),
            "check --ledger, VERIDOR_LEDGER and --output-dir",
        ));
    }
    let version = schema_version(connection).map_err(fail)?;
    let known = embedded::migrations::runner().get_migrations().len() as i32;
    match version.cmp(&known) {
        std::cmp::Ordering::Less => Ok(Schema::Older),
        std::cmp::Ordering::Equal => Ok(Schema::Current),
        std::cmp::Ordering::Greater => Err(Error::new(
            format!(
                "a newer veridor wrote the ledger {} (schema {version}; this one reads up to {known})",
                path.display()
            ),
            "upgrade veridor",
        )),
    }
}

/// The ledger and the files that SQLite and the migration lock keep beside it.
pub fn files_of(path: &Path) -> [PathBuf; 4] {
    ["", "-wal", "-shm", ".lock"].map(|suffix| beside(path, suffix))
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_writers_connection_cannot_change_what_is_stored() {
        let directory = tempfile::tempdir().unwrap();
        let connection = for_appending(&directory.path().join("ledger.db")).unwrap();
        for (table, insert) in [
            ("events", "(id, kind, at, hash) VALUES (1, 'start', 0, x'00')"),
            ("texts", "VALUES (1, 'text')"),
            ("documents", "VALUES (1, x'00', '{}')"),
        ] {
            let insert = format!("INSERT INTO {table} {insert}");
            connection.execute(&insert, []).unwrap();
            let upsert = format!("{insert} ON CONFLICT DO UPDATE SET id = 2");
            for change in [insert, upsert, format!("UPDATE {table} SET id = 2"), format!("DELETE FROM {table}")] {
                assert!(connection.execute(&change, []).is_err(), "{change}");
            }
        }
    }
}
