//! Follows the pages of a list until the last one, or until nothing that is sought could change the verdict.

use super::dispatch::{Dispatcher, EventLabel, Guard};
use crate::ledger::Role;
use crate::observation::{Observation, Reason};
use crate::probe::{Continuation, Outcome, Page, Pager, ProbeRequest, Sought};
use crate::suite::{Target, is_success};
use crate::text::Name;

/// Sends the request and follows its pages. Each later page is recorded as an event of its own. The probe's event comes
/// last, and includes the rows and the sought markers of all pages. If `role_of` is given, it chooses that event's role.
pub async fn deliver<G: Guard>(
    dispatcher: &Dispatcher<'_>,
    label: &EventLabel,
    probe: &ProbeRequest<'_>,
    acquire: &impl AsyncFn() -> Result<G, Reason>,
    role_of: Option<&dyn Fn(&Observation) -> Role>,
) -> Outcome {
    let has_more_pages = |outcome: &Outcome| outcome.continuation.is_some() && outcome.observation.scan_complete;
    let is_held_back = |it: &Outcome| has_more_pages(it) || (role_of.is_some() && it.observation.access.is_answer());
    let (mut outcome, held_back) = dispatcher.deliver_unless(label, probe, acquire, is_held_back).await;
    let Some(attempt) = held_back else { return outcome };
    if has_more_pages(&outcome) {
        let (search, combined) = (Search { first: probe, sought: (probe.sought)() }, &mut outcome.observation);
        let ended =
            Box::pin(search.read_later_pages(dispatcher, label, acquire, outcome.continuation.take(), combined)).await;
        if let Some(reason) = ended.err().filter(|_| search.is_undecided(search.sought.declared(), combined)) {
            (combined.scan_complete, combined.reason) = (false, combined.reason.or(Some(reason)));
        }
    }
    let mut label = label.clone();
    label.role = role_of.map_or(label.role, |role_of| role_of(&outcome.observation));
    dispatcher.record(&label, probe, attempt, outcome.observation.clone());
    outcome
}

struct Search<'s> {
    first: &'s ProbeRequest<'s>,
    sought: Sought,
}

impl Search<'_> {
    /// Whether a later page could hold one of these markers, or the first foreign row.
    fn is_undecided<'m>(&self, mut markers: impl Iterator<Item = &'m Name>, so_far: &Observation) -> bool {
        let tests_rows = self.first.expected.is_some_and(|expected| !expected.each.is_empty());
        markers.any(|marker| !so_far.saw(marker)) || (tests_rows && !so_far.has_foreign_rows())
    }

    async fn read_later_pages<G: Guard>(
        &self,
        dispatcher: &Dispatcher<'_>,
        label: &EventLabel,
        acquire: &impl AsyncFn() -> Result<G, Reason>,
        mut continuation: Option<Continuation>,
        combined: &mut Observation,
    ) -> Result<(), Reason> {
        let mut pager = Pager::new(dispatcher.suite.declaration.target.max_pages.unwrap_or(Target::DEFAULT_MAX_PAGES));
        let mut label = label.clone();
        (label.role, label.first_attempt) = (Role::Page, 1);
        while self.is_undecided(self.sought.all(), combined) {
            let Some(page) = pager.after(continuation)? else { break };
            let later = ProbeRequest { page: Page::Later(&page), extract: None, ..*self.first };
            let outcome = dispatcher.deliver(&label, &later, acquire).await;
            let seen = outcome.observation;
            continuation = outcome.continuation;
            // Only sought markers are kept. Others move between pages as the list grows, and would show up as drift.
            let is_new = |marker: &Name| self.sought.all().any(|wanted| wanted == marker) && !combined.saw(marker);
            let new: Vec<_> = seen.sightings.iter().filter(|sighting| is_new(&sighting.marker)).cloned().collect();
            combined.sightings.extend(new);
            let counted = combined.fields.as_mut().and_then(|fields| fields.rows.as_mut());
            if let Some((counted, rows)) =
                counted.zip(seen.rows()).filter(|_| !pager.is_a_repeat(continuation.as_ref()))
            {
                counted.add(rows);
            }
            // Any success status will do, because an empty last page may be classed as a refusal, as `[]` is under
            // row-level security.
            let is_a_page = seen.status.is_some_and(|status| is_success(status) || pager.is_past_the_end(status));
            if !seen.scan_complete || !seen.access.is_answer() || !is_a_page {
                return Err(Reason::NextPageFailed);
            }
        }
        Ok(())
    }
}
