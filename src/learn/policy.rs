//! Replays the drafts as everyone, and proposes a policy. What was seen is never blessed: whoever got the owner's
//! data or changed it stays refused, unless they rank above her.

use foldhash::HashSet;
use serde_json::Value;

use super::decisions::{DraftKey, Policy, StepKey};
use super::draft::Role;
use super::learner::Learner;
use super::refusals::{Answer, Refusal, refusal_in};
use super::replay::{Round, Stop};
use super::suite::{Sequence, Stage};
use super::words::{self, Verb};
use crate::judge::{Change, change_by};
use crate::suite::Step;
use crate::text::Name;

/// A round is repeated for the sequences that it changed, as by a new `denied_when`.
const MAX_ROUNDS: usize = 5;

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
            let sequences = self.valid_sequences(Stage::Everyone);
            self.choose_witnesses(&sequences, showing)?;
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
                _ if key == DraftKey::Liveness => self.consider_as_a_liveness_probe(&seen),
                (_, Role::SetupForAll) => self.restrict_to_the_served(&seen),
                (failure, Role::Shared) => {
                    if failure.is_none() {
                        self.note_refusals(&seen);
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
        let names_an_id = call.fields.iter().any(|it| {
            !it.is_in_the_payload()
                && (it.is_a_segment() || words::is_an_id(&it.name))
                && words::looks_like_an_id(&it.value)
        });
        let is_a_search = call.segments().next_back().is_some_and(|it| words::is_a_search(&it.value));
        let names_her_object = call.names_an_own_object() || (names_an_id && !is_a_search);
        let mut policy = Policy { is_a_list: has_a_marker && seen.answer(owner).glance.is_a_list, ..Policy::default() };
        let (mut seeing, mut drop_because) = (Vec::new(), None);

        for name in seen.served() {
            let got_it = if has_a_marker {
                seen.shows_the_marker_to(&name)
            } else {
                names_her_object && seen.answer(&name).glance.emptiness.is_none()
            };
            match (seen.key.0, &seen.answer(&name).glance.emptiness) {
                // He was served something of his own that has the same id.
                (DraftKey::UnderOwnParent(_), _) if !seen.shows_the_marker_to(&name) => drop_because = Some(None),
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
        policy.sees = (has_a_marker && !policy.allow.is_empty()).then(|| seeing.clone());
        policy.allow.extend(seeing);
        if policy.sees.is_none() && policy.open_to.is_empty() && self.accounts.words_for(&policy.allow) == "anyone" {
            drop_because =
                drop_because.or(Some(Some("anyone is served, and it shows nothing that the recording made")));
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
        for name in seen.served() {
            let is_harmless =
                could_show_a_change && seen.was_changed_by(&name) == Some(false) && !seen.shows_the_marker_to(&name);
            // What he makes under her object is an opening, even if her list does not show it.
            let made_something = self.catalogue.creates(seen.key.1)
                && self.read_of_the_parent(seen.key.1).is_none()
                && !seen.step.capture.is_empty()
                && seen.answer(&name).observation.reason.is_none();
            match () {
                _ if is_harmless && !made_something => policy.allow.push(name),
                _ if self.accounts.above_the_owner.contains(&name) => changing.push(name),
                _ => policy.open_to.push(name),
            }
        }
        policy.changes = (!policy.allow.is_empty()).then(|| changing.clone());
        policy.allow.extend(changing);
        policy
    }
}

fn add_rule(rules: &mut Vec<Value>, rule: Value) {
    if !rules.contains(&rule) {
        rules.push(rule);
    }
}
