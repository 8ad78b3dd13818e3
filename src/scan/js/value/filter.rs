//! A summary of a query's conditions, in the same form for every store.

use crate::scan::ownership::Bits;
use crate::text::Name;

#[derive(Clone, Default)]
pub struct Filter {
    /// The keys that select the rows, and the columns that they are compared with.
    pub keys: Bits,
    pub columns: Vec<Name>,
    /// The keys that are lists, of which any item may match.
    pub listed_keys: Bits,
    /// Whether every matching row belongs to the caller.
    pub is_tied: bool,
    pub is_public: bool,
    pub is_tied_or_public: bool,
    /// Whether only the holder of a secret can name the row.
    pub has_a_credential: bool,
    /// The columns that are compared with the session.
    pub owners: Vec<Name>,
    /// Whether the rows belong to one tenant that the code or the configuration names.
    pub has_a_fixed_tenant: bool,
    /// Whether any key comes straight from the request, and not from a row.
    pub has_an_input: bool,
}

impl Filter {
    pub fn tied() -> Self {
        Self { is_tied: true, ..Self::default() }
    }

    fn merged(filters: &[Self]) -> Self {
        Self {
            keys: filters.iter().fold(0, |keys, filter| keys | filter.keys),
            listed_keys: filters.iter().fold(0, |keys, filter| keys | filter.listed_keys),
            columns: filters.iter().flat_map(|filter| filter.columns.clone()).collect(),
            owners: filters.iter().flat_map(|filter| filter.owners.clone()).collect(),
            has_an_input: filters.iter().any(|filter| filter.has_an_input),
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
            has_a_fixed_tenant: some(|filter| filter.has_a_fixed_tenant),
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
            has_a_fixed_tenant: every(|filter| filter.has_a_fixed_tenant),
            ..Self::merged(&filters)
        }
    }
}
