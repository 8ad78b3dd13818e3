//! Replays the drafts as everyone, and proposes a policy. What was seen is never blessed: whoever got the owner's
//! data or changed it stays refused, unless they rank above her.

use foldhash::HashSet;
use serde_json::{Map, Value, json};

use super::call::Place;
use super::catalogue::shape;
use super::decisions::{DraftKey, Policy, StepKey};
use super::draft::Role;
use super::learner::Learner;
use super::refusals::{Answer, Refusal, refusal_in};
use super::replay::{Round, Stop};
use super::suite::{Sequence, Stage};
use super::words::{self, Verb};
use crate::judge::{Change, change_by};
use crate::observation::Reason;
use crate::suite::Step;
use crate::text::Name;

/// A round is repeated for the sequences that it changed, as by a new `denied_when`.
const MAX_ROUNDS: usize = 6;

/// One shared step in one round.
struct Seen<'s> {
    key: StepKey,
    step: &'s Step,
    round: &'s Round,
}

impl Seen<'_> {
    fn answer(&self, sender: &Name) -> Answer<'_> {
        let subject = &self.step.check.id;
        Answer {
            observation: &self.round.evidence.answer(subject, sender).last,
            glance: self.round.glance(subject, sender),
        }
    }

    fn outsiders(&self) -> impl Iterator<Item = &Name> {
        self.step.check.expect.keys().skip(1).filter(|name| !self.round.declaration.identities[*name].revoked)
    }

    fn served(&self) -> Vec<Name> {
        self.outsiders().filter(|name| self.answer(name).observation.access.is_served()).cloned().collect()
    }

    fn shows_the_marker_to(&self, sender: &Name) -> bool {
        let mut markers = self.step.check.sharing.iter().flat_map(|sharing| &sharing.markers);
        markers.any(|marker| self.round.evidence.answer(&self.step.check.id, sender).saw(marker))
    }

    fn created_only_for_others(&self, owner: &Name) -> bool {
        let has_created = |name: &Name| self.answer(name).observation.status == Some(201);
        !has_created(owner) && self.outsiders().any(has_created)
    }

    fn was_changed_by(&self, sender: &Name) -> Option<bool> {
        match change_by(self.step, sender, &self.round.evidence)? {
            Change::Unknown => None,
            change => Some(!matches!(change, Change::None)),
        }
    }
}

impl Learner<'_> {
    pub fn replay_as_everyone(&mut self, showing: &HashSet<StepKey>) -> Result<(), Stop> {
        let mut sent = HashSet::default();
        for number in 0..MAX_ROUNDS {
            self.choose_witnesses(showing)?;
            let mut sequences = self.valid_sequences(Stage::Everyone);
            let rules = self.decisions.target_denied_when.len();
            sequences.retain(|it| sent.insert((rules, it.written.to_string())));
            if sequences.is_empty() {
                break;
            }
            let purpose = if number == 0 { "replaying as everyone" } else { "replaying what that changed" };
            let round = self.replayer.send(&self.writer(Stage::Everyone).file(&sequences), purpose)?;
            for (sequence, declared) in sequences.iter().zip(&round.declaration.sequences) {
                self.judge_sequence(sequence, &declared.steps, &round);
            }
        }
        Ok(())
    }

    fn judge_sequence(&mut self, sequence: &Sequence, steps: &[Step], round: &Round) {
        let (key, mut an_outsider_wrote) = (sequence.draft.key, false);
        for ((&call, drafted), step) in sequence.draft.steps.iter().zip(steps) {
            let seen = Seen { key: (key, call), step, round };
            let was_sent = seen.answer(&self.accounts.owner).observation.was_sent();
            an_outsider_wrote |= drafted.role == Role::Shared
                && !step.check.request.is_read()
                && seen.outsiders().any(|it| seen.was_changed_by(it).unwrap_or(seen.served().contains(it)));
            match (self.failure_of(sequence, call, round), drafted.role) {
                (Some(failure), _) if was_sent && !an_outsider_wrote => {
                    _ = self.decisions.dropped.insert(seen.key, Some(failure + " in a second replay"))
                }
                (_, Role::Setup) => {}
                // Under his own parent, the write has made an object of his that has the same id.
                (_, Role::Shared)
                    if matches!(key, DraftKey::UnderOwnParent(_))
                        && seen.created_only_for_others(&self.accounts.owner) =>
                {
                    self.decisions.dropped.insert(seen.key, None);
                    break;
                }
                _ if key == DraftKey::Liveness => self.consider_as_a_liveness_probe(&seen),
                (_, Role::Shared) if self.reaches_an_outsiders_own_object(sequence, &seen) => {
                    let reason = "an outsider has an object of his own under the same id, which his write would change";
                    self.decisions.dropped.insert(seen.key, Some(reason.to_owned()));
                }
                (_, Role::SetupForAll) => self.restrict_to_the_served(&seen),
                (failure, Role::Shared) => {
                    if failure.is_none() {
                        self.note_refusals(&seen);
                        self.improve_the_witness(&seen);
                        self.read_further_pages(&seen);
                    }
                    let policy = if step.check.request.is_read() {
                        self.for_a_read(&seen)
                    } else {
                        Some(self.for_a_write(&seen))
                    };
                    self.decisions.policies.extend(policy.map(|policy| (seen.key, policy)));
                }
            }
        }
        self.note_teardown(sequence, round);
    }

    /// A write that was held back for this is kept only if what the outsider read was her object with less in it.
    fn reaches_an_outsiders_own_object(&self, sequence: &Sequence, seen: &Seen<'_>) -> bool {
        let is_held_back = |name: &&Name| seen.answer(name).observation.reason == Some(Reason::SendersOwnObject);
        let has_read_her_object = |name: &Name| {
            let ends_with_an_id =
                |call: &usize| self.catalogue.calls[*call].segments().next_back().is_some_and(|it| !it.is_literal());
            let mut reads = sequence.draft.shared_steps().filter(ends_with_an_id).map(|call| sequence.subject(call));
            reads.any(|read| {
                seen.round.glance(&read, name).is_of_the_same_object(seen.round.glance(&read, &self.accounts.owner))
            })
        };
        seen.outsiders().filter(is_held_back).any(|name| !has_read_her_object(name))
    }

    fn consider_as_a_liveness_probe(&mut self, seen: &Seen<'_>) {
        let (declaration, subject) = (&seen.round.declaration, &seen.step.check.id);
        let is_served = |name: &Name| {
            seen.answer(name).observation.access.is_served() && seen.answer(name).glance.failure.is_none()
        };
        for name in
            seen.step.check.expect.keys().filter(|name| declaration.identities[*name].is_signed_in() && is_served(name))
        {
            let control = seen.round.evidence.control_for(subject, name, declaration).map(|it| it.access());
            let mut anonymous = seen.outsiders().filter(|it| !declaration.identities[*it].has_credentials());
            let needs_credentials =
                control.map_or_else(|| anonymous.any(|it| !is_served(it)), |access| access.is_withheld());
            if needs_credentials && declaration.identities[name].own_probes().next().is_none() {
                self.decisions.liveness_probes.entry(name.clone()).or_insert(seen.key.1);
            }
        }
    }

    /// Only those who can make a parent of their own are asked under it.
    fn restrict_to_the_served(&mut self, seen: &Seen<'_>) {
        let mut served = seen.served();
        served.retain(|name| self.accounts.is_signed_in(name) && seen.answer(name).observation.reason.is_none());
        if served.is_empty() && seen.answer(&self.accounts.owner).observation.was_sent() {
            let reason = (!matches!(seen.key.0, DraftKey::UnderOwnParent(_)))
                .then(|| "nobody else got a CSRF token from it".to_owned());
            self.decisions.dropped.insert(seen.key, reason);
        }
        self.decisions.policies.insert(seen.key, Policy { allow: served, ..Policy::default() });
    }

    /// If nobody's write showed in the witness, its flags are watched, or else the next read is tried.
    fn improve_the_witness(&mut self, seen: &Seen<'_>) {
        let (write, owner) = (&seen.step.check, &self.accounts.owner);
        if !write.expect.keys().all(|sender| seen.was_changed_by(sender) == Some(false)) {
            return;
        }
        let [before, after] = [None, Some(owner)].map(|it| &seen.round.glance(&write.witness_subject(it), owner).flags);
        let changed = after
            .iter()
            .filter(|flag| !before.contains(flag))
            .chain(before.iter().filter(|flag| !after.contains(flag)));
        let changed: Map<String, Value> =
            changed.filter_map(|(pointer, value)| Some((pointer.clone(), value.clone()?))).collect();
        if !changed.is_empty() {
            self.decisions.watched_fields.insert(seen.key, changed);
        } else if let Some(&read) = self.decisions.witnessed_by.get(&seen.key) {
            self.decisions.blind_witnesses.entry(seen.key).or_default().push(read);
        }
    }

    /// A list is read on by the parameter that the recording paged with, if her marker or its end was not reached.
    fn read_further_pages(&mut self, seen: &Seen<'_>) {
        let owner = &self.accounts.owner;
        let is_cut_short = |name: &Name| !seen.answer(name).observation.scan_complete;
        let needs_more = !seen.shows_the_marker_to(owner) || seen.served().iter().any(is_cut_short);
        let rows =
            seen.answer(owner).glance.rows.clone().filter(|_| needs_more && matches!(seen.key.0, DraftKey::Object(_)));
        let Some(rows) = rows.filter(|_| seen.step.check.request.is_read()) else { return };
        let list = shape(&self.catalogue.calls[seen.key.1]);
        let alike = self.catalogue.subjects.keys().map(|&it| &self.catalogue.calls[it]).filter(|it| shape(it) == list);
        let mut names =
            alike.flat_map(|call| &call.fields).filter(|it| matches!(it.place, Place::Query(_))).map(|it| &it.name);
        // Where nobody else is served, no page of theirs has to be searched.
        let described = self.catalogue.calls[seen.key.1]
            .described
            .filter(|_| !seen.served().is_empty())
            .and_then(|it| it.paging.clone());
        if let Some((by, name)) =
            described.or_else(|| names.find_map(|name| Some((words::paging_by(name)?, name.clone()))))
        {
            self.decisions.paging.insert(seen.key, json!({"rows": rows, "paginate": {by: name}}));
        }
    }

    fn note_refusals(&mut self, seen: &Seen<'_>) {
        for name in seen.outsiders() {
            match refusal_in(&seen.answer(name), &seen.answer(&self.accounts.owner)) {
                Some(Refusal::OfTheTarget(rule)) => add_rule(&mut self.decisions.target_denied_when, rule),
                Some(Refusal::OfTheRequest(rule)) => {
                    add_rule(self.decisions.denied_when.entry(seen.key).or_default(), rule)
                }
                None => {}
            }
        }
    }

    /// Returns `None` if the step is dropped.
    fn for_a_read(&mut self, seen: &Seen<'_>) -> Option<Policy> {
        let (call, owner) = (&self.catalogue.calls[seen.key.1], &self.accounts.owner);
        let (has_a_marker, is_empty) = (seen.shows_the_marker_to(owner), seen.answer(owner).glance.emptiness.is_some());
        let is_a_search = call.segments().next_back().is_some_and(|it| words::is_a_search(&it.value));
        let by_its_values = || call.names_an_own_object() || (call.names_an_older_object() && !is_a_search);
        let names_her_object = call.described.map_or_else(by_its_values, |it| it.names_something_of_hers);
        let lists_the_object = matches!(seen.key.0, DraftKey::Object(_)) && seen.answer(owner).glance.rows.is_some();
        let has_own_parent = call.links().any(|(it, link)| {
            it.is_a_segment() && link.origin.is_made && seen.key.0 != DraftKey::UnderOwnParent(link.origin.maker())
        });
        let mut policy =
            Policy { is_a_list: has_a_marker && seen.answer(owner).glance.rows.is_some(), ..Policy::default() };
        let (mut seeing, mut drop_because) = (Vec::new(), None);

        for name in seen.served() {
            let is_her_answer = seen
                .answer(&name)
                .observation
                .sha256
                .is_some_and(|it| Some(it) == seen.answer(owner).observation.sha256);
            // Where credentials are in fact optional, a caller without them gets a part of the answer.
            let lacks_credentials =
                call.described.is_some_and(|it| it.needs_credentials) && !self.accounts.is_signed_in(&name);
            let [his, hers] = [&name, owner].map(|it| seen.answer(it).observation.size.unwrap_or_default());
            let is_not_much_smaller = his * 10 >= hers * 9;
            let got_it = match seen.key.0 {
                _ if has_a_marker => seen.shows_the_marker_to(&name),
                _ if seen.answer(&name).glance.emptiness.is_some() => false,
                _ if call.described.is_some() && is_her_answer && seen.answer(owner).observation.size == Some(0) => {
                    false
                }
                DraftKey::UnderOwnParent(_) => is_her_answer || has_own_parent,
                _ if lacks_credentials && is_not_much_smaller => true,
                _ => names_her_object || (lists_the_object && is_her_answer),
            };
            match (seen.key.0, &seen.answer(&name).glance.emptiness) {
                // He was served something of his own that has the same id.
                (DraftKey::UnderOwnParent(_), _) if !got_it => drop_because = Some(None),
                _ if got_it && !self.accounts.above_the_owner.contains(&name) => policy.open_to.push(name),
                _ if got_it => seeing.push(name),
                (_, Some(_)) if is_empty => {
                    drop_because = Some(Some("its answer is empty for the owner too, so it shows nothing"))
                }
                (_, Some(rule)) if names_her_object && !has_a_marker => {
                    add_rule(self.decisions.denied_when.entry(seen.key).or_default(), rule.clone())
                }
                _ => policy.allow.push(name),
            }
        }
        // Her marker may be on a page that was not reached. With `sees`, a run says so and does not pass.
        let is_planted = seen.step.check.sharing.as_ref().is_some_and(|it| !it.markers.is_empty());
        let has_a_marker = has_a_marker || (lists_the_object && is_planted && seen.answer(owner).glance.has_more_rows);
        policy.sees = (has_a_marker && !policy.allow.is_empty()).then(|| seeing.clone());
        let may_list_older_objects = call.described.is_some() && seen.answer(owner).glance.rows.is_some();
        if (lists_the_object || may_list_older_objects) && !has_a_marker && !policy.allow.is_empty() {
            self.decisions.unmarked_lists.insert(seen.key);
        }
        policy.allow.extend(seeing);
        if policy.sees.is_none() && policy.open_to.is_empty() && self.accounts.words_for(&policy.allow) == "anyone" {
            drop_because = drop_because.or(Some(Some("anyone is served, and it shows nothing that was created")));
        }
        match (drop_because, seen.key.0) {
            (Some(reason), _) => {
                self.decisions.untested.insert(seen.key, reason.map(str::to_owned));
                return None;
            }
            (None, DraftKey::UnderOwnParent(object)) if call.verb() == Verb::Read => {
                _ = self.decisions.has_global_ids.insert(object)
            }
            (None, _) => {}
        }
        Some(policy)
    }

    fn for_a_write(&self, seen: &Seen<'_>) -> Policy {
        let (known, mut policy) = (self.decisions.policies.get(&seen.key), Policy::default());
        let could_show_a_change = seen.was_changed_by(&self.accounts.owner) == Some(true);
        // One who may remove the object is no longer sent, and keeps the right that an earlier round showed.
        let mut changing: Vec<Name> = known
            .into_iter()
            .flat_map(|it| &it.allow)
            .filter(|it| !seen.step.check.expect.contains_key(*it))
            .cloned()
            .collect();
        let described = self.catalogue.calls[seen.key.1].described;
        if let Some(described) =
            described.filter(|it| !(it.names_something_of_hers || (it.names_her_account && could_show_a_change)))
        {
            // Each sender makes something of his own, which is no opening unless it should have needed credentials.
            let is_fine = |name: &Name| self.accounts.is_signed_in(name) || !described.needs_credentials;
            (policy.allow, policy.open_to) = seen.served().into_iter().partition(is_fine);
            return policy;
        }
        for name in seen.served() {
            let is_harmless =
                could_show_a_change && seen.was_changed_by(&name) == Some(false) && !seen.shows_the_marker_to(&name);
            // What he makes under her object is an opening, even if her list does not show it.
            let call = &self.catalogue.calls[seen.key.1];
            let adds_to_a_collection = call.verb() == Verb::Create && call.has_a_plural_topic();
            let says_so = seen.answer(&name).observation.status == Some(201)
                || (!seen.step.capture.is_empty() && seen.answer(&name).observation.reason.is_none());
            let made_something = self.read_of_the_parent(seen.key.1).is_none()
                && described.is_none_or(|it| it.names_something_of_hers)
                && call.verb() == Verb::Create
                && (says_so || adds_to_a_collection);
            match () {
                _ if is_harmless && !made_something => policy.allow.push(name),
                _ if self.accounts.above_the_owner.contains(&name) => changing.push(name),
                _ => policy.open_to.push(name),
            }
        }
        policy.changes = (!policy.allow.is_empty()).then(|| changing.clone());
        policy.sees = policy.changes.clone().filter(|_| seen.shows_the_marker_to(&self.accounts.owner));
        policy.allow.extend(changing);
        policy
    }
}

fn add_rule(rules: &mut Vec<Value>, rule: Value) {
    if !rules.contains(&rule) {
        rules.push(rule);
    }
}
