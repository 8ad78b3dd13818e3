//! Which run a command means where its arguments leave a choice.

use std::collections::HashSet;

use super::baseline::runs_of_baselines;
use super::run_reference::Reference;
use super::runs::{Run, RunFilter};
use super::selector::Selector;
use super::time_spec::TimeSpec;
use crate::error::{Error, Result};
use crate::ledger::{Ledger, Verb};

/// Returns the run that `veridor matrix` shows: the one named, else the one that stood at that time, else the latest.
pub fn run_at(
    ledger: &Ledger,
    mut scope: RunFilter<'_>,
    reference: Option<Reference>,
    at: Option<TimeSpec>,
) -> Result<Run> {
    let at = at.map(|at| at.as_end(ledger, &scope)).transpose()?;
    scope.until = at.as_ref().map_or(scope.until, |bound| bound.point.clone());
    let run = match (reference, at) {
        (Some(reference), _) => reference.resolve(ledger, &scope)?,
        (None, None) => Reference::Latest(0).resolve(ledger, &scope)?,
        (None, Some(bound)) => scope.as_it_stood(ledger, bound)?.ok_or_else(|| {
            Error::new(
                "no whole run had finished by that time",
                "`veridor log` lists the runs; name one, or a later time",
            )
        })?,
    };
    if run.started_ms > scope.until.ms {
        return Err(Error::new(format!("{} {} started after --at", run.verb, run.run_id), "leave out one of the two"));
    }
    Ok(run)
}

/// Returns the run that `veridor report` renders. A run is preferred to a map, so if `latest` passes over a newer map,
/// that map is returned too.
pub fn run_to_report(ledger: &Ledger, reference: &Reference, suite: Option<&str>) -> Result<(Run, Option<Run>)> {
    let among = |verbs| RunFilter { suite, ..RunFilter::of(verbs) };
    let run = match reference.find(ledger, &among(&[Verb::Run]), |_| true)? {
        Some(run) => run,
        None => reference.resolve(ledger, &among(&[Verb::Map, Verb::Verify]))?,
    };
    let is_passed_over = |map: &Run| {
        matches!(reference, Reference::Latest(0)) && run.verb != Verb::Map && map.started_at > run.started_at
    };
    let newer_map = among(&[Verb::Map]).newest(ledger, |_| true)?.filter(is_passed_over);
    Ok((run, newer_map))
}

/// Returns the ids of the selected runs and of every accepted baseline, so that a trimmed ledger keeps its names.
pub fn runs_to_export(ledger: &Ledger, selector: &Selector) -> Result<HashSet<String>> {
    let selected = selector.filter(ledger, Verb::ALL)?.find(ledger, usize::MAX, |_| true)?;
    Ok(selected.into_iter().map(|run| run.run_id).chain(runs_of_baselines(ledger)?).collect())
}
