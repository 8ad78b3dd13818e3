//! Turns an SQLite error into a message and a remedy for the user.

use std::path::Path;

use crate::error::Error;

pub type RowResult<T> = rusqlite::Result<T>;

pub fn failure(path: &Path, error: &rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, NotADatabase, ReadOnly, SystemIoFailure};

    let remedy = match error.sqlite_error_code() {
        Some(DiskFull | SystemIoFailure) => "check the disk's free space; the events written so far are kept",
        Some(DatabaseBusy) => "another process holds a write lock on it; end that process and try again",
        Some(ReadOnly | CannotOpen) => "check the permissions of the file and its directory, or pass another --ledger",
        Some(NotADatabase) => "check --ledger, VERIDOR_LEDGER and --output-dir",
        _ => "run `veridor ledger verify`; restore a damaged ledger from a copy",
    };
    Error::new(format!("cannot use the ledger {}: {error}", path.display()), remedy)
}
