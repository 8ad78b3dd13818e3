//! Gathers the facts about one report, stage by stage. Nothing is built once the verdict is settled.

use std::path::Path;

use super::attachments::Attachments;
use super::claim::Oracle;
use super::oracle::{self, OracleInput, Outcome, Reading};
use super::planner::Planner;
use super::policy::{DemonstratedFlaw, PolicyMatch};
use super::recipe::{Project, Recipe};
use super::report_block::{Block, Question};
use super::repository::Revision;
use super::step_plan::StepPlan;
use super::trial::{Trial, TrialInputs};
use super::verdict::Facts;
use crate::error::Result;
use crate::progress::Progress;
use crate::report::terminal::short_commit;
use crate::text::shortened;

const BUILD_LINES_SHOWN: usize = 10;

#[derive(Default)]
pub struct Case {
    pub block: Option<Block>,
    pub revision: Option<Revision>,
    /// The files of the commit that is tried.
    pub files: Vec<String>,
    /// The tags and branches at that commit.
    pub ref_names: Vec<String>,
    pub attachments: Attachments,
    pub plan: StepPlan,
    pub missing_evidence: Vec<PolicyMatch>,
    pub trial: Option<Trial>,
    pub compared: Option<ComparedTrial>,
    pub facts: Facts,
}

/// The trial of the version that `--compare` names.
pub struct ComparedTrial {
    pub revision: Revision,
    pub is_older: bool,
    pub trial: Trial,
    pub facts: Facts,
}

impl Case {
    pub fn without_a_block(question: Question, revision: Option<Revision>) -> Self {
        Self { revision, facts: Facts { questions: vec![question], ..Facts::default() }, ..Self::default() }
    }

    /// Reads the inputs and plans the steps. The facts then hold only what would keep the steps from running.
    pub fn open(project: &Project, block: Block, folder: &Path, revision: Option<Revision>) -> Result<Self> {
        let Project { repository, recipe, .. } = project;
        let files =
            revision.as_ref().map(|revision| repository.files(&revision.commit)).transpose()?.unwrap_or_default();
        let ref_names = revision.as_ref().map(|revision| repository.ref_names_at(&revision.commit)).unwrap_or_default();
        let attachments = Attachments::read(folder, &block.inputs, recipe.limits.input_mib);
        let (plan, mut questions) = Planner { block: &block, attachments: &attachments, recipe, files: &files }.plan();
        questions.extend(revision.is_none().then(|| "`target.ref`: the version that has the flaw".to_owned()));
        let facts = Facts {
            unsafe_inputs: [attachments.unsafe_inputs.clone(), attachments.collisions_with(&files)].concat(),
            questions,
            ..Facts::default()
        };
        Ok(Self { block: Some(block), revision, files, ref_names, attachments, plan, facts, ..Self::default() })
    }

    /// Adds a question for each thing that the claim lacks, and for any further evidence that the policy requires.
    pub fn add_claim_questions(&mut self, project: &Project, can_compare: bool) {
        let Some(block) = &self.block else { return };
        let planner = Planner { block, attachments: &self.attachments, recipe: &project.recipe, files: &self.files };
        let question_if_missing = self
            .revision
            .as_ref()
            .and_then(|revision| self.plan.component.question_if_missing(&project.repository, revision, &self.files));
        self.missing_evidence = project.recipe.policy.missing_evidence(block);
        let by_policy = self.missing_evidence.iter().map(ToString::to_string);
        self.facts.questions.extend(
            planner.claim_questions(&self.plan, can_compare).into_iter().chain(question_if_missing).chain(by_policy),
        );
    }

    pub fn run_trials(&mut self, project: &Project, compare: Option<Revision>, progress: &dyn Progress) -> Result<()> {
        let Some(revision) = self.revision.as_ref().filter(|_| !self.facts.settle_the_verdict()) else { return Ok(()) };
        let (repository, inputs) =
            (&project.repository, TrialInputs { project, plan: &self.plan, attachments: &self.attachments });
        let try_at = |Revision { reference, commit }: &Revision, files: &[String]| {
            progress.notice(&format!("building {reference} (commit {}) and running the steps", short_commit(commit)));
            inputs.try_commit(commit, files).inspect(|trial| show_a_failed_build(trial, &project.recipe, progress))
        };
        let trial = try_at(revision, &self.files)?;
        if let Some(other) = compare.filter(|_| !trial.attempts.is_empty()) {
            self.compared = Some(ComparedTrial {
                is_older: other.commit != revision.commit && repository.is_ancestor(&other.commit, &revision.commit),
                trial: try_at(&other, &repository.files(&other.commit)?)?,
                revision: other,
                facts: Facts::default(),
            });
        }
        self.trial = Some(trial);
        Ok(())
    }

    pub fn oracle_input(&self) -> Option<OracleInput<'_>> {
        let other = self.compared.as_ref().map(|compared| &compared.trial);
        Some(OracleInput { plan: &self.plan, attachments: &self.attachments, trial: self.trial.as_ref()?, other })
    }

    pub fn read_oracles(&mut self, recipe: &Recipe) {
        let (Some(input), Some(block)) = (self.oracle_input(), &self.block) else { return };
        let mut found = facts_of(&input, recipe);
        let of_other =
            input.other.map(|trial| facts_of(&OracleInput { trial, other: Some(input.trial), ..input }, recipe));
        let top_file = found.agreed().and_then(|reading| reading.frames.first()?.file.as_deref());
        let files = self.plan.component.file.as_deref().into_iter().chain(top_file).collect();
        found.exclusions = recipe.policy.exclusions_for(&DemonstratedFlaw {
            block,
            oracle: self.plan.oracle,
            files,
            ref_names: &self.ref_names,
        });
        found.questions.append(&mut self.facts.questions);
        self.facts = found;
        if let Some((compared, facts)) = self.compared.as_mut().zip(of_other) {
            compared.facts = facts;
        }
    }

    pub fn has_matched(&self) -> bool {
        self.facts.agreed().is_some_and(|reading| reading.outcome == Outcome::Matched)
    }

    pub fn is_differential(&self) -> bool {
        self.plan.oracle == Some(Oracle::Differential)
    }
}

/// The output is safe to show: inputs are added only after the build, so none of it comes from the reporter.
fn show_a_failed_build(trial: &Trial, recipe: &Recipe, progress: &dyn Progress) {
    let Some(command) = trial.failed_build() else { return };
    let printed = recipe.masked(&[&*command.stdout, &*command.stderr].concat());
    for line in printed.lines().skip(printed.lines().count().saturating_sub(BUILD_LINES_SHOWN)) {
        progress.notice(&format!("build: {}", shortened(line, 200)));
    }
}

fn facts_of(input: &OracleInput<'_>, recipe: &Recipe) -> Facts {
    let masked = |reading: Reading| Reading { seen: recipe.masked(&reading.seen), ..reading };
    Facts {
        unsafe_inputs: input.trial.unsafe_inputs.clone(),
        questions: input.trial.questions.clone(),
        failed_build: input.trial.failed_build().map(|command| recipe.masked(&command.outcome())),
        readings: oracle::readings(input).into_iter().map(masked).collect(),
        ..Facts::default()
    }
}
