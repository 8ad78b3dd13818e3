//! Moves whole runs between ledgers. The format of an export is in docs/ledger.md.

mod export;
mod import;
mod jsonl;

pub use import::{Imported, import};

use super::Ledger;
use super::error::failure;
use super::snapshot::{ReadError, Receiver, Snapshot};
use crate::error::{Error, Result};

const FORMAT: &str = "veridor-ledger-export";
/// Version 2 added names for roles and reasons. Its lines have the same form as those of version 1.
const VERSION: i64 = 2;

impl Ledger {
    /// Streams the wanted runs, oldest first, and fails at the first damaged one.
    fn stream_runs(&self, is_wanted: &dyn Fn(&str) -> bool, receive: Receiver<'_>) -> Result<()> {
        let mut read = || {
            let mut snapshot = Snapshot::of(&self.connection)?;
            let runs = snapshot.runs()?;
            if runs.iter().all(|run| is_wanted(&run.run_id)) {
                snapshot.check_nothing_is_missing(&runs)?;
            }
            runs.iter().filter(|run| is_wanted(&run.run_id)).try_for_each(|run| snapshot.stream_run(run, receive))
        };
        read().map_err(|error| match error {
            ReadError::Damaged(fault) => Error::new(
                format!("the ledger {} is damaged: {fault}", self.path.display()),
                "restore it from a copy, or export the runs before and after that one with --until and --since",
            ),
            ReadError::Unreadable(error) => failure(&self.path, &error),
            ReadError::Receiver(error) => error,
        })
    }
}
