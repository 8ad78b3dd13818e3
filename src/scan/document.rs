//! The result of a scan. It is serialized as the JSON output, and every other format is rendered from it.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::conventions::{Convention, ConventionLists};
use super::files::{Site, SkippedFile, SourceFile};
use super::trace::{EndpointKind, Operation};
use super::unread::UnreadRoutes;
use crate::exit::Exit;
use crate::ledger::{self, Attachment};
use crate::text::Name;

pub const SCOPE: &str = "A lead is a hypothesis: prove it with `veridor run`. No lead is no proof of safety. \
    Server-component pages are out of scope.";

#[derive(Serialize)]
pub struct Document {
    pub schema_version: u32,
    pub run_id: Option<String>,
    #[serde(flatten)]
    pub decision: Decision,
    pub files_read: usize,
    pub endpoints: Vec<Endpoint>,
    pub leads: Vec<Lead>,
    /// The reported leads by what they share, with the most telling group first.
    pub groups: Vec<Group>,
    pub since: Option<Change>,
    /// The leads that a `veridor-ignore` comment sets aside.
    pub ignored: Vec<Lead>,
    pub conventions: ConventionLists,
    pub skipped_files: Vec<SkippedFile>,
    pub unread: Vec<UnreadRoutes>,
    pub notes: Vec<String>,
    pub scope: &'static str,
    /// For each database model, the places that write to it.
    #[serde(skip)]
    pub writers: BTreeMap<Name, Vec<Place>>,
    #[serde(skip)]
    pub uses_superjson: bool,
}

/// What has changed since another commit.
#[derive(Serialize)]
pub struct Change {
    #[serde(rename = "ref")]
    pub reference: String,
    pub commit: String,
    pub added_endpoints: Vec<Endpoint>,
    /// The places in these two are those at the other commit.
    pub removed_endpoints: Vec<Endpoint>,
    pub removed_leads: Vec<Lead>,
    /// The files that were not read, and that are new or were edited.
    #[serde(skip)]
    pub changed_files: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shared {
    Query,
    Guard,
    /// The leads look like public pages: nobody is asked who they are, and the row is found by a name.
    Public,
}

#[derive(Serialize)]
pub struct Group {
    pub shares: Shared,
    /// The query, such as `read invoice`, or the name of the function that looks like a guard.
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    /// The ids of the leads, with the most telling one first.
    pub leads: Vec<String>,
    /// The same leads, by their index in the document.
    #[serde(skip)]
    pub members: Vec<usize>,
}

impl Document {
    /// Under `--since`, only the new leads are reported and gated on.
    pub fn reported_leads(&self) -> impl Iterator<Item = &Lead> {
        self.leads.iter().filter(|lead| lead.is_reported())
    }

    pub fn lead_noun(&self) -> &'static str {
        if self.since.is_some() { "new lead" } else { "lead" }
    }

    fn is_part_of_the_change(&self, file: &str) -> bool {
        self.since.as_ref().is_none_or(|change| change.changed_files.contains(file))
    }

    /// This and the next two leave out what is ignored, and under `--since` what the change did not touch.
    pub fn open_endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        let not_analyzed = self.endpoints.iter().filter(|endpoint| endpoint.bucket == Bucket::NotAnalyzed);
        not_analyzed.filter(|endpoint| !endpoint.ignored && !endpoint.had_a_gap_before)
    }

    pub fn open_files(&self) -> impl Iterator<Item = &SkippedFile> {
        self.skipped_files.iter().filter(|file| !file.ignored && self.is_part_of_the_change(&file.file))
    }

    pub fn open_routes(&self) -> impl Iterator<Item = &UnreadRoutes> {
        let is_touched = |routes: &UnreadRoutes| routes.affected_by.iter().any(|file| self.is_part_of_the_change(file));
        self.unread.iter().filter(move |routes| !routes.ignored && is_touched(routes))
    }
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub endpoints: usize,
    pub analyzed: usize,
    pub excluded: usize,
    pub not_analyzed: usize,
    /// This and the next four count the reported leads.
    pub leads: usize,
    pub groups: usize,
    pub upheld: usize,
    pub dismissed: usize,
    pub unverified: usize,
    pub ignored: usize,
}

#[derive(Serialize)]
pub struct Review {
    pub model: String,
    pub tokens: u64,
    /// The number of leads whose finished review was taken from the ledger.
    pub resumed: usize,
    /// Why leads were left unverified.
    pub unfinished: Option<String>,
}

#[derive(Serialize)]
pub struct Decision {
    pub exit_code: Exit,
    pub reasons: Vec<String>,
    pub summary: Summary,
    pub review: Option<Review>,
}

impl Default for Decision {
    fn default() -> Self {
        Self { exit_code: Exit::NotMeasured, reasons: Vec::new(), summary: Summary::default(), review: None }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl Place {
    pub fn of(site: Site, files: &[SourceFile]) -> Self {
        Self { file: files[site.file].path.clone(), line: site.line }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Bucket {
    Analyzed,
    Excluded,
    NotAnalyzed,
}

#[derive(Clone, Serialize)]
pub struct Endpoint {
    pub kind: EndpointKind,
    pub method: String,
    pub path: String,
    #[serde(flatten)]
    pub place: Place,
    pub bucket: Bucket,
    pub reason: Option<String>,
    /// The path at which plain HTTP reaches the endpoint.
    pub url: Option<String>,
    /// The directory of the endpoint's package.
    pub application: String,
    /// The caller's values that the endpoint reads, such as `params.id`.
    pub inputs: Vec<String>,
    /// Whether it was not analyzed, and `--ignore` or a comment accepts that.
    pub ignored: bool,
    /// Whether the commit of `--since` could not analyze it either.
    #[serde(skip)]
    pub had_a_gap_before: bool,
}

impl Attachment for [Endpoint] {
    const KIND: ledger::Kind = ledger::Kind::Endpoints;
    type Summary = usize;
}

impl Endpoint {
    pub fn name(&self) -> String {
        if matches!(self.kind, EndpointKind::Action | EndpointKind::Trpc) {
            format!("{} {}", self.kind, self.path)
        } else {
            format!("{} {}", self.method, self.path)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    Unverified,
    Upheld,
    Dismissed,
}

#[derive(Clone, Serialize)]
pub struct Lead {
    /// The id stays the same when lines move.
    pub id: String,
    /// The place of the read or write.
    #[serde(flatten)]
    pub place: Place,
    pub status: Status,
    /// The reason that the reviewing model or a `veridor-ignore` comment gave.
    pub reason: Option<String>,
    pub message: String,
    pub endpoint: Endpoint,
    pub operation: Operation,
    pub model: Name,
    pub columns: Vec<Name>,
    /// The caller's values that select the row, such as `params.id`.
    pub keys: Vec<String>,
    /// The columns that a read returns. Empty means all of them.
    pub fields: Vec<Name>,
    pub path: Vec<Step>,
    /// The endpoint's other untied reads and writes with the same keys.
    pub also: Vec<Place>,
    pub sibling: Option<Sibling>,
    /// A function before the query that looks like its guard, but in which no check was understood.
    pub suspected_guard: Option<Convention>,
    /// Whether the commit of `--since` lacks the lead. It is `None` without that flag.
    pub new: Option<bool>,
    /// A lead with a higher score is likelier to be a flaw.
    #[serde(skip)]
    pub score: u8,
    #[serde(skip)]
    pub looks_public: bool,
    /// The digest of what the reviewing model was shown, by which a review is resumed.
    #[serde(skip)]
    pub review_digest: Option<String>,
}

impl Lead {
    pub fn is_reported(&self) -> bool {
        self.new != Some(false)
    }
}

#[derive(Clone, Serialize)]
pub struct Step {
    #[serde(flatten)]
    pub place: Place,
    pub what: String,
}

/// Another endpoint that does guard the same database model.
#[derive(Clone, Serialize)]
pub struct Sibling {
    pub endpoint: String,
    #[serde(flatten)]
    pub place: Place,
}
