//! Data access: which queries are keyed by a value of the caller's, and whether anything ties them to the caller.

mod drizzle;
mod filter;
mod prisma;
mod sql;

use std::rc::Rc;

pub use filter::Filter;

use super::interpreter::Interpreter;
use super::interpreter::opaque::{Opaque, Trust};
use super::interpreter::value::{Case, Shape, Value};
use super::name_heuristics::{self, is_one_of};
use super::ownership::{OwnershipChecks, each_bit};
use super::trace::{Access, Operation};
use crate::text::Name;

/// A query that is still being built.
#[derive(Clone)]
pub enum Query {
    Drizzle(StoreStatement),
    /// SQL text, with the parameters bound so far.
    Prepared(Value, Vec<Value>),
}

/// A read or write, in the same form for every store.
#[derive(Clone)]
pub struct StoreStatement {
    pub operation: Operation,
    pub model: Name,
    pub filter: Filter,
    /// The columns that the statement writes.
    pub data: Vec<(Name, Value)>,
    /// The columns that the statement returns. Empty means all of them.
    pub fields: Vec<Name>,
    pub gives_many: bool,
    pub throws_if_none: bool,
    pub tied_relations: Vec<Name>,
}

impl StoreStatement {
    pub fn new(operation: Operation, model: &Name) -> Self {
        Self {
            operation,
            model: model.clone(),
            filter: Filter::default(),
            data: Vec::new(),
            fields: Vec::new(),
            gives_many: false,
            throws_if_none: false,
            tied_relations: Vec::new(),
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

    /// Records the statement in the trace, and returns its rows.
    fn access(&mut self, statement: &StoreStatement) -> Value {
        if !self.is_live() || self.is_loading() {
            return Value::unknown();
        }
        let StoreStatement { operation, model, filter, .. } = statement;
        self.trace.models.insert(model.clone());
        filter.owners.iter().for_each(|column| self.conventions.note_owner_column(column));
        let is_a_read = *operation == Operation::Read;
        let is_tied = filter.is_tied
            || (is_a_read && filter.is_tied_or_public)
            || self.checks.is_privileged()
            || filter.keys & self.checks.tied_for_writing() != 0;
        self.trace.writes.extend((!is_a_read).then(|| (model.clone(), self.site)));
        self.trace.checks_its_keys |= is_tied && filter.keys != 0;
        let written = self.taint_of_all(&statement.data.iter().map(|(_, value)| value.clone()).collect::<Vec<_>>());
        let mut rows = Opaque {
            rows: written.rows,
            tied_relations: statement.tied_relations.clone().into(),
            ..Opaque::named(model)
        };

        if filter.has_a_credential {
            (rows.trust, rows.if_true) = (Trust::Session, OwnershipChecks::checked(filter.keys));
        } else if is_tied {
            rows.trust =
                if filter.keys == 0 && name_heuristics::is_a_person(model) { Trust::Session } else { Trust::Owned };
            let may_be_public = filter.is_tied_or_public && !filter.is_tied;
            rows.if_true = if may_be_public {
                OwnershipChecks::checked(filter.keys).or(OwnershipChecks::public(filter.keys))
            } else {
                OwnershipChecks::checked(filter.keys)
            };
            self.trace.accesses.extend((filter.keys != 0).then_some(self.access_by(statement)));
        } else if filter.keys != 0 && is_a_read {
            (rows.keys, rows.rows) = (filter.keys, self.trace.read(self.access_by(statement)));
        } else if filter.keys != 0 {
            rows.keys = filter.keys;
            self.trace.accesses.push(Access { is_exposed: true, ..self.access_by(statement) });
        } else if *operation == Operation::Insert {
            rows.trust = Trust::Owned;
        }
        if statement.throws_if_none {
            self.assume(Some(rows.if_true));
        }
        if *operation == Operation::Insert || (is_tied && *operation == Operation::Update) {
            self.record_references(statement);
        }
        if statement.gives_many {
            rows.if_any = Some(std::mem::take(&mut rows.if_true));
        }
        rows.into()
    }

    fn access_by(&self, statement: &StoreStatement) -> Access {
        Access {
            site: self.site,
            path: self.path(),
            operation: statement.operation,
            model: statement.model.clone(),
            columns: statement.filter.columns.clone(),
            fields: statement.fields.clone(),
            keys: statement.filter.keys,
            is_exposed: false,
        }
    }

    /// Writing a reference to a row counts as writing to that row, as when a comment is added to a project.
    fn record_references(&mut self, statement: &StoreStatement) {
        for (column, value) in statement
            .data
            .iter()
            .filter(|(column, _)| name_heuristics::is_an_id(column) && !name_heuristics::stem(column).is_empty())
        {
            let filter = self.condition(column, value);
            let keys = filter.keys & !self.checks.tied_for_writing();
            if keys != 0 && !filter.is_tied && !filter.has_a_credential {
                let reference = StoreStatement {
                    filter: Filter { keys, columns: vec![column.clone()], ..Filter::default() },
                    ..StoreStatement::new(Operation::Insert, &statement.model)
                };
                self.trace.accesses.push(Access { is_exposed: true, ..self.access_by(&reference) });
            }
        }
    }

    /// Marks the reads inside a value as exposed, because the value is sent to the caller.
    pub fn disclose(&mut self, value: &Value) {
        for read in each_bit(if self.is_live() { self.taint(value).rows } else { 0 }) {
            self.trace.accesses[self.trace.reads[read]].is_exposed = true;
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
        Shape::List(list) => list.items().iter().filter_map(Value::object).flat_map(|row| row.entries()).collect(),
        _ => Vec::new(),
    };
    let whole = data.shapes().flat_map(|shape| match shape {
        Shape::Object(object) => Some(object.rest.get()),
        Shape::Opaque(_) => Some(shape.clone().into()),
        _ => None,
    });
    data.cases().iter().flat_map(of_case).chain(whole.map(|rest| ("".into(), rest))).collect()
}
