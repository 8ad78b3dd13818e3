//! Follows the pages of a list until the last one, or until nothing that is sought could change the verdict.

use super::dispatch::{Dispatcher, EventLabel, Guard};
use crate::ledger::Role;
use crate::observation::{Observation, Reason, RowCounts};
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
        let label = &EventLabel { role: Role::Page, first_attempt: 1, ..label.clone() };
        let read = async |page: Page<'_>| {
            dispatcher.deliver(label, &ProbeRequest { page, extract: None, ..*self.first }, acquire).await
        };
        // Another sequence's write moves rows between pages, and could move the sought one onto a page that is read
        // already. So the writes wait, and the list is read from its start again.
        let must_stand_still = label.is_concurrent && self.is_undecided(self.sought.all(), combined);
        let _no_writes = if must_stand_still { Some(dispatcher.concurrent_writes.write().await) } else { None };
        if must_stand_still {
            let again = read(Page::FirstAgain).await;
            // The new counts replace the old, unless those hold a foreign row, which must not be lost.
            let counts_anew = !combined.has_foreign_rows();
            if counts_anew && let Some(counts) = row_counts(combined) {
                *counts = RowCounts::default();
            }
            self.add_page(&again.observation, counts_anew, combined, is_success)?;
            continuation = again.continuation;
        }
        while self.is_undecided(self.sought.all(), combined) {
            let Some(page) = pager.after(continuation)? else { break };
            let outcome = read(Page::Later(&page)).await;
            continuation = outcome.continuation;
            // Any success status will do, because an empty last page may be classed as a refusal, as `[]` is under
            // row-level security.
            let is_a_page = |status| is_success(status) || pager.is_past_the_end(status);
            self.add_page(&outcome.observation, !pager.is_a_repeat(continuation.as_ref()), combined, is_a_page)?;
        }
        Ok(())
    }

    fn add_page(
        &self,
        seen: &Observation,
        has_new_rows: bool,
        combined: &mut Observation,
        is_a_page: impl Fn(u16) -> bool,
    ) -> Result<(), Reason> {
        // Only sought markers are kept. Others move between pages as the list grows, and would show up as drift.
        let is_new = |marker: &Name| self.sought.all().any(|wanted| wanted == marker) && !combined.saw(marker);
        let new: Vec<_> = seen.sightings.iter().filter(|sighting| is_new(&sighting.marker)).cloned().collect();
        combined.sightings.extend(new);
        if let Some((counted, rows)) = row_counts(combined).zip(seen.rows()).filter(|_| has_new_rows) {
            counted.add(rows);
        }
        let is_whole = seen.scan_complete && seen.access.is_answer() && seen.status.is_some_and(is_a_page);
        is_whole.then_some(()).ok_or(Reason::NextPageFailed)
    }
}

fn row_counts(answer: &mut Observation) -> Option<&mut RowCounts> {
    answer.fields.as_mut()?.rows.as_mut()
}
