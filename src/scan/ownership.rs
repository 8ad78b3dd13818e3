//! Tracks which keys the checks on a path through the code have tied to the caller.

use super::deployment::Deployment;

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
    /// The indices in the trace of the implications that hold on every path to this point.
    implications: u64,
    pub deployment: Deployment,
}

/// Once one of the keys in `given` is tied, so are those in `then`, because the code found their rows related.
#[derive(Clone, Copy, PartialEq)]
pub struct Implication {
    pub given: Bits,
    pub then: Bits,
}

impl OwnershipChecks {
    pub const NONE: Self = Self::checked(0);
    /// A privileged role may reach every row.
    pub const PRIVILEGED: Self = Self { implications: u64::MAX, ..Self::checked(Bits::MAX) };

    pub const fn checked(keys: Bits) -> Self {
        Self {
            on_every_path: keys,
            tied_or_public: keys,
            on_some_path: keys,
            implications: 0,
            deployment: Deployment::ANY,
        }
    }

    pub const fn only_in(deployment: Deployment) -> Self {
        Self { deployment, ..Self::NONE }
    }

    /// Past the last bit an implication is dropped, which can only add a lead.
    pub fn implying(index: usize) -> Self {
        Self { implications: 1_u64.checked_shl(index as u32).unwrap_or(0), ..Self::NONE }
    }

    /// Adds the ties that follow from the implications that hold, and the implications that have nothing left to tie.
    pub fn completed(mut self, known: &[Implication]) -> Self {
        while let Some(next) = each_bit(self.implications.into())
            .map_while(|index| known.get(index))
            .find(|it| it.given & self.really_tied() != 0 && it.then & !self.on_every_path != 0)
        {
            self = self.and(Self::checked(next.then));
        }
        let fulfilled = known.iter().enumerate().filter(|(_, it)| it.then & !self.on_every_path == 0);
        fulfilled.fold(self, |checks, (index, _)| checks.and(Self::implying(index)))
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
            implications: self.implications | other.implications,
            deployment: self.deployment.and(other.deployment),
        }
    }

    /// What is known when only one of the two is sure to hold, as after two branches join.
    /// If only configuration chooses between the two, a check on either counts, because no caller can avoid it.
    pub fn or(self, other: Self) -> Self {
        let deployment = self.deployment.or(other.deployment);
        if self.outweighs(other) && other.outweighs(self) {
            return Self { deployment, ..self.and(other) };
        }
        let tied_or_public = self.tied_or_public & other.tied_or_public;
        Self {
            on_every_path: self.on_every_path & other.on_every_path,
            tied_or_public,
            on_some_path: (self.on_some_path | other.on_some_path) & tied_or_public,
            implications: self.implications & other.implications,
            deployment,
        }
    }

    /// Whether these checks still count where configuration takes the other path. A mode that admits only the
    /// operator, as maintenance does, says nothing about who is admitted without it.
    pub fn outweighs(self, other: Self) -> bool {
        self.deployment.excludes(other.deployment)
            && !(self.is_privileged() && self.deployment.is_less_usual_than(other.deployment))
    }

    /// Forgets the real checks of every other key.
    pub fn limited_to(self, keys: Bits) -> Self {
        let kept = keys | !self.on_some_path;
        Self {
            on_every_path: self.on_every_path & kept,
            tied_or_public: self.tied_or_public & kept,
            on_some_path: self.on_some_path & kept,
            ..self
        }
    }

    pub fn tied_for_writing(self) -> Bits {
        self.on_every_path
    }

    /// One checked key among those that select a row is enough. A key that is merely absent excuses no other.
    pub fn allow_writing(self, keys: Bits) -> bool {
        keys & self.really_tied() != 0 || (keys != 0 && keys & !self.on_every_path == 0)
    }

    pub fn allow_reading(self, keys: Bits) -> bool {
        self.allow_writing(keys) || keys & self.tied_or_public & self.on_some_path != 0
    }

    pub fn is_privileged(self) -> bool {
        self.on_every_path == Bits::MAX
    }

    pub fn checks_more_than(self, before: Self) -> bool {
        self.really_tied() & !before.on_every_path != 0
    }

    pub fn absent(self) -> Bits {
        self.on_every_path & !self.on_some_path
    }

    /// The keys that are tied by a check, and not merely by being absent.
    pub fn really_tied(self) -> Bits {
        self.on_every_path & self.on_some_path
    }
}

pub fn each_bit(bits: Bits) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|rest| *rest != 0)
        .map(|rest| rest.trailing_zeros() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_survives_a_join_only_if_configuration_alone_skips_it() {
        let setting = |is_on| OwnershipChecks::only_in(Deployment::setting(0, is_on));
        let checked = OwnershipChecks::checked(1).and(setting(true));
        assert_eq!(checked.or(setting(false)).tied_for_writing(), 1);
        assert_eq!(checked.or(setting(true)).tied_for_writing(), 0);
        assert_eq!(checked.or(setting(false)).or(setting(true)).tied_for_writing(), 0);
    }

    #[test]
    fn implications_chain_from_a_real_check_and_only_where_they_hold() {
        let known = [Implication { given: 2, then: 4 }, Implication { given: 1, then: 2 }];
        let both = OwnershipChecks::implying(0).and(OwnershipChecks::implying(1));
        let tied = |checks: OwnershipChecks| checks.completed(&known).tied_for_writing();
        assert_eq!(tied(both.and(OwnershipChecks::checked(1))), 7);
        assert_eq!(tied(both.and(OwnershipChecks::vacuous(1))), 1);
        assert_eq!(tied(both.or(OwnershipChecks::implying(1)).and(OwnershipChecks::checked(1))), 3);
    }
}
