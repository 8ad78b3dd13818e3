//! Access that a status and the markers do not show, and that only a run's findings tell of.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::judge::{Finding, Rule};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", content = "field", rename_all = "snake_case")]
pub enum Exposure {
    /// The answer has an excluded field, or a row with another value in a field that `each` names.
    Field(String),
    /// The write took effect.
    Effect,
}

impl Exposure {
    pub fn all_in(finding: &Finding) -> Vec<Self> {
        // A finding in format 1 names its fields only in its message.
        let names: Vec<&str> = if finding.exposed.is_empty() && finding.rule == Rule::Field {
            finding.message.split([' ', ',', ';']).collect()
        } else {
            finding.exposed.iter().map(String::as_str).collect()
        };
        let fields = names.into_iter().filter(|name| name.starts_with('/')).map(|name| Self::Field(name.to_owned()));
        fields.chain((finding.rule == Rule::Effect || !finding.witnesses.is_empty()).then_some(Self::Effect)).collect()
    }

    pub fn field(&self) -> Option<&String> {
        match self {
            Self::Field(pointer) => Some(pointer),
            Self::Effect => None,
        }
    }

    /// Returns the finding that this exposure alone would have made. Its id is one that no run has.
    pub fn alone(&self, finding: &Finding) -> Finding {
        let (rule, witnesses) = match self {
            Self::Field(_) => (Rule::Field, Vec::new()),
            Self::Effect => (Rule::Effect, finding.witnesses.clone()),
        };
        let (id, exposed) = (format!("{} {self}", finding.id), self.field().into_iter().cloned().collect());
        Finding { id, rule, witnesses, exposed, leak: false, ..finding.clone() }
    }
}

impl fmt::Display for Exposure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(pointer) => write!(f, "field {pointer}"),
            Self::Effect => write!(f, "the write's effect"),
        }
    }
}
