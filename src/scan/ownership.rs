//! Tracks which keys the checks on a path through the code have tied to the caller.

/// A set with one bit for each of a request's keys, or for each of its reads.
pub type Bits = u128;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct OwnershipChecks {
    /// The keys that are tied on every path to this point.
    on_every_path: Bits,
    /// The keys that are tied, or shown to name a public row, on every path to this point.
    tied_or_public: Bits,
    /// The keys that a real check has tied on at least one path to this point.
    on_some_path: Bits,
}

impl OwnershipChecks {
    pub const NONE: Self = Self::checked(0);
    /// A privileged role may reach every row.
    pub const PRIVILEGED: Self = Self::checked(Bits::MAX);

    pub const fn checked(keys: Bits) -> Self {
        Self { on_every_path: keys, tied_or_public: keys, on_some_path: keys }
    }

    /// A key that is absent, or equal to a constant, needs no check because it names no row of the caller's choice.
    pub const fn vacuous(keys: Bits) -> Self {
        Self { on_some_path: 0, ..Self::checked(keys) }
    }

    /// A test that a row is public ties nothing alone. It excuses a read only as half of "the caller's, or public".
    pub const fn public(keys: Bits) -> Self {
        Self { tied_or_public: keys, ..Self::NONE }
    }

    /// What is known when both sets of checks hold.
    pub fn and(self, other: Self) -> Self {
        Self {
            on_every_path: self.on_every_path | other.on_every_path,
            tied_or_public: self.tied_or_public | other.tied_or_public,
            on_some_path: self.on_some_path | other.on_some_path,
        }
    }

    /// What is known when only one of the two is sure to hold, as after two branches join.
    pub fn or(self, other: Self) -> Self {
        let tied_or_public = self.tied_or_public & other.tied_or_public;
        Self {
            on_every_path: self.on_every_path & other.on_every_path,
            tied_or_public,
            on_some_path: (self.on_some_path | other.on_some_path) & tied_or_public,
        }
    }

    pub fn tied_for_writing(self) -> Bits {
        self.on_every_path
    }

    pub fn tied_for_reading(self) -> Bits {
        self.on_every_path | (self.tied_or_public & self.on_some_path)
    }

    pub fn is_privileged(self) -> bool {
        self.on_every_path == Bits::MAX
    }

    pub fn checks_more_than(self, before: Self) -> bool {
        self.on_every_path & self.on_some_path & !before.on_every_path != 0
    }
}

pub fn each_bit(bits: Bits) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|rest| *rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}
