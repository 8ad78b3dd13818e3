//! Creates an object of each kind as the owner.

use super::answer::Answer;
use super::binding::{Binding, Fill, Target};
use super::built::Built;
use super::explorer::{Explorer, Usage};
use super::gap::Gap;
use crate::learn::words::Verb;
use crate::suite::{Template, UNIQUE, UUID};

/// How many parents a creation is tried in.
const MAX_PARENTS: usize = 3;

impl Explorer<'_> {
    /// Creates what the objects that are there now allow. Returns whether anything was.
    pub fn create_what_is_possible(&mut self) -> bool {
        let mut routes = self.routes_where(|it, _| !self.outcomes[it].is_served && self.may_create(it));
        routes.sort_by_key(|&it| self.routes[it].last_slot().is_some());
        let planned: Vec<_> = routes.into_iter().map(|route| (route, self.places_to_create_in(route))).collect();
        let objects_before = self.objects.len();
        for (route, bindings) in planned {
            let collection = self.collection_of(route);
            let has_one = self.objects.iter().any(|it| it.is_made() && it.collection == collection);
            // A write to a name is then a change of that object, unless another method is there for changes.
            let is_the_only_write =
                self.routes[route].method() == "PUT" || self.index.route("PUT", &self.routes[route].shape).is_none();
            if has_one && is_the_only_write && self.routes[route].last_slot().is_some() {
                continue;
            }
            for binding in &bindings {
                if self.has_stopped() || self.outcomes[route].is_served || self.outcomes[route].tried.contains(binding)
                {
                    continue;
                }
                match self.obstacle_to_creating(route, binding) {
                    Some(gap) => self.note(route, gap),
                    None => self.create(route, binding),
                }
            }
        }
        self.known_bindings.clear();
        self.objects.len() > objects_before
    }

    /// A parent that the user named is used only if the run has none of its own.
    fn places_to_create_in(&mut self, position: usize) -> Vec<Binding> {
        let routes = self.routes;
        let (route, name) = (&routes[position], routes[position].last_slot());
        let mut parents = self.bindings(position, route.slots.len() - usize::from(name.is_some())).to_vec();
        let is_still_possible = |slot: &super::route::Slot| {
            let makes_one = |it: usize, route: &super::route::Route<'_>| {
                route.noun == slot.noun && it != position && self.may_create(it)
            };
            self.routes_where(makes_one)
                .iter()
                .any(|&it| self.outcomes[it].gap.is_none() && routes[it].slots.len() < route.slots.len())
        };
        let waits = |parent: &Binding| {
            parent.targets.iter().zip(&route.slots).any(|(it, slot)| *it == Target::Supplied && is_still_possible(slot))
        };
        parents.retain(|it| !waits(it));
        parents.truncate(MAX_PARENTS);
        let fresh = name
            .map(|slot| Template::variable(if slot.last().is_uuid { UUID } else { UNIQUE }).as_written().to_owned());
        let with_a_name = |parent: Binding| {
            fresh.clone().map_or(parent.clone(), |it| parent.with([Fill::Written(it)], Target::Fresh))
        };
        parents.into_iter().map(with_a_name).collect()
    }

    fn create(&mut self, route: usize, binding: &Binding) {
        let list = self.list_at(&self.collection_of(route)).map(|list| (list, binding.without_a_fresh_name()));
        let before = list.as_ref().and_then(|(list, parent)| self.read_once(*list, parent));
        // A target that fails halfway or redirects may have stored the object all the same.
        let look_for_it = |explorer: &mut Self, built: &Built, answer: &Answer| {
            if matches!(answer.status, 0 | 300..=303 | 500..) && !binding.names_what_was_made() {
                let (outcome, step) = (
                    explorer.outcomes[route].clone(),
                    explorer.keep(route, binding, built.clone(), answer, Verb::Create),
                );
                explorer.outcomes[route] = outcome;
                let failed = Answer { texts: answer.texts.clone(), ..Answer::default() };
                let stored = explorer.recognise(step, &failed, before.as_deref());
                let is_removed = stored.map(|it| explorer.remove(it).is_some());
                explorer.steps[step..].iter_mut().for_each(|it| it.usage = Usage::Unusable);
                let is_left = is_removed.map_or((300..=303).contains(&answer.status) && before.is_none(), |it| !it);
                explorer.left_behind.extend(is_left.then_some(route));
            }
        };
        let Some((built, answer)) = self.attempt(route, binding, true, look_for_it) else { return };
        let step = self.keep(route, binding, built, &answer, Verb::Create);
        if self.recognise(step, &answer, before.as_deref()).is_some() {
            return;
        }
        self.steps[step].verb = Verb::Change;
        if binding.names_what_was_made() {
            return;
        }
        self.left_behind.push(route);
        if self.supplies.body(route).is_none() {
            self.steps[step].usage = Usage::Unusable;
            self.outcomes[route].gap = Some(Gap::MayBeOlder);
        }
    }
}
