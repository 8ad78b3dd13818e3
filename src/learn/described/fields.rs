//! Decides which values of a request are fresh names, markers, the user's values and keys of other objects. An id is
//! never made up.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::binding::Binding;
use super::binding::KeyOf;
use super::built::key_variable;
use super::explorer::Explorer;
use super::object::{NAMED_ALIKE, Standing};
use super::route::Wanted;
use crate::learn::sample::{Choice, Kind, Leaf, URL, has_a_form, is_an_address};
use crate::learn::words;
use crate::probe::Captured;
use crate::suite::credential::{is_credential_like, is_password_like, names_a_setting};
use crate::suite::{MARKER, Template, UNIQUE, UUID, map_json_templates, new_marker};

const COMMON_START: &str = "vdr";

pub struct Fields<'f> {
    explorer: &'f Explorer<'f>,
    pub route: usize,
    /// The objects that the path names, with their parents, from the innermost.
    context: Vec<usize>,
    creates: bool,
    pub is_in_the_payload: bool,
    pub keys: Vec<KeyOf>,
    /// The templates that were chosen, by JSON pointer. Until they are put in, the value has null in their places.
    templates: IndexMap<String, String>,
    lacking: IndexSet<String>,
    /// The optional properties that go without a value, which a later object may give.
    pub unfilled: Vec<String>,
    has_a_marker: bool,
}

fn variable(name: &str) -> String {
    Template::variable(name).as_written().to_owned()
}

impl<'f> Fields<'f> {
    pub fn new(explorer: &'f Explorer<'f>, route: usize, binding: &Binding, creates: bool) -> Self {
        let context = binding.objects().rev().flat_map(|it| explorer.objects[it].lineage.iter().rev().copied());
        Self {
            explorer,
            route,
            context: context.collect::<IndexSet<_>>().into_iter().collect(),
            creates,
            is_in_the_payload: false,
            keys: Vec::new(),
            templates: IndexMap::new(),
            lacking: IndexSet::new(),
            unfilled: Vec::new(),
            has_a_marker: false,
        }
    }

    pub fn reference(&mut self, key: KeyOf) -> String {
        self.keys.push(key);
        variable(&key_variable(self.keys.len() - 1))
    }

    pub fn lack(&mut self, name: &str) -> String {
        self.lacking.insert(name.to_owned());
        String::new()
    }

    pub fn lacking(&self) -> Vec<String> {
        self.lacking.iter().cloned().collect()
    }

    /// Turns a built value into one whose strings are templates.
    pub fn with_templates(&mut self, value: Value) -> Value {
        let mut value = map_json_templates(&value, |text, _| Template::literal(text).as_written().to_owned());
        for (pointer, written) in self.templates.drain(..) {
            value
                .pointer_mut(&pointer)
                .filter(|it| it.is_null())
                .into_iter()
                .for_each(|it| *it = written.as_str().into());
        }
        value
    }

    pub fn choose(&mut self, leaf: &Leaf<'_>) -> Choice {
        let wanted = Wanted::of(leaf.name, leaf.shape);
        let is_own = self.is_own(leaf);
        let supplied = self.explorer.supplies.value(self.route, leaf.name).filter(|_| !is_own);
        let written = match supplied {
            Some(value) if leaf.shape.kind() != Kind::Text && value.parse::<Value>().is_ok() => {
                return Choice::Given(value.parse().unwrap_or_default());
            }
            Some(value) => Some(value),
            None if leaf.shape.options().next().is_some() || leaf.shape.kind() == Kind::Flag => None,
            None if is_own && self.creates => match self.fresh_name(leaf, &wanted) {
                None if wanted.is_integer => return self.unavailable(leaf),
                fresh => fresh,
            },
            None if self.is_a_reference(leaf, &wanted) => match self.referred_key(leaf, &wanted) {
                Some(key) => Some(self.reference(key)),
                None => return self.unavailable(leaf),
            },
            // A number of unknown meaning may be an id after all, and nothing has the id 0.
            None if wanted.is_integer
                && self.is_in_the_payload
                && leaf.skipped == 0
                && leaf.shape.is_an_open_number()
                && !words::is_a_quantity(leaf.name) =>
            {
                return Choice::Given(0.into());
            }
            // A write keeps the object's name, so that later steps and teardown still find it.
            None => match if is_own || (!self.creates && words::may_become_a_slug(leaf.name) && !self.is_found_by_id())
            {
                self.present_name()
            } else {
                self.named_object(leaf, &wanted)
            } {
                Some(key) => Some(self.reference(key)),
                None => self.text(leaf, is_own),
            },
        };
        let Some(written) = written else { return Choice::FromTheSchema };
        self.has_a_marker |= written.contains(&variable(MARKER));
        self.templates.insert(leaf.pointer.to_owned(), written);
        Choice::Given(Value::Null)
    }

    fn unavailable(&mut self, leaf: &Leaf<'_>) -> Choice {
        // A preview shows the payload that would be sent once the other objects are there.
        if self.explorer.is_a_preview() {
            return Choice::FromTheSchema;
        }
        self.unfilled.push(leaf.name.to_owned());
        self.lacking.extend(leaf.is_required.then(|| leaf.name.to_owned()));
        Choice::Unavailable
    }

    /// Whether it is the name or the id of the object that a write is about.
    fn is_own(&self, leaf: &Leaf<'_>) -> bool {
        let route = &self.explorer.routes[self.route];
        let subject = self.context.first().filter(|_| !self.creates).map(|it| &self.explorer.objects[*it]);
        let is_of_it = |noun: &String| {
            words::is_a_name(noun) || *noun == route.noun || subject.is_some_and(|it| it.has_noun(noun))
        };
        let is_at_the_top = leaf.pointer.matches('/').count() == 1 || {
            let above = leaf.pointer.rsplit_once('/').unwrap_or_default().0;
            above.split('/').all(|key| words::key_nouns(key).iter().all(is_of_it) && !words::is_a_small_number(key))
        };
        let is_called_like_it = subject.is_some_and(|it| it.has_noun(leaf.name))
            && leaf.shape.is_free()
            && words::rank_as_a_text(leaf.name).is_none()
            && !self.is_found_by_id();
        self.is_in_the_payload
            && !route.is_read()
            && is_at_the_top
            && (words::is_a_name(leaf.name) || words::is_a_given_id(leaf.name) || is_called_like_it)
            && !words::is_an_email(leaf.name)
            && words::nouns(leaf.name).iter().all(is_of_it)
    }

    /// A name holds the marker only if no path is made of it and nothing else can.
    fn fresh_name(&self, leaf: &Leaf<'_>, wanted: &Wanted) -> Option<String> {
        if wanted.is_uuid || (words::is_a_given_id(leaf.name) && leaf.skipped % 2 == 1 && !wanted.is_integer) {
            return Some(variable(UUID));
        }
        let is_the_only_text = leaf.name == "name" && !self.explorer.takes_a_text(self.route);
        leaf.shape.is_free().then(|| self.marker_or_name(leaf, is_the_only_text && self.is_found_by_id()))?
    }

    fn is_found_by_id(&self) -> bool {
        let slots = self.explorer.index.items_of(&self.explorer.collection_of(self.route));
        let is_in_a_path = self.context.first().is_some_and(|&it| {
            self.keys
                .iter()
                .any(|key| key.object == it && self.explorer.objects[it].texts.occur_in(&self.explorer.key(*key).text))
        });
        if self.creates { slots.iter().any(|slot| slot.last().is_an_id()) } else { !is_in_a_path }
    }

    fn marker_or_name(&self, leaf: &Leaf<'_>, may_mark: bool) -> Option<String> {
        let marks = may_mark && leaf.skipped == 0 && self.is_in_the_payload && leaf.shape.accepts(&new_marker());
        let fits = || leaf.shape.accepts(Captured::unique().text.expose());
        marks.then(|| variable(MARKER)).or_else(|| fits().then(|| variable(UNIQUE)))
    }

    fn text(&self, leaf: &Leaf<'_>, is_own: bool) -> Option<String> {
        let (shape, name) = (leaf.shape, leaf.name);
        let is_read = self.explorer.routes[self.route].is_read();
        let is_a_new_mailbox = self.creates && (words::is_an_email(name) || shape.text("format") == "email");
        let has_an_example = leaf.example.or(shape.examples().next()).is_some();
        match words::rank_as_a_text(name) {
            _ if shape.is_a_file() => self.marker_or_name(leaf, true),
            // Every name and marker starts with this, so a search for it finds them.
            _ if is_read && shape.is_free() && words::is_a_search_term(name) && leaf.skipped == 0 => {
                Some(COMMON_START.into())
            }
            _ if shape.kind() != Kind::Text || !self.is_in_the_payload || is_read => None,
            _ if is_a_new_mailbox => Some(format!("{}@example.invalid", variable(UNIQUE))),
            _ if self.creates && is_an_address(shape, name) && shape.accepts(&format!("{URL}{}", new_marker())) => {
                Some(format!("{URL}{}", variable(UNIQUE)))
            }
            _ if !shape.is_free() || has_a_form(name) || words::is_a_visibility(name) => None,
            _ if is_password_like(name) => shape
                .accepts(&format!("A1-{}", Captured::unique().text.expose()))
                .then(|| format!("A1-{}", variable(UNIQUE))),
            _ if is_own => self.marker_or_name(leaf, !self.has_a_marker),
            _ if words::names_another_place(name) => self.marker_or_name(leaf, false),
            _ if leaf.skipped > 1 || (has_an_example && leaf.skipped == 1) => None,
            Some(_) => self.marker_or_name(leaf, !words::may_become_a_slug(name) || self.is_found_by_id()),
            None if has_an_example => None,
            None => self.marker_or_name(leaf, false),
        }
    }

    fn is_a_reference(&self, leaf: &Leaf<'_>, wanted: &Wanted) -> bool {
        let noun = words::nouns(leaf.name).pop().unwrap_or_default();
        let is_of_a_collection = || !self.explorer.index.slots_called(&noun).is_empty();
        let is_in_a_list = leaf.pointer.rsplit('/').next().is_some_and(words::is_a_small_number);
        let is_a_secret = !self.is_in_the_payload && is_credential_like(leaf.name) && !names_a_setting(leaf.name);
        let is_a_relation =
            || ["parent", "index"].contains(&&*noun) || words::names_an_account(leaf.name) || is_of_a_collection();
        wanted.is_uuid
            || is_a_secret
            || words::is_a_given_id(leaf.name)
            || ["sha", "etag"].contains(&&*noun)
            || (wanted.is_integer && self.is_in_the_payload && (words::names_another_place(leaf.name) || is_in_a_list))
            || (wanted.is_integer && is_a_relation() && noun != self.explorer.routes[self.route].noun)
    }

    /// The objects of this noun that the request may name, from the likeliest.
    fn objects_called(&self, noun: &str) -> Vec<usize> {
        let (explorer, is_read) = (self.explorer, self.explorer.routes[self.route].is_read());
        let may_be_named = |&it: &usize| {
            let object = &explorer.objects[it];
            let is_near =
                object.standing == Standing::Part && object.lineage.iter().any(|it| self.context.contains(it));
            let is_usable = object.is_made()
                || is_near
                || (is_read && explorer.may_name_older_objects && object.standing >= Standing::Hers);
            is_usable && object.has_noun(noun) && explorer.goes_with(it, self.context.iter().copied())
        };
        let mut found: Vec<usize> = (0..explorer.objects.len()).filter(may_be_named).collect();
        found.sort_by_key(|it| {
            let shared = explorer.objects[*it].lineage.iter().filter(|it| self.context.contains(it)).count();
            let standing = explorer.objects[*it].standing;
            (standing != Standing::Hers, standing, std::cmp::Reverse(shared))
        });
        found
    }

    fn best_key(&self, object: usize, wanted: &Wanted, least: u32) -> Option<KeyOf> {
        let (score, key) = *self.explorer.objects[object].keys_for(wanted).first()?;
        (score >= least).then_some(KeyOf { object, key })
    }

    fn account(&self) -> Option<usize> {
        self.explorer.objects.iter().position(|it| it.standing == Standing::Account)
    }

    fn referred_key(&self, leaf: &Leaf<'_>, wanted: &Wanted) -> Option<KeyOf> {
        // A bare id is that of the thing above it, or else of what the operation is about.
        let above = leaf.pointer.rsplit('/').skip(1).find_map(|key| words::key_nouns(key).pop());
        let named = words::nouns(leaf.name).into_iter().rfind(|it| !words::is_an_id(it)).or(above);
        let noun = named.clone().unwrap_or_else(|| self.explorer.routes[self.route].noun.clone());
        let as_an_id = Wanted { name: if words::is_an_id(leaf.name) { leaf.name } else { "id" }.to_owned(), ..*wanted };
        let of_that_noun =
            || self.objects_called(&noun).into_iter().find_map(|it| self.best_key(it, &as_an_id, NAMED_ALIKE));
        let of_the_account = || self.best_key(self.account().filter(|_| words::names_an_account(&noun))?, &as_an_id, 0);
        let of_the_same_name = |object: usize| {
            let keys = &self.explorer.objects[object].keys;
            let key = keys.iter().position(|it| it.name == leaf.name && !is_password_like(&it.name))?;
            Some(KeyOf { object, key })
        };
        let is_bare = named.is_none() && words::is_a_given_id(leaf.name);
        let holders = self.context.iter().copied().chain(self.account()).take(if is_bare {
            self.context.len().min(1)
        } else {
            usize::MAX
        });
        of_that_noun().or_else(of_the_account).or_else(|| { holders }.find_map(of_the_same_name))
    }

    fn present_name(&self) -> Option<KeyOf> {
        let (&object, objects) = (self.context.first()?, &self.explorer.objects);
        let key = objects[object].keys.iter().position(|it| objects[object].texts.unique.as_ref() == Some(&it.text))?;
        Some(KeyOf { object, key })
    }

    /// A text may name an object whose noun its own name or its description has. Two such texts name different ones.
    fn named_object(&self, leaf: &Leaf<'_>, wanted: &Wanted) -> Option<KeyOf> {
        if !leaf.shape.is_free()
            || words::rank_as_a_text(leaf.name).is_some()
            || has_a_form(leaf.name)
            || leaf.skipped % 2 == 1
        {
            return None;
        }
        if words::names_an_account(leaf.name) {
            return self.best_key(self.account()?, wanted, 0);
        }
        let route = &self.explorer.routes[self.route];
        let described = words::nouns(leaf.shape.text("description")).into_iter().take(4);
        let nouns = words::nouns(leaf.name).into_iter().rfind(|it| it != "name").into_iter().chain(described);
        let is_in_the_path = |it: &usize| self.context.contains(it) || self.keys.iter().any(|key| key.object == *it);
        let by_name = Wanted { name: "name".into(), ..*wanted };
        let goes_by_name =
            |noun: &String| self.explorer.index.slots_called(noun).iter().any(|slot| !slot.last().is_an_id());
        nouns.filter(|noun| (!self.creates || *noun != route.noun) && goes_by_name(noun)).find_map(|noun| {
            let mut objects = self.objects_called(&noun);
            objects.sort_by_key(|it| self.explorer.objects[*it].is_made());
            objects.iter().filter(|it| !is_in_the_path(it)).find_map(|it| self.best_key(*it, &by_name, 0))
        })
    }
}
