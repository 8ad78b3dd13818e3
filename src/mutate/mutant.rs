//! A mutant is one deliberate fault, recorded with whether the suite noticed it.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, IntoEnumIterator};

use crate::error::{Error, Result};
use crate::ledger::{Event, Kind};
use crate::text::Name;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Operator {
    InvertDenial,
    InvertAllow,
    DropMarker,
    StripCredential,
    ShamCredential,
    PositiveControl,
    SimulateLeak,
    /// One of the user's own, in tier 2.
    #[value(skip)]
    Hook,
}

impl Operator {
    /// Returns the operators that the user named, or else every tier 1 operator that can be tried.
    pub fn chosen(named: &[Self], may_send: bool) -> Result<Vec<Self>> {
        let is_possible = |operator: &Self| may_send || !operator.needs_a_request();
        if let Some(operator) = named.iter().find(|operator| !is_possible(operator)) {
            return Err(Error::new(
                format!("{operator} needs a request, and --from-run sends none"),
                "leave out one of the two",
            ));
        }
        Ok(Self::of_tier_1()
            .filter(is_possible)
            .filter(|operator| named.is_empty() || named.contains(operator))
            .collect())
    }

    pub fn of_tier_1() -> impl Iterator<Item = Self> {
        Self::iter().filter(|operator| *operator != Self::Hook)
    }

    fn needs_a_request(self) -> bool {
        matches!(self, Self::StripCredential | Self::ShamCredential | Self::Hook)
    }

    /// Returns the subject under which this operator's extra request for a check is recorded.
    pub fn subject(self, check_id: &str) -> Name {
        format!("{check_id} ({self})").into()
    }
}

/// The variants are in the order in which the report lists them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Survived,
    /// A missing or fabricated credential was served where the real one was refused.
    Aberrant,
    Errored,
    Killed,
    NotApplicable,
}

#[derive(Serialize, Deserialize)]
pub struct Mutant {
    pub operator: Operator,
    /// For a hook, `check_id` and `identity` name the finding that killed it.
    pub check_id: Option<Name>,
    pub identity: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hook: Option<String>,
    #[serde(flatten)]
    pub result: MutantResult,
}

impl Event for Mutant {
    const KIND: Kind = Kind::Mutant;

    fn subject(&self) -> Option<&Name> {
        self.check_id.as_ref()
    }

    fn identity(&self) -> Option<&Name> {
        self.identity.as_ref()
    }
}

#[derive(Serialize, Deserialize)]
pub struct MutantResult {
    pub outcome: Outcome,
    pub diagnosis: Option<String>,
    pub fix: Option<String>,
}

impl MutantResult {
    pub const KILLED: Self = Self { outcome: Outcome::Killed, diagnosis: None, fix: None };

    pub fn new(outcome: Outcome, diagnosis: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { outcome, diagnosis: Some(diagnosis.into()), fix: Some(fix.into()) }
    }

    pub fn not_applicable(why: &str) -> Self {
        Self { outcome: Outcome::NotApplicable, diagnosis: Some(why.to_owned()), fix: None }
    }

    pub fn errored(what: impl Into<String>) -> Self {
        Self::new(Outcome::Errored, what, "run again; against a rate limit, raise --min-interval or --retries")
    }
}
