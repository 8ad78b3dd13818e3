//! Follows the pages of a list until the last one, or until every marker that is sought has been seen.

use std::collections::HashSet;

use super::dispatch::{Dispatcher, EventLabel};
use crate::ledger::Role;
use crate::observation::{Observation, Reason};
use crate::probe::{NextPage, Outcome, Page, ProbeRequest};
use crate::suite::{Target, is_success};
use crate::text::Name;

/// The markers that a later page could hold.
#[derive(Default)]
pub struct Sought<'s> {
    /// The markers that the probe requires or excludes. If one is still unseen when a page cannot be read, the scan is
    /// incomplete.
    pub declared: Vec<&'s Name>,
    /// The markers that would be a leak although the probe does not mention them.
    pub withheld: Vec<&'s Name>,
}

impl Sought<'_> {
    fn all(&self) -> impl Iterator<Item = &&Name> {
        self.declared.iter().chain(&self.withheld)
    }
}

/// Sends the request and follows its pages. Each later page is recorded as an event of its own. The probe's event comes
/// last, and includes the sought markers that any page held.
pub async fn deliver<'s, Guard>(
    dispatcher: &Dispatcher<'_>,
    label: &EventLabel,
    probe: &ProbeRequest<'_>,
    acquire: impl AsyncFn() -> Result<Guard, Reason>,
    sought: impl Fn() -> Sought<'s>,
) -> Outcome {
    let has_more_pages = |outcome: &Outcome| outcome.next_page.is_some() && outcome.observation.scan_complete;
    let (mut outcome, held_back) = dispatcher.deliver_unless(label, probe, &acquire, has_more_pages).await;
    if let Some(attempt) = held_back {
        let (sought, combined) = (sought(), &mut outcome.observation);
        let ended =
            Box::pin(read_later_pages(dispatcher, label, probe, &acquire, &sought, outcome.next_page.take(), combined))
                .await;
        if let Some(reason) = ended.err().filter(|_| !sought.declared.iter().all(|marker| combined.saw(marker))) {
            (combined.scan_complete, combined.reason) = (false, combined.reason.or(Some(reason)));
        }
        dispatcher.record(label, probe, attempt, combined.clone());
    }
    outcome
}

async fn read_later_pages<Guard>(
    dispatcher: &Dispatcher<'_>,
    label: &EventLabel,
    first: &ProbeRequest<'_>,
    acquire: &impl AsyncFn() -> Result<Guard, Reason>,
    sought: &Sought<'_>,
    mut next: Option<NextPage>,
    combined: &mut Observation,
) -> Result<(), Reason> {
    let max_pages = dispatcher.suite.declaration.target.max_pages.unwrap_or(Target::DEFAULT_MAX_PAGES);
    let (mut label, mut visited) = (label.clone(), HashSet::new());
    (label.role, label.first_attempt) = (Role::Page, 1);
    while let Some(page) = next.filter(|_| !sought.all().all(|marker| combined.saw(marker))) {
        let url = match page {
            NextPage::At(_) if visited.len() as u64 + 1 >= max_pages => return Err(Reason::TooManyPages),
            NextPage::At(url) if visited.insert(url.clone()) => url,
            NextPage::At(_) | NextPage::Unknown => return Err(Reason::NextPageUnknown),
        };
        let later = ProbeRequest { page: Page::Later(&url), extract: None, ..*first };
        let Outcome { observation: seen, next_page, .. } = dispatcher.deliver(&label, &later, acquire).await;
        // Only sought markers are kept. Others move between pages as the list grows, and would show up as drift.
        let is_new = |marker: &Name| sought.all().any(|wanted| *wanted == marker) && !combined.saw(marker);
        let new: Vec<_> = seen.sightings.iter().filter(|sighting| is_new(&sighting.marker)).cloned().collect();
        combined.sightings.extend(new);
        // Any success status will do, because an empty last page may be classed as a refusal, as `[]` is under
        // row-level security.
        if !seen.scan_complete || !seen.access.is_answer() || !seen.status.is_some_and(is_success) {
            return Err(Reason::NextPageFailed);
        }
        next = next_page;
    }
    Ok(())
}
