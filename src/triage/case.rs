//! One report's way to its facts. Nothing is built once the verdict is known.

use std::path::Path;

use super::attachments::Attachments;
use super::block::Block;
use super::claim::Oracle;
use super::oracle::{Outcome, Reading, Scene};
use super::plan::{Plan, Planner};
use super::policy::{Match, Shown};
use super::project::Project;
use super::recipe::Recipe;
use super::repository::Revision;
use super::trial::{Bench, Trial};
use super::verdict::Facts;
use crate::error::Result;
use crate::progress::Progress;
use crate::report::terminal::short_commit;
use crate::text::shortened;

const LAST_LINES_OF_A_BUILD: usize = 10;

#[derive(Default)]
pub struct Case {
    pub block: Option<Block>,
    pub revision: Option<Revision>,
    /// The files of its commit, and the tags and branches there.
    pub files: Vec<String>,
    pub names: Vec<String>,
    pub attachments: Attachments,
    pub plan: Plan,
    pub missing_evidence: Vec<Match>,
    pub trial: Option<Trial>,
    pub compared: Option<Compared>,
    pub facts: Facts,
}

pub struct Compared {
    pub revision: Revision,
    pub is_older: bool,
    pub trial: Trial,
    pub facts: Facts,
}

impl Case {
    pub fn without_a_block(question: String, revision: Option<Revision>) -> Self {
        Self { revision, facts: Facts { questions: vec![question], ..Facts::default() }, ..Self::default() }
    }

    /// Its facts are those that would keep the steps from running.
    pub fn open(project: &Project, block: Block, folder: &Path, revision: Option<Revision>) -> Result<Self> {
        let Project { repository, recipe, .. } = project;
        let files =
            revision.as_ref().map(|revision| repository.files(&revision.commit)).transpose()?.unwrap_or_default();
        let names = revision.as_ref().map(|revision| repository.names_of(&revision.commit)).unwrap_or_default();
        let attachments = Attachments::read(folder, &block.inputs, recipe.limits.input_mib);
        let (plan, mut questions) = Planner { block: &block, attachments: &attachments, recipe, files: &files }.plan();
        questions.extend(revision.is_none().then(|| "`target.ref`: the version that has the flaw".to_owned()));
        let facts = Facts {
            dangers: [attachments.dangers.clone(), attachments.replacing(&files)].concat(),
            questions,
            ..Facts::default()
        };
        Ok(Self { block: Some(block), revision, files, names, attachments, plan, facts, ..Self::default() })
    }

    /// Adds what the claim lacks, and what the policy wants besides.
    pub fn examine_claim(&mut self, project: &Project, can_compare: bool) {
        let Some(block) = &self.block else { return };
        let planner = Planner { block, attachments: &self.attachments, recipe: &project.recipe, files: &self.files };
        let absence = self
            .revision
            .as_ref()
            .and_then(|revision| self.plan.component.absence(&project.repository, revision, &self.files));
        self.missing_evidence = project.recipe.policy.missing_evidence(block);
        let by_policy = self.missing_evidence.iter().map(ToString::to_string);
        self.facts
            .questions
            .extend(planner.open_questions(&self.plan, can_compare).into_iter().chain(absence).chain(by_policy));
    }

    pub fn try_out(&mut self, project: &Project, compare: Option<Revision>, progress: &dyn Progress) -> Result<()> {
        let Some(revision) = self.revision.as_ref().filter(|_| !self.facts.are_enough()) else { return Ok(()) };
        let (repository, bench) =
            (&project.repository, Bench { project, plan: &self.plan, attachments: &self.attachments });
        let try_at = |Revision { reference, commit }: &Revision, files: &[String]| {
            progress.notice(&format!("building {reference} (commit {}) and running the steps", short_commit(commit)));
            bench.try_commit(commit, files).inspect(|trial| show_a_failed_build(trial, &project.recipe, progress))
        };
        let trial = try_at(revision, &self.files)?;
        if let Some(other) = compare.filter(|_| !trial.attempts.is_empty()) {
            self.compared = Some(Compared {
                is_older: other.commit != revision.commit && repository.is_ancestor(&other.commit, &revision.commit),
                trial: try_at(&other, &repository.files(&other.commit)?)?,
                revision: other,
                facts: Facts::default(),
            });
        }
        self.trial = Some(trial);
        Ok(())
    }

    pub fn scene(&self) -> Option<Scene<'_>> {
        let other = self.compared.as_ref().map(|compared| &compared.trial);
        Some(Scene { plan: &self.plan, attachments: &self.attachments, trial: self.trial.as_ref()?, other })
    }

    pub fn read_oracles(&mut self, recipe: &Recipe) {
        let (Some(scene), Some(block)) = (self.scene(), &self.block) else { return };
        let mut found = facts_of(&scene, recipe);
        let of_other = scene.other.map(|trial| facts_of(&Scene { trial, other: Some(scene.trial), ..scene }, recipe));
        let top_file = found.agreed().and_then(|reading| reading.frames.first()?.file.as_deref());
        let files = self.plan.component.file.as_deref().into_iter().chain(top_file).collect();
        found.exclusions =
            recipe.policy.excluding(&Shown { block, oracle: self.plan.oracle, files, names: &self.names });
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

/// No input has been near the build, so this is the maintainer's own output.
fn show_a_failed_build(trial: &Trial, recipe: &Recipe, progress: &dyn Progress) {
    let Some(command) = trial.failed_build() else { return };
    let printed = recipe.masked(&[&*command.stdout, &*command.stderr].concat());
    for line in printed.lines().skip(printed.lines().count().saturating_sub(LAST_LINES_OF_A_BUILD)) {
        progress.notice(&format!("build: {}", shortened(line, 200)));
    }
}

fn facts_of(scene: &Scene<'_>, recipe: &Recipe) -> Facts {
    let masked = |reading: Reading| Reading { seen: recipe.masked(&reading.seen), ..reading };
    Facts {
        dangers: scene.trial.dangers.clone(),
        questions: scene.trial.questions.clone(),
        failed_build: scene.trial.failed_build().map(|command| recipe.masked(&command.outcome())),
        readings: scene.readings().into_iter().map(masked).collect(),
        ..Facts::default()
    }
}
