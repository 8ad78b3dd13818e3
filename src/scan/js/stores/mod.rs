//! Recognizes the queries of Prisma, Drizzle and SQL, and reads each into a `StoreStatement`.

mod accesses;
mod conditions;
mod drizzle;
mod prisma;
mod references;
mod sql;

use std::rc::Rc;

use super::interpreter::Interpreter;
use super::value::{Case, Filter, Opaque, Query, Shape, StoreStatement, Value};
use crate::scan::name_heuristics::is_one_of;
use crate::scan::trace::Operation;
use crate::text::Name;

const MAX_FILTER_DEPTH: usize = 12;

impl StoreStatement {
    pub fn new(operation: Operation, model: &Name) -> Self {
        Self {
            operation,
            model: model.clone(),
            filter: Filter::default(),
            data: Vec::new(),
            nested_rows: Vec::new(),
            connections: Vec::new(),
            fields: Vec::new(),
            gives_many: false,
            throws_if_none: false,
            relation_filters: Vec::new(),
        }
    }
}

impl Interpreter<'_> {
    /// Handles a method of an external object, if it is a query of a known store.
    pub fn query(&mut self, receiver: &Rc<Opaque>, method: &Name, arguments: &[Value]) -> Option<Value> {
        let is_a_client = receiver.input.is_none() && receiver.rows == 0 && !self.is_loading();
        if is_a_client
            && let Some(rows) = self
                .drizzle_method(receiver, method, arguments)
                .or_else(|| self.prisma_method(receiver, method, arguments))
        {
            return Some(rows);
        }
        self.sql_call(method, arguments)
    }

    /// The `where` of each relation under `include`, `select` or `with`, at any depth.
    fn relation_filters(&mut self, options: &Value, depth: usize) -> Vec<(Name, Filter)> {
        let selections = ["select", "include", "with"].iter().filter_map(|part| options.own(part));
        let mut filters = Vec::new();
        for (name, inner) in selections.flat_map(|selection| selection.entries()).filter(|_| depth < MAX_FILTER_DEPTH) {
            filters.extend(inner.own("where").map(|condition| (name, self.drizzle_filter(&condition))));
            filters.extend(self.relation_filters(&inner, depth + 1));
        }
        filters
    }

    pub fn call_store(&mut self, callee: &Opaque, arguments: &[Value]) -> Option<Value> {
        self.drizzle_operator(callee, arguments).or_else(|| self.sql_call(&callee.name, arguments))
    }

    pub fn continue_query(&mut self, query: &Rc<Query>, method: &Name, arguments: &[Value]) -> Value {
        match &**query {
            Query::Drizzle(statement) => self.continue_drizzle(statement.clone(), method, arguments),
            Query::Prepared(text, _) if is_one_of(method, "bind pluck raw") => {
                Shape::Query(Rc::new(Query::Prepared(text.clone(), arguments.to_vec()))).into()
            }
            Query::Prepared(text, bound) => self.run_sql(text, &[bound, arguments].concat(), method),
        }
    }

    pub fn run_query(&mut self, query: &Rc<Query>) -> Value {
        match &**query {
            Query::Drizzle(statement) => self.access(statement),
            Query::Prepared(..) => Shape::Query(query.clone()).into(),
        }
    }
}

/// The columns that an object such as `{ id: true }` selects.
fn names_in(selection: &Value) -> Vec<Name> {
    selection.entries().into_iter().map(|(name, _)| name).collect()
}

/// The columns of a row to be written, or of each row in a list.
fn columns_of(data: &Value) -> Vec<(Name, Value)> {
    let of_case = |case: &Case| match &case.shape {
        Shape::Object(object) => {
            object.entries().into_iter().map(|(name, value)| (name, value.with_checks(case.checks))).collect()
        }
        Shape::List(list) => {
            let rows = Value::any_of(list.items()).filter(|row| matches!(row, Shape::Object(_)));
            columns_of(&rows.with_checks(case.checks))
        }
        _ => Vec::new(),
    };
    let whole = data.shapes().flat_map(|shape| match shape {
        Shape::Object(object) => Some(object.rest.get()),
        Shape::Opaque(_) => Some(shape.clone().into()),
        _ => None,
    });
    data.cases().iter().flat_map(of_case).chain(whole.map(|rest| ("".into(), rest))).collect()
}
