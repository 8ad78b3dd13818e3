//! Tracks which keys the checks on a path through the code have tied to the caller.

/// A set with one bit for each of a request's keys, or for each of its reads.
pub type Bits = u128;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Ties {
    /// The keys that are tied on every path to this point.
    everywhere: Bits,
    /// The keys that are tied, or shown to name a public row, on every path to this point.
    or_public: Bits,
    /// The keys that a real check has tied on at least one path to this point.
    somewhere: Bits,
}

impl Ties {
    pub const NONE: Self = Self::checked(0);
    /// A privileged role may reach every row.
    pub const ALL: Self = Self::checked(Bits::MAX);

    pub const fn checked(keys: Bits) -> Self {
        Self { everywhere: keys, or_public: keys, somewhere: keys }
    }

    /// A key that is absent, or equal to a constant, needs no check because it names no row of the caller's choice.
    pub const fn vacuous(keys: Bits) -> Self {
        Self { somewhere: 0, ..Self::checked(keys) }
    }

    /// A test that a row is public ties nothing alone. It excuses a read only as half of "the caller's, or public".
    pub const fn public(keys: Bits) -> Self {
        Self { or_public: keys, ..Self::NONE }
    }

    /// What is known when both sets of checks hold.
    pub fn and(self, other: Self) -> Self {
        Self {
            everywhere: self.everywhere | other.everywhere,
            or_public: self.or_public | other.or_public,
            somewhere: self.somewhere | other.somewhere,
        }
    }

    /// What is known when only one of the two is sure to hold, as after two branches join.
    pub fn or(self, other: Self) -> Self {
        let or_public = self.or_public & other.or_public;
        Self {
            everywhere: self.everywhere & other.everywhere,
            or_public,
            somewhere: (self.somewhere | other.somewhere) & or_public,
        }
    }

    pub fn for_a_write(self) -> Bits {
        self.everywhere
    }

    pub fn for_a_read(self) -> Bits {
        self.everywhere | (self.or_public & self.somewhere)
    }

    pub fn is_privileged(self) -> bool {
        self.everywhere == Bits::MAX
    }

    pub fn checks_more_than(self, before: Self) -> bool {
        self.everywhere & self.somewhere & !before.everywhere != 0
    }
}

pub fn each_bit(bits: Bits) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|rest| *rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}
