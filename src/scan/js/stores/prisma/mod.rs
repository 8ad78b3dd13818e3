//! Recognizes Prisma by the shape of its calls, because its generated client is not in the repository.

mod nested_writes;

use super::conditions::with_undefined_as_absent;
use super::{MAX_FILTER_DEPTH, columns_of, names_in};
use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::known_names;
use crate::scan::js::value::{Filter, Object, Opaque, Shape, StoreStatement, Value, argument};
use crate::scan::name_heuristics::is_one_of;
use crate::scan::trace::Operation;
use crate::text::Name;

/// These operators apply to the column under which they are nested.
const NESTED_OPERATORS: &str = "equals has hasSome hasEvery some is";
/// These operators search or exclude, and do not name a row.
const SEARCH_OPERATORS: &str =
    "NOT not notIn none isNot every contains startsWith endsWith search mode gt gte lt lte path isEmpty isSet";

impl Interpreter<'_> {
    pub(super) fn prisma_method(&mut self, receiver: &Opaque, method: &Name, arguments: &[Value]) -> Option<Value> {
        let options = argument(arguments, 0);
        if &**method == "$transaction" && !options.is_a_function() {
            return Some(options);
        }
        let changes_nothing = |update: Value| {
            update.object().is_some() && columns_of(&update).iter().all(|(_, it)| it.cases().is_empty())
        };
        let operation = match &**method {
            // This is how Prisma finds a row, or else creates it.
            "upsert" if options.own("update").is_some_and(changes_nothing) => Operation::Read,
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
        if known_names::has_other_queries(package) || !(is_its_own || has_its_options) {
            return None;
        }
        let [condition, select] = ["where", "select"].map(|name| self.member(&options, &name.into()));
        let parts = if &**method == "upsert" { &["create", "update"][..] } else { &["data"] };
        let data = parts.iter().flat_map(|part| columns_of(&self.member(&options, &(*part).into()))).collect();
        let mut statement = StoreStatement {
            relation_filters: self.relation_filters(&options, 0),
            filter: self.prisma_filter(&"".into(), &condition, 0),
            data,
            fields: if &**method == "count" { vec!["count".into()] } else { names_in(&select) },
            gives_many: method.contains("Many") || &**method == "groupBy",
            throws_if_none: method.ends_with("OrThrow") || is_one_of(method, "update delete"),
            ..StoreStatement::new(operation, &receiver.name)
        };
        self.add_nested_writes(&receiver.name, &statement.data.clone(), &mut statement, 0);
        Some(self.access(&statement))
    }

    pub(super) fn prisma_filter(&mut self, column: &Name, value: &Value, depth: usize) -> Filter {
        self.each_filter(&with_undefined_as_absent(value), |this, shape| {
            let Shape::Object(object) = shape else { return this.condition(column, &shape.clone().into()) };
            let mut parts = vec![this.condition(column, &object.rest.get())];
            for (name, value) in object.entries() {
                if depth < MAX_FILTER_DEPTH && !is_one_of(&name, SEARCH_OPERATORS) {
                    parts.push(this.prisma_entry(column, &name, &value, depth + 1));
                }
            }
            if object.owner_field.get().only().is_none() && depth < MAX_FILTER_DEPTH {
                parts.push(Filter {
                    is_tied: this.has_an_owner_on_every_path(column, object, depth),
                    ..Filter::default()
                });
            }
            Filter::all(parts)
        })
    }

    fn has_an_owner_on_every_path(&mut self, column: &Name, object: &Object, depth: usize) -> bool {
        let owner_field = with_undefined_as_absent(&object.owner_field.get());
        let of_field = |this: &mut Self, name: &Shape| match name {
            Shape::Text(name)
                if !is_one_of(name, SEARCH_OPERATORS)
                    && let Some(value) = object.own(name) =>
            {
                this.prisma_entry(column, name, &value.filter(|shape| !matches!(shape, Shape::Absent)), depth + 1)
            }
            _ => Filter::default(),
        };
        self.each_filter(&owner_field, of_field).is_tied
    }

    fn prisma_entry(&mut self, column: &Name, name: &Name, value: &Value, depth: usize) -> Filter {
        let each = |this: &mut Self, value: &Value| -> Vec<Filter> {
            let items = if value.object().is_some() { vec![value.clone()] } else { this.items_of(value) };
            items.iter().map(|item| this.prisma_filter(column, item, depth)).collect()
        };
        match &**name {
            "AND" if let Some(Shape::List(list)) = value.only() => {
                Filter::all(list.as_conditions().iter().map(|item| self.prisma_filter(column, item, depth)))
            }
            "AND" => Filter::all(each(self, value)),
            "in" => {
                let filter = self.prisma_filter(column, value, depth);
                Filter { listed_keys: filter.keys, ..filter }
            }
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
