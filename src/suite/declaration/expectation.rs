//! What one identity is declared to get from one request.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::observation::{Access, is_redirect};
use crate::syntax::Position;
use crate::text::Name;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Expectation {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub status: Vec<u16>,
    /// Either `Served` or `Refused`, if it is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contains_marker: Vec<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excludes_marker: Vec<Name>,
    /// Markers that the identity may receive, but does not have to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allows_marker: Vec<Name>,
    /// JSON pointers, each with the value that must be there.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub contains_fields: IndexMap<String, Value>,
    /// JSON pointers that must be absent or null.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excludes_fields: Vec<String>,
    /// The pointers of the request's `each`, if that applies to this identity.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub each: Vec<String>,
    /// Whether the write may be served to this identity, but must change nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_no_effect: bool,
    #[serde(default, skip_serializing_if = "Position::is_unset")]
    pub at: Position,
}

pub fn is_success(status: u16) -> bool {
    (200..300).contains(&status)
}

impl Expectation {
    pub fn accepts(&self, status: u16, access: Access) -> bool {
        let access_fits = match self.access {
            Some(declared) => access == declared,
            // A refusal inside a 200 does not satisfy `status: [200]`.
            None => access.is_answer() && access.is_served() == is_success(status),
        };
        access_fits && (self.status.is_empty() || self.status.contains(&status))
    }

    pub fn declares_success(&self) -> bool {
        match self.access {
            Some(access) => access.is_served(),
            None => self.status.iter().copied().any(is_success),
        }
    }

    pub fn declares_refusal(&self) -> bool {
        match self.access {
            Some(access) => !access.is_served(),
            None => !self.status.iter().copied().all(is_success),
        }
    }

    pub fn must_be_served(&self) -> bool {
        self.declares_success() && !self.declares_refusal()
    }

    /// Whether a dead credential could satisfy this expectation. If so, it means something only for a live identity.
    pub fn withholds(&self) -> bool {
        self.declares_refusal() || self.excludes_something()
    }

    pub fn excludes_something(&self) -> bool {
        !self.excludes_marker.is_empty()
            || !self.excludes_fields.is_empty()
            || !self.each.is_empty()
            || self.has_no_effect
    }

    /// Whether a write by this identity must leave the object as it was.
    pub fn is_watched(&self) -> bool {
        self.has_no_effect || !self.declares_success()
    }

    pub fn asserts_nothing(&self) -> bool {
        self.declares_success() && self.declares_refusal() && !self.excludes_something()
    }

    pub fn markers(&self) -> impl Iterator<Item = &Name> {
        self.contains_marker.iter().chain(&self.excludes_marker)
    }

    /// Ranks an expectation from surely refused (0) to surely served (4). A redirect ranks above a refusal, because
    /// many forms report success with one.
    pub fn entitlement(&self) -> u8 {
        let redirects = self.status.iter().copied().any(is_redirect);
        match (self.declares_success(), self.declares_refusal()) {
            _ if !self.contains_marker.is_empty() => 4,
            (true, false) => 3,
            (true, true) => 2,
            (false, _) => u8::from(redirects),
        }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let statuses: Vec<String> = self.status.iter().map(u16::to_string).collect();
        match (statuses.join(" or "), self.access) {
            (statuses, None) => write!(f, "{statuses}")?,
            (statuses, Some(access)) if statuses.is_empty() => write!(f, "{access}")?,
            (statuses, Some(access)) => write!(f, "{statuses} {access}")?,
        }
        for (word, markers) in [("with", &self.contains_marker), ("without", &self.excludes_marker)] {
            if !markers.is_empty() {
                write!(f, ", {word} marker {}", markers.join(", "))?;
            }
        }
        for (pointer, value) in &self.contains_fields {
            write!(f, ", with {pointer} = {value}")?;
        }
        if !self.excludes_fields.is_empty() {
            write!(f, ", without field {}", self.excludes_fields.join(", "))?;
        }
        if !self.each.is_empty() {
            write!(f, ", with the declared {} in each row", self.each.join(", "))?;
        }
        if self.has_no_effect {
            write!(f, ", without effect")?;
        }
        Ok(())
    }
}
