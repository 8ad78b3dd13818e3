//! Records a scan's endpoints and leads in the ledger, by name and place. No source text is stored.

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::document::{Document, Lead};
use super::gate::Gate;
use super::trace::{EndpointKind, Operation};
use crate::error::Result;
use crate::git::{Provenance, repository_around};
use crate::ledger::{Event, Kind, Record, RunState, RunWriter, Start, Verb};

#[derive(Serialize)]
struct LeadEvent<'l> {
    id: &'l str,
    file: &'l str,
    line: u32,
    kind: EndpointKind,
    method: &'l str,
    path: &'l str,
    operation: Operation,
    model: &'l str,
    status: &'l str,
    reason: Option<&'l str>,
    /// The digest of what the model was shown.
    review: Option<&'l str>,
}

impl Event for LeadEvent<'_> {
    const KIND: Kind = Kind::Lead;
}

pub struct Recorder(RunWriter);

impl Recorder {
    pub fn start(
        ledger: &Path,
        root: &Path,
        document: &mut Document,
        gate: Gate,
        label: Option<String>,
    ) -> Result<Self> {
        let Provenance { commit, branch } = Provenance::default().complete_in(repository_around(root).as_deref());
        let suite = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let start = Start {
            verb: Verb::Scan,
            suite,
            environment: "source".to_owned(),
            base_url: String::new(),
            git_commit: commit,
            git_branch: branch,
            label,
            partial: false,
            flags: json!(gate),
        };
        let writer =
            RunWriter::start(ledger, &start, vec![Record::attaching(&document.endpoints, &document.endpoints.len())])?;
        document.run_id = Some(writer.run_id().to_owned());
        Ok(Self(writer))
    }

    /// A reviewed lead is flushed at once, so that a scan that is killed can be resumed.
    pub fn lead(&mut self, lead: &Lead, status: &str) -> Result<()> {
        let detail = LeadEvent {
            id: &lead.id,
            file: &lead.place.file,
            line: lead.place.line,
            kind: lead.endpoint.kind,
            method: &lead.endpoint.method,
            path: &lead.endpoint.path,
            operation: lead.operation,
            model: &lead.model,
            status,
            reason: lead.reason.as_deref().filter(|_| lead.review_digest.is_some()),
            review: lead.review_digest.as_deref(),
        };
        self.0.record(&detail);
        if lead.review_digest.is_some() { self.0.flush() } else { Ok(()) }
    }

    pub fn seal(mut self, document: &Document) -> Result<()> {
        document
            .leads
            .iter()
            .filter(|lead| lead.review_digest.is_none())
            .try_for_each(|lead| self.lead(lead, "unverified"))?;
        document.ignored.iter().try_for_each(|lead| self.lead(lead, "ignored"))?;
        self.0.seal(RunState::Finished, document.decision.exit_code)
    }
}
