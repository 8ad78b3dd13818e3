//! Fuzzes the import of ledger exports.

use super::fuzzer::{damaged, fuzz};
use super::read;
use crate::ledger::{self, Ledger};

/// Imports the text into a new ledger and exports it again. Returns `None` if the import is rejected, which must leave
/// no ledger behind.
fn through_a_ledger(export: &str, is_wanted: &dyn Fn(&str) -> bool) -> Option<String> {
    let directory = tempfile::tempdir().unwrap();
    let (source, path) = (directory.path().join("export.jsonl"), directory.path().join("ledger.db"));
    std::fs::write(&source, export).unwrap();
    if ledger::import(&path, &[source], || Ok(())).is_err() {
        assert!(!path.exists());
        return None;
    }
    let mut again = Vec::new();
    Ledger::open(&path).unwrap().export(is_wanted, &mut again).unwrap().unwrap();
    Some(String::from_utf8(again).unwrap())
}

#[test]
fn a_damaged_export_is_rejected_or_holds_the_same_runs() {
    let whole = read("fixtures/formats/1/export.jsonl");
    let first_run = whole.lines().nth(1).unwrap();
    let samples = [through_a_ledger(&whole, &|run_id| first_run.contains(run_id)).unwrap()];
    let check =
        |text: &str| through_a_ledger(text, &|_| true).inspect(|again| assert_eq!(*again, samples[0])).is_some();
    fuzz(300, |random| damaged(&samples, " |\\u0061|\"kind\":\"seal\",|\"json\"|.0|e0|\"events\":1,", random), check);
}
