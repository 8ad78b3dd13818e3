//! Builds a small valid value from a schema: what is required, a name, one free text and the private option.

mod formats;
mod hosts;
mod pattern;
mod plain;
mod shape;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};

pub use formats::URL;
pub use plain::{has_a_form, is_an_address};
pub use shape::{Kind, Shape};

use super::call::push_step;
use super::words;
use crate::api::{Schema, SchemaId};

/// A schema whose smallest value takes more steps than this to build gets none. Merging one keyword is one step.
const MAX_STEPS: usize = 500_000;
const STEPS_OF_A_VALUE: usize = 100;
const STEPS_OF_A_PATTERN: usize = 2000;
const FREE_TEXT: &str = "description";
const MAX_DEPTH: usize = 24;
const MAX_ALTERNATIVES: usize = 8;

/// What to do otherwise than in the first value, after the target has rejected that.
#[derive(Clone, Default)]
pub struct Variant {
    pub breadth: Breadth,
    /// The optional properties to send as well, by their slugs.
    pub added: HashSet<String>,
    /// How many of a property's values to pass over, by its slug.
    pub skipped: HashMap<String, usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Breadth {
    #[default]
    Small,
    /// Also the properties for which the description has an example.
    LikeTheExample,
    /// Also each text, number and option at the top.
    Wide,
}

/// A string, a number or a flag that needs a value.
pub struct Leaf<'l> {
    pub pointer: &'l str,
    pub name: &'l str,
    pub shape: &'l Shape,
    pub is_required: bool,
    /// Its value in the example of what holds it.
    pub example: Option<&'l Value>,
    /// How many of its values to pass over.
    pub skipped: usize,
}

pub enum Choice {
    Given(Value),
    FromTheSchema,
    /// Nothing may be made up for it, as for the id of another object.
    Unavailable,
}

pub struct Builder<'b> {
    schemas: &'b [Schema],
    variant: &'b Variant,
    choose: &'b mut dyn FnMut(&Leaf<'_>) -> Choice,
    pointer: String,
    /// The schemas of the values that hold the present one.
    above: Vec<Vec<SchemaId>>,
    steps: usize,
    has_a_text: bool,
    /// Each optional property of a search would narrow it, so it gets none.
    pub is_a_search: bool,
    /// The position of the present item in its list, which makes the items differ.
    position: usize,
    /// The slugs of the properties that were looked at, each with whether it is sent.
    pub properties: HashMap<String, bool>,
}

/// The place of a value in the one that holds it.
#[derive(Clone, Copy)]
struct Site<'s> {
    name: &'s str,
    is_required: bool,
    example: Option<&'s Value>,
}

impl<'b> Builder<'b> {
    pub fn new(schemas: &'b [Schema], variant: &'b Variant, choose: &'b mut dyn FnMut(&Leaf<'_>) -> Choice) -> Self {
        let (pointer, above, properties) = Default::default();
        Self {
            schemas,
            variant,
            choose,
            pointer,
            above,
            steps: 0,
            has_a_text: false,
            is_a_search: false,
            position: 0,
            properties,
        }
    }

    /// Returns `None` if something that is required has no value, as in a schema that requires itself.
    pub fn build(&mut self, ids: &[SchemaId], name: &str, example: Option<&Value>) -> Option<Value> {
        self.value(ids, Site { name, is_required: true, example })
    }

    /// Builds an object from the fields of a form in Swagger 2.0, each of which says itself whether it is required.
    /// Without any, it takes any key.
    pub fn build_form<'f>(&mut self, fields: impl Iterator<Item = (&'f String, &'f Vec<SchemaId>)>) -> Option<Value> {
        let mut shape = Shape::default();
        shape.properties.extend(fields.map(|(name, ids)| (name.clone(), ids.clone())));
        self.object(&shape, Site { name: "", is_required: true, example: None })
    }

    /// Whether the present value is the whole payload, or directly in it as what a wrapper holds is.
    fn is_at_the_top(&self) -> bool {
        self.pointer.matches('/').count() <= 1
    }

    fn skipped(&self, name: &str) -> usize {
        self.variant.skipped.get(&words::slug(name)).copied().unwrap_or_default() + self.position
    }

    /// Returns `None` once the steps are used up.
    fn shape(&mut self, ids: &[SchemaId], choice: usize) -> Option<Shape> {
        let shape = (self.steps <= MAX_STEPS).then(|| Shape::of(self.schemas, ids, choice))?;
        self.steps += shape.size;
        Some(shape)
    }

    fn value(&mut self, ids: &[SchemaId], site: Site<'_>) -> Option<Value> {
        let first = self.shape(ids, 0)?;
        let is_in_a_cycle = !ids.is_empty() && self.above.iter().any(|it| it == ids);
        let count = first.alternatives.clamp(1, MAX_ALTERNATIVES);
        self.above.push(ids.to_vec());
        // A payload that may be one object or a list of them is one object, whose id the answer then gives.
        let is_a_batch = self.pointer.is_empty() && first.kind() == Kind::List;
        let start = self.skipped(site.name) + usize::from(is_a_batch);
        let value = (0..count).find_map(|offset| {
            self.steps += STEPS_OF_A_VALUE;
            let shape = self.shape(ids, (start + offset) % count)?;
            let may_nest = !is_in_a_cycle && self.above.len() <= MAX_DEPTH;
            match shape.kind() {
                _ if shape.options().any(|it| it.is_object() || it.is_array()) => self.leaf(&shape, site),
                Kind::Object if may_nest => self.object(&shape, site),
                Kind::List if may_nest => self.list(&shape, site),
                Kind::Object => shape.required.is_empty().then(|| Map::new().into()),
                Kind::List => (shape.count("minItems") == 0).then(|| Value::Array(Vec::new())),
                _ => self.leaf(&shape, site),
            }
        });
        self.above.pop();
        value.or_else(|| (first.is_nullable && site.is_required).then_some(Value::Null))
    }

    fn below<T>(&mut self, key: &str, build: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.pointer.len();
        push_step(&mut self.pointer, key);
        let built = build(self);
        self.pointer.truncate(length);
        built
    }

    fn leaf(&mut self, shape: &Shape, Site { name, is_required, example }: Site<'_>) -> Option<Value> {
        let skipped = self.skipped(name);
        self.steps += shape.count("minLength").min(MAX_STEPS / 100);
        self.steps += if shape.text("pattern").is_empty() { 0 } else { STEPS_OF_A_PATTERN };
        // A required text is sent even if it does not fit, since the description may be stricter than the target.
        let may_be_sent = |value: &Value| is_required || value.as_str().is_none_or(|it| shape.accepts(it));
        match (self.choose)(&Leaf { pointer: &self.pointer, name, shape, is_required, example, skipped }) {
            Choice::Given(value) => Some(value),
            Choice::FromTheSchema => plain::value(shape, name, example, skipped).filter(may_be_sent),
            Choice::Unavailable => None,
        }
    }

    fn list(&mut self, shape: &Shape, site: Site<'_>) -> Option<Value> {
        let least = shape.count("minItems").max(shape.first_items.len());
        let may_have_one = shape.number("maxItems") != Some(0.0) && !shape.items.is_empty();
        let examples = site.example.or(shape.examples().next()).and_then(Value::as_array);
        let mut items = Vec::new();
        for position in 0..least.max(usize::from(may_have_one)) {
            let ids = shape.first_items.get(position).map_or(&shape.items[..], std::slice::from_ref);
            let is_required = position < least;
            let site = Site { name: site.name, is_required, example: examples.and_then(|it| it.get(position)) };
            self.position += position;
            let item = self.below(&position.to_string(), |it| it.value(ids, site));
            self.position -= position;
            items.extend(if is_required { Some(item?) } else { item });
        }
        (site.is_required || !items.is_empty()).then(|| items.into())
    }

    fn object(&mut self, shape: &Shape, site: Site<'_>) -> Option<Value> {
        let example = site.example.or(shape.examples().next());
        let shape_of = |(name, ids): (&String, &Vec<SchemaId>)| Some((name.clone(), self.shape(ids, 0)?));
        let mut writable: Vec<(String, Shape)> = shape.properties.iter().map(shape_of).collect::<Option<_>>()?;
        writable.retain(|(_, it)| !it.is("readOnly"));
        let optional = self.optional_properties(shape, &writable, example);
        self.has_a_text |= self.is_at_the_top()
            && writable.iter().any(|(name, it)| it.is_free() && words::rank_as_a_text(name).is_some());
        let undescribed = shape.required.iter().filter(|name| !shape.properties.contains_key(*name));
        let names = writable.iter().map(|(name, it)| (name, it.is("required") || shape.required.contains(name)));

        let mut object = Map::new();
        for (name, is_required) in names.chain(undescribed.map(|name| (name, true))) {
            let is_sent = is_required || optional.contains(&name);
            *self.properties.entry(words::slug(name)).or_default() |= is_sent;
            if is_sent {
                let ids = shape.properties.get(name).unwrap_or(&shape.other_properties);
                let site = Site { name, is_required, example: example.and_then(|it| it.get(name)) };
                let value = self.below(name, |it| it.value(ids, site));
                object.extend(if is_required { Some(value?) } else { value }.map(|value| (name.clone(), value)));
            }
        }
        if shape.properties.is_empty() && object.is_empty() {
            object.extend(self.free_entries(shape, example));
        }
        // An object that takes any key is where a document's content goes.
        let takes_any_key =
            shape.is("additionalProperties") || shape.properties.is_empty() || !shape.other_properties.is_empty();
        let takes_a_text = Shape::of(self.schemas, &shape.other_properties, 0).is_free() && !shape.is_closed();
        if takes_any_key
            && takes_a_text
            && !self.has_a_text
            && !self.is_a_search
            && self.is_at_the_top()
            && self.variant.breadth == Breadth::Small
        {
            let site = Site { name: FREE_TEXT, is_required: false, example: None };
            object.extend(
                self.below(FREE_TEXT, |it| it.value(&shape.other_properties, site))
                    .map(|it| (FREE_TEXT.to_owned(), it)),
            );
        }
        object.extend(shape.tag.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
        Some(object.into())
    }

    fn optional_properties<'w>(
        &self,
        shape: &Shape,
        writable: &'w [(String, Shape)],
        example: Option<&Value>,
    ) -> Vec<&'w String> {
        let added = writable.iter().map(|(name, _)| name).filter(|it| self.variant.added.contains(&words::slug(it)));
        if self.is_a_search {
            return added.collect();
        }
        let is_at_the_top = self.is_at_the_top();
        let texts = || writable.iter().filter(|(_, it)| it.is_free() && is_at_the_top).map(|(name, _)| name);
        let text = texts().filter_map(|name| Some((words::rank_as_a_text(name)?, name))).min().map(|it| it.1);
        let name = texts().find(|it| *it == "name").or_else(|| texts().find(|it| *it == "title"));
        let has_a_private_option = |(name, ids): (&String, &Vec<SchemaId>)| {
            words::is_a_visibility(name) && plain::preferred(&Shape::of(self.schemas, ids, 0), name).is_some()
        };
        let is_wanted = |(property, own): &&(String, Shape)| {
            let by_breadth = match self.variant.breadth {
                Breadth::Small => false,
                Breadth::LikeTheExample => {
                    example.is_some_and(|it| it.get(property).is_some_and(|it| !it.is_null()))
                        || (is_at_the_top && own.has_an_example())
                }
                Breadth::Wide => is_at_the_top && !matches!(own.kind(), Kind::Flag | Kind::Object | Kind::List),
            };
            by_breadth
                || [text, name].contains(&Some(property))
                || own.is_a_file()
                // A property with only one value tells an alternative from the others.
                || (shape.alternatives > 1 && own.options().count() == 1)
                || plain::preferred(own, property).is_some()
                || (self.pointer.is_empty() && own.required.is_empty() && own.properties.iter().any(has_a_private_option))
        };
        let mut wanted: Vec<&String> = writable.iter().filter(is_wanted).map(|(name, _)| name).collect();
        // A payload without anything in it changes nothing, and one object in it is often a wrapper around the rest.
        let lacks_content = self.pointer.is_empty() && wanted.is_empty() && shape.required.is_empty();
        wanted.extend(added);
        let mut others: Vec<&(String, Shape)> = writable.iter().filter(|(name, _)| !wanted.contains(&name)).collect();
        others.sort_by_key(|(name, it)| {
            (words::is_an_id(name), ![Kind::Text, Kind::Object].contains(&it.kind()), it.kind() == Kind::List)
        });
        let further = shape.count("minProperties").max(usize::from(lacks_content));
        wanted.extend(others.into_iter().take(further).map(|(name, _)| name));
        wanted
    }

    /// A map gets the keys that its description puts in quotes, once the target has rejected it without them.
    fn free_entries(&mut self, shape: &Shape, example: Option<&Value>) -> Map<String, Value> {
        let quoted = shape.text("description").split(['"', '`']).skip(1).step_by(2);
        let mut keys: Vec<&str> = quoted.filter(|it| crate::suite::is_variable_name(it)).collect();
        keys.iter().for_each(|key| _ = self.properties.entry(words::slug(key)).or_default());
        if !keys.iter().any(|key| self.variant.added.contains(&words::slug(key))) {
            keys.clear();
        }
        let of_example = example.and_then(Value::as_object).filter(|_| self.variant.breadth == Breadth::LikeTheExample);
        keys.extend(
            of_example.into_iter().flat_map(Map::keys).map(String::as_str).filter(|it| !hosts::may_name_one(it)),
        );
        keys.extend((keys.is_empty() && shape.count("minProperties") > 0).then_some("entry"));
        let entry = |name: &str| {
            self.properties.insert(words::slug(name), true);
            let site = Site { name, is_required: false, example: example.and_then(|it| it.get(name)) };
            Some((name.to_owned(), self.below(name, |it| it.value(&shape.other_properties, site))?))
        };
        keys.into_iter().filter_map(entry).collect()
    }
}
