//! The events that frame every run, whatever its verb.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Attachment, Event, Kind};
use crate::api::Operation;
use crate::exit::Exit;
use crate::suite::Declaration;
use crate::text::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verb {
    Run,
    Map,
    Baseline,
    Verify,
    Mutate,
    Triage,
    Scan,
    Learn,
}

impl Verb {
    /// The verbs whose probes are a target's history.
    pub const PROBING: &[Self] = &[Self::Run, Self::Map];
    pub const ALL: &[Self] =
        &[Self::Run, Self::Map, Self::Baseline, Self::Verify, Self::Mutate, Self::Triage, Self::Scan, Self::Learn];
}

#[derive(Debug, Serialize)]
pub struct Start {
    pub verb: Verb,
    pub suite: String,
    pub environment: String,
    pub base_url: String,
    pub git_commit: Option<String>,
    pub git_branch: Option<String>,
    pub label: Option<String>,
    pub partial: bool,
    /// The command-line flags that are particular to this verb.
    pub flags: serde_json::Value,
}

/// The first event of a run.
#[derive(Serialize)]
pub(super) struct Started<'s> {
    pub run_id: &'s str,
    pub version: &'s str,
    #[serde(flatten)]
    pub start: &'s Start,
}

impl Event for Started<'_> {
    const KIND: Kind = Kind::Start;
}

/// The part of the plan that the views need, small enough to read for every run. The full declaration is attached to
/// the same event.
#[derive(Debug, Serialize, Deserialize)]
pub struct PlanSummary {
    pub identities: Vec<IdentitySummary>,
    /// The subjects that a partial run selected, or `None` for a whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selected: Option<Vec<Name>>,
}

impl Event for PlanSummary {
    const KIND: Kind = Kind::Plan;
}

impl Attachment for Declaration {
    const KIND: Kind = Kind::Plan;
    type Summary = PlanSummary;
}

impl PlanSummary {
    pub fn markers(&self) -> impl Iterator<Item = &Name> {
        self.identities.iter().flat_map(|identity| &identity.markers)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct IdentitySummary {
    pub name: Name,
    pub tenant: Option<Name>,
    pub roles: Vec<Name>,
    /// The names of the identity's markers. Every answer in the run was scanned for them.
    pub markers: Vec<Name>,
}

impl Attachment for [Operation] {
    const KIND: Kind = Kind::Operations;
    type Summary = usize;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunState {
    Finished,
    /// The run was sealed after a signal stopped it.
    Interrupted,
    /// The run has no seal, because it is still going or was killed.
    Incomplete,
}

#[derive(Serialize)]
pub(super) struct Seal {
    pub state: RunState,
    pub exit_code: Exit,
}

impl Event for Seal {
    const KIND: Kind = Kind::Seal;
}
