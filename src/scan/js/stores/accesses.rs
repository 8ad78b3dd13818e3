//! Decides whether a statement is tied to the caller, records it in the trace, and says what its rows prove.

use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{Filter, Opaque, StoreStatement, Trust, Value};
use crate::scan::name_heuristics;
use crate::scan::ownership::{OwnershipChecks, each_bit};
use crate::scan::trace::{Access, Operation};

impl Interpreter<'_> {
    /// Records the statement in the trace, and returns its rows.
    pub(super) fn access(&mut self, statement: &StoreStatement) -> Value {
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
