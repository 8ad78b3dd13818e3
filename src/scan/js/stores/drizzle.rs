//! Recognizes Drizzle's query builder, its relational queries and its operators.

use std::rc::Rc;

use super::conditions::with_undefined_as_absent;
use super::{columns_of, names_in};
use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::known_names;
use crate::scan::js::value::{Filter, Opaque, Query, Shape, StoreStatement, Value, argument};
use crate::scan::name_heuristics::is_one_of;
use crate::scan::trace::{Gap, Operation};
use crate::text::Name;

const PACKAGE: &str = "drizzle-orm";
/// These operators search or exclude, and do not name a row.
const SEARCH_OPERATORS: &str =
    "ne not gt gte lt lte like ilike notLike notIlike between notBetween isNull isNotNull notInArray notExists";

fn is_from_drizzle(opaque: &Opaque) -> bool {
    opaque.package_name().starts_with(PACKAGE)
}

fn table_name(table: Option<&Value>) -> Option<Name> {
    table?.opaques().find(|table| is_from_drizzle(table) || table.is_unresolved).map(|table| table.name.clone())
}

fn unfinished(statement: StoreStatement) -> Value {
    Shape::Query(Rc::new(Query::Drizzle(statement))).into()
}

impl Interpreter<'_> {
    pub(super) fn drizzle_method(&mut self, receiver: &Opaque, method: &Name, arguments: &[Value]) -> Option<Value> {
        let first = arguments.first();
        let operation = match &**method {
            "select" | "selectDistinct"
                if first.is_none_or(|fields| fields.object().is_some())
                    && !known_names::has_other_queries(receiver.package_name()) =>
            {
                return Some(unfinished(StoreStatement {
                    fields: first.map(names_in).unwrap_or_default(),
                    gives_many: true,
                    ..StoreStatement::new(Operation::Read, &"".into())
                }));
            }
            "findFirst" | "findMany" if &*receiver.object_name == "query" => {
                let option = |name: &str| first?.own(name);
                let filter = option("where").map(|condition| self.drizzle_filter(&condition)).unwrap_or_default();
                let statement = StoreStatement {
                    filter,
                    relation_filters: first.map(|options| self.relation_filters(options, 0)).unwrap_or_default(),
                    fields: option("columns").as_ref().map(names_in).unwrap_or_default(),
                    gives_many: &**method == "findMany",
                    ..StoreStatement::new(Operation::Read, &receiver.name)
                };
                return Some(self.access(&statement));
            }
            "update" => Operation::Update,
            "delete" => Operation::Delete,
            "insert" => Operation::Insert,
            _ => return None,
        };
        Some(unfinished(StoreStatement { gives_many: true, ..StoreStatement::new(operation, &table_name(first)?) }))
    }

    pub(super) fn continue_drizzle(
        &mut self,
        mut statement: StoreStatement,
        method: &Name,
        arguments: &[Value],
    ) -> Value {
        let first = argument(arguments, 0);
        match &**method {
            "from" => match table_name(Some(&first)) {
                Some(table) => statement.model = table,
                None => {
                    self.trace.note(Gap::certain("it selects from a table that is not Drizzle's, in an unknown store"));
                    return Value::unknown();
                }
            },
            "set" | "values" => statement.data = columns_of(&first),
            "where" | "innerJoin" => {
                let condition = self.drizzle_filter(arguments.last().unwrap_or(&first));
                statement.filter = Filter::all([statement.filter, condition]);
            }
            "get" => statement.gives_many = false,
            _ => {}
        }
        if is_one_of(method, "where values get all run execute") {
            self.access(&statement)
        } else {
            unfinished(statement)
        }
    }

    /// Also reads a filter in the form of Prisma's.
    pub(super) fn drizzle_filter(&mut self, condition: &Value) -> Filter {
        self.each_filter(&with_undefined_as_absent(condition), |this, shape| match shape {
            Shape::Filter(filter) => (**filter).clone(),
            Shape::Function(_) => {
                let of_drizzle = Value::from(Opaque { package: Some(PACKAGE.into()), ..Opaque::default() });
                let made = this.call(&shape.clone().into(), &[of_drizzle.clone(), of_drizzle]);
                this.drizzle_filter(&made.filter(|shape| !matches!(shape, Shape::Function(_))))
            }
            Shape::Template(_) => this.sql_condition(shape),
            _ => this.prisma_filter(&"".into(), &shape.clone().into(), 0),
        })
    }

    pub(super) fn drizzle_operator(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        let filter = match (&*callee.name, arguments) {
            _ if !is_from_drizzle(callee) => return None,
            ("eq" | "inArray" | "arrayContains", [a, b]) => {
                let column = |value: &Value| {
                    value
                        .opaques()
                        .find(|column| column.package.is_some() && column.keys == 0)
                        .map(|column| column.name.clone())
                };
                let (column, value) =
                    column(a).map(|name| (name, b)).or_else(|| Some((column(b)?, a))).unwrap_or(("".into(), b));
                self.condition(&column, value)
            }
            (kind @ ("and" | "or"), _) => {
                // A missing operand of `or` adds no rows.
                let present = |part: &Value| part.filter(|shape| kind == "and" || !shape.is_nothing());
                let operands = arguments.iter().map(present).filter(|part| !part.cases().is_empty());
                let parts: Vec<Filter> = operands.map(|part| self.drizzle_filter(&part)).collect();
                if kind == "and" { Filter::all(parts) } else { Filter::any(parts) }
            }
            ("exists", [rows]) if self.taint(rows).is_trusted() => Filter::tied(),
            (name, _) if is_one_of(name, SEARCH_OPERATORS) || name == "exists" => Filter::default(),
            _ => return None,
        };
        Some(Shape::Filter(Rc::new(filter)).into())
    }
}
