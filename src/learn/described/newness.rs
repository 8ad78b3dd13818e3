//! Decides whether a write has made a new object. A target may also hand back an older one, its container, or the
//! object that the write was sent to, and none of those may be changed or removed.

use std::rc::Rc;

use serde_json::Value;

use super::answer::Answer;
use super::binding::Binding;
use super::explorer::{Explorer, Usage};
use super::object::{Key, Object, Standing};
use super::route::Route;
use crate::learn::call::Call;
use crate::learn::origin::{Locator, Row, member};
use crate::learn::words::{self, Verb};
use crate::suite::{MARKER, Template, UNIQUE};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Newness {
    New,
    /// It is new in its collection, and may be older elsewhere, as a user is who has become a member.
    NewInItsCollection,
    Unproven,
}

impl Explorer<'_> {
    /// Adds the object that a write has made, if it surely made one, with its read and its removal. This goes on even
    /// after an interruption.
    pub fn recognise(&mut self, step: usize, answer: &Answer, list_before: Option<&Answer>) -> Option<usize> {
        let was_cleaning_up = self.line.as_ref()?.is_cleaning_up.replace(true);
        let (objects_before, steps_before) = (self.objects.len(), self.steps.len());
        let object = self.add_made_object(step, answer);
        let newness = self.newness(object, answer, list_before.filter(|it| it.is_served));
        if newness == Newness::Unproven {
            self.objects.truncate(objects_before);
            self.steps.truncate(steps_before);
        } else {
            self.steps[step].subject = Some(object);
            self.objects[object].is_new_everywhere = newness == Newness::New;
            self.objects[object].address = self.address_of(object);
            self.objects[object].removal = self.removal_of(object);
        }
        self.line.as_ref()?.is_cleaning_up.set(was_cleaning_up);
        (newness != Newness::Unproven).then_some(object)
    }

    fn add_made_object(&mut self, step: usize, answer: &Answer) -> usize {
        let named = self.steps[step].built.keys.iter().map(|it| &self.objects[it.object]);
        let parents = named.flat_map(|it| &it.lineage).copied().filter(|it| self.objects[*it].is_made());
        let lineage = parents.collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let object = self.add_object(step, Standing::Made, self.keys_of_a_creation(step, answer), lineage);
        self.objects[object].texts = answer.texts.clone();
        // A copy has no routes of its own, and uses those of its original.
        let own = &self.objects[object];
        let copies = self.routes[self.steps[step].route].segments().next_back().is_some_and(words::makes_a_copy);
        let is_the_original = |it: &Object| copies && own.lineage.iter().rev().nth(1) == it.lineage.last();
        let is_a_copy = |it: &&Object| {
            it.is_made() && (it.is_like(own) || is_the_original(it)) && !self.index.has_items(&own.collection)
        };
        let nouns = self.objects[..object].iter().find(is_a_copy).map(|it| it.nouns.clone()).unwrap_or_default();
        self.objects[object].nouns.extend(nouns);
        object
    }

    pub fn keys_of_a_creation(&self, step: usize, answer: &Answer) -> Vec<Key> {
        let noun = &self.routes[self.steps[step].route].noun;
        let mut keys = Key::all_in(&answer.json, noun, &|path| Locator::JsonPath(format!("${path}")));
        let links = &self.routes[self.steps[step].route].contract.links;
        let linked = keys
            .iter()
            .find(|key| links.iter().any(|it| it.pointer == key.pointer))
            .filter(|_| !keys.iter().any(|it| it.is_own() && words::is_a_given_id(&it.name)));
        keys.extend(linked.map(|it| Key { name: "id".into(), parent: String::new(), ..it.clone() }));
        let header = Locator::Header("Location".into());
        keys.extend(answer.location.as_ref().and_then(|it| Key::new("location", header, it).last_segment()));
        // A capture of what was sent gives the UUID if there is one.
        let sent = answer.uuid.as_ref().map(|it| ("id", it)).or(answer.texts.unique.as_ref().map(|it| ("name", it)));
        let unshown = sent.filter(|(_, text)| !keys.iter().any(|it| it.text == **text));
        keys.extend(unshown.map(|(name, text)| Key::new(name, Locator::Sent, text)));
        keys
    }

    fn newness(&mut self, object: usize, answer: &Answer, list_before: Option<&Answer>) -> Newness {
        let own = self.objects[object].clone();
        let creation = self.steps[own.creation].clone();
        let is_listed = |list: &Answer, keys: &[Key]| {
            let rows = list.rows().into_iter().map(|row| list.keys_of_a_row(row, &own.nouns[0], &Row::Unknown));
            // An object may have a number beside its id, and only the two together tell it from all others.
            let ids: Vec<&Key> = own
                .id_among(keys)
                .into_iter()
                .chain(keys.iter().filter(|it| it.is_own() && words::is_a_local_id(&it.name)))
                .collect();
            let agrees = |row: &[Key], id: &Key| {
                row.iter().find(|it| it.is_own() && it.name == id.name).is_none_or(|it| it.text == id.text)
            };
            let is_it = |row: Vec<Key>| {
                own.id_among(&row).is_some_and(|it| it.text == ids[0].text) && ids.iter().all(|id| agrees(&row, id))
            };
            !ids.is_empty() && { rows }.any(is_it)
        };
        if creation.binding.has_a_fresh_name() && answer.is_served {
            return Newness::New;
        }
        if answer.status != 201 && self.is_a_parent_again(object) {
            return Newness::Unproven;
        }
        let list_after = self.read_its_list(object);
        let shows_its_text =
            own.keys.iter().any(|it| it.is_own() && it.locator != Locator::Sent && answer.texts.occur_in(&it.text));
        let row = list_after.as_ref().and_then(|(_, _, list)| self.its_row(object, list));
        if list_before.is_some_and(|list| is_listed(list, row.as_ref().unwrap_or(&own.keys))) {
            return Newness::Unproven;
        }
        if let Some((row, (list, parent, shown))) = row.zip(list_after.as_ref()) {
            let is_in_the_answer =
                own.id_among(&row).map_or(shows_its_text, |it| own.id().is_some_and(|id| id.text == it.text));
            if !is_in_the_answer {
                self.take_keys_from(object, row, (*list, parent), shown);
            }
            if list_before.is_some() || answer.status == 201 {
                return Newness::New;
            }
        }
        // Without an id, all that names it is the fresh name that it was given.
        if own.id().is_none() {
            let is_found = own.keys.iter().any(|it| answer.texts.occur_in(&it.text))
                && (shows_its_text || self.address_of(object).is_some());
            return if is_found { Newness::New } else { Newness::Unproven };
        }
        // The id is then that of what holds it.
        let is_in_a_row_of_the_answer = answer.texts.occur_in(&answer.text)
            && !own.keys.iter().any(|it| it.locator != Locator::Sent && answer.texts.occur_in(&it.text));
        let has_appeared = list_before.is_some() && list_after.is_some_and(|(_, _, list)| is_listed(&list, &own.keys));
        match () {
            _ if shows_its_text && (answer.status == 201 || own.is_only_named_by_its_text()) => Newness::New,
            _ if is_in_a_row_of_the_answer && !has_appeared => Newness::Unproven,
            _ if answer.is_served && self.gives_a_later_id_again(object) => Newness::New,
            _ if has_appeared || (shows_its_text && creation.binding.names_what_was_made()) => {
                Newness::NewInItsCollection
            }
            _ => Newness::Unproven,
        }
    }

    /// Whether the answer is only the object that the write was sent to.
    fn is_a_parent_again(&self, object: usize) -> bool {
        let own = &self.objects[object];
        let is_it = |parent: &Object| {
            let (id, is_distinctive) =
                (parent.id().map(|it| &it.text), parent.id().is_some_and(|it| it.text.len() >= 10));
            id == own.id().map(|it| &it.text)
                && (is_distinctive || (parent.is_like(own) && !self.index.has_items(&own.collection)))
        };
        own.lineage.iter().filter(|it| **it != object).any(|it| is_it(&self.objects[*it]))
    }

    /// Sends the creation once more, and removes what that makes.
    fn gives_a_later_id_again(&mut self, object: usize) -> bool {
        let first = self.objects[object].clone();
        self.create_again(object);
        let is_later = first.id().zip(self.objects[object].id()).is_some_and(|(first, second)| {
            match (first.text.parse::<u128>(), second.text.parse::<u128>()) {
                (Ok(first), Ok(second)) => second > first,
                _ => !second.text.is_empty() && first.text != second.text,
            }
        });
        if is_later {
            self.objects[object].removal = self.removal_of(object);
            self.remove(object);
        }
        self.objects[object] = first;
        is_later
    }

    fn removal_of(&mut self, object: usize) -> Option<(usize, Binding)> {
        let own = &self.objects[object];
        let routes = self.removals_for(&own.collection, &own.nouns, own.schema);
        let linked = self.linked_removals(self.steps[own.creation].route);
        linked.into_iter().chain(routes).find_map(|it| Some((it, self.binding_of(it, object)?)))
    }

    fn address_of(&mut self, object: usize) -> Option<(usize, Binding)> {
        let own = self.objects[object].clone();
        let is_of_its_kind = |route: &Route<'_>| {
            let slot = route.last_slot()?;
            let is_alike = own.has_noun(&slot.noun) || (own.schema.is_some() && route.answer == own.schema);
            (slot.collection == own.collection || is_alike).then_some(slot.collection != own.collection)
        };
        let mut routes = self.routes_where(|_, it| it.method() == "GET" && is_of_its_kind(it).is_some());
        routes.sort_by_key(|&it| is_of_its_kind(&self.routes[it]));
        routes.into_iter().find_map(|route| {
            let binding = self.binding_of(route, object)?;
            self.read_once(route, &binding)?.is_served.then_some((route, binding))
        })
    }

    pub fn read_its_list(&mut self, object: usize) -> Option<(usize, Binding, Rc<Answer>)> {
        let list = self.list_at(&self.objects[object].collection)?;
        let parent = self.steps[self.objects[object].creation].binding.without_a_fresh_name();
        let answer = self.read_once(list, &parent).filter(|it| it.is_served)?;
        Some((list, parent, answer))
    }

    /// Returns the keys of the row that has the object's text, if they can name it.
    fn its_row(&self, object: usize, list: &Answer) -> Option<Vec<Key>> {
        let own = &self.objects[object];
        let exchange = self.steps[own.creation].built.exchange(0, 0.0);
        let fields = Call::new(&exchange, 0, |_, _| false).fields;
        let sent_in = |variable: &str| fields.iter().find(|it| it.value == Template::variable(variable).as_written());
        let selector = |keys: &[Key]| {
            [(&own.texts.unique, UNIQUE), (&own.texts.marker, MARKER)].iter().find_map(|(text, variable)| {
                let key = keys.iter().find(|it| it.is_own() && Some(&it.text) == text.as_ref())?;
                let path = key.pointer.split('/').skip(1).map(member).collect();
                Some(Row::WithText { key: path, call: own.creation, field: sent_in(variable)?.name.clone() })
            })
        };
        let keys_of = |row: &Value, selected: &Row| list.keys_of_a_row(row, &own.nouns[0], selected);
        let keys =
            list.rows().into_iter().find_map(|row| Some(keys_of(row, &selector(&keys_of(row, &Row::Unknown))?)))?;
        keys.iter().any(|it| words::is_an_id(&it.name) || words::is_a_name(&it.name)).then_some(keys)
    }

    fn take_keys_from(&mut self, object: usize, row: Vec<Key>, (list, parent): (usize, &Binding), answer: &Answer) {
        let Ok(built) = self.build(list, parent) else { return };
        let step = self.keep(list, parent, built, answer, Verb::Read);
        (self.steps[step].usage, self.steps[step].subject) = (Usage::Supporting, Some(object));
        (self.objects[object].keys, self.objects[object].step) = (row, step);
        // Only the owner reads that list, so nothing would remove what another account creates for itself.
        if self.objects[object].lineage.len() == 1 {
            self.steps[self.objects[object].creation].usage = Usage::Supporting;
        }
    }
}
