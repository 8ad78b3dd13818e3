//! Reads one run's events back as the types that were recorded.

use foldhash::HashSet;
use serde::de::DeserializeOwned;

use super::runs::Run;
use crate::error::{Error, Result};
use crate::judge::Evidence;
use crate::ledger::{
    Attachment, Event, Kind, Ledger, PlanSummary, ProbeEvent, Row, RowResult, json_column, named_params,
    optional_word_column, word_column,
};
use crate::observation::Observation;
use crate::suite::Declaration;
use crate::text::Name;

pub fn evidence(ledger: &Ledger, run: &Run) -> Result<Evidence> {
    let mut evidence = Evidence::default();
    let mut names = Names::default();
    ledger.each(
        include_str!("../../queries/internal/probes_of_run.sql"),
        named_params! {":run": run.number},
        |row| probe_event(row, &mut names).map(|event| evidence.add(event)),
    )?;
    with_login_failures(evidence, ledger, run)
}

/// Completes evidence that holds all of the run's probes.
pub fn with_login_failures(mut probes: Evidence, ledger: &Ledger, run: &Run) -> Result<Evidence> {
    probes.login_failures = records(ledger, run)?;
    Ok(probes)
}

pub fn records<E: Event + DeserializeOwned>(ledger: &Ledger, run: &Run) -> Result<Vec<E>> {
    let parameters = named_params! {":run": run.number, ":kind": <&str>::from(E::KIND)};
    ledger.all(include_str!("../../queries/internal/records_of_run.sql"), parameters, |row| json_column(row, 0))
}

pub fn only_record<E: Event + DeserializeOwned>(ledger: &Ledger, run: &Run) -> Result<E> {
    records(ledger, run)?.pop().ok_or_else(|| lacks(run, E::KIND))
}

pub fn plan_summary(ledger: &Ledger, run: &Run) -> Result<PlanSummary> {
    only_record(ledger, run)
}

pub fn declaration(ledger: &Ledger, run: &Run) -> Result<Declaration> {
    attachment(ledger, run)
}

pub fn attachment<A: Attachment + DeserializeOwned>(ledger: &Ledger, run: &Run) -> Result<A> {
    optional_attachment(ledger, run)?.ok_or_else(|| lacks(run, A::KIND))
}

pub fn optional_attachment<A: Attachment + DeserializeOwned>(ledger: &Ledger, run: &Run) -> Result<Option<A>> {
    let parameters = named_params! {":run": run.number, ":kind": <&str>::from(A::KIND)};
    let sql = include_str!("../../queries/internal/document_of_run.sql");
    Ok(ledger.all(sql, parameters, |row| json_column(row, 0))?.pop())
}

fn lacks(run: &Run, kind: Kind) -> Error {
    Error::new(
        format!("run {} ({}) has no {} event", run.run_id, run.state, <&str>::from(kind)),
        "name a run that finished; if this one did, run `veridor ledger verify`",
    )
}

/// Shares one allocation among all the rows that repeat a name.
#[derive(Default)]
struct Names(HashSet<Name>);

impl Names {
    fn column(&mut self, row: &Row<'_>, index: usize) -> RowResult<Name> {
        let text = row.get_ref(index)?.as_str()?;
        Ok(self.0.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.0.insert(name.clone());
            name
        }))
    }
}

fn probe_event(row: &Row<'_>, names: &mut Names) -> RowResult<ProbeEvent> {
    Ok(ProbeEvent {
        role: word_column(row, 0)?,
        subject: names.column(row, 1)?,
        identity: names.column(row, 2)?,
        stands_for: row.get(3)?,
        occasion: optional_word_column(row, 4)?,
        method: names.column(row, 5)?,
        path: row.get(6)?,
        request_version: row.get(7)?,
        attempt: row.get(8)?,
        observation: Observation {
            status: row.get(9)?,
            access: word_column(row, 10)?,
            reason: optional_word_column(row, 11)?,
            matched_rule: json_column(row, 12)?,
            duration_us: row.get(13)?,
            size: row.get(14)?,
            sha256: row.get(15)?,
            scan_complete: row.get(16)?,
            sightings: json_column::<Option<_>>(row, 17)?.unwrap_or_default(),
            fields: json_column(row, 18)?,
        },
    })
}
