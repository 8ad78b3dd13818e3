//! A sequence: requests that are sent in order and share captures. Each step is a check with one identity.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use super::{Captures, Check, Expectation};
use crate::text::Name;

/// The statuses that a teardown step accepts by default. Each means that the object is gone, now or already.
pub const DEFAULT_TEARDOWN_STATUSES: [u16; 6] = [200, 201, 202, 204, 404, 410];

#[derive(Debug, Serialize, Deserialize)]
pub struct Sequence {
    pub id: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub steps: Vec<Step>,
    pub teardown: Vec<Step>,
}

impl Sequence {
    /// The steps whose captures, or whose `${unique}`, this check's request takes.
    pub fn sources_of<'s>(&'s self, check: &'s Check) -> impl Iterator<Item = &'s Step> {
        let parts = check.request.parts();
        let is_taken = move |capture: &String| parts.iter().any(|part| part.refers_to(capture));
        let naming = self.naming_step(check).map(|step| &step.check.id);
        self.steps.iter().filter(move |step| step.capture.keys().any(&is_taken) || naming == Some(&step.check.id))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Step {
    pub role: StepRole,
    /// The check's id has the form `SEQUENCE#STEP`.
    pub check: Check,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub capture: Captures,
}

impl Step {
    pub fn sender(&self) -> (&Name, &Expectation) {
        self.check.expect.first().expect("a step has one identity")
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
