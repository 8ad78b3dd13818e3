//! Holds which functions are declared guards, which of them is running, and which functions only look like guards.

use crate::scan::files::Site;
use crate::scan::js::source::syntax::Function;
use crate::scan::ownership::{Bits, OwnershipChecks};
use crate::text::Name;

/// What a running guard has been given or has read so far.
#[derive(Clone, Copy)]
pub struct Subject {
    pub keys: Bits,
    /// A guard that is asked about one of the caller's own rows says nothing about any other.
    pub has_an_own_row: bool,
}

impl Subject {
    /// A guard that takes no key can only decide by who is calling, as a test for an administrator does.
    pub fn checks(self) -> OwnershipChecks {
        if self.keys == 0 && !self.has_an_own_row {
            OwnershipChecks::PRIVILEGED
        } else {
            OwnershipChecks::checked(self.keys)
        }
    }
}

#[derive(Default)]
pub struct Guards {
    /// The names that `--guard` gave, each with whether such a function was called.
    names: Vec<(String, bool)>,
    /// The functions that a declared guard returned, which are middleware or wrapped handlers.
    pub returned: foldhash::HashSet<*const Function>,
    /// The functions that a declared guard was given, which it calls once it has let the caller in.
    pub protected: foldhash::HashSet<*const Function>,
    pub running: Option<Subject>,
    /// The functions of this request that look like guards but tied nothing, each with the keys that it may cover.
    pub suspects: Vec<((Name, Site), Bits)>,
}

impl Guards {
    pub fn named(names: &[String]) -> Self {
        Self { names: names.iter().map(|name| (name.clone(), false)).collect(), ..Self::default() }
    }

    pub fn begin_request(&mut self) {
        self.running = None;
        self.suspects.clear();
    }

    pub fn unused_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().filter(|(_, was_called)| !was_called).map(|(name, _)| &**name)
    }

    /// Whether `--guard` names this function.
    pub fn claims(&mut self, function: &str) -> bool {
        self.names.iter_mut().filter(|(name, _)| name == function).map(|(_, was_called)| *was_called = true).count() > 0
    }

    pub fn note_read(&mut self, key: usize) {
        if let Some(subject) = &mut self.running {
            subject.keys |= 1 << key;
        }
    }

    /// What holds once the running guard, if there is one, lets the request through.
    pub fn checks_on_passing(&self) -> OwnershipChecks {
        self.running.map_or(OwnershipChecks::NONE, Subject::checks)
    }
}
