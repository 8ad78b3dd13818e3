//! The hashes that stand for a report in the ledger, and by which a duplicate is found.

use serde::Serialize;
use serde_json::json;

use super::case::Case;
use super::claim::cwe;
use super::recipe::Project;
use super::sha256;
use super::verdict::Duplicate;
use super::vulnerability_report::VulnerabilityReport;
use crate::error::Result;
use crate::ledger::{Ledger, named_params};

#[derive(Clone, Serialize)]
pub struct Digests {
    pub report: String,
    /// The hash of the claim, the steps and the content of the inputs.
    pub claim: Option<String>,
    /// The hash of the fault and its top frames, if every run had the same ones.
    pub frames: Option<String>,
    pub recipe: String,
}

impl Digests {
    pub fn of(report: &VulnerabilityReport, case: &Case, project: &Project) -> Self {
        let Case { plan, attachments, facts, .. } = case;
        let by_content = |word: &String| attachments.get(word).map_or(word.clone(), |input| input.sha256.clone());
        let steps = plan
            .commands
            .iter()
            .map(|command| command.arguments.iter().chain(&command.stdin).map(by_content).collect::<Vec<_>>());
        let mut inputs: Vec<&String> = attachments.files.iter().map(|input| &input.sha256).collect();
        inputs.sort();
        let class =
            plan.class.as_deref().map(|class| cwe(class).map_or(class.to_lowercase(), |number| number.to_string()));
        let other = case.compared.as_ref().map(|compared| &compared.revision.commit).filter(|_| case.is_differential());
        let claim =
            json!([class, plan.component, plan.oracle, plan.signature, steps.collect::<Vec<_>>(), inputs, other]);
        let steady = facts.agreed().filter(|first| {
            !first.frames.is_empty() && facts.readings.iter().all(|reading| reading.frames == first.frames)
        });
        Self {
            report: report.digest(),
            claim: case.block.as_ref().map(|_| sha256::of_bytes(claim.to_string())),
            frames: steady.map(|reading| sha256::of_bytes(json!([reading.fault, reading.frames]).to_string())),
            recipe: sha256::of_bytes(&project.recipe.text),
        }
    }

    pub fn duplicate(&self, ledger: &Ledger, case: &Case) -> Result<Option<Duplicate>> {
        let parameters = named_params! {
            ":commit": case.revision.as_ref().map(|revision| &revision.commit),
            ":report": self.report, ":claim": self.claim, ":frames": self.frames,
        };
        let found = ledger.all(include_str!("../../queries/internal/duplicate_triage.sql"), parameters, |row| {
            Ok(Duplicate { run_id: row.get(0)?, shares: if row.get(1)? { "claim and inputs" } else { "top frames" } })
        })?;
        Ok(found.into_iter().next())
    }
}
