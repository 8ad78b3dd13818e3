//! Reads the schemas of a description into a table, in which they may refer to each other in cycles.

use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::node::Node;
use super::references::{Resolver, plain_fields};

pub type SchemaId = usize;

#[derive(Default)]
pub struct Schema {
    /// The last part of the `$ref` that led here first.
    pub name: Option<String>,
    /// The keys that hold no schema, such as `type`, `enum` and `required`.
    pub keywords: Map<String, Value>,
    pub properties: IndexMap<String, SchemaId>,
    pub other_properties: Option<SchemaId>,
    pub first_items: Vec<SchemaId>,
    pub items: Option<SchemaId>,
    /// What `$ref` and `allOf` name.
    pub bases: Vec<SchemaId>,
    /// The choices of `oneOf`, and those of `anyOf`.
    pub alternatives: Vec<Vec<SchemaId>>,
}

#[derive(Default)]
pub struct SchemaReader<'t> {
    schemas: Vec<Schema>,
    ids: HashMap<usize, SchemaId>,
    /// A list takes the place of recursion, since references may form chains of any length.
    unread: Vec<(SchemaId, Node<'t>)>,
}

impl<'t> SchemaReader<'t> {
    pub fn id_of(&mut self, node: &Node<'t>) -> SchemaId {
        *self.ids.entry(node.id()).or_insert_with(|| {
            self.unread.push((self.schemas.len(), node.clone()));
            self.schemas.push(Schema::default());
            self.schemas.len() - 1
        })
    }

    /// A reference that leads nowhere leaves its schema open to any value, since no route is lost by that.
    pub fn finish(mut self, resolver: &mut Resolver<'t>) -> Vec<Schema> {
        while let Some((id, node)) = self.unread.pop() {
            let mut schema = Schema::default();
            for (key, value) in plain_fields(&node) {
                match &*key {
                    "$ref" => schema.bases.extend(resolver.target(&value).map(|it| self.named(&it, &value))),
                    "allOf" => schema.bases.extend(self.each(&value)),
                    "oneOf" | "anyOf" => schema.alternatives.push(self.each(&value)),
                    "properties" => {
                        let properties = plain_fields(&value).into_iter();
                        schema.properties = properties.map(|(name, it)| (name, self.id_of(&it))).collect();
                    }
                    "additionalProperties" if value.entries().is_some() => {
                        schema.other_properties = Some(self.id_of(&value))
                    }
                    "prefixItems" | "items" if value.items().is_some() => schema.first_items = self.each(&value),
                    "items" => schema.items = Some(self.id_of(&value)),
                    "definitions" | "$defs" | "schema" => {}
                    _ => schema.keywords.extend(value.json().map(|value| (key, value))),
                }
            }
            self.schemas[id] = Schema { name: self.schemas[id].name.take(), ..schema };
        }
        self.schemas
    }

    fn each(&mut self, list: &Node<'t>) -> Vec<SchemaId> {
        list.items().unwrap_or_default().iter().map(|item| self.id_of(item)).collect()
    }

    fn named(&mut self, target: &Node<'t>, reference: &Node<'t>) -> SchemaId {
        let (id, written) = (self.id_of(target), reference.text().unwrap_or_default());
        self.schemas[id].name.get_or_insert_with(|| written.rsplit('/').next().unwrap_or_default().to_owned());
        id
    }
}
