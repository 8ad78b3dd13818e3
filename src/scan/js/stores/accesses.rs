//! Decides whether a statement is tied to the caller, records it in the trace, and says what its rows prove.

use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{Filter, Opaque, StoreStatement, Trust, Value};
use crate::scan::name_heuristics;
use crate::scan::ownership::OwnershipChecks;
use crate::scan::trace::{Access, Exposure, Operation};

impl Interpreter<'_> {
    /// Records the statement in the trace, and returns its rows.
    pub(super) fn access(&mut self, statement: &StoreStatement) -> Value {
        if !self.is_live() || self.is_loading() {
            return Value::unknown();
        }
        let StoreStatement { operation, model, filter, .. } = statement;
        self.trace.models.insert(model.clone());
        self.trace.queries.insert(self.site);
        self.trace.reach(self.checks);
        filter.owners.iter().for_each(|column| self.conventions.note_owner_column(column));
        let is_a_read = *operation == Operation::Read;
        let is_tied = filter.is_tied
            || (is_a_read && filter.is_tied_or_public)
            || self.checks.is_privileged()
            || self.checks.allow_writing(filter.keys);
        self.trace.writes.extend((!is_a_read).then(|| (model.clone(), self.site)));
        self.trace.checks_its_keys |= is_tied && filter.keys != 0;
        let written = Value::of_list(statement.data.iter().map(|(_, value)| value.clone()).collect());
        let mut rows = Opaque { rows: self.rows_with_content_in(&written), ..Opaque::named(model) };

        let is_by_a_code =
            name_heuristics::is_a_one_time_secret(model) && filter.columns.iter().any(|it| &**it == "code");
        if filter.has_a_credential || is_by_a_code {
            (rows.trust, rows.if_true) = (Trust::Session, OwnershipChecks::checked(filter.keys));
        } else if is_tied {
            rows.trust =
                if filter.keys == 0 && name_heuristics::is_a_person(model) { Trust::Session } else { Trust::Owned };
            rows.if_true = checks_if_found(statement);
            if filter.keys != 0 {
                self.trace.accesses.push(Access { tied_under: Some(self.checks), ..self.access_by(statement) });
            }
        } else if filter.keys != 0 && is_a_read {
            (rows.keys, rows.rows) = (filter.keys, self.trace.read(self.access_by(statement)));
            rows.if_true = self.trace.implying(filter.keys, filter.keys);
        } else if *operation == Operation::Delete && name_heuristics::is_a_one_time_secret(model) {
            rows.keys = filter.keys;
        } else if filter.keys != 0 {
            rows.keys = filter.keys;
            let writes_input = self.taint_of_some(&written, &|value| value.rows == 0).keys != 0;
            let is_incidental = *operation == Operation::Update && !filter.has_an_input && !writes_input;
            self.record_exposed(Access { is_incidental, ..self.access_by(statement) });
        } else if *operation == Operation::Insert {
            rows.trust = Trust::Owned;
        }
        let relations = statement.relation_filters.iter();
        rows.filtered_relations =
            relations.map(|(name, inner)| (name.clone(), self.checks_if_related(&rows, inner))).collect();
        if statement.throws_if_none {
            self.assume(Some(rows.if_true));
        }
        // A row that is created on demand, for a key that was read from another row, is a default or a cache.
        if !is_a_read || filter.has_an_input || is_tied {
            self.record_references(statement);
        }
        if !is_a_read {
            let destination = Opaque { trust: if is_tied { Trust::Owned } else { Trust::None }, ..Opaque::default() };
            if !name_heuristics::is_a_log(model) {
                self.pass_on(&Value::of_list(vec![written, destination.into()]), || format!("copies it into {model}"));
            }
        }
        if statement.gives_many {
            rows.if_any = Some(std::mem::take(&mut rows.if_true));
        }
        rows.into()
    }

    /// The checks that hold if the row has any related rows that pass this filter.
    fn checks_if_related(&mut self, row: &Opaque, filter: &Filter) -> OwnershipChecks {
        if filter.is_tied || row.is_trusted() {
            row.if_true.and(OwnershipChecks::checked(row.keys | filter.keys))
        } else {
            self.trace.implying(row.keys, filter.keys)
        }
    }

    pub(super) fn record_exposed(&mut self, mut access: Access) {
        access.expose(Exposure { deployment: self.checks.deployment, passed_on: None });
        self.trace.accesses.push(access);
    }

    pub(super) fn access_by(&self, statement: &StoreStatement) -> Access {
        Access {
            site: self.site,
            path: self.path(),
            operation: statement.operation,
            model: statement.model.clone(),
            columns: statement.filter.columns.clone(),
            fields: statement.fields.clone(),
            keys: statement.filter.keys,
            exposure: None,
            tied_under: None,
            suspected_guard: self.suspected_guard(statement.filter.keys),
            has_an_input: statement.filter.has_an_input,
            is_incidental: false,
            is_checked_later: false,
            referent: None,
        }
    }
}

/// What a tied statement proves by finding a row.
fn checks_if_found(StoreStatement { filter, gives_many, fields, .. }: &StoreStatement) -> OwnershipChecks {
    // One row says nothing about the other ids of a list.
    let is_about_one = !gives_many && !fields.iter().any(|field| &**field == "count");
    let checked = OwnershipChecks::checked(filter.keys & !if is_about_one { filter.listed_keys } else { 0 });
    if filter.is_tied_or_public && !filter.is_tied {
        checked.or(OwnershipChecks::public(filter.keys))
    } else if filter.has_a_fixed_tenant && filter.is_tied && filter.keys == 0 {
        // Many applications keep their staff as the members of one tenant.
        OwnershipChecks::PRIVILEGED
    } else {
        checked
    }
}
