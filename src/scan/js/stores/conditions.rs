//! Turns the values in a query's conditions into a `Filter`.

use crate::scan::js::interpreter::Interpreter;
use crate::scan::js::value::{Filter, Shape, Value};
use crate::scan::name_heuristics;
use crate::scan::ownership::OwnershipChecks;
use crate::text::Name;

/// Prisma and Drizzle leave out a condition that is `undefined`.
pub fn with_undefined_as_absent(value: &Value) -> Value {
    value.map(|shape| if let Shape::Undefined = shape { Shape::Absent } else { shape.clone() }.into())
}

impl Interpreter<'_> {
    /// Reads each case under its own checks. A missing condition restricts nothing, but counts as tied on a path that
    /// only a privileged caller takes, or that only configuration chooses.
    pub fn each_filter(&mut self, value: &Value, mut read: impl FnMut(&mut Self, &Shape) -> Filter) -> Filter {
        // Ignore the constant in `user?.id ?? -1`, which only keeps a missing value from matching every row.
        let has_a_fallback = value.opaques().next().is_some();
        let value = value.filter(|shape| !(has_a_fallback && matches!(shape, Shape::Number(_) | Shape::Text(_))));
        let outer = self.checks;
        let filters =
            value.cases().iter().filter(|case| !matches!(case.shape, Shape::Undefined | Shape::Null)).map(|case| {
                self.checks = self.trace.completed(outer.and(case.checks));
                let filter = if case.shape.is_nothing() { Filter::default() } else { read(self, &case.shape) };
                (Filter { is_tied: filter.is_tied || self.checks.is_privileged(), ..filter }, self.checks)
            });
        let filters = Vec::from_iter(filters);
        self.checks = outer;
        let is_tied_elsewhere =
            |own: OwnershipChecks| filters.iter().any(|(it, checks)| it.is_tied && checks.outweighs(own));
        Filter::any(
            filters
                .iter()
                .map(|(it, checks)| Filter { is_tied: it.is_tied || is_tied_elsewhere(*checks), ..it.clone() }),
        )
    }

    /// The filter of `column = value` or `column IN value`.
    pub fn condition(&mut self, column: &Name, value: &Value) -> Filter {
        self.each_filter(value, |this, shape| {
            let given = this.taint(&shape.clone().into());
            let is_public = match shape {
                Shape::Text(text) => name_heuristics::says_public(text),
                constant => {
                    name_heuristics::says_public(column) && constant.is_constant() && constant.when(true).is_some()
                }
            };
            if name_heuristics::is_a_state(column) || (given.keys == 0 && !given.is_trusted()) {
                let is_fixed =
                    matches!(shape, Shape::Text(_)) || matches!(shape, Shape::Opaque(it) if it.is_a_setting());
                let has_a_fixed_tenant =
                    is_fixed && name_heuristics::is_an_id(column) && name_heuristics::is_of_a_tenant(column);
                return Filter { is_public, has_a_fixed_tenant, ..Filter::default() };
            }
            Filter {
                keys: given.keys,
                columns: Vec::from_iter((given.keys != 0).then(|| column.clone())),
                has_an_input: given.keys != 0 && given.rows == 0,
                is_tied: given.is_owned(this.checks),
                has_a_credential: given.keys != 0
                    && given.rows == 0
                    && (given.is_a_credential || name_heuristics::is_a_credential(column)),
                owners: Vec::from_iter(
                    (given.is_trusted()
                        && !name_heuristics::stem(column).is_empty()
                        && !name_heuristics::is_a_credential(column))
                    .then(|| column.clone()),
                ),
                ..Filter::default()
            }
        })
    }
}
