//! Recognizes Drizzle's query builder, its relational queries and its operators.

use std::rc::Rc;

use super::{Filter, Query, Statement, columns_of, names_in};
use crate::scan::machine::Machine;
use crate::scan::machine::opaque::Opaque;
use crate::scan::machine::value::{Shape, Value, argument};
use crate::scan::trace::{Gap, Operation};
use crate::scan::words;
use crate::text::Name;

const PACKAGE: &str = "drizzle-orm";
/// These operators search or exclude, and do not name a row.
const NOT_NAMING: &str =
    "ne not gt gte lt lte like ilike notLike notIlike between notBetween isNull isNotNull notInArray notExists";

fn is_drizzles(opaque: &Opaque) -> bool {
    opaque.package_name().starts_with(PACKAGE)
}

fn table_name(table: Option<&Value>) -> Option<Name> {
    table?.opaques().find(|table| is_drizzles(table) || table.is_unresolved).map(|table| table.name.clone())
}

fn unfinished(statement: Statement) -> Value {
    Shape::Query(Rc::new(Query::Drizzle(statement))).into()
}

impl Machine<'_> {
    pub(super) fn drizzle_method(&mut self, receiver: &Opaque, method: &Name, arguments: &[Value]) -> Option<Value> {
        let first = arguments.first();
        let operation = match &**method {
            "select" | "selectDistinct"
                if first.is_none_or(|fields| fields.object().is_some())
                    && !words::is_a_store(receiver.package_name()) =>
            {
                return Some(unfinished(Statement {
                    fields: first.map(names_in).unwrap_or_default(),
                    gives_many: true,
                    ..Statement::new(Operation::Read, &"".into())
                }));
            }
            "findFirst" | "findMany" if &*receiver.owner == "query" => {
                let option = |name: &str| first?.own(name);
                let filter = option("where").map(|condition| self.drizzle_filter(&condition)).unwrap_or_default();
                let statement = Statement {
                    filter,
                    fields: option("columns").as_ref().map(names_in).unwrap_or_default(),
                    gives_many: &**method == "findMany",
                    ..Statement::new(Operation::Read, &receiver.name)
                };
                return Some(self.access(&statement));
            }
            "update" => Operation::Update,
            "delete" => Operation::Delete,
            "insert" => Operation::Insert,
            _ => return None,
        };
        Some(unfinished(Statement { gives_many: true, ..Statement::new(operation, &table_name(first)?) }))
    }

    pub(super) fn continue_drizzle(&mut self, mut statement: Statement, method: &Name, arguments: &[Value]) -> Value {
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
        if words::is(method, "where values get all run execute") {
            self.access(&statement)
        } else {
            unfinished(statement)
        }
    }

    fn drizzle_filter(&mut self, condition: &Value) -> Filter {
        // Drizzle treats `undefined` as no condition.
        let condition = condition.map(|shape| if shape.is_nothing() { Shape::Absent } else { shape.clone() }.into());
        self.each_filter(&condition, |this, shape| match shape {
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
            _ if !is_drizzles(callee) => return None,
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
                let parts: Vec<Filter> = arguments.iter().map(|part| self.drizzle_filter(part)).collect();
                if kind == "and" { Filter::all(parts) } else { Filter::any(parts) }
            }
            ("exists", [rows]) if self.taint(rows).is_trusted() => Filter::tied(),
            (name, _) if words::is(name, NOT_NAMING) || name == "exists" => Filter::default(),
            _ => return None,
        };
        Some(Shape::Filter(Rc::new(filter)).into())
    }
}
