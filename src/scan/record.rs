//! A scan in the ledger: its endpoints and leads by name and place, and none of the source's text.

use std::path::Path;

use serde_json::json;

use super::decision::Gate;
use super::document::{Document, Lead};
use crate::error::Result;
use crate::execute::Provenance;
use crate::ledger::{Kind, Record, RunState, RunWriter, Start, Verb};
use crate::suite::repository_around;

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
        let writer = RunWriter::start(
            ledger,
            &start,
            vec![Record::new(Kind::Endpoints, &document.endpoints.len()).with_document(&document.endpoints)],
        )?;
        document.run_id = Some(writer.run_id().to_owned());
        Ok(Self(writer))
    }

    /// As soon as its review has ended, so that a scan which is killed can be resumed.
    pub fn lead(&mut self, lead: &Lead, status: &str) -> Result<()> {
        let detail = json!({
            "id": lead.id,
            "file": lead.place.file,
            "line": lead.place.line,
            "kind": lead.endpoint.kind,
            "method": lead.endpoint.method,
            "path": lead.endpoint.path,
            "operation": lead.operation,
            "model": lead.model,
            "status": status,
            "reason": lead.reason.as_ref().filter(|_| lead.review_digest.is_some()),
            "review": lead.review_digest,
        });
        self.0.record(Record::new(Kind::Lead, &detail));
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
