//! The `coverage` block: whether every operation must be covered, and which need not be.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::syntax::Position;
use crate::text::Name;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CoverageRules {
    /// Where the file says `require: all`, if it does.
    pub require_all: Option<Position>,
    pub public: Vec<OperationEntry>,
    pub excused: Vec<Excuse>,
}

/// An operation's name in a suite.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OperationEntry {
    /// The name to match. It is not stored, because it may repeat a secret.
    #[serde(skip)]
    pub written: String,
    /// The name to show, with any secret masked.
    pub operation: Name,
    #[serde(default, skip_serializing_if = "Position::is_unset")]
    pub at: Position,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excuse {
    #[serde(flatten)]
    pub entry: OperationEntry,
    pub reason: String,
    pub supply: Option<String>,
    /// The last day on which it holds, in UTC.
    pub expires: Option<NaiveDate>,
}

impl Excuse {
    pub fn last_day(&self) -> NaiveDate {
        self.expires.unwrap_or(NaiveDate::MAX)
    }
}

impl CoverageRules {
    pub fn is_empty(&self) -> bool {
        self.require_all.is_none() && self.public.is_empty() && self.excused.is_empty()
    }

    /// Returns each operation that need not be covered, with the last day on which that holds.
    pub fn exemptions(&self) -> impl Iterator<Item = (&Name, NaiveDate)> {
        let public = self.public.iter().map(|entry| (&entry.operation, NaiveDate::MAX));
        public.chain(self.excused.iter().map(|excuse| (&excuse.entry.operation, excuse.last_day())))
    }

    pub(super) fn positions(&mut self) -> impl Iterator<Item = &mut Position> {
        let entries = self.public.iter_mut().chain(self.excused.iter_mut().map(|excuse| &mut excuse.entry));
        entries.map(|entry| &mut entry.at).chain(&mut self.require_all)
    }
}
