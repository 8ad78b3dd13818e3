//! One request, and what each identity is declared to get from it.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Expectation, PLACEHOLDER, Request, Sharing, Witness};
use crate::suite::secret::Values;
use crate::text::Name;

#[derive(Debug, Serialize, Deserialize)]
pub struct Check {
    pub id: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub request: Request,
    pub expect: IndexMap<Name, Expectation>,
    /// The sequence whose captures this check uses. The check runs between that sequence's steps and its teardown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uses: Option<Name>,
    /// For a write: the read that is repeated around each refusal, to show whether the object is intact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Name>,
    /// Set for a shared step, whose first expectation is the owner's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sharing: Option<Box<Sharing>>,
    /// The user's reason why this check's refusals may pass without a twin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accept_unproven: Option<String>,
    /// Whether the check was expanded from an operation of a resource.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expanded: bool,
    /// Whether the check has `_generated_by`, which marks a guess that nobody has reviewed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generated: bool,
    /// The object's values that were filled into the path, spelled as they are there.
    #[serde(skip)]
    pub object_ids: Vec<String>,
}

impl Check {
    pub fn new(id: Name, request: Request, expect: IndexMap<Name, Expectation>) -> Self {
        Self {
            id,
            name: None,
            request,
            expect,
            uses: None,
            witness: None,
            sharing: None,
            accept_unproven: None,
            expanded: false,
            generated: false,
            object_ids: Vec::new(),
        }
    }

    pub fn is_unfilled(&self, values: &Values) -> bool {
        let mut templates = self.request.headers.values().chain([&self.request.path]);
        templates.any(|template| values.fill(template).expose().contains(PLACEHOLDER))
    }

    /// Returns the most entitled identity that is declared served. In a tie, the first one wins.
    pub fn most_entitled_served(&self) -> Option<(&Name, &Expectation)> {
        let served = self.expect.iter().filter(|(_, expected)| expected.declares_success());
        served.rev().max_by_key(|(_, expected)| expected.entitlement())
    }

    /// The owner of a shared step's object.
    pub fn owner(&self) -> Option<&Name> {
        self.sharing.as_ref().and(self.expect.keys().next())
    }

    /// A shared step adds exclusions to each refusal by itself, to grade a leak. They declare no more than the refusal.
    pub fn is_only_a_refusal(&self, expected: &Expectation) -> bool {
        self.sharing.is_some() && !expected.declares_success()
    }

    /// Whether the expectation excludes a marker as a claim of its own.
    pub fn asserts_an_exclusion(&self, expected: &Expectation) -> bool {
        !expected.excludes_marker.is_empty() && !self.is_only_a_refusal(expected)
    }

    pub fn shared_witness(&self) -> Option<&Witness> {
        self.sharing.as_ref()?.witness.as_ref()
    }

    /// The check's request, and that of a shared step's witness.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        std::iter::once(&self.request).chain(self.shared_witness().map(|witness| &witness.request))
    }

    pub fn in_sending_order(&self) -> Vec<(&Name, &Expectation)> {
        let mut senders: Vec<_> = self.expect.iter().collect();
        if self.request.is_read() {
            // The owner goes first, so that a shared cache holds the owner's answer when an outsider asks.
            senders.sort_by_key(|(_, expected)| Reverse(expected.entitlement()));
        } else {
            // The owner goes last, so that the owner's DELETE cannot be the cause of an outsider's 404.
            senders.sort_by_key(|(name, it)| (self.owner() == Some(name), !it.has_no_effect, it.entitlement()));
        }
        senders
    }

    /// Returns the subject under which the witness read is recorded: before any write, or after this identity's.
    pub fn witness_subject(&self, after: Option<&Name>) -> Name {
        after.map_or_else(|| format!("{} (before)", self.id), |writer| format!("{} (after {writer})", self.id)).into()
    }
}
