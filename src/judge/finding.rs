//! The one result type that every report is made from.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use strum::{Display, EnumIter};

use super::evidence::Answer;
use crate::cell::Cell;
use crate::ledger::{Event, Kind};
use crate::suite::Waiver;
use crate::text::{Name, listed};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub rule: Rule,
    #[serde(flatten)]
    pub cell: Cell,
    /// If a fabricated credential received the marker, this is the identity that it imitated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<Name>,
    pub verdict: Verdict,
    pub evidence_grade: Grade,
    /// Whether a withheld marker was seen. The gate treats a leak specially, whatever its grade.
    pub leak: bool,
    pub waived: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiver: Option<Waiver>,
    /// If a write took effect, these are the reads that showed it. They get no findings of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub witnesses: Vec<Cell>,
    /// The markers and the fields in the answer that should not be there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exposed: Vec<String>,
    pub marker_state: MarkerState,
    pub declared: String,
    pub seen: String,
    pub message: String,
    pub diff: DiffState,
    pub first_seen: Option<FirstSeen>,
}

impl Event for Finding {
    const KIND: Kind = Kind::Finding;

    fn subject(&self) -> Option<&Name> {
        Some(&self.cell.subject)
    }

    fn identity(&self) -> Option<&Name> {
        Some(&self.cell.identity)
    }
}

/// What one rule says of a probe.
pub struct RuleMatch {
    pub rule: Rule,
    pub grade: Grade,
    pub leak: bool,
    pub message: String,
}

impl RuleMatch {
    pub fn inconclusive(rule: Rule, message: String) -> Self {
        Self { rule, grade: Grade::NotApplicable, leak: false, message }
    }
}

impl Finding {
    pub(super) fn new(
        cell: Cell,
        rule_match: RuleMatch,
        marker_state: MarkerState,
        declared: String,
        answer: &Answer,
    ) -> Self {
        let verdict = rule_match.rule.verdict();
        Self {
            id: fingerprint(&cell, verdict),
            rule: rule_match.rule,
            cell,
            stands_for: None,
            verdict,
            evidence_grade: rule_match.grade,
            leak: rule_match.leak,
            waived: false,
            waiver: None,
            witnesses: Vec::new(),
            exposed: Vec::new(),
            marker_state,
            declared,
            seen: describe(answer),
            message: rule_match.message,
            diff: DiffState::New,
            first_seen: None,
        }
    }

    /// The declared identity behind the finding. For a fabricated credential, that is the identity it imitated.
    pub fn sender(&self) -> &Name {
        self.stands_for.as_ref().unwrap_or(&self.cell.identity)
    }

    /// Whether the finding is not waived, and leaves its probe or one of the probe's exclusions unmeasured.
    pub fn is_undecided(&self) -> bool {
        !self.waived && (self.verdict == Verdict::Inconclusive || self.marker_state == MarkerState::Unverified)
    }

    /// A finding in format 1 has no `exposed` list. It names its markers in `seen` and, unless it is a leak, its fields
    /// in `message`. Anything that this text does not rule out counts as exposed, so that an upgrade alone escalates no
    /// finding.
    pub fn may_have_exposed(&self, marker_or_field: &String) -> bool {
        if !self.exposed.is_empty() {
            return self.exposed.contains(marker_or_field);
        }
        let is_field = marker_or_field.starts_with('/');
        let words = if is_field { &self.message } else { &self.seen };
        (is_field && self.leak)
            || words.ends_with(" more")
            || words.split([' ', ',', ';']).any(|word| word == marker_or_field)
            || (marker_or_field.contains([' ', ',', ';']) && words.contains(marker_or_field))
    }
}

fn describe(answer: &Answer) -> String {
    let mut parts = vec![answer.last.to_string()];
    let in_last = answer.last.sightings.iter().map(|sighting| (sighting, ""));
    let in_others = answer.other_sightings.iter().filter(|sighting| !answer.last.sightings.contains(sighting));
    for (sighting, when) in in_last.chain(in_others.map(|sighting| (sighting, " of another attempt"))) {
        let part = format!("with marker {} in the {}{when}", sighting.marker, sighting.channel);
        if !parts.contains(&part) {
            parts.push(part);
        }
    }
    listed(parts)
}

/// A finding's id must stay the same across releases, so this function must never change.
pub fn fingerprint(cell: &Cell, verdict: Verdict) -> String {
    let mut hasher = Sha256::new();
    for part in [&*cell.subject, &*cell.identity, &verdict.to_string()] {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..8])
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FirstSeen {
    pub run_id: String,
    pub at: String,
    pub git_commit: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Vulnerable,
    UnexpectedDenial,
    UnexpectedStatus,
    Inconclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Grade {
    Confirmed,
    Suspected,
    Ungraded,
    #[serde(rename = "n/a")]
    #[strum(serialize = "n/a")]
    NotApplicable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkerState {
    Seen,
    Absent,
    Unverified,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DiffState {
    New,
    Unchanged,
    Escalated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter)]
pub enum Rule {
    #[serde(rename = "VERIDOR-AUTHZ-001")]
    #[strum(serialize = "VERIDOR-AUTHZ-001")]
    Authz,
    #[serde(rename = "VERIDOR-LEAK-001")]
    #[strum(serialize = "VERIDOR-LEAK-001")]
    Leak,
    #[serde(rename = "VERIDOR-FIELD-001")]
    #[strum(serialize = "VERIDOR-FIELD-001")]
    Field,
    #[serde(rename = "VERIDOR-EFFECT-001")]
    #[strum(serialize = "VERIDOR-EFFECT-001")]
    Effect,
    #[serde(rename = "VERIDOR-DENIAL-001")]
    #[strum(serialize = "VERIDOR-DENIAL-001")]
    Denial,
    #[serde(rename = "VERIDOR-STATUS-001")]
    #[strum(serialize = "VERIDOR-STATUS-001")]
    Status,
    #[serde(rename = "VERIDOR-EXEC-001")]
    #[strum(serialize = "VERIDOR-EXEC-001")]
    Exec,
    #[serde(rename = "VERIDOR-ORACLE-001")]
    #[strum(serialize = "VERIDOR-ORACLE-001")]
    Oracle,
    /// No finding has this rule. It is for the alerts of a run that fails `coverage.require`.
    #[serde(rename = "VERIDOR-COVERAGE-001")]
    #[strum(serialize = "VERIDOR-COVERAGE-001")]
    Uncovered,
}

impl Rule {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Authz | Self::Leak | Self::Field | Self::Effect => Verdict::Vulnerable,
            Self::Denial => Verdict::UnexpectedDenial,
            Self::Status => Verdict::UnexpectedStatus,
            Self::Exec | Self::Oracle | Self::Uncovered => Verdict::Inconclusive,
        }
    }
}
