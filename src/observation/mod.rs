//! What was observed of one request's answer. No field here can hold a body, a header or a secret.

mod reason;

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

pub use reason::Reason;

use crate::text::Name;

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub status: Option<u16>,
    pub access: Access,
    /// Why access is unknown, or what went wrong with the body.
    pub reason: Option<Reason>,
    pub matched_rule: Option<MatchedRule>,
    pub duration_us: Option<u64>,
    pub size: Option<u64>,
    pub sha256: Option<[u8; 32]>,
    pub scan_complete: bool,
    pub sightings: Vec<Sighting>,
    /// `None` when no field was asked for, or the body could not say.
    pub fields: Option<Box<FieldReadings>>,
}

/// The JSON pointers, among those asked for, whose test held.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldReadings {
    /// The pointers from `excludes_fields` whose value is present and not null.
    pub present: Vec<String>,
    /// The pointers from `contains_fields` whose value equals the declared one.
    pub equal: Vec<String>,
    /// `None` unless the request has `each`, and its `rows` could be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rows: Option<RowCounts>,
}

/// How many rows a list had, and how they fared under `each`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RowCounts {
    pub total: u64,
    /// By JSON pointer. It is empty if `each` does not apply to the sender.
    pub fields: IndexMap<String, FieldCounts>,
}

/// A row that counts as neither `equal` nor `other` lacks the field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FieldCounts {
    pub equal: u64,
    pub other: u64,
}

impl RowCounts {
    /// Returns each pointer that some rows fail, with their number. A field that no row has is left out, because its
    /// pointer is more likely wrong than every row foreign.
    pub fn foreign(&self) -> impl Iterator<Item = (&String, u64)> {
        let known = self.fields.iter().filter(|(_, counts)| counts.equal + counts.other > 0);
        known.map(|(pointer, counts)| (pointer, self.total.saturating_sub(counts.equal))).filter(|(_, rows)| *rows > 0)
    }

    pub fn add(&mut self, page: &Self) {
        self.total += page.total;
        for (pointer, counts) in &page.fields {
            let sum = self.fields.entry(pointer.clone()).or_default();
            (sum.equal, sum.other) = (sum.equal + counts.equal, sum.other + counts.other);
        }
    }
}

impl Observation {
    pub const fn unanswered(reason: Reason) -> Self {
        Self {
            status: None,
            access: Access::Unknown,
            reason: Some(reason),
            matched_rule: None,
            duration_us: None,
            size: None,
            sha256: None,
            scan_complete: false,
            sightings: Vec::new(),
            fields: None,
        }
    }

    pub fn was_sent(&self) -> bool {
        !self.reason.is_some_and(Reason::prevented_sending)
    }

    /// Whether the target may have received the request.
    pub fn may_have_arrived(&self) -> bool {
        self.was_sent() && !self.reason.is_some_and(Reason::prevented_connecting)
    }

    /// Whether the request was sent and got no usable answer, for a cause that may be temporary.
    pub fn is_worth_retrying(&self) -> bool {
        !self.access.is_answer() && self.was_sent() && self.reason != Some(Reason::BodyTooLarge)
    }

    /// Whether both answers have the same status and matched the same rule.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.status, self.matched_rule) == (other.status, other.matched_rule)
    }

    /// Whether the status says that the request's content is invalid, whoever sends it.
    pub fn is_invalid_request(&self) -> bool {
        matches!(self.status, Some(400 | 415 | 422))
    }

    pub fn saw(&self, marker: &str) -> bool {
        self.sightings.iter().any(|sighting| &*sighting.marker == marker)
    }

    pub fn has_field(&self, pointer: &String) -> bool {
        self.fields.as_ref().is_some_and(|fields| fields.present.contains(pointer))
    }

    pub fn rows(&self) -> Option<&RowCounts> {
        self.fields.as_ref()?.rows.as_ref()
    }

    pub fn has_foreign_rows(&self) -> bool {
        self.rows().is_some_and(|rows| rows.foreign().next().is_some())
    }

    pub fn has_declared_value(&self, pointer: &String) -> bool {
        self.fields.as_ref().is_some_and(|fields| fields.equal.contains(pointer))
    }
}

pub fn is_redirect(status: u16) -> bool {
    (300..400).contains(&status)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    Unknown,
    Refused,
    Served,
    Other,
}

impl Access {
    /// Classifies an answer by its status alone.
    pub fn of_status(status: u16) -> Self {
        match status {
            200..300 => Self::Served,
            401 | 403 | 404 | 405 | 410 => Self::Refused,
            _ => Self::Other,
        }
    }

    pub fn is_answer(self) -> bool {
        self != Self::Unknown
    }

    pub fn is_served(self) -> bool {
        self == Self::Served
    }

    /// Whether the target answered, but did not serve the request.
    pub fn is_withheld(self) -> bool {
        matches!(self, Self::Refused | Self::Other)
    }
}

/// Which entry of `denied_when` or `served_when` matched, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MatchedRule {
    DeniedWhen(usize),
    ServedWhen(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub marker: Name,
    pub owner: Name,
    pub channel: Channel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Channel {
    Body,
    Header,
}

/// Shows text such as `404 refused`, or the reason why there is no answer.
impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.status, self.access) {
            (None, _) => write!(f, "no answer")?,
            (Some(status), Access::Unknown | Access::Other) => write!(f, "{status}")?,
            (Some(status), access) => write!(f, "{status} {access}")?,
        }
        if let Some(MatchedRule::DeniedWhen(entry)) = self.matched_rule {
            write!(f, " by denied_when entry {entry}")?;
        }
        self.reason.map_or(Ok(()), |reason| write!(f, " ({})", reason.explanation()))
    }
}
