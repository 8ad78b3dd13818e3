//! What the ledger records of a triage: its verdict and digests, but none of the report's text.

use serde::Serialize;
use serde_json::json;

use super::case::Case;
use super::claim::Oracle;
use super::comparison::ComparisonState;
use super::digests::Digests;
use super::document::Document;
use super::recipe::Project;
use super::verdict::Verdict;
use crate::ledger::{Event, Kind, Start, Verb};

pub fn start(project: &Project, case: &Case, label: Option<String>) -> Start {
    Start {
        verb: Verb::Triage,
        suite: project.repository.name(),
        environment: project.sandbox.kind().to_string(),
        base_url: String::new(),
        git_commit: case.revision.as_ref().map(|revision| revision.commit.clone()),
        git_branch: None,
        label,
        partial: false,
        flags: json!({}),
    }
}

#[derive(Serialize)]
pub struct TriageEvent<'t> {
    verdict: Verdict,
    tier: Option<u8>,
    oracle: Option<Oracle>,
    digests: &'t Digests,
    /// The id of the earlier run that this one duplicates.
    duplicate_of: Option<&'t str>,
    compare: Option<ComparedCommit<'t>>,
    bundle: Option<&'t str>,
}

impl Event for TriageEvent<'_> {
    const KIND: Kind = Kind::Triage;
}

#[derive(Serialize)]
struct ComparedCommit<'c> {
    commit: &'c str,
    state: &'c ComparisonState,
}

pub fn result<'t>(document: &'t Document, bundle: Option<&'t str>) -> TriageEvent<'t> {
    let compare = document.compare.as_ref();
    TriageEvent {
        verdict: document.verdict,
        tier: document.tier,
        oracle: document.evidence.oracle,
        digests: &document.digests,
        duplicate_of: document.duplicate_of.as_ref().map(|duplicate| &*duplicate.run_id),
        compare: compare.map(|compare| ComparedCommit { commit: &compare.revision.commit, state: &compare.state }),
        bundle,
    }
}
