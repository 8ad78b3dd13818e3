//! Rejects an unknown subject and suggests near names, since a misspelling would look like a subject without changes.

use std::collections::BTreeSet;

use super::runs::RunFilter;
use crate::error::{Error, Result};
use crate::ledger::{Ledger, Verb, named_params};
use crate::text::{Name, listed, normalised};

pub fn known_subject(ledger: &Ledger, written: &str) -> Result<Name> {
    let subject = normalised(written);
    if ledger.one(
        include_str!("../../queries/internal/is_subject.sql"),
        named_params! {":subject": subject},
        |row| row.get(0),
    )? {
        return Ok(subject);
    }
    Err(unknown_subject(ledger, &subject, &RunFilter::of(Verb::PROBING))?)
}

pub fn unknown_subject(ledger: &Ledger, subject: &str, scope: &RunFilter<'_>) -> Result<Error> {
    let mut known = BTreeSet::<String>::new();
    for run in scope.find(ledger, 20, |_| true)? {
        let sql = include_str!("../../queries/internal/subjects_of_run.sql");
        known.extend(ledger.all(sql, named_params! {":run": run.number}, |row| row.get::<_, String>(0))?);
    }
    let wanted = subject.to_lowercase();
    let likeness = |name: &String| {
        (name.to_lowercase().contains(&wanted), (strsim::jaro_winkler(&name.to_lowercase(), &wanted) * 1000.0) as u32)
    };
    let mut known = Vec::from_iter(known);
    known.sort_by_cached_key(|name| std::cmp::Reverse(likeness(name)));
    let remedy = match listed(known.iter().take(5)) {
        none if none.is_empty() => "`veridor log` lists the runs".to_owned(),
        nearest => format!("the nearest are: {nearest}"),
    };
    Ok(Error::new(format!("none of these runs has a check or route named {subject}"), remedy))
}
