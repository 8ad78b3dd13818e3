//! Tracks what a path through the code assumes about the application's configuration.

/// The settings that a path found on, and those that it found off. Each setting has one bit.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Deployment {
    on: u64,
    off: u64,
    /// The settings among `on` that the usual deployment may well leave off, such as a maintenance mode.
    unusual: u64,
}

impl Deployment {
    pub const ANY: Self = Self { on: 0, off: 0, unusual: 0 };
    /// The first bit says whether the application runs in production.
    const PRODUCTION: u64 = 1;

    pub const fn production(is_on: bool) -> Self {
        Self::with(Self::PRODUCTION, is_on)
    }

    /// Settings share a bit once there are more than 63. A path that tests both then assumes nothing about either.
    pub const fn setting(index: usize, is_on: bool) -> Self {
        Self::with(2 << (index % (u64::BITS as usize - 1)), is_on)
    }

    const fn with(bit: u64, is_on: bool) -> Self {
        if is_on { Self { on: bit, ..Self::ANY } } else { Self { off: bit, ..Self::ANY } }
    }

    pub fn as_unusual(self) -> Self {
        Self { unusual: self.on, ..self }
    }

    /// Whether this needs an unusual setting that the other has off.
    pub fn is_less_usual_than(self, other: Self) -> bool {
        self.unusual & other.off != 0
    }

    pub fn and(self, other: Self) -> Self {
        Self { on: self.on | other.on, off: self.off | other.off, unusual: self.unusual | other.unusual }
    }

    pub fn or(self, other: Self) -> Self {
        Self { on: self.on & other.on, off: self.off & other.off, unusual: self.unusual & other.unusual }
    }

    /// Whether no one deployment can take both paths, so that a caller cannot choose between them.
    pub fn excludes(self, other: Self) -> bool {
        let only = |it: Self| (it.on & !it.off, it.off & !it.on);
        let ((on, off), (other_on, other_off)) = (only(self), only(other));
        (on & other_off) | (off & other_on) != 0
    }

    pub fn is_outside_production(self) -> bool {
        self.excludes(Self::production(true))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_opposite_values_of_one_setting_exclude_each_other() {
        let (on, off) = (Deployment::setting(4, true), Deployment::setting(4, false));
        assert!(on.excludes(off) && off.and(Deployment::setting(5, true)).excludes(on));
        assert!(!on.excludes(on) && !on.excludes(Deployment::setting(5, false)) && !on.excludes(Deployment::ANY));
        assert!(!on.or(off).excludes(on) && !on.and(off).excludes(on));
    }

    #[test]
    fn no_setting_is_taken_for_production() {
        assert!(Deployment::production(false).is_outside_production());
        assert!((0..200).all(|index| !Deployment::setting(index, false).is_outside_production()));
    }
}
