//! Creates an object of each kind as the owner, and finds out how it is read and removed.

use super::binding::{Binding, Fill, Target};
use super::explorer::{Explorer, Usage};
use super::gap::Gap;
use super::object::{Key, Standing};
use super::request::Built;
use super::sending::Answer;
use crate::learn::call::Call;
use crate::learn::origin::{Locator, Row, member};
use crate::learn::words::{self, Verb};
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
                self.routes[route].method() == "PUT" || self.write_at("PUT", &self.routes[route].shape).is_none();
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
        // A target that fails halfway may have stored the object all the same.
        let look_for_it = |explorer: &mut Self, built: &Built, answer: &Answer| {
            if (answer.status == 0 || answer.status >= 500) && !binding.names_what_was_made() {
                let (outcome, step) = (
                    explorer.outcomes[route].clone(),
                    explorer.keep(route, binding, built.clone(), answer, Verb::Create),
                );
                explorer.outcomes[route] = outcome;
                explorer.steps[step].usage = Usage::Unusable;
                let failed = Answer { texts: answer.texts.clone(), ..Answer::default() };
                explorer.recognise(step, &failed, None).into_iter().for_each(|it| _ = explorer.remove(it));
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
            self.outcomes[route].gap = Some(Gap::LeftBehind);
        }
    }

    /// Adds the object that a write has made, if it surely made one. It then finds the object's read and removal, even
    /// after an interruption.
    pub fn recognise(&mut self, step: usize, answer: &Answer, list_before: Option<&Answer>) -> Option<usize> {
        let was_cleaning_up = self.line.as_ref()?.is_cleaning_up.replace(true);
        let (objects_before, steps_before) = (self.objects.len(), self.steps.len());
        let object = self.add_made_object(step, answer);
        let is_new = !self.is_a_parent_again(object) && self.is_new(object, answer, list_before);
        if is_new {
            self.steps[step].subject = Some(object);
            let own = &self.objects[object];
            let routes = self.removals_for(&own.collection, &own.nouns, own.schema);
            self.objects[object].removal = routes.into_iter().find_map(|it| Some((it, self.binding_of(it, object)?)));
        } else {
            self.objects.truncate(objects_before);
            self.steps.truncate(steps_before);
        }
        self.line.as_ref()?.is_cleaning_up.set(was_cleaning_up);
        is_new.then_some(object)
    }

    fn add_made_object(&mut self, step: usize, answer: &Answer) -> usize {
        let named = self.steps[step]
            .built
            .keys
            .iter()
            .map(|it| it.object)
            .filter(|it| self.objects[*it].standing <= Standing::Part);
        let mut lineage: Vec<usize> =
            named.flat_map(|it| self.objects[it].lineage.clone()).filter(|it| self.objects[*it].is_made()).collect();
        lineage.sort_unstable();
        lineage.dedup();
        let object = self.add_object(step, Standing::Made, self.keys_of_a_creation(step, answer), lineage);
        self.objects[object].texts = answer.texts.clone();
        let alike = self.objects[..object].iter().find(|it| it.is_made() && it.is_like(&self.objects[object]));
        let nouns = alike.map(|it| it.nouns.clone()).unwrap_or_default();
        self.objects[object].nouns.extend(nouns);
        object
    }

    pub fn keys_of_a_creation(&self, step: usize, answer: &Answer) -> Vec<Key> {
        let noun = &self.routes[self.steps[step].route].noun;
        let mut keys = Key::all_in(&answer.json, noun, &|path| Locator::JsonPath(format!("${path}")));
        let address =
            answer.location.as_ref().and_then(|it| it.split('?').next()?.trim_end_matches('/').rsplit('/').next());
        let in_header = Locator::LastSegmentOf(Box::new(Locator::Header("Location".into())));
        let address = address.map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy());
        keys.extend(address.map(|it| Key::new("id", in_header, &it)));
        // A capture of what was sent gives the UUID if there is one.
        let sent = answer.uuid.as_ref().map(|it| ("id", it)).or(answer.texts.unique.as_ref().map(|it| ("name", it)));
        keys.extend(
            sent.filter(|(_, text)| !keys.iter().any(|it| it.text == **text))
                .map(|(name, text)| Key::new(name, Locator::Sent, text)),
        );
        keys
    }

    /// Whether the answer is only the object that the write was sent to.
    fn is_a_parent_again(&self, object: usize) -> bool {
        let own = &self.objects[object];
        let has_its_id = |parent: &super::object::Object| parent.id().map(|it| &it.text) == own.id().map(|it| &it.text);
        own.lineage
            .iter()
            .filter(|it| **it != object)
            .map(|it| &self.objects[*it])
            .any(|it| has_its_id(it) && (it.is_like(own) || it.id().is_some_and(|id| id.text.len() >= 10)))
    }

    /// A target may hand back an older object, so it is new only if it shows the request's own text, or is said to be.
    fn is_new(&mut self, object: usize, answer: &Answer, list_before: Option<&Answer>) -> bool {
        let creation = self.steps[self.objects[object].creation].clone();
        let is_named_in_its_path = creation.binding.targets.contains(&Target::Fresh) && answer.is_served;
        let shows_its_text =
            |keys: &[Key]| keys.iter().any(|it| it.locator != Locator::Sent && answer.texts.occur_in(&it.text));
        let own = &self.objects[object];
        let was_listed = own.id().zip(list_before).is_some_and(|(id, list)| {
            let mut keys = list.rows().into_iter().flat_map(|row| list.keys_of_a_row(row, "", &Row::Unknown));
            keys.any(|it| it.is_own() && (&it.name, &it.text) == (&id.name, &id.text))
        });
        let has_an_id = own.id().is_some();
        let is_a_copy = has_an_id && own.nouns.len() > 1 && creation.binding.names_what_was_made();
        let is_said_to_be =
            has_an_id && (answer.status == 201 || is_a_copy || creation.binding.names_what_was_made()) && !was_listed;
        let is_shown = shows_its_text(&own.keys);

        self.objects[object].address = self.address_of(object);
        let read = self.objects[object].address.clone().and_then(|(route, binding)| self.read_once(route, &binding));
        let is_read = read.is_some_and(|it| answer.texts.occur_in(&it.text));
        is_named_in_its_path
            || is_shown
            || is_read
            || (!has_an_id && self.find_in_its_list(object))
            || is_said_to_be
            || self.is_in_its_list(object, list_before.is_some_and(|it| it.is_served) && !was_listed)
    }

    fn address_of(&mut self, object: usize) -> Option<(usize, Binding)> {
        let own = self.objects[object].clone();
        let is_of_its_kind = |route: &super::route::Route<'_>| {
            let slot = route.last_slot()?;
            (slot.collection == own.collection
                || own.has_noun(&slot.noun)
                || (own.schema.is_some() && route.answer == own.schema))
                .then_some(slot.collection != own.collection)
        };
        let mut routes = self.routes_where(|_, it| it.method() == "GET" && is_of_its_kind(it).is_some());
        routes.sort_by_key(|&it| is_of_its_kind(&self.routes[it]));
        routes.into_iter().find_map(|route| {
            let binding = self.binding_of(route, object)?;
            self.read_once(route, &binding)?.is_served.then_some((route, binding))
        })
    }

    fn read_its_list(&mut self, object: usize) -> Option<(usize, Binding, std::rc::Rc<Answer>)> {
        let list = self.list_at(&self.objects[object].collection)?;
        let parent = self.steps[self.objects[object].creation].binding.without_a_fresh_name();
        let answer = self.read_once(list, &parent).filter(|it| it.is_served)?;
        Some((list, parent, answer))
    }

    /// `was_absent` says that the list was read before the creation too, and lacked its id.
    fn is_in_its_list(&mut self, object: usize, was_absent: bool) -> bool {
        let Some((_, _, list)) = self.read_its_list(object) else { return false };
        let own = &self.objects[object];
        let has_its_id =
            |keys: &Vec<Key>| own.id().is_some_and(|id| keys.iter().any(|it| it.is_own() && it.text == id.text));
        let mut rows = list.rows().into_iter().map(|row| list.keys_of_a_row(row, "", &Row::Unknown)).filter(has_its_id);
        rows.any(|keys| was_absent || keys.iter().any(|it| own.texts.occur_in(&it.text)))
    }

    /// Takes the keys of an object whose creation gave none from the row that has its text.
    fn find_in_its_list(&mut self, object: usize) -> bool {
        let Some((list, parent, answer)) = self.read_its_list(object) else { return false };
        let (own, creation) = (&self.objects[object], &self.steps[self.objects[object].creation]);
        let exchange = super::calls::exchange(creation);
        let fields = Call::new(&exchange, 0, |_, _| false).fields;
        let sent_in = |variable: &str| fields.iter().find(|it| it.value == Template::variable(variable).as_written());
        let texts = [(&own.texts.unique, UNIQUE), (&own.texts.marker, crate::suite::MARKER)];
        let selector = |row: &serde_json::Value| {
            texts.iter().find_map(|(text, variable)| {
                let (key, _) =
                    row.as_object()?.iter().find(|(_, it)| it.as_str().is_some() && it.as_str() == text.as_deref())?;
                Some(Row::WithText { key: member(key), call: own.creation, field: sent_in(variable)?.name.clone() })
            })
        };
        let found =
            answer.rows().into_iter().find_map(|row| Some(answer.keys_of_a_row(row, &own.nouns[0], &selector(row)?)));
        let built = self.build(list, &parent).ok();
        let Some((keys, built)) = found
            .zip(built)
            .filter(|(keys, _)| keys.iter().any(|it| words::is_an_id(&it.name) || words::is_a_name(&it.name)))
        else {
            return false;
        };
        let step = self.keep(list, &parent, built, &answer, Verb::Read);
        (self.steps[step].usage, self.steps[step].subject) = (Usage::Supporting, Some(object));
        (self.objects[object].keys, self.objects[object].step) = (keys, step);
        self.objects[object].address = self.address_of(object);
        true
    }
}
