//! Finds the references that a statement writes. Writing a reference to a row counts as writing to that row, as when
//! a comment is added to a project.

use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{Connection, Filter, StoreStatement, Value};
use crate::scan::name_heuristics::{self, stem};
use crate::scan::trace::{Access, Operation, Referent};
use crate::text::Name;

impl Interpreter<'_> {
    pub(super) fn record_references(&mut self, statement: &StoreStatement) {
        let nested = statement.nested_rows.iter().map(|(model, columns)| (model, columns));
        let mut connections = statement.connections.clone();
        for (model, columns) in [(&statement.model, &statement.data)].into_iter().chain(nested) {
            connections
                .extend(columns.iter().filter_map(|(column, value)| self.connection(model, column, value, columns)));
        }
        for Connection { model, column, referent, filter } in connections {
            let keys = filter.keys & !self.checks.tied_for_writing();
            // Referring to whoever has an address is how people are invited.
            let is_an_invitation = self.trace.key_names(keys).all(name_heuristics::is_an_email);
            if !is_an_invitation && !filter.is_tied && !filter.has_a_credential {
                let reference = StoreStatement {
                    filter: Filter { keys, columns: vec![column], ..filter },
                    ..StoreStatement::new(Operation::Insert, &model)
                };
                self.record_exposed(Access { referent: Some(referent), ..self.access_by(&reference) });
            }
        }
    }

    fn connection(&mut self, model: &Name, column: &Name, value: &Value, row: &[(Name, Value)]) -> Option<Connection> {
        let schema = &self.sources.prisma_schema;
        let referent = match schema.foreign_key(model, column) {
            Some(relation) => {
                // The database itself ties a column whose foreign key includes a column that is tied.
                let mut others = row.iter().filter(|(other, _)| other != column && relation.has_column(other));
                if others.any(|(other, value)| self.condition(other, value).is_tied) {
                    return None;
                }
                schema.referent(&relation.target)
            }
            None if !name_heuristics::is_an_id(column) || stem(column).is_empty() => return None,
            None if schema.has_model(model) && !schema.has_model(column) => return None,
            None => Referent { model: stem(column), has_an_owner: false },
        };
        Some(Connection {
            model: model.clone(),
            column: column.clone(),
            referent,
            filter: self.condition(column, value),
        })
    }
}
