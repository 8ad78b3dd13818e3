//! Decides a scan's exit code. The summary and every format report this one decision.

use serde::Serialize;

use super::document::{Bucket, Decision, Document, Review, Status, Summary};
use super::groups;
use crate::exit::Exit;
use crate::text::{counted, listed};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum FailOn {
    None,
    /// Any lead that no model dismissed
    Lead,
    /// A lead that a model upheld
    Upheld,
}

#[derive(Clone, Copy, Serialize)]
pub struct Gate {
    pub fail_on: FailOn,
    pub require_complete: bool,
}

impl Gate {
    /// A gate on leads cannot vouch for source that was not analyzed, so by default it requires a complete scan.
    pub fn new(fail_on: FailOn, require_complete: bool, allow_unmeasured: bool) -> Self {
        Self { fail_on, require_complete: require_complete || (fail_on != FailOn::None && !allow_unmeasured) }
    }
}

impl Document {
    pub fn decide(&mut self, gate: Gate, review: Option<Review>) {
        self.groups = groups::of(&self.leads);
        let in_bucket = |bucket| self.endpoints.iter().filter(|endpoint| endpoint.bucket == bucket).count();
        let with_status = |status| self.reported_leads().filter(|lead| lead.status == status).count();
        let summary = Summary {
            endpoints: self.endpoints.len(),
            analyzed: in_bucket(Bucket::Analyzed),
            excluded: in_bucket(Bucket::Excluded),
            not_analyzed: in_bucket(Bucket::NotAnalyzed),
            leads: self.reported_leads().count(),
            groups: self.groups.len(),
            upheld: with_status(Status::Upheld),
            dismissed: with_status(Status::Dismissed),
            unverified: with_status(Status::Unverified),
            ignored: self.ignored.len(),
        };
        let failing = match gate.fail_on {
            FailOn::None => 0,
            FailOn::Lead => summary.upheld + summary.unverified,
            FailOn::Upheld => summary.upheld,
        };
        let unverified = counted(summary.unverified, "lead");
        let (not_analyzed, not_read) = (self.open_endpoints().count(), self.open_files().count());
        let unread = listed(self.open_routes().map(|routes| routes.name));
        let doubts = [
            (summary.endpoints == 0)
                .then(|| "no endpoint was found: scan reads Next.js, tRPC, Express and Hono".to_owned()),
            (summary.endpoints > 0 && summary.analyzed == 0).then(|| "no endpoint was analyzed".to_owned()),
            review
                .as_ref()
                .and_then(|review| review.unfinished.as_ref())
                .map(|why| format!("the review left {unverified} unverified: {why}")),
            (gate.fail_on == FailOn::Upheld && review.is_none() && summary.unverified > 0)
                .then(|| format!("--fail-on upheld needs a model to review {unverified}")),
            (gate.require_complete && not_analyzed > 0)
                .then(|| format!("{} not analyzed", counted(not_analyzed, "endpoint"))),
            (gate.require_complete && not_read > 0)
                .then(|| format!("{} not read, which may hold endpoints", counted(not_read, "file"))),
            (gate.require_complete && !unread.is_empty()).then(|| format!("the routes in {unread} were not read")),
        ];
        let failure = (failing > 0).then(|| format!("--fail-on names {}", counted(failing, self.lead_noun())));
        let reasons: Vec<String> = failure.into_iter().chain(doubts.into_iter().flatten()).collect();
        let exit_code = match (failing, reasons.len()) {
            (1.., _) => Exit::Failed,
            (0, 1..) => Exit::NotMeasured,
            (0, 0) => Exit::Passed,
        };
        self.decision = Decision { exit_code, reasons, summary, review };
    }
}
