//! Looks up the names under which runs were accepted as baselines.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::ledger::{Event, Kind, Ledger, RowSink, named_params};
use crate::text::listed;

const BASELINES: &str = include_str!("../../queries/internal/baselines.sql");

#[derive(Serialize)]
pub struct Acceptance<'a> {
    pub name: &'a str,
    pub run_id: &'a str,
    pub reason: Option<&'a str>,
}

impl Event for Acceptance<'_> {
    const KIND: Kind = Kind::Baseline;
}

/// Returns the id of the run that has this name now. Each suite has its own names.
pub fn accepted_as(ledger: &Ledger, name: &str, suite: Option<&str>) -> Result<Option<String>> {
    let parameters = named_params! {":name": name, ":suite": suite, ":all": false};
    let (mut runs, suites): (Vec<String>, Vec<String>) =
        ledger.all(BASELINES, parameters, |row| Ok((row.get(1)?, row.get(4)?)))?.into_iter().unzip();
    if runs.len() > 1 {
        return Err(Error::new(
            format!("several suites have a baseline named {name}: {}", listed(suites)),
            "choose one with --suite",
        ));
    }
    Ok(runs.pop())
}

pub fn list_baselines(
    ledger: Ledger,
    suite: Option<String>,
    with_superseded: bool,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let parameters = [("name", None::<String>.into()), ("suite", suite.into()), ("all", with_superseded.into())];
    ledger.stream(BASELINES, parameters, sink)
}

/// Returns the ids of the accepted runs, and of the runs that record each acceptance.
pub fn runs_of_baselines(ledger: &Ledger) -> Result<Vec<String>> {
    ledger.all(include_str!("../../queries/internal/runs_of_baselines.sql"), &[], |row| row.get(0))
}
