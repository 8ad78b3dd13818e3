//! Reads a list to its last page, as far as the markers that are sought in it require.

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
    /// Those that the probe requires or excludes. While one is unseen, a page that cannot be read leaves it undecided.
    pub declared: Vec<&'s Name>,
    /// Those that would be a leak although the probe does not mention them.
    pub withheld: Vec<&'s Name>,
}

impl Sought<'_> {
    fn all(&self) -> impl Iterator<Item = &&Name> {
        self.declared.iter().chain(&self.withheld)
    }
}

/// Each later page is an event of its own. The probe's event comes last, with what was sought and found on any page.
pub async fn deliver<'s, CredentialGuard>(
    dispatcher: &Dispatcher<'_>,
    label: &EventLabel,
    probe: &ProbeRequest<'_>,
    admit: impl AsyncFn() -> Result<CredentialGuard, Reason>,
    sought: impl Fn() -> Sought<'s>,
) -> Outcome {
    let goes_on = |outcome: &Outcome| outcome.next_page.is_some() && outcome.observation.scan_complete;
    let (mut outcome, held_back) = dispatcher.deliver_unless(label, probe, &admit, goes_on).await;
    if let Some(attempt) = held_back {
        let (sought, whole) = (sought(), &mut outcome.observation);
        let ended = Box::pin(read_on(dispatcher, label, probe, &admit, &sought, outcome.next_page.take(), whole)).await;
        if let Some(reason) = ended.err().filter(|_| !sought.declared.iter().all(|marker| whole.saw(marker))) {
            (whole.scan_complete, whole.reason) = (false, whole.reason.or(Some(reason)));
        }
        dispatcher.record(label, probe, attempt, whole.clone());
    }
    outcome
}

async fn read_on<CredentialGuard>(
    dispatcher: &Dispatcher<'_>,
    label: &EventLabel,
    first: &ProbeRequest<'_>,
    admit: &impl AsyncFn() -> Result<CredentialGuard, Reason>,
    sought: &Sought<'_>,
    mut next: Option<NextPage>,
    whole: &mut Observation,
) -> Result<(), Reason> {
    let max_pages = dispatcher.suite.declaration.target.max_pages.unwrap_or(Target::DEFAULT_MAX_PAGES);
    let (mut label, mut visited) = (label.clone(), HashSet::new());
    (label.role, label.first_attempt) = (Role::Page, 1);
    while let Some(page) = next.filter(|_| !sought.all().all(|marker| whole.saw(marker))) {
        let url = match page {
            NextPage::At(_) if visited.len() as u64 + 1 >= max_pages => return Err(Reason::TooManyPages),
            NextPage::At(url) if visited.insert(url.clone()) => url,
            NextPage::At(_) | NextPage::Unknown => return Err(Reason::NextPageUnknown),
        };
        let later = ProbeRequest { page: Page::Later(&url), extract: None, ..*first };
        let Outcome { observation: seen, next_page, .. } = dispatcher.deliver(&label, &later, admit).await;
        // Any other marker moves between pages as the list grows, and would show as drift.
        let is_new = |marker: &Name| sought.all().any(|wanted| *wanted == marker) && !whole.saw(marker);
        let new: Vec<_> = seen.sightings.iter().filter(|sighting| is_new(&sighting.marker)).cloned().collect();
        whole.sightings.extend(new);
        // A list that has run out may look like a refusal, as `[]` does under row-level security.
        if !seen.scan_complete || !seen.access.is_answer() || !seen.status.is_some_and(is_success) {
            return Err(Reason::NextPageFailed);
        }
        next = next_page;
    }
    Ok(())
}
