//! What is never sent, and which writes may be. Every write of an exploration passes through here.

use super::binding::{Binding, Target};
use super::explorer::Explorer;
use super::gap::Gap;
use super::route::Route;
use super::supplies::Supplies;
use crate::learn::words::{self, Verb};
use crate::suite::credential::is_credential_like;
use crate::suite::is_reading_method;
use crate::traffic::{Payload, is_login};

/// Says why the route is not sent with any values.
pub fn barrier(route: &Route<'_>, supplies: &Supplies, may_write: bool) -> Option<Gap> {
    let names_no_object = route.slots.iter().all(|slot| slot.names_an_account());
    let is_a_login = is_login(route.method(), &route.shape, &Payload::Nothing) && (names_no_object || route.is_read());
    let acts = |segment: &str| words::is_disruptive(segment) || words::verb_of(segment) == Some(Verb::Remove);
    Some(match () {
        _ if supplies.ignores(route.operation, None) => Gap::Ignored,
        _ if route.operation.request.destination.undeclared().is_some() => Gap::OtherServer,
        _ if is_a_login || (route.is_read() && route.segments().any(acts)) => Gap::Disruptive,
        _ if route.segments().any(words::signs_out) || (route.is_a_read_that_may_act() && route.slots.is_empty()) => {
            Gap::Disruptive
        }
        _ if route.unchosen_collection.is_some() => Gap::NoCollection(route.unchosen_collection.clone()?),
        _ if is_reading_method(route.method()) => return None,
        _ if route.slots.is_empty() && route.segments().any(words::is_disruptive) => Gap::Disruptive,
        _ if route.segments().next_back().is_some_and(words::makes_it_the_default) => Gap::Disruptive,
        _ if !may_write => Gap::Unacknowledged,
        _ => return None,
    })
}

impl Explorer<'_> {
    /// Whether it is a write to a collection, or to a name that the client chooses, and so may make an object.
    pub fn may_create(&self, position: usize) -> bool {
        let route = &self.routes[position];
        let has_items = || self.index.has_items(&route.subject);
        match (route.method(), route.last_slot()) {
            _ if route.is_read() || route.removes() || route.spelled_verb.is_some_and(|it| it != Verb::Create) => false,
            ("POST", None) => route.is_plural || route.says_it_creates() || has_items(),
            // A PUT to a collection more often replaces all of it.
            ("PUT", None) => route.says_it_creates() && has_items() && self.index.route("POST", &route.shape).is_none(),
            (method, Some(slot)) => {
                let is_the_first_write =
                    method == "POST" || (method == "PUT" && self.index.route("POST", &route.shape).is_none());
                let is_removed_there = self.index.route("DELETE", &route.shape).is_some();
                let has_a_creation = self.index.route("POST", &slot.collection).is_some() && slot.last().is_an_id();
                let is_chosen = !has_a_creation
                    && !slot.last().is_integer
                    && !slot.names_an_account()
                    && slot.parameters.len() == 1;
                is_the_first_write && is_chosen && is_removed_there && route.spelled_verb.is_none()
            }
            _ => false,
        }
    }

    /// The routes that may remove what this one creates, from the likeliest.
    pub fn removals_for(&self, collection: &str, nouns: &[String], schema: Option<usize>) -> Vec<usize> {
        let is_of_its_kind = |route: &Route<'_>| {
            let slot = route.last_slot()?;
            let read = self.read_at(&slot.shape).and_then(|it| self.routes[it].answer);
            let is_alike = nouns.contains(&slot.noun) || (read.is_some() && read == schema);
            (slot.collection == collection || is_alike).then_some(slot.collection != collection)
        };
        let mut found = self.routes_where(|_, route| route.removes() && is_of_its_kind(route).is_some());
        found.sort_by_key(|&it| is_of_its_kind(&self.routes[it]));
        found
    }

    pub fn linked_removals(&self, creation: usize) -> Vec<usize> {
        let links = &self.routes[creation].contract.links;
        self.routes_where(|_, route| {
            route.removes() && route.last_slot().is_some() && links.iter().any(|it| route.is_called(&it.operation))
        })
    }

    pub fn collection_of(&self, route: usize) -> String {
        let route = &self.routes[route];
        route.last_slot().map_or_else(|| route.subject.clone(), |slot| slot.collection.clone())
    }

    /// Elsewhere than in its own collection, a removal is taken for its own only if it names no other object.
    pub fn has_a_removal(&self, position: usize) -> bool {
        let (route, collection) = (&self.routes[position], self.collection_of(position));
        let is_its_own = |&it: &usize| {
            let slot = self.routes[it].last_slot().expect("a removal ends with its object");
            let has_no_creation = self.index.route("POST", &slot.collection).is_none();
            slot.collection == collection || (self.routes[it].slots.len() == 1 && has_no_creation)
        };
        !self.linked_removals(position).is_empty()
            || self.removals_for(&collection, std::slice::from_ref(&route.noun), route.answer).iter().any(is_its_own)
    }

    /// Says why the route would not be sent, as far as that is known without any answer.
    pub fn foreseen_obstacle(&self, position: usize) -> Option<Gap> {
        let route = &self.routes[position];
        let is_wanted =
            self.supplies.body(position).is_some() || (self.may_create(position) && self.has_a_removal(position));
        match route.method() {
            _ if route.is_read() || route.slots.iter().any(|it| !it.names_an_account()) => None,
            "POST" | "PUT" if is_wanted => None,
            "POST" => Some(Gap::NoRemoval),
            _ => Some(Gap::NotMade),
        }
    }

    /// Outside what the run created, a creation is sent only where a described operation can take it back.
    pub fn obstacle_to_creating(&mut self, position: usize, binding: &Binding) -> Option<Gap> {
        let routes = self.routes;
        let route = &routes[position];
        if binding.targets.iter().any(|it| matches!(it, Target::Guess(_))) {
            let names = route.slots.iter().zip(&binding.targets).filter(|(_, it)| **it != Target::Fresh);
            let names = names.flat_map(|(slot, _)| slot.parameters.iter().map(|it| it.name.clone())).collect();
            return Some(if self.subject_of(binding).is_some() { Gap::NotMade } else { Gap::InAnOlderObject(names) });
        }
        if binding.names_what_was_made() {
            return self.obstacle_to_changing(position, binding);
        }
        let collection = self.collection_of(position);
        if !self.has_a_removal(position) {
            let is_about_credentials = route.segments().any(is_credential_like);
            return match self.supplies.body(position) {
                _ if is_about_credentials => Some(Gap::Disruptive),
                Some(_) => None,
                None => Some(Gap::NoRemoval),
            };
        }
        // Whoever may add to a collection and not list it, as in a public sign-up, may seldom remove from it.
        let list = self.list_at(&collection).and_then(|list| self.read_once(list, &binding.without_a_fresh_name()));
        list.filter(|it| matches!(it.status, 401 | 403) && self.supplies.body(position).is_none())
            .map(|_| Gap::ListRefused)
    }

    /// Any other write must be to what the run created.
    pub fn obstacle_to_changing(&mut self, position: usize, binding: &Binding) -> Option<Gap> {
        let first_made = binding.targets.iter().position(|it| matches!(it, Target::Made(_)));
        let Some(first_made) = first_made.filter(|_| !binding.targets.iter().any(|it| matches!(it, Target::Guess(_))))
        else {
            return Some(Gap::NotMade);
        };
        let account =
            binding.targets.iter().skip(first_made).position(|it| matches!(it, Target::Account(_) | Target::Supplied));
        let may_be_sent = account.is_none_or(|at| self.may_change_the_membership(position, binding, first_made + at));
        (!may_be_sent).then_some(Gap::NotMade)
    }

    /// The owner's own place in an object is changed only if the run gave it to her, since she could lock herself out.
    fn may_change_the_membership(&mut self, position: usize, binding: &Binding, slot: usize) -> bool {
        let routes = self.routes;
        let (route, place) = (&routes[position], &routes[position].slots[slot]);
        let joins = |route: &Route<'_>| matches!(route.method(), "PUT" | "POST") && route.shape == place.shape;
        if !joins(route) {
            let mut earlier = self.steps.iter().filter(|it| joins(&routes[it.route]));
            return earlier.any(|it| binding.fills.starts_with(&it.binding.fills));
        }
        match (self.read_at(&place.shape), self.list_at(&place.collection)) {
            (Some(read), _) => self.read_once(read, binding).is_some_and(|it| it.status == 404),
            (None, Some(list)) => self.read_once(list, &binding.parent()).is_some_and(|it| it.is_empty),
            (None, None) => false,
        }
    }
}
