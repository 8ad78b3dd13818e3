//! A summary of a query's conditions, in the same form for every store.

use crate::scan::interpreter::Interpreter;
use crate::scan::interpreter::value::{Shape, Value};
use crate::scan::name_heuristics;
use crate::scan::ownership::Bits;
use crate::text::Name;

#[derive(Clone, Default)]
pub struct Filter {
    /// The keys that select the rows, and the columns that they are compared with.
    pub keys: Bits,
    pub columns: Vec<Name>,
    /// Whether every matching row belongs to the caller.
    pub is_tied: bool,
    pub is_public: bool,
    pub is_tied_or_public: bool,
    /// Whether only the holder of a secret can name the row.
    pub has_a_credential: bool,
    /// The columns that are compared with the session.
    pub owners: Vec<Name>,
}

impl Filter {
    pub fn tied() -> Self {
        Self { is_tied: true, ..Self::default() }
    }

    fn merged(filters: &[Self]) -> Self {
        Self {
            keys: filters.iter().fold(0, |keys, filter| keys | filter.keys),
            columns: filters.iter().flat_map(|filter| filter.columns.clone()).collect(),
            owners: filters.iter().flat_map(|filter| filter.owners.clone()).collect(),
            ..Self::default()
        }
    }

    pub fn all(filters: impl IntoIterator<Item = Self>) -> Self {
        let filters: Vec<Self> = filters.into_iter().collect();
        let some = |has: fn(&Self) -> bool| filters.iter().any(has);
        Self {
            is_tied: some(|filter| filter.is_tied),
            is_public: some(|filter| filter.is_public),
            is_tied_or_public: some(|filter| filter.is_tied_or_public),
            has_a_credential: some(|filter| filter.has_a_credential),
            ..Self::merged(&filters)
        }
    }

    /// Combines the operands of `OR`, or the alternative conditions that a query may have.
    pub fn any(filters: impl IntoIterator<Item = Self>) -> Self {
        let filters: Vec<Self> = filters.into_iter().collect();
        let every = |has: fn(&Self) -> bool| !filters.is_empty() && filters.iter().all(has);
        let has_a_tie = filters.iter().any(|filter| filter.is_tied || filter.is_tied_or_public);
        Self {
            is_tied: every(|filter| filter.is_tied),
            is_public: every(|filter| filter.is_public),
            is_tied_or_public: has_a_tie
                && every(|filter| filter.is_tied || filter.is_public || filter.is_tied_or_public),
            has_a_credential: every(|filter| filter.has_a_credential),
            ..Self::merged(&filters)
        }
    }
}

impl Interpreter<'_> {
    /// Reads each case under its own checks. A missing condition restricts nothing, but counts as tied on a path that
    /// only a privileged caller takes.
    pub fn each_filter(&mut self, value: &Value, mut read: impl FnMut(&mut Self, &Shape) -> Filter) -> Filter {
        // Ignore the constant in `user?.id ?? -1`, which only keeps a missing value from matching every row.
        let has_a_fallback = value.opaques().next().is_some();
        let value = value.filter(|shape| !(has_a_fallback && matches!(shape, Shape::Number(_) | Shape::Text(_))));
        let outer = self.checks;
        let filters =
            value.cases().iter().filter(|case| !matches!(case.shape, Shape::Undefined | Shape::Null)).map(|case| {
                self.checks = outer.and(case.checks);
                let filter = if case.shape.is_nothing() { Filter::default() } else { read(self, &case.shape) };
                Filter { is_tied: filter.is_tied || self.checks.is_privileged(), ..filter }
            });
        let filter = Filter::any(filters);
        self.checks = outer;
        filter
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
                return Filter { is_public, ..Filter::default() };
            }
            Filter {
                keys: given.keys,
                columns: Vec::from_iter((given.keys != 0).then(|| column.clone())),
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
