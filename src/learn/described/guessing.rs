//! Finds the objects that a route's path may name. Only a binding that surely names what this run created may be
//! written to.

use std::rc::Rc;

use super::binding::{Binding, Fill, KeyOf, Target};
use super::explorer::Explorer;
use super::object::{Key, NAMED_ALIKE, Object, Standing};
use super::route::{Slot, Wanted};
use crate::learn::origin::Locator;
use crate::learn::words;

/// How many guesses at one slot are tried, and how many bindings of one path are kept.
const MAX_GUESSES: usize = 6;
const MAX_BINDINGS: usize = 6;
const MAX_KEYS_OF_AN_OBJECT: usize = 3;

/// One way in which an object may fill a slot.
struct Guess {
    object: usize,
    keys: Vec<KeyOf>,
    relation: Relation,
    /// The score of the last parameter's key.
    score: u32,
}

/// What ties an object to a slot, from the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    /// It only has a key of the parameter's name, or the parameter's description has its noun.
    Key,
    Noun,
    Collection,
    Link,
}

impl Explorer<'_> {
    /// Returns the bindings of the route's first `slots` slots, from the best.
    pub fn bindings(&mut self, route: usize, slots: usize) -> Rc<[Binding]> {
        let Some(position) = slots.checked_sub(1) else { return Rc::new([Binding::default()]) };
        let routes = self.routes;
        let wanted: Vec<Wanted> = routes[route].slots[..slots].iter().flat_map(|it| it.parameters.clone()).collect();
        let own = (self.supplies.has_specimen(route) || self.is_linked(route)).then_some(route);
        let key = (routes[route].slots[position].shape.clone(), wanted, own);
        if let Some(known) = self.known_bindings.get(&key) {
            return known.clone();
        }
        let all: Vec<usize> = (0..self.objects.len()).collect();
        let before = self.bindings(route, position);
        let mut found: Vec<Binding> = before.iter().flat_map(|it| self.extended(route, it, &all)).collect();
        found.sort_by_key(|it| it.targets.iter().filter(|it| !matches!(it, Target::Made(_))).count());
        let supplied = found.iter().rfind(|it| it.targets.last() == Some(&Target::Supplied)).cloned();
        found.truncate(MAX_BINDINGS);
        found.extend(supplied.filter(|it| !found.contains(it)));
        self.known_bindings.entry(key).or_insert(found.into()).clone()
    }

    /// Returns the binding by which the route surely names this object, and otherwise only what holds it.
    pub fn binding_of(&mut self, route: usize, object: usize) -> Option<Binding> {
        let mut pool = self.objects[object].lineage.clone();
        pool.extend((0..self.objects.len()).filter(|&it| self.objects[it].standing == Standing::Account));
        let mut found = vec![Binding::default()];
        for position in 1..=self.routes[route].slots.len() {
            let pool = if position == self.routes[route].slots.len() { &[object][..] } else { &pool };
            found = found.iter().flat_map(|it| self.extended(route, it, pool)).collect();
            found.retain(|it| !matches!(it.targets.last(), Some(Target::Guess(_))));
        }
        found.into_iter().find(|it| it.targets.last() == Some(&Target::Made(object)))
    }

    /// A guess is tested by the read of that very path, if the description has one.
    fn extended(&mut self, route: usize, before: &Binding, pool: &[usize]) -> Vec<Binding> {
        let routes = self.routes;
        let slot = &routes[route].slots[before.targets.len()];
        let read = self.read_at(&slot.shape);
        let (mut served, mut others) = (Vec::<Binding>::new(), Vec::new());
        for guess in self.guesses(route, slot, before, pool) {
            let is_settled = |it: &Binding| {
                it.targets.last() == Some(&Target::Made(guess.object))
                    || (it.objects().next_back() == Some(guess.object) && !self.objects[guess.object].is_made())
            };
            if served.iter().any(is_settled) {
                continue;
            }
            let bound = |target| before.with(guess.keys.iter().copied().map(Fill::Key), target);
            let answer = read.and_then(|read| self.read_once(read, &bound(Target::Guess(guess.object))));
            let shown =
                answer.filter(|it| it.is_served).map(|it| Key::all_in(&it.json, &slot.noun, &|_| Locator::Sent));
            let target = match self.objects[guess.object].standing {
                Standing::Account => Target::Account(guess.object),
                Standing::Made if self.is_sure(&guess, slot, before, read.map(|_| shown.as_deref())) => {
                    Target::Made(guess.object)
                }
                _ => Target::Guess(guess.object),
            };
            if shown.is_some() { &mut served } else { &mut others }.push(bound(target));
        }
        // An object that is not read here may still be one that a write puts here.
        others.retain(|it| served.is_empty() || matches!(it.targets.last(), Some(Target::Account(_))));
        served.extend(others);
        served.extend(self.supplied(route, slot, before));
        served
    }

    /// `shown` is `None` if no read is described here, and holds `None` if the read was not served.
    fn is_sure(&self, guess: &Guess, slot: &Slot, before: &Binding, shown: Option<Option<&[Key]>>) -> bool {
        let object = &self.objects[guess.object];
        let own_keys = || shown.flatten().into_iter().flatten().filter(|key| key.is_own());
        let was_made_here = guess.relation >= Relation::Collection && self.lies_in(guess.object, before);
        let is_only_its = guess.keys.last().is_some_and(|it| it.object == guess.object && object.is_only_its(it.key));
        let is_beneath_what_was_made = before.names_what_was_made();
        let is_under_the_account = slot.collection.split('/').any(words::is_the_own_account);
        let has_a_common_parent = || {
            let mut parents = before.objects().flat_map(|it| &self.objects[it].lineage);
            parents.any(|it| object.lineage.contains(it))
        };
        match shown {
            _ if guess.relation == Relation::Key || !(object.is_new_everywhere || was_made_here) => false,
            _ if own_keys().any(|key| object.texts.occur_in(&key.text)) => true,
            _ if is_only_its => was_made_here || is_beneath_what_was_made || !is_under_the_account,
            Some(Some(_)) => {
                let is_shown = |own: &&Key| own_keys().any(|it| (&it.name, &it.text) == (&own.name, &own.text));
                let all: Vec<&Key> =
                    object.keys.iter().filter(|it| it.is_own() && it.locator != Locator::Sent).collect();
                let is_the_same = all.len() >= 4 && all.iter().copied().filter(is_shown).count() * 5 >= all.len() * 4;
                object.id().filter(is_shown).is_some() && (was_made_here || is_the_same)
            }
            Some(None) => false,
            None => guess.score >= 90 && (was_made_here || (is_beneath_what_was_made && has_a_common_parent())),
        }
    }

    /// Whether everything that the binding names holds the object.
    pub fn lies_in(&self, object: usize, binding: &Binding) -> bool {
        let holds =
            |it: usize| self.objects[it].standing == Standing::Account || self.objects[object].lineage.contains(&it);
        binding.objects().all(holds)
    }

    /// Whether the object lies in no other parent of a kind that these objects, or their parents, are of.
    pub fn goes_with(&self, object: usize, others: impl Iterator<Item = usize>) -> bool {
        let named: Vec<usize> = others.flat_map(|it| self.objects[it].lineage.iter().copied()).collect();
        let parents = self.objects[object].lineage.iter().filter(|it| **it != object && !named.contains(it));
        let is_of_its_kind = |parent: usize, other: &usize| {
            self.objects[*other].is_made()
                && self.objects[parent].nouns.iter().any(|it| self.objects[*other].has_noun(it))
        };
        !self.objects[object].is_gone && !{ parents }.any(|&parent| named.iter().any(|it| is_of_its_kind(parent, it)))
    }

    fn guesses(&self, route: usize, slot: &Slot, before: &Binding, pool: &[usize]) -> Vec<Guess> {
        let mut guesses = Vec::new();
        for &object in pool.iter().filter(|&&it| self.goes_with(it, before.objects())) {
            let linked = self.linked_key(route, slot.last(), object);
            let Some(relation) = linked.map(|_| Relation::Link).or_else(|| self.relation(slot, before, object)) else {
                continue;
            };
            let (_, earlier) = slot.parameters.split_last().expect("a slot has a parameter");
            let earlier: Option<Vec<KeyOf>> = earlier.iter().map(|it| self.qualifier(route, it, object)).collect();
            let Some(earlier) = earlier else { continue };
            let mut keys = self.objects[object].keys_for(slot.last());
            let is_hinted = slot.hints.iter().any(|it| self.objects[object].has_noun(it))
                && !before.objects().any(|it| it == object);
            keys.retain(|(score, _)| relation > Relation::Key || is_hinted || *score >= NAMED_ALIKE);
            // Another key of her account may well be the name of somebody else's.
            if self.objects[object].standing == Standing::Account {
                keys.retain(|(_, key)| {
                    words::is_a_given_id(&self.objects[object].keys[*key].name) == slot.last().is_an_id()
                });
                keys.truncate(1);
            }
            let keys = linked.map(|key| (100, key)).into_iter().chain(keys).take(MAX_KEYS_OF_AN_OBJECT);
            let guess = |(score, key)| Guess {
                object,
                keys: [&earlier[..], &[KeyOf { object, key }]].concat(),
                relation,
                score,
            };
            guesses.extend(keys.map(guess));
        }
        guesses.sort_by_key(|it| {
            let standing = self.objects[it.object].standing;
            let is_weak = it.relation == Relation::Key || it.score < NAMED_ALIKE - 10;
            (is_weak, standing, std::cmp::Reverse((it.relation, self.lies_in(it.object, before), it.score)))
        });
        let mut seen = foldhash::HashSet::default();
        guesses.retain(|it| seen.insert(it.keys.iter().map(|it| &self.key(*it).text).collect::<Vec<_>>()));
        guesses.truncate(MAX_GUESSES);
        guesses
    }

    fn relation(&self, slot: &Slot, before: &Binding, position: usize) -> Option<Relation> {
        let object = &self.objects[position];
        let named = words::nouns(&slot.last().name).into_iter().rfind(|it| it != "name");
        let has_its_schema = || {
            let read = self.read_at(&slot.shape).and_then(|it| self.routes[it].answer);
            object.is_made() && read.is_some() && read == object.schema
        };
        let is_in_the_same_parent = || before.objects().any(|it| object.lineage.contains(&it));
        let has_its_parameter = || {
            let own = object.address.as_ref().and_then(|(route, _)| self.routes[*route].last_slot());
            own.is_some_and(|it| it.last() == slot.last() && !it.last().is_an_id() && named.is_some())
                && is_in_the_same_parent()
        };
        match object.standing {
            Standing::Account => slot.names_an_account().then_some(Relation::Noun),
            _ if object.collection == slot.collection && self.lies_in(position, before) => Some(Relation::Collection),
            Standing::Part if !is_in_the_same_parent() => None,
            _ if object.has_noun(&slot.noun)
                || named.as_ref().is_some_and(|it| object.has_noun(it))
                || has_its_schema()
                || has_its_parameter() =>
            {
                Some(Relation::Noun)
            }
            _ => (is_in_the_same_parent() && !slot.last().is_an_id()).then_some(Relation::Key),
        }
    }

    /// Finds a parameter that comes before the object's own, as its owner's name does.
    fn qualifier(&self, route: usize, wanted: &Wanted, object: usize) -> Option<KeyOf> {
        let best = |object: usize, least: u32| {
            let (_, key) = self.objects[object].keys_for(wanted).into_iter().find(|(score, _)| *score >= least)?;
            Some(KeyOf { object, key })
        };
        let noun = words::nouns(&wanted.name).into_iter().rfind(|it| it != "name").unwrap_or_default();
        let is_an_account = |it: &Object| it.standing == Standing::Account && words::names_an_account(&wanted.name);
        let parent =
            self.objects[object].lineage.iter().copied().find(|&it| it != object && self.objects[it].has_noun(&noun));
        let linked = self.linked_key(route, wanted, object).map(|key| KeyOf { object, key });
        linked
            .or_else(|| best(parent?, 0))
            .or_else(|| {
                best(object, 85)
                    .filter(|it| self.objects[object].id().is_none_or(|id| id.pointer != self.key(*it).pointer))
            })
            .or_else(|| best(self.objects.iter().position(is_an_account)?, 0))
    }

    fn is_linked(&self, route: usize) -> bool {
        self.links.contains(&route)
    }

    fn linked_key(&self, route: usize, wanted: &Wanted, object: usize) -> Option<usize> {
        let (object, to) = (&self.objects[object], &self.routes[route]);
        let links = &self.routes[self.steps[object.step].route].contract.links;
        let link = links.iter().find(|it| it.parameter == wanted.name && to.is_called(&it.operation))?;
        object.keys.iter().position(|key| key.pointer == link.pointer && !key.locator.is_in_a_row())
    }

    /// The user's values are of objects that were there before, so in one that the run made they can only be accounts.
    fn supplied(&self, route: usize, slot: &Slot, before: &Binding) -> Option<Binding> {
        let is_in_an_own_object = before.objects().any(|it| self.objects[it].standing <= Standing::Part);
        let values = slot.parameters.iter().map(|it| self.supplies.value(route, &it.name).map(Fill::Written));
        let fills: Vec<Fill> = values.collect::<Option<_>>()?;
        (!is_in_an_own_object || slot.names_an_account()).then(|| before.with(fills, Target::Supplied))
    }
}
