//! The values that fill the parameters of a path, and what each of them stands for.

/// One key of one object, by their positions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyOf {
    pub object: usize,
    pub key: usize,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Binding {
    /// One for each parameter of the slots.
    pub fills: Vec<Fill>,
    /// One for each slot.
    pub targets: Vec<Target>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Fill {
    Key(KeyOf),
    /// A template, which is the user's or stands for a fresh name.
    Written(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    /// It is surely this object, which the run created.
    Made(usize),
    Account(usize),
    /// A value that the user gave.
    Supplied,
    /// A name that nothing has yet.
    Fresh,
    /// It may be this object. That is enough for a read.
    Guess(usize),
}

impl Target {
    pub fn object(self) -> Option<usize> {
        match self {
            Self::Made(object) | Self::Account(object) | Self::Guess(object) => Some(object),
            Self::Supplied | Self::Fresh => None,
        }
    }
}

impl Binding {
    pub fn objects(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.targets.iter().filter_map(|it| it.object())
    }

    pub fn names_what_was_made(&self) -> bool {
        self.targets.iter().any(|it| matches!(it, Target::Made(_)))
    }

    /// Takes off a last slot of one parameter.
    pub fn parent(&self) -> Self {
        let mut shorter = self.clone();
        shorter.fills.pop();
        shorter.targets.pop();
        shorter
    }

    pub fn without_a_fresh_name(&self) -> Self {
        if self.has_a_fresh_name() { self.parent() } else { self.clone() }
    }

    pub fn has_a_fresh_name(&self) -> bool {
        self.targets.last() == Some(&Target::Fresh)
    }

    pub fn with(&self, fills: impl IntoIterator<Item = Fill>, target: Target) -> Self {
        let mut longer = self.clone();
        longer.fills.extend(fills);
        longer.targets.push(target);
        longer
    }
}
