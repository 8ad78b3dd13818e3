//! Chooses a witness for each write whose default one would not show the object.

use foldhash::HashSet;

use super::decisions::{DraftKey, StepKey};
use super::learner::Learner;
use super::suite::Stage;
use super::words::Verb;
use crate::error::Result;
use crate::suite::{Check, MARKER, Part};

impl Learner<'_> {
    /// `showing` holds the reads that showed a marker to the owner.
    pub fn choose_witnesses(&mut self, showing: &HashSet<StepKey>) -> Result<()> {
        // Without the earlier choices, the declaration shows each write's default.
        self.decisions.witnesses.clear();
        let watched_fields = std::mem::take(&mut self.decisions.watched_fields);
        let sequences = &self.valid_sequences(Stage::Everyone);
        self.decisions.watched_fields = watched_fields;
        let declaration = self.replayer.declaration(&self.writer(Stage::Everyone).file(sequences))?;
        let checks = declaration.checks_by_id();
        for sequence in sequences {
            let (key, calls) = (sequence.draft.key, &self.catalogue.calls);
            let Some(object) = key.object() else { continue };
            let check = |call: usize| -> &Check { checks[&sequence.subject(call)] };
            let reads: Vec<usize> =
                sequence.draft.shared_steps().filter(|&it| calls[it].verb() == Verb::Read).collect();
            for write in sequence.draft.shared_steps().filter(|&it| calls[it].verb() != Verb::Read) {
                let comes_before =
                    |call: usize| sequence.draft.steps.get_index_of(&call) < sequence.draft.steps.get_index_of(&write);
                if let Some(read) = self.read_of_the_parent(write).filter(|&it| {
                    calls[it].dependencies().all(|it| sequence.draft.steps.contains_key(&it) && comes_before(it))
                }) {
                    self.decisions.witnesses.insert((key, write), read);
                    continue;
                }
                let can_be_sent = reads.iter().copied().filter(|&read| calls[read].dependencies().all(comes_before));
                let shows_it = |read: usize| showing.contains(&(DraftKey::Object(object), read));
                let is_blind = |read: usize| {
                    self.decisions.blind_witnesses.get(&(key, write)).is_some_and(|it| it.contains(&read))
                };
                let is_its_finder = |read: usize| {
                    calls[write].links().any(|(_, it)| it.origin.call == read && it.origin.locator.is_in_a_row())
                };
                let names_it =
                    |read: usize| calls[read].links().any(|(_, it)| it.origin.is_made && it.origin.maker() == object);
                let is_the_default = |read: usize| {
                    check(write)
                        .shared_witness()
                        .is_some_and(|it| declaration.is_same_request(&it.request, &check(read).request))
                };
                let is_the_removal = self.catalogue.removals.get(&object) == Some(&write);
                let needs_a_marker = is_the_removal || check(write).request.parts().contains(&Part::Variable(MARKER));
                let rank = |&read: &usize| {
                    (
                        (shows_it(read) || is_the_default(read)) && !is_blind(read),
                        is_its_finder(read),
                        is_the_default(read) && !needs_a_marker,
                        shows_it(read),
                        names_it(read),
                        is_the_default(read),
                    )
                };
                let Some(best) = can_be_sent.rev().max_by_key(rank).filter(|it| rank(it) != Default::default()) else {
                    continue;
                };
                self.decisions.witnesses.extend((!is_the_default(best)).then_some(((key, write), best)));
                self.decisions.witnessed_by.insert((key, write), best);
            }
        }
        Ok(())
    }

    /// For a creation that names its parent only in its payload, where a target may as well ignore it.
    pub fn read_of_the_parent(&self, write: usize) -> Option<usize> {
        let calls = &self.catalogue.calls;
        let (field, link) =
            calls[write].links().find(|(_, link)| link.origin.is_made).filter(|_| self.catalogue.creates(write))?;
        let parent = Some(link.origin.maker()).filter(|_| field.is_in_the_payload());
        let reads =
            self.catalogue.subjects.iter().filter(|(call, subject)| {
                parent.is_some() && **subject == parent && calls[**call].verb() == Verb::Read
            });
        reads.map(|(call, _)| *call).find(|&read| calls[read].names_an_own_object())
    }
}
