//! A sequence: requests that are sent in order and share captures.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use super::{Captures, Check, Expectation};
use crate::suite::template::Part;
use crate::text::Name;

/// The statuses that a teardown step accepts by default. Each means that the object is gone, now or already.
pub const DEFAULT_TEARDOWN_STATUSES: [u16; 6] = [200, 201, 202, 204, 404, 410];

#[derive(Debug, Serialize, Deserialize)]
pub struct Sequence {
    pub id: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The identity whose object the shared steps are about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub concurrent: bool,
    pub steps: Vec<Step>,
    pub teardown: Vec<Step>,
}

impl Sequence {
    /// The shared step that sends this teardown entry's very request. Once that is served to the owner, nothing is left.
    pub fn step_that_does(&self, entry: &Step) -> Option<&Step> {
        let is_the_same = |step: &&Step| {
            step.check.request.is_the_same_write(&entry.check.request) && step.check.owner() == Some(entry.sender().0)
        };
        self.steps.iter().rfind(is_the_same).filter(|_| entry.role == StepRole::Teardown && entry.leftover.is_none())
    }

    /// The steps whose captures, or whose `${unique}`, this check's request takes.
    pub fn sources_of<'s>(&'s self, check: &'s Check) -> impl Iterator<Item = &'s Step> {
        let parts = check.request.parts();
        let is_taken = move |step: &Step| {
            let takes = |part: &Part<'_>, capture: &str| {
                part.refers_to(capture) || (step.check.sharing.is_some() && *part == Part::Caller(capture))
            };
            step.capture.keys().any(|capture| parts.iter().any(|part| takes(part, capture)))
        };
        let naming = self.naming_step(check).map(|step| &step.check.id);
        self.steps.iter().filter(move |step| is_taken(step) || naming == Some(&step.check.id))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub role: StepRole,
    /// The check's id has the form `SEQUENCE#STEP`.
    pub check: Check,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub capture: Captures,
    /// The marker that `${marker}` stands for, by sender.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub markers: IndexMap<Name, Name>,
    /// Set for a teardown entry that was added for another identity's object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leftover: Option<Leftover>,
}

/// An object that someone other than the owner may have created through a shared step.
#[derive(Debug, Serialize, Deserialize)]
pub struct Leftover {
    pub maker: Name,
    pub step: Name,
    /// The maker's own teardown entry, if this one is the owner's attempt after it.
    pub after: Option<Name>,
}

impl Step {
    /// The step's only sender or, if the step is shared, the owner.
    pub fn sender(&self) -> (&Name, &Expectation) {
        self.check.expect.first().expect("a step has a sender")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StepRole {
    Setup,
    Assert,
    Teardown,
}
