//! The result of a triage. The JSON output is this document, and every other format is rendered from it.

use serde::Serialize;

use super::advice;
use super::case::{BlockSource, Case};
use super::claim::Oracle;
use super::comparison::Comparison;
use super::digests::Digests;
use super::oracle::Reading;
use super::policy::PolicyMatch;
use super::recipe::Project;
use super::report_block::Claim;
use super::repository::Revision;
use super::sandbox::SandboxKind;
use super::stack::Frame;
use super::verdict::{Duplicate, Verdict};
use super::vulnerability_report::VulnerabilityReport;
use crate::exit::Exit;
use crate::text::shortened;

#[derive(Serialize)]
pub struct Document {
    pub schema_version: u32,
    pub veridor_version: &'static str,
    /// A preflight is not recorded in the ledger, and has no run id.
    pub run_id: Option<String>,
    pub verdict: Verdict,
    pub tier: Option<u8>,
    pub exit_code: Exit,
    pub why: String,
    pub evidence: Evidence,
    pub not_established: Vec<String>,
    pub next_action: String,
    pub ask_for: Vec<String>,
    pub report: String,
    pub claim: Option<Claim>,
    pub target: Option<Revision>,
    pub sandbox: SandboxKind,
    /// The provider and model that proposed the block, if the report had none.
    pub block_proposed_by: Option<String>,
    /// The maintainer's flags that gave or replaced fields of the block.
    pub block_flags: Vec<String>,
    /// Whether the build of `target` came from the cache.
    pub build_reused: bool,
    pub missing_submodules: Vec<String>,
    pub compare: Option<Comparison>,
    pub duplicate_of: Option<Duplicate>,
    pub policy: Vec<PolicyMatch>,
    pub digests: Digests,
}

#[derive(Serialize)]
pub struct Evidence {
    pub oracle: Option<Oracle>,
    pub runs: Vec<Reading>,
    pub frames: Vec<Frame>,
    pub inputs: Vec<HashedInput>,
    /// The reporter's own script, if one ran. It could have forged all of this evidence.
    pub reporter_script: Option<String>,
}

#[derive(Serialize)]
pub struct HashedInput {
    pub path: String,
    pub sha256: String,
}

impl Document {
    pub fn of(case: &Case, project: &Project, report: &VulnerabilityReport) -> Self {
        let (verdict, why) = case.facts.decide();
        let inputs = case
            .attachments
            .files
            .iter()
            .map(|input| HashedInput { path: input.path.clone(), sha256: input.sha256.clone() });
        let exclusions = case.facts.exclusions.iter().filter(|_| verdict == Verdict::OutOfScope);
        let compare = case.compared.as_ref().map(|compared| Comparison::of(case, compared));
        Self {
            schema_version: 1,
            veridor_version: env!("CARGO_PKG_VERSION"),
            run_id: None,
            tier: case.plan.oracle.filter(|_| verdict.has_reproduced()).map(Oracle::tier),
            exit_code: project.sandbox.interruption.exit().unwrap_or(verdict.exit()),
            evidence: Evidence {
                oracle: case.plan.oracle,
                runs: case.facts.readings.clone(),
                frames: case.facts.agreed().map(|reading| reading.frames.clone()).unwrap_or_default(),
                inputs: inputs.collect(),
                reporter_script: case.plan.script.clone().filter(|_| !case.facts.readings.is_empty()),
            },
            not_established: advice::not_established(verdict, case, project),
            next_action: advice::next_action(verdict, case, compare.as_ref()),
            ask_for: case.facts.questions.iter().filter(|_| verdict == Verdict::NeedsInfo).cloned().collect(),
            report: report.file_name(),
            claim: case.block.as_ref().map(|block| block.claim.clone()),
            target: case.revision.clone(),
            sandbox: project.sandbox.kind(),
            block_proposed_by: if let BlockSource::Model(model) = &case.source { Some(model.clone()) } else { None },
            block_flags: case.flags.clone(),
            build_reused: case.trial.as_ref().is_some_and(|trial| trial.build.is_reused),
            missing_submodules: case.tree.missing_submodules.clone(),
            duplicate_of: case.facts.duplicate.clone().filter(|_| verdict == Verdict::Duplicate),
            policy: case.missing_evidence.iter().chain(exclusions).cloned().collect(),
            digests: Digests::of(report, case, project),
            compare,
            verdict,
            why,
        }
    }

    /// The claim in one line, such as `CWE-122 in src/hdr.c:parse_header (memory corruption)`.
    pub fn claimed(&self) -> Option<String> {
        let Claim { class, component, impact, .. } = self.claim.as_ref()?;
        let parts = [
            class.get().map(str::to_owned),
            component.get().map(|component| format!("in {component}")),
            impact.get().map(|impact| format!("({impact})")),
        ];
        let parts = parts.iter().flatten().map(|part| shortened(part, 160));
        Some(parts.collect::<Vec<_>>().join(" ")).filter(|claimed| !claimed.is_empty())
    }

    pub fn headline(&self) -> String {
        self.tier.map_or(self.verdict.to_string(), |tier| format!("{}, tier {tier}", self.verdict))
    }
}
