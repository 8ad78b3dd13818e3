//! The candidates that rules propose, and the reasons for which a rule drops one.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use super::grid::Row;
use crate::ledger::{Event, Kind};
use crate::text::Name;

/// The rules are ordered from the strongest evidence to the weakest, and candidates are ranked in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Rule {
    MarkerReach,
    UnauthenticatedReach,
    InvertedGuard,
    PeerDivergence,
    SiblingAsymmetry,
    MethodAsymmetry,
}

#[derive(Serialize, Deserialize)]
pub struct Candidate {
    pub rule: Rule,
    pub subject: Name,
    /// The identity that may have had too much access.
    pub identity: Name,
    pub message: String,
    pub wrong_when: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<Name>,
}

impl Event for Candidate {
    const KIND: Kind = Kind::Candidate;

    fn subject(&self) -> Option<&Name> {
        Some(&self.subject)
    }

    fn identity(&self) -> Option<&Name> {
        Some(&self.identity)
    }
}

/// Why two observations that disagree do not make a candidate.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Explanation {
    Ownership,
    RankAboveOwner,
    MarkerInRequest,
    DeclaredPublic,
    ReadOnlyAccess,
    MethodNotAllowed,
}

#[derive(Serialize, Deserialize)]
pub struct Suppressed {
    pub rule: Rule,
    pub reason: Explanation,
    pub count: usize,
}

/// Collects the candidates that one rule raises, and counts the ones that it explains away.
pub struct Proposals<'p> {
    pub rule: Rule,
    pub wrong_when: &'static str,
    pub candidates: &'p mut Vec<Candidate>,
    pub explained: BTreeMap<Explanation, usize>,
}

impl Proposals<'_> {
    pub fn raise(&mut self, row: &Row<'_>, identity: usize, message: String) -> &mut Candidate {
        self.candidates.push_mut(Candidate {
            rule: self.rule,
            subject: row.route.subject.clone(),
            identity: row.cells[identity].identity.clone(),
            message,
            wrong_when: self.wrong_when.to_owned(),
            markers: Vec::new(),
        })
    }

    pub fn explain(&mut self, explanation: Explanation) {
        *self.explained.entry(explanation).or_default() += 1;
    }
}
