//! Recognizes Prisma by the shape of its calls, because its generated client is not in the repository.

use super::{columns_of, names_in};
use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::known_names;
use crate::scan::js::value::{Filter, Opaque, Shape, StoreStatement, Value, argument};
use crate::scan::name_heuristics::is_one_of;
use crate::scan::trace::Operation;
use crate::text::Name;

/// These operators apply to the column under which they are nested.
const NESTED_OPERATORS: &str = "equals in has hasSome hasEvery some is";
/// These operators search or exclude, and do not name a row.
const SEARCH_OPERATORS: &str =
    "NOT not notIn none isNot every contains startsWith endsWith search mode gt gte lt lte path isEmpty isSet";
const MAX_FILTER_DEPTH: usize = 12;

impl Interpreter<'_> {
    pub(super) fn prisma_method(&mut self, receiver: &Opaque, method: &Name, arguments: &[Value]) -> Option<Value> {
        let options = argument(arguments, 0);
        if &**method == "$transaction" && !options.is_a_function() {
            return Some(options);
        }
        let operation = match &**method {
            "findUnique" | "findUniqueOrThrow" | "findFirst" | "findFirstOrThrow" | "findMany" | "count"
            | "aggregate" | "groupBy" => Operation::Read,
            "update" | "updateMany" | "updateManyAndReturn" | "upsert" => Operation::Update,
            "delete" | "deleteMany" => Operation::Delete,
            "create" | "createMany" | "createManyAndReturn" => Operation::Insert,
            _ => return None,
        };
        let package = receiver.package_name();
        let has_its_options = options.own("where").is_some() || options.own("data").is_some();
        let is_its_own = method.starts_with("find")
            || package.contains("prisma")
            || is_one_of(&receiver.object_name, "prisma PrismaClient");
        if known_names::is_a_store(package) || !(is_its_own || has_its_options) {
            return None;
        }
        let [condition, data, select, include] =
            ["where", "data", "select", "include"].map(|name| self.member(&options, &name.into()));
        let tied_relations = [select.entries(), include.entries()].concat().into_iter().filter(|(_, options)| {
            options.own("where").is_some_and(|condition| self.prisma_filter(&"".into(), &condition, 0).is_tied)
        });
        let statement = StoreStatement {
            tied_relations: tied_relations.map(|(name, _)| name).collect(),
            filter: self.prisma_filter(&"".into(), &condition, 0),
            data: columns_of(&data).into_iter().map(connected).collect(),
            fields: if &**method == "count" { vec!["count".into()] } else { names_in(&select) },
            gives_many: method.contains("Many") || &**method == "groupBy",
            throws_if_none: method.ends_with("OrThrow") || is_one_of(method, "update delete"),
            ..StoreStatement::new(operation, &receiver.name)
        };
        Some(self.access(&statement))
    }

    pub(super) fn prisma_filter(&mut self, column: &Name, value: &Value, depth: usize) -> Filter {
        self.each_filter(value, |this, shape| {
            let Shape::Object(object) = shape else { return this.condition(column, &shape.clone().into()) };
            let mut parts = vec![this.condition(column, &object.rest.get())];
            for (name, value) in object.entries() {
                if depth < MAX_FILTER_DEPTH && !is_one_of(&name, SEARCH_OPERATORS) {
                    parts.push(this.prisma_entry(column, &name, &value, depth + 1));
                }
            }
            Filter::all(parts)
        })
    }

    fn prisma_entry(&mut self, column: &Name, name: &Name, value: &Value, depth: usize) -> Filter {
        let each = |this: &mut Self, value: &Value| -> Vec<Filter> {
            let items = if value.object().is_some() { vec![value.clone()] } else { this.items_of(value) };
            items.iter().map(|item| this.prisma_filter(column, item, depth)).collect()
        };
        match &**name {
            "AND" => Filter::all(each(self, value)),
            "OR" if value.shapes().any(|shape| matches!(shape, Shape::Absent)) => {
                self.each_filter(value, |this, listed| {
                    let items = this.items_of(&listed.clone().into());
                    Filter::any(items.iter().map(|item| this.prisma_filter(column, item, depth)))
                })
            }
            "OR" => Filter::any(each(self, value)),
            _ => self.prisma_filter(if is_one_of(name, NESTED_OPERATORS) { column } else { name }, value, depth),
        }
    }
}

/// `project: { connect: { id } }` writes `projectId`.
fn connected((column, value): (Name, Value)) -> (Name, Value) {
    let id = value.own("connect").and_then(|connect| connect.own("id"));
    id.map_or((column.clone(), value), |id| (format!("{column}Id").into(), id))
}
