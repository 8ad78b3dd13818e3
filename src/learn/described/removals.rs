//! Removes what the run has created, and finds out what is still there afterwards.

use std::rc::Rc;

use super::answer::Answer;
use super::binding::{Binding, Fill, KeyOf, Target};
use super::built::as_text;
use super::explorer::{Explorer, Step, Usage};
use super::gap::Gap;
use super::object::{Key, Object};
use super::route::Slot;
use crate::learn::origin::Row;
use crate::learn::words::{self, Verb};

impl Explorer<'_> {
    /// Returns the step that removed the object, which is not kept yet.
    pub fn remove(&mut self, object: usize) -> Option<Step> {
        self.objects[object].is_gone = true;
        let (route, binding) = self.objects[object].removal.clone()?;
        let was_cleaning_up = self.line.as_ref()?.is_cleaning_up.replace(true);
        let served = self.attempt(route, &binding, false, |_, _, _| {});
        self.line.as_ref()?.is_cleaning_up.set(was_cleaning_up);
        let (built, answer) = served?;
        self.keep(route, &binding, built, &answer, Verb::Remove);
        self.steps.pop().map(|step| Step { subject: Some(object), ..step })
    }

    /// A change may keep an object from being removed by the keys of its creation. In a parent that takes it along, the
    /// removal is then tried on a new one.
    pub fn remove_all(&mut self, accepts: impl Fn(&Object) -> bool) {
        for object in (0..self.objects.len()).rev() {
            let own = self.objects[object].clone();
            if !own.is_made() || own.is_gone || !accepts(&own) {
                continue;
            }
            if let Some(step) = self.remove(object) {
                self.removals.insert(object, self.steps.len());
                self.steps.push(step);
                continue;
            }
            if let Some(step) = self.presumed_removal(object) {
                self.removals.insert(object, self.steps.len());
                self.steps.push(step);
                continue;
            }
            self.unremoved.push(own.clone());
            let was_changed = self.steps.iter().any(|it| it.subject == Some(object) && it.verb == Verb::Change);
            let is_in_its_parent = own.removal.is_some_and(|(_, binding)| binding.targets.len() > 1);
            if was_changed
                && is_in_its_parent
                && self.create_again(object)
                && let Some(step) = self.remove(object)
            {
                self.steps.push(step);
                self.set_apart(self.steps.len() - 1, object);
            }
        }
    }

    /// An object that has gone with another cannot show that its removal works, so the replay has to.
    fn presumed_removal(&mut self, object: usize) -> Option<Step> {
        let own = self.objects[object].clone();
        let (route, binding) = own.removal?;
        matches!(self.outcomes[route].gap, Some(Gap::Unserved(404 | 410, _))).then_some(())?;
        let read = own.address.and_then(|(read, address)| self.read_once(read, &address));
        read.map_or(own.lineage.len() > 1, |it| matches!(it.status, 404 | 410)).then_some(())?;
        let (built, creation) = (self.build(route, &binding).ok()?, self.steps[own.creation].clone());
        Some(Step { route, binding, built, verb: Verb::Remove, usage: Usage::Tested, ..creation })
    }

    /// A write may also leave something elsewhere: a tag in the account's list of tags, or a copy of its object.
    fn look_for_leftovers(&mut self) {
        let is_a_list = |it: &&Step| {
            it.verb == Verb::Read && it.built.keys.is_empty() && !words::is_a_record(&self.routes[it.route].noun)
        };
        for list in self.steps.iter().filter(is_a_list).cloned().collect::<Vec<_>>() {
            let answer = self.send(list.route, &list.built);
            // A new row without any text is blamed on a write of its noun whose object had no removal of its own.
            let is_new = |id: &String| self.outcomes[list.route].first_ids.as_ref().is_some_and(|it| !it.contains(id));
            if answer.ids().iter().any(is_new) {
                let has_no_removal = |step: &Step| {
                    step.subject.is_none_or(|it| {
                        !self.objects[it].has_noun(&self.routes[list.route].noun) || !self.removals.contains_key(&it)
                    })
                };
                let is_of_its_noun = |step: &Step| {
                    self.routes[step.route].method() == "POST"
                        && step.verb != Verb::Read
                        && self.routes[step.route].noun == self.routes[list.route].noun
                };
                let steps = (0..self.steps.len()).filter(|&it| {
                    is_of_its_noun(&self.steps[it])
                        && has_no_removal(&self.steps[it])
                        && self.steps[it].usage != Usage::Unusable
                });
                steps.collect::<Vec<_>>().into_iter().for_each(|step| self.leave_out(step));
            }
            for row in answer.rows() {
                let (text, keys) =
                    (row.to_string(), answer.keys_of_a_row(row, &self.routes[list.route].noun, &Row::Unknown));
                let Some(source) = self.steps.iter().position(|it| it.texts.occur_in(&text)) else { continue };
                self.blamed_for(source, &keys, list.route).into_iter().for_each(|step| self.leave_out(step));
            }
        }
    }

    /// Returns the steps that may have made a row which has the text of the step `source`.
    fn blamed_for(&self, source: usize, row: &[Key], list: usize) -> Vec<usize> {
        let Some(subject) = self.steps[source].subject else { return vec![source] };
        let object = &self.objects[subject];
        let is_an_action = |it: &usize| {
            let step = &self.steps[*it];
            step.subject == Some(subject) && step.verb == Verb::Change && self.routes[step.route].is_an_action()
        };
        let is_itself = object.id().zip(object.id_among(row)).is_none_or(|(own, listed)| own.text == listed.text);
        match (object.has_noun(&self.routes[list].noun), self.removals.contains_key(&subject)) {
            // A list may keep what was removed, as a trash does.
            (true, true)
                if is_itself
                    && (object.lineage.len() == 1 || !self.steps[object.creation].binding.has_a_fresh_name()) =>
            {
                Vec::new()
            }
            // A name that was put on an object has stayed in a list of all such names.
            (true, true) if self.steps[object.creation].binding.has_a_fresh_name() => vec![object.creation],
            (true, true) => {
                let actions: Vec<usize> = (0..self.steps.len()).filter(is_an_action).collect();
                let copies = |it: &usize| self.routes[self.steps[*it].route].segments().any(words::makes_a_copy);
                if actions.iter().any(copies) { actions.into_iter().filter(copies).collect() } else { actions }
            }
            (false, true) => Vec::from_iter(Some(source).filter(is_an_action)),
            (_, false) => Vec::from_iter(Some(source).filter(|it| is_an_action(it) || *it == object.creation)),
        }
    }

    fn leave_out(&mut self, position: usize) {
        let step = self.steps[position].clone();
        self.left_behind.push(step.route);
        match step.subject.filter(|it| self.objects[*it].creation == position) {
            _ if self.supplies.body(step.route).is_some() => {}
            Some(object) => self.give_up(object),
            None => {
                (self.steps[position].usage, self.outcomes[step.route].gap) = (Usage::Unusable, Some(Gap::LeftBehind))
            }
        }
    }

    /// What cannot be removed is named, and nothing that would create it again is kept.
    pub fn remove_everything(&mut self) {
        self.remove_all(|_| true);
        self.line.iter().for_each(|it| it.is_cleaning_up.set(true));
        for own in std::mem::take(&mut self.unremoved) {
            let object = *own.lineage.last().expect("it ends with the object itself");
            let is_in_a_removed_parent = own.lineage.iter().any(|it| self.removals.contains_key(it));
            let read = own.address.and_then(|(route, binding)| self.read_once(route, &binding));
            let is_read = read
                .map(|it| it.is_served || it.status == 0)
                .or_else(|| self.is_read_at_the_top(object).then_some(true));
            let listed =
                self.read_its_list(object).filter(|_| own.texts.unique.is_some() || own.texts.marker.is_some());
            let is_still_there = is_read
                .or(listed.map(|(_, _, list)| own.texts.occur_in(&list.text)))
                .unwrap_or(!is_in_a_removed_parent);
            self.left_behind.extend(is_still_there.then_some(self.steps[own.creation].route));
            if is_still_there || !is_in_a_removed_parent {
                self.give_up(object);
            }
        }
        if !self.has_stopped() {
            self.look_for_leftovers();
        }
    }

    /// What is created in a parent may outlive it, and is then read without it.
    fn is_read_at_the_top(&mut self, object: usize) -> bool {
        let own = self.objects[object].clone();
        let Some(key) = own.id().and_then(|id| own.keys.iter().position(|it| it.locator == id.locator)) else {
            return false;
        };
        let is_of_its_noun = |slot: &Slot| slot.parameters.len() == 1 && own.has_noun(&slot.noun);
        let routes = self.routes_where(|_, it| {
            it.method() == "GET" && it.slots.len() == 1 && it.last_slot().is_some_and(is_of_its_noun)
        });
        let binding = Binding::default().with([Fill::Key(KeyOf { object, key })], Target::Guess(object));
        let is_it = |answer: Rc<Answer>| {
            own.keys.iter().all(|it| {
                it.pointer.is_empty() || answer.json.pointer(&it.pointer).map(as_text).as_ref() == Some(&it.text)
            })
        };
        routes.into_iter().any(|route| self.read_once(route, &binding).filter(|it| it.is_served).is_some_and(is_it))
    }

    fn give_up(&mut self, object: usize) {
        let creation = self.steps[self.objects[object].creation].route;
        if self.supplies.body(creation).is_some() && self.objects[object].removal.is_none() {
            return;
        }
        for position in 0..self.steps.len() {
            let step = &self.steps[position];
            let is_its_creation = position == self.objects[object].creation;
            let mut named = step.subject.into_iter().chain(step.built.keys.iter().map(|it| it.object));
            if is_its_creation || named.any(|it| self.objects[it].lineage.contains(&object)) {
                let name = &self.routes[creation].operation.name;
                self.outcomes[step.route].gap = Some(if step.route == creation {
                    Gap::LeftBehind
                } else {
                    Gap::Needs(name.clone(), Box::new(Gap::LeftBehind))
                });
                self.steps[position].usage = Usage::Unusable;
            }
        }
    }
}
