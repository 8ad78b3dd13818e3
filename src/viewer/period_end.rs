//! Reads a page's `until`. If that names a run, the page shows that run's history.

use super::history_picker::HistoryPicker;
use super::request::PageRequest;
use crate::error::Result;
use crate::history::{Bound, RunFilter, TimeSpec};
use crate::ledger::Verb;

/// Returns where the period ends, and replaces the picker if a run of another history ends it.
pub fn choose(request: &PageRequest<'_>, picker: &mut HistoryPicker) -> Result<Option<Bound>> {
    let Some(until) = request.url.get("until").map(TimeSpec::parse) else { return Ok(None) };
    let of_any_verb = RunFilter { verbs: Verb::PROBING, ..picker.filter() };
    let end = match until.as_end_in_suite(request.ledger, &picker.filter()) {
        Ok(end) => end,
        Err(_) => until.as_end_in_suite(request.ledger, &of_any_verb)?,
    };
    if let Some(run) = &end.run {
        let url = request.url.clone().with_history(&run.history, run.verb);
        HistoryPicker::of(&PageRequest { url: &url, ..*request })?.into_iter().for_each(|of_run| *picker = of_run);
    }
    Ok(Some(end))
}
