//! A schema with everything that it refers to merged in, and with one of its alternatives chosen.

use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use crate::api::{Schema, SchemaId};

#[derive(Default)]
pub struct Shape {
    /// The first schema that a `$ref` led to.
    pub named: Option<SchemaId>,
    keywords: Map<String, Value>,
    pub required: IndexSet<String>,
    pub properties: IndexMap<String, Vec<SchemaId>>,
    pub other_properties: Vec<SchemaId>,
    pub first_items: Vec<SchemaId>,
    pub items: Vec<SchemaId>,
    /// How many alternatives there were to choose from.
    pub alternatives: usize,
    pub is_nullable: bool,
    /// The property that tells the chosen alternative from the others, and its value.
    pub tag: Option<(String, String)>,
    /// How much work it took to merge, as the number of schemas and of values in them.
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Integer,
    Number,
    Flag,
    Null,
    List,
    Object,
}

impl Shape {
    pub fn of(schemas: &[Schema], ids: &[SchemaId], choice: usize) -> Self {
        let (mut shape, mut seen, mut unmerged) = (Self::default(), HashSet::default(), ids.to_vec());
        unmerged.reverse();
        while let Some(id) = unmerged.pop() {
            if !seen.insert(id) {
                continue;
            }
            let schema = &schemas[id];
            shape.merge(id, schema);
            // A schema that extends one with alternatives is itself the chosen one.
            for group in schema.alternatives.iter().filter(|group| !group.iter().any(|it| seen.contains(it))) {
                let is_null =
                    |it: &&SchemaId| schemas[**it].keywords.get("type").is_some_and(|it| it == "null" || it.is_null());
                let (nulls, others): (Vec<&SchemaId>, Vec<_>) = group.iter().partition(is_null);
                shape.is_nullable |= !nulls.is_empty();
                shape.alternatives = shape.alternatives.max(others.len());
                if let Some(&chosen) = others.get(choice % others.len().max(1)) {
                    shape.tag = shape.tag.or_else(|| tag(schema, &schemas[*chosen], schemas));
                    unmerged.push(*chosen);
                }
            }
            unmerged.extend(schema.bases.iter().rev());
        }
        let has_its_own_values = |name: &String| {
            let own = shape.properties.get(name).into_iter().flatten().map(|it| &schemas[*it].keywords);
            { own }.any(|it| {
                it.contains_key("const") || it.get("enum").and_then(Value::as_array).is_some_and(|it| it.len() == 1)
            })
        };
        shape.required.extend(shape.tag.iter().map(|(name, _)| name.clone()));
        Self { tag: shape.tag.clone().filter(|(name, _)| !has_its_own_values(name)), ..shape }
    }

    fn merge(&mut self, id: SchemaId, schema: &Schema) {
        self.named = self.named.or(schema.name.as_ref().map(|_| id));
        self.size += 1 + schema.properties.len() + schema.alternatives.iter().map(Vec::len).sum::<usize>();
        for (key, value) in &schema.keywords {
            self.size += size_of_a_value(value);
            let (own, known) = (as_number(value), self.number(key));
            let is_tighter = own.zip(known).is_some_and(|(own, known)| {
                (key.starts_with("min") && own > known) || (key.starts_with("max") && own < known)
            });
            match (&**key, value) {
                ("required", Value::Array(names)) => {
                    self.required.extend(names.iter().filter_map(Value::as_str).map(str::to_owned))
                }
                _ if is_tighter => _ = self.keywords.insert(key.clone(), value.clone()),
                _ => _ = self.keywords.entry(key).or_insert_with(|| value.clone()),
            }
        }
        self.is_nullable |= self.is("nullable") || self.types().any(|it| it == "null");
        for (name, &property) in &schema.properties {
            self.properties.entry(name.clone()).or_default().push(property);
        }
        self.other_properties.extend(schema.other_properties);
        self.items.extend(schema.items);
        if self.first_items.is_empty() {
            self.first_items.clone_from(&schema.first_items);
        }
    }

    fn types(&self) -> impl Iterator<Item = &str> {
        self.values_of("type").filter_map(Value::as_str)
    }

    fn values_of(&self, key: &str) -> impl Iterator<Item = &Value> {
        let value = self.keywords.get(key);
        value.into_iter().flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice))
    }

    pub fn kind(&self) -> Kind {
        let of_a_value = |value: &Value| match value {
            Value::Bool(_) => Kind::Flag,
            Value::Number(_) => Kind::Number,
            Value::Array(_) => Kind::List,
            Value::Object(_) => Kind::Object,
            Value::String(_) | Value::Null => Kind::Text,
        };
        match self.types().min_by_key(|it| *it == "null") {
            Some("integer") => Kind::Integer,
            Some("number") => Kind::Number,
            Some("boolean") => Kind::Flag,
            Some("null") => Kind::Null,
            Some("array") => Kind::List,
            Some("object") => Kind::Object,
            Some(_) => Kind::Text,
            None if !self.properties.is_empty() || !self.required.is_empty() => Kind::Object,
            None if !self.items.is_empty() || !self.first_items.is_empty() => Kind::List,
            None => self.options().chain(self.examples()).next().map_or(Kind::Text, of_a_value),
        }
    }

    pub fn is(&self, key: &str) -> bool {
        self.keywords.get(key) == Some(&Value::Bool(true))
    }

    pub fn text(&self, key: &str) -> &str {
        self.keywords.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        as_number(self.keywords.get(key)?)
    }

    pub fn count(&self, key: &str) -> usize {
        self.number(key).unwrap_or_default() as usize
    }

    /// The values of `const` or `enum`.
    pub fn options(&self) -> impl Iterator<Item = &Value> {
        let constant = self.keywords.get("const");
        constant.into_iter().chain(self.values_of("enum").filter(move |_| constant.is_none()))
    }

    /// The default and the examples.
    pub fn examples(&self) -> impl Iterator<Item = &Value> {
        let named = self.keywords.get("examples").and_then(Value::as_object).into_iter().flat_map(Map::values);
        let listed = self.keywords.get("examples").and_then(Value::as_array).into_iter().flatten();
        let single = ["default", "example", "x-example"].into_iter().filter_map(|key| self.keywords.get(key));
        single.chain(listed).chain(named.filter_map(|it| it.get("value"))).filter(|it| !it.is_null())
    }

    pub fn is_closed(&self) -> bool {
        self.keywords.get("additionalProperties") == Some(&Value::Bool(false))
    }

    /// Whether it has no bound that excludes 0, no upper bound and no default.
    pub fn is_an_open_number(&self) -> bool {
        self.number("minimum").is_none_or(|it| it <= 0.0)
            && !["exclusiveMinimum", "maximum", "exclusiveMaximum", "default"]
                .iter()
                .any(|key| self.keywords.contains_key(*key))
    }

    pub fn has_an_example(&self) -> bool {
        ["example", "examples"].iter().any(|key| self.keywords.contains_key(*key))
    }

    /// Whether it says nothing about its value.
    pub fn is_open(&self) -> bool {
        self.kind() == Kind::Text && self.types().next().is_none() && self.options().next().is_none()
    }

    /// Whether it is a text of no particular form.
    pub fn is_free(&self) -> bool {
        self.kind() == Kind::Text
            && self.options().next().is_none()
            && !self.is_a_file()
            && !self.is_base64()
            && super::formats::in_the_format(self.text("format")).is_none()
    }

    pub fn is_a_file(&self) -> bool {
        self.types().any(|it| it == "file")
            || self.text("format") == "binary"
            || !self.text("contentMediaType").is_empty()
    }

    pub fn is_base64(&self) -> bool {
        ["byte", "base64"].contains(&self.text("format"))
            || [self.text("contentEncoding"), self.text("description")]
                .iter()
                .any(|it| it.to_ascii_lowercase().contains("base64"))
    }

    /// Whether the text has the length and the pattern that the schema asks for.
    pub fn accepts(&self, text: &str) -> bool {
        let length = text.chars().count();
        length >= self.count("minLength")
            && self.number("maxLength").is_none_or(|most| length as f64 <= most)
            && super::pattern::matches(self.text("pattern"), text)
    }
}

fn size_of_a_value(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size_of_a_value).sum(),
        Value::Object(members) => members.values().map(size_of_a_value).sum(),
        Value::String(text) => text.len() / 256,
        _ => 0,
    }
}

/// A description may have a number in quotes.
pub fn as_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|it| it.is_finite())
}

fn tag(holder: &Schema, chosen: &Schema, schemas: &[Schema]) -> Option<(String, String)> {
    let discriminator = holder.keywords.get("discriminator")?;
    let name = schemas[*chosen.bases.first()?].name.as_deref()?;
    let mut mapping = discriminator["mapping"].as_object().into_iter().flatten();
    let mapped = mapping.find(|(_, target)| target.as_str().is_some_and(|it| it.rsplit('/').next() == Some(name)));
    Some((discriminator["propertyName"].as_str()?.to_owned(), mapped.map_or(name, |(key, _)| key).to_owned()))
}
