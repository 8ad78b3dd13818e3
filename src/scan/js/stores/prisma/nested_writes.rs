//! Reads the writes to related rows inside a statement's `data`. Prisma keeps a nested `update`, `delete` or
//! `disconnect` to the parent's own rows, so only what is created or connected can reach another's.

use super::MAX_FILTER_DEPTH;
use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::stores::columns_of;
use crate::scan::js::value::{Connection, Shape, StoreStatement, Value};
use crate::scan::name_heuristics::{self, is_one_of, stem};
use crate::text::Name;

fn parts_named(value: &Value, names: &[&str]) -> Value {
    Value::any_of(columns_of(value).into_iter().filter(|(name, _)| names.contains(&&**name)).map(|(_, part)| part))
}

impl Interpreter<'_> {
    pub(super) fn add_nested_writes(
        &mut self,
        model: &Name,
        columns: &[(Name, Value)],
        statement: &mut StoreStatement,
        depth: usize,
    ) {
        let schema = &self.sources.prisma_schema;
        for (field, writes) in
            columns.iter().filter(|(_, writes)| writes.object().is_some() && depth < MAX_FILTER_DEPTH)
        {
            let target: Name = match schema.relation(model, field) {
                Some(relation) => relation.target.clone(),
                None if schema.has_model(model) || name_heuristics::is_an_id(field) => continue,
                None => field.clone(),
            };
            let part = |names: &[&str]| parts_named(writes, names);
            let connected =
                Value::any_of([part(&["connect", "set"]), parts_named(&part(&["connectOrCreate"]), &["where"])]);
            let conditions = connected.map(|shape| match shape {
                Shape::List(list) => Value::any_of(list.items()),
                other => other.clone().into(),
            });
            for condition in conditions.cases() {
                let filter = self.prisma_filter(&"".into(), &Value::from_iter([condition.clone()]), 0);
                // A row that belongs to nobody and is found by its name, as a tag is, is shared on purpose.
                let referent = schema.referent(&target);
                if referent.has_an_owner || !filter.columns.iter().all(|column| is_one_of(column, "name code")) {
                    let column = format!("{}Id", stem(field)).into();
                    statement.connections.push(Connection { model: model.clone(), column, referent, filter });
                }
            }
            let wrapped = part(&["createMany", "connectOrCreate", "upsert", "update", "updateMany"]);
            let rows =
                Value::any_of([part(&["create", "update"]), parts_named(&wrapped, &["data", "create", "update"])]);
            let columns = columns_of(&rows);
            self.add_nested_writes(&target, &columns, statement, depth + 1);
            statement.nested_rows.push((target, columns));
        }
    }
}
