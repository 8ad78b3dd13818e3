//! Sends the reads as the owner, learns objects from their answers, and finds out which object each of them shows.

use serde_json::Value;

use super::answer::Answer;
use super::binding::{Binding, Target};
use super::explorer::{Explorer, Usage};
use super::gap::Gap;
use super::object::{Key, Object, Standing};
use crate::learn::origin::{Locator, Row};
use crate::learn::words::{self, Verb};
use crate::probe::Sender;

/// A listed object is named in the suite by its key, so that must be short and look like no sentence.
const MAX_LISTED_KEY_LENGTH: usize = 64;

/// Which objects the reads may name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// A suite that names an older object works only where that is, so such objects are the last resort.
    WithoutOlderObjects,
    All,
    Of(usize),
}

impl Explorer<'_> {
    /// Sends each read with each binding that is new, until one is served.
    pub fn read_what_is_new(&mut self, scope: Scope) {
        let only = if let Scope::Of(object) = scope { Some(object) } else { None };
        self.may_name_older_objects = scope == Scope::All;
        for route in self.routes_where(|_, it| it.is_read()) {
            if scope == Scope::All && self.outcomes[route].shows_nothing && !self.routes[route].is_a_read_that_may_act()
            {
                self.read_an_older_object(route);
            }
            if self.has_stopped() || (only.is_some() && self.outcomes[route].is_served) {
                continue;
            }
            for binding in self.bindings(route, self.routes[route].slots.len()).iter() {
                let is_its_address = |it: &Object| {
                    it.address.as_ref().is_some_and(|it| it.0 == route && it.1.targets == binding.targets)
                };
                let is_an_address = binding.objects().next_back().is_some_and(|it| is_its_address(&self.objects[it]));
                let is_needed = !self.outcomes[route].is_served || is_an_address || is_the_users(binding);
                let is_new = only
                    .map_or(!self.outcomes[route].tried.contains(binding), |it| self.subject_of(binding) == Some(it));
                let names_an_older_object = binding.objects().any(|it| self.objects[it].standing >= Standing::Hers);
                let is_safe =
                    !self.routes[route].is_a_read_that_may_act() || self.obstacle_to_changing(route, binding).is_none();
                if is_needed && is_new && is_safe && (scope == Scope::All || !names_an_older_object) {
                    self.read(route, binding, is_an_address);
                }
            }
        }
    }

    /// A new object may have nothing to show yet, where one of hers that was there before has.
    fn read_an_older_object(&mut self, route: usize) {
        let names_one = |explorer: &Self, binding: &Binding| {
            let built = explorer.build(route, binding);
            built.is_ok_and(|it| it.keys.iter().any(|it| explorer.objects[it.object].standing == Standing::Hers))
        };
        let bindings = self.bindings(route, self.routes[route].slots.len());
        if let Some(binding) = bindings.iter().find(|it| names_one(self, it)) {
            self.read(route, binding, false);
        }
        self.outcomes[route].shows_nothing = false;
    }

    fn as_the_outsider(&self, step: usize) -> Answer {
        let (outsider, step) = (self.line.as_ref().and_then(|it| it.outsider), &self.steps[step]);
        outsider.map(|it| self.send_as(Sender::Identity(it), step.route, &step.built)).unwrap_or_default()
    }

    fn read(&mut self, route: usize, binding: &Binding, is_an_address: bool) {
        let Some((built, answer)) = self.attempt(route, binding, false, |_, _, _| {}) else { return };
        self.outcomes[route].tried.insert(binding.clone());
        let step = self.keep(route, binding, built, &answer, Verb::Read);
        match self.steps[step].subject {
            Some(_) if is_an_address => self.steps[step].usage = Usage::Showing,
            Some(_) if answer.is_empty => self.outcomes[route].shows_nothing = self.as_the_outsider(step).is_served,
            Some(parent) => self.add_the_only_row(step, parent, &answer),
            None => {
                let owner = self.line.as_ref().map_or(0, |it| it.owner);
                // An empty answer does not show whether its rows would be public.
                let anonymous = self.send_as(Sender::Stripped(owner), route, &self.steps[step].built);
                self.outcomes[route].is_public |= anonymous.is_served && !anonymous.is_empty;
                self.outcomes[route].first_ids.get_or_insert_with(|| answer.ids());
                self.add_what_was_there(step, &answer);
            }
        }
    }

    /// One of several rows could be selected only by its position, which may change.
    fn add_the_only_row(&mut self, step: usize, parent: usize, answer: &Answer) {
        let lineage = self.objects[parent].lineage.clone();
        let is_made = |row: &Value| {
            self.objects
                .iter()
                .any(|it| !it.lineage.iter().all(|it| lineage.contains(it)) && it.texts.occur_in(&row.to_string()))
        };
        if let [row] = answer.rows()[..]
            && !is_made(row)
        {
            let keys = answer.keys_of_a_row(row, &self.routes[self.steps[step].route].noun, &Row::Only);
            self.add_object(step, Standing::Part, keys, lineage);
        }
    }

    fn add_what_was_there(&mut self, step: usize, answer: &Answer) {
        let (routes, read) = (self.routes, self.steps[step].clone());
        let route = &routes[read.route];
        let is_the_account = route.slots.is_empty() && route.segments().next_back().is_some_and(words::is_the_caller);
        if is_the_account && answer.rows.is_none() {
            let keys = Key::all_in(&answer.json, "user", &|path| Locator::JsonPath(format!("${path}")));
            self.add_object(step, Standing::Account, keys, Vec::new());
        }
        // The id of a session or a key may be the secret itself.
        let has_items = self.index.has_items(&route.subject) && !words::may_be_named_by_its_secret(&route.noun);
        let is_older = |row: &&Value| !self.objects.iter().any(|it| it.texts.occur_in(&row.to_string()));
        let rows: Vec<&Value> = answer.rows().into_iter().filter(is_older).collect();
        if !has_items || rows.is_empty() {
            return;
        }
        let outsiders = self.as_the_outsider(step);
        let keys_of = |answer: &Answer, row: &Value| {
            let mut keys = answer.keys_of_a_row(row, &route.noun, &Row::Unknown);
            keys.retain(|it| {
                (words::is_an_id(&it.name) || words::is_a_name(&it.name)) && !words::is_an_email(&it.name)
            });
            keys.retain(|it| {
                it.text.len() <= MAX_LISTED_KEY_LENGTH
                    && !it.text.contains(' ')
                    && !self.suite.secrets.occur_in(&it.text)
            });
            keys.retain(|it| !crate::suite::credential::is_credential_like(&it.name));
            keys
        };
        let texts = |keys: Vec<Key>| keys.into_iter().map(|it| it.text).collect::<Vec<_>>();
        let his: foldhash::HashSet<_> =
            outsiders.rows().into_iter().map(|row| texts(keys_of(&outsiders, row))).collect();
        let hers = rows.iter().find(|row| !his.contains(&texts(keys_of(answer, row))));
        let standing = if hers.is_some() { Standing::Hers } else { Standing::Shared };
        let (keys, lineage) = (keys_of(answer, hers.unwrap_or(&rows[0])), read.binding.objects().collect());
        self.add_object(step, standing, keys, lineage);
    }

    pub fn add_object(&mut self, step: usize, standing: Standing, keys: Vec<Key>, mut lineage: Vec<usize>) -> usize {
        let (position, route) = (self.objects.len(), self.steps[step].route);
        lineage.push(position);
        self.objects.push(Object {
            standing,
            step,
            creation: step,
            keys,
            lineage,
            collection: self.collection_of(route),
            nouns: vec![self.routes[route].noun.clone()],
            schema: self.routes[route].answer,
            texts: Default::default(),
            address: None,
            removal: None,
            is_gone: false,
            is_new_everywhere: true,
        });
        position
    }

    /// Sends each read again now that everything is created, and gives it to the sequence of the object that it shows.
    pub fn see_what_the_reads_show(&mut self) {
        for position in 0..self.steps.len() {
            let step = self.steps[position].clone();
            let names_an_older_object = !step.binding.targets.is_empty() && step.subject.is_none();
            if step.verb != Verb::Read
                || step.usage != Usage::Tested
                || is_the_users(&step.binding) && !self.lists_what_was_made(step.route)
            {
                continue;
            }
            let answer = self.send(step.route, &step.built);
            let (route, made) = (
                &self.routes[step.route],
                (0..self.objects.len()).filter(|&it| self.objects[it].is_made() && !self.objects[it].is_gone),
            );
            let rank = |&it: &usize| {
                let object = &self.objects[it];
                let is_inside = self.lies_in(it, &step.binding)
                    || (names_an_older_object && step.binding.objects().next().is_none());
                let is_listed_here = is_inside && object.collection == route.subject;
                let shows_its_marker = object.texts.marker.as_ref().is_some_and(|it| answer.text.contains(it));
                let shows_its_name = object.has_noun(&route.noun) && object.texts.occur_in(&answer.text);
                // A list may be refused or look different until there is such an object.
                let is_of_its_noun =
                    is_inside && object.has_noun(&route.noun) && step.subject.is_some() && route.last_slot().is_none();
                (
                    is_listed_here,
                    shows_its_marker,
                    step.subject == Some(it) && shows_its_marker,
                    shows_its_name,
                    is_of_its_noun,
                )
            };
            let gives_a_part = self.objects.iter().any(|it| it.step == position && it.standing == Standing::Part);
            let Some(shown) = made.rev().max_by_key(rank).filter(|it| rank(it) != Default::default()) else {
                self.steps[position].leaks_an_id = step.subject.is_none() && self.leaks_an_id(position, &answer);
                continue;
            };
            // A read that gives a part must also be sent before the object is there, while it has only that row.
            let own = if gives_a_part && step.subject != Some(shown) {
                self.steps[position].usage = Usage::Supporting;
                self.steps.push(step);
                self.steps.len() - 1
            } else {
                position
            };
            (self.steps[own].subject, self.steps[own].usage) = (Some(shown), Usage::Showing);
        }
    }

    /// Only an id that cannot occur by chance counts.
    fn leaks_an_id(&self, step: usize, hers: &Answer) -> bool {
        let ids = self.objects.iter().filter(|it| it.standing == Standing::Hers).filter_map(Object::id);
        let shown: Vec<&str> = ids.map(|it| &*it.text).filter(|id| id.len() >= 16 && hers.text.contains(id)).collect();
        !shown.is_empty()
            && Some(self.as_the_outsider(step)).is_some_and(|his| shown.iter().any(|id| his.text.contains(id)))
    }

    fn lists_what_was_made(&self, route: usize) -> bool {
        self.objects.iter().any(|it| it.is_made() && it.collection == self.routes[route].subject)
    }

    /// Says why nothing was sent for a route whose path has no binding.
    pub fn why_unbound(&mut self, position: usize) -> Gap {
        let routes = self.routes;
        let route = &routes[position];
        let parameters = |slots: usize| {
            route.slots[..slots].iter().flat_map(|it| &it.parameters).map(|it| it.name.clone()).collect()
        };
        match route.slots.iter().find_map(|slot| self.failed_creation_for(slot)) {
            Some(creation) if creation != position => Gap::Needs(
                self.routes[creation].operation.name.clone(),
                Box::new(self.gap(creation).unwrap_or(Gap::NotMade)),
            ),
            _ if route.is_a_read_that_may_act() => Gap::NotMade,
            _ if route.is_read() => Gap::NoValue(parameters(route.slots.len())),
            _ if self.may_create(position) && self.has_a_removal(position) => {
                Gap::InAnOlderObject(parameters(route.slots.len() - usize::from(route.last_slot().is_some())))
            }
            _ => Gap::NotMade,
        }
    }

    fn failed_creation_for(&self, slot: &super::route::Slot) -> Option<usize> {
        let creations = (0..self.routes.len())
            .filter(|&it| !self.routes[it].is_read() && self.collection_of(it) == slot.collection);
        let creations: Vec<usize> = creations.filter(|&it| self.may_create(it)).collect();
        creations.first().copied().filter(|_| !creations.iter().any(|&it| self.outcomes[it].is_served))
    }
}

fn is_the_users(binding: &Binding) -> bool {
    !binding.targets.is_empty() && binding.targets.iter().all(|it| *it == Target::Supplied)
}
