//! Gathers the facts about one report, stage by stage. Nothing is built once the verdict is settled.

use super::attachments::Attachments;
use super::build::Builder;
use super::claim::{Oracle, Told};
use super::commit_tree::CommitTree;
use super::oracle::{self, OracleInput, Outcome, Reading, error_line};
use super::planner::{Planner, ask_for_an_oracle};
use super::policy::{DemonstratedFlaw, PolicyMatch};
use super::recipe::{Project, Recipe};
use super::report_block::{Block, Question};
use super::repository::Revision;
use super::sandbox::Workspace;
use super::step_plan::StepPlan;
use super::trial::{Trial, TrialInputs};
use super::verdict::Facts;
use crate::error::Result;
use crate::progress::Progress;
use crate::report::terminal::short_commit;
use crate::text::shortened;

const BUILD_LINES_SHOWN: usize = 10;

/// Who wrote the block.
#[derive(Default, PartialEq)]
pub enum BlockSource {
    #[default]
    Reporter,
    /// This holds the provider and the model's name.
    Model(String),
    /// The report has no block, and the maintainer's flags give its steps.
    Maintainer,
}

#[derive(Default)]
pub struct Case {
    pub block: Option<Block>,
    pub source: BlockSource,
    /// The maintainer's flags that gave or replaced fields of the block.
    pub flags: Vec<String>,
    pub revision: Option<Revision>,
    /// The files of the commit that is tried.
    pub tree: CommitTree,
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
    pub tree: CommitTree,
    pub trial: Trial,
    pub facts: Facts,
}

impl Case {
    pub fn without_a_block(question: Question, revision: Option<Revision>) -> Self {
        Self { revision, facts: Facts { questions: vec![question], ..Facts::default() }, ..Self::default() }
    }

    /// Plans the steps. The facts then hold only what would keep the steps from running.
    pub fn open(project: &Project, block: Block, attachments: Attachments, revision: Option<Revision>) -> Result<Self> {
        let Project { repository, recipe, .. } = project;
        let tree = revision.as_ref().map(|revision| CommitTree::read(repository, &revision.commit));
        let tree = tree.transpose()?.unwrap_or_default();
        let ref_names = revision.as_ref().map(|revision| repository.ref_names_at(&revision.commit)).unwrap_or_default();
        let (plan, mut questions) =
            Planner { block: &block, attachments: &attachments, recipe, files: &tree.files }.plan();
        questions.extend(revision.is_none().then(|| "`target.ref`: the version that has the flaw".to_owned()));
        let facts = Facts {
            unsafe_inputs: [attachments.unsafe_inputs.clone(), attachments.collisions_with(&tree.files)].concat(),
            questions,
            ..Facts::default()
        };
        Ok(Self { block: Some(block), revision, tree, ref_names, attachments, plan, facts, ..Self::default() })
    }

    /// Adds a question for each thing that the claim lacks, and for any further evidence that the policy requires.
    pub fn add_claim_questions(&mut self, project: &Project, can_compare: bool) {
        let Some(block) = &self.block else { return };
        let planner =
            Planner { block, attachments: &self.attachments, recipe: &project.recipe, files: &self.tree.files };
        let question_if_missing = self
            .revision
            .as_ref()
            .and_then(|revision| self.plan.component.question_if_missing(&self.tree, &revision.reference));
        self.missing_evidence = project.recipe.policy.missing_evidence(block);
        let by_policy = self.missing_evidence.iter().map(ToString::to_string);
        let blank = (self.source != BlockSource::Maintainer).then(|| planner.questions_about_blanks(&self.plan));
        let wrong = planner.questions_about_the_expectation(&self.plan, can_compare);
        self.facts
            .questions
            .extend(blank.into_iter().flatten().chain(wrong).chain(question_if_missing).chain(by_policy));
    }

    /// For a report without a block, whose prose stands in for the fields that no flag gave.
    pub fn read_the_prose(&mut self, report: &str) {
        let scripts = self.plan.commands.iter().filter_map(|command| self.attachments.get(command.script()?));
        let scripts: String = scripts.map(|script| String::from_utf8_lossy(&script.bytes) + "\n").collect();
        let is_open = self.plan.component.names_no_place();
        self.plan.told = Some(Told::read(report, &scripts, |name| is_open && self.tree.defines(name)));
    }

    /// Without an oracle, steps in which nothing happens say nothing about a report.
    pub fn ask_for_an_oracle(&mut self) {
        if self.plan.oracle.is_none() && self.trial.as_ref().is_some_and(|trial| !trial.attempts.is_empty()) {
            self.facts.no_oracle = Some(ask_for_an_oracle("--signature and --oracle"));
        }
    }

    pub fn run_trials(&mut self, project: &Project, compare: Option<Revision>, progress: &dyn Progress) -> Result<()> {
        let Some(revision) = self.revision.as_ref().filter(|_| !self.facts.settle_the_verdict()) else { return Ok(()) };
        let (repository, inputs) =
            (&project.repository, TrialInputs { project, plan: &self.plan, attachments: &self.attachments });
        let try_at = |Revision { reference, commit }: &Revision, tree: &CommitTree| {
            let version = format!("{reference} (commit {})", short_commit(commit));
            tree.lack().iter().for_each(|lack| progress.notice(&format!("for {version} {lack}")));
            let (workspace, build) =
                Builder { project, tree, version: &version, progress }.obtain(&self.plan, &self.attachments)?;
            inputs.try_build(tree, &workspace, build).inspect(|trial| show_a_failed_build(trial, progress))
        };
        let trial = try_at(revision, &self.tree)?;
        if let Some(other) = compare.filter(|_| !trial.attempts.is_empty()) {
            let tree = CommitTree::read(repository, &other.commit)?;
            self.compared = Some(ComparedTrial {
                is_older: other.commit != revision.commit && repository.is_ancestor(&other.commit, &revision.commit),
                trial: try_at(&other, &tree)?,
                tree,
                revision: other,
                facts: Facts::default(),
            });
        }
        self.trial = Some(trial);
        Ok(())
    }

    pub fn oracle_input<'c>(&'c self, recipe: &'c Recipe) -> Option<OracleInput<'c>> {
        let other = self.compared.as_ref().map(|compared| &compared.trial);
        Some(OracleInput {
            recipe,
            plan: &self.plan,
            attachments: &self.attachments,
            trial: self.trial.as_ref()?,
            other,
        })
    }

    pub fn read_oracles(&mut self, recipe: &Recipe) {
        let (Some(input), Some(block)) = (self.oracle_input(recipe), &self.block) else { return };
        let mut found = facts_of(&input, &self.tree);
        let of_other =
            input.swapped().zip(self.compared.as_ref()).map(|(input, compared)| facts_of(&input, &compared.tree));
        let top_file = found.agreed().and_then(|reading| reading.frames.first()?.file.as_deref());
        let files = self.plan.component.file.as_deref().into_iter().chain(top_file).collect();
        found.exclusions = recipe.policy.exclusions_for(&DemonstratedFlaw {
            block,
            oracle: self.plan.oracle,
            files,
            ref_names: &self.ref_names,
        });
        found.questions.append(&mut self.facts.questions);
        self.facts = Facts { no_oracle: self.facts.no_oracle.take(), ..found };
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
fn show_a_failed_build(trial: &Trial, progress: &dyn Progress) {
    let Some(command) = trial.build.failed_command() else { return };
    let printed = [&*command.stdout, &*command.stderr].concat();
    let printed = Workspace::without_its_name(&printed, &trial.root);
    for line in printed.lines().skip(printed.lines().count().saturating_sub(BUILD_LINES_SHOWN)) {
        progress.notice(&format!("build: {}", shortened(line, 200)));
    }
}

fn facts_of(input: &OracleInput<'_>, tree: &CommitTree) -> Facts {
    let OracleInput { trial, recipe, plan, .. } = input;
    let masked = |reading: Reading| Reading { seen: recipe.masked(&reading.seen), ..reading };
    let lack = tree.lack();
    let of_the_build = trial.build.failed_command().map(|command| {
        format!(
            "the build failed: {}{}",
            command.outcome(),
            lack.iter().map(|lack| format!(", and {lack}")).collect::<String>()
        )
    });
    let of_the_compiler = trial.failed_compilation().map(|command| {
        format!(
            "the recipe's `compile` made no program of the reporter's file: {}{}",
            command.outcome(),
            input.quotation(error_line::of(command))
        )
    });
    let is_left_out = plan.component.file.as_ref().is_some_and(|file| tree.is_in_a_missing_submodule(file));
    let of_the_component = lack.filter(|_| is_left_out).map(|lack| format!("the claimed file was not built: {lack}"));
    Facts {
        unsafe_inputs: trial.unsafe_inputs.clone(),
        questions: trial.questions.clone(),
        failed_build: of_the_build.or(of_the_component).or(of_the_compiler),
        readings: oracle::readings(input).into_iter().map(masked).collect(),
        ..Facts::default()
    }
}
