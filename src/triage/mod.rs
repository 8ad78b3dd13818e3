//! Decides whether a vulnerability report about one's own project reproduces. See docs/triage.md.
//!
//! A `VulnerabilityReport` holds an RRS `Block`, which the `Planner` turns into a `StepPlan`. A `Trial` builds one
//! commit and runs that plan three times in the sandbox; each run is an `Attempt`. An oracle makes a `Reading` of each
//! attempt. The `Case` gathers the readings into `Facts`, which decide the `Verdict`. Every output format is rendered
//! from the resulting `Document`.

mod advice;
mod attachments;
mod attempt;
mod build;
pub mod bundle;
mod case;
mod claim;
pub mod code_block;
mod commit_tree;
mod comparison;
mod completion;
mod digests;
pub mod doctor;
mod document;
mod fetch_environment;
mod given_fields;
mod interpreter;
mod ledger_events;
mod oracle;
mod planner;
mod policy;
pub mod preflight;
mod proposed_block;
mod read_watch;
pub mod recipe;
pub mod render;
mod report_block;
mod repository;
pub mod sandbox;
mod sha256;
mod stack;
pub mod starter_recipe;
mod step_plan;
mod trial;
mod untrusted_dir;
mod verdict;
mod vulnerability_report;
mod watch;

use std::path::Path;

pub use given_fields::Fields;
pub use recipe::Project;
pub use vulnerability_report::VulnerabilityReport;

use crate::error::Result;
use crate::exit::Exit;
use crate::ledger::{Ledger, RunState, RunWriter};
use crate::llm::Model;
use crate::progress::Progress;
use attachments::Attachments;
use bundle::Bundle;
use case::{BlockSource, Case};
use code_block::{Choice, Snippets};
use digests::Digests;
use document::Document;
use report_block::{Block, Input, Question, Step};
use repository::Revision;
use vulnerability_report::BlockError;

pub struct Triage<'t> {
    pub project: &'t Project,
    pub report: &'t VulnerabilityReport,
    pub reference: Option<&'t str>,
    pub compare: Option<&'t str>,
    pub fields: &'t Fields,
    pub code_blocks: &'t [Choice],
    pub model: Option<&'t Model>,
    pub bundle: Option<&'t Path>,
    pub ledger: &'t Path,
    pub label: Option<String>,
    pub progress: &'t dyn Progress,
    /// Makes room for the outputs. It is called once nothing else can make Veridor reject the triage.
    pub prepare: &'t dyn Fn() -> Result<()>,
}

impl Triage<'_> {
    pub fn run(&self) -> Result<Document> {
        let Self { project, report, .. } = self;
        let resolve =
            |reference: Option<&str>| reference.map(|reference| project.repository.resolve(reference)).transpose();
        let (given, compare) = (resolve(self.reference)?, resolve(self.compare)?);
        let snippets = Snippets::take(report, self.code_blocks, &project.recipe)?;
        let mut case = match self.obtain_block() {
            Ok((mut block, source)) => {
                self.apply_flags(&mut block, &snippets);
                let revision = if given.is_some() { given } else { resolve(block.target.reference.get())? };
                let attachments =
                    Attachments::read(report.folder(), &block.inputs, &snippets.files, project.recipe.limits.input_mib);
                Case { source, flags: self.flags(), ..Case::open(project, block, attachments, revision)? }
            }
            Err(question) => Case::without_a_block(question, given),
        };
        case.add_claim_questions(project, compare.is_some());

        (self.prepare)()?;
        project.sandbox.interruption.catch()?;
        let writer = RunWriter::start(
            self.ledger,
            &ledger_events::start(project, &case, self.label.as_deref().map(|it| project.recipe.masked(it))),
            Vec::new(),
        )?;
        let concluded = self.conclude(&mut case, compare, &writer);
        let state =
            if project.sandbox.interruption.signal().is_some() { RunState::Interrupted } else { RunState::Finished };
        writer.seal(state, concluded.as_ref().map_or(Exit::Error, |document| document.exit_code))?;
        concluded
    }

    /// Reads the report's block. If it has none, the maintainer's steps start one, or the model proposes one.
    fn obtain_block(&self) -> std::result::Result<(Block, BlockSource), Question> {
        let ask_for_a_block = || {
            let overview = code_block::overview(self.report).map(|blocks| format!("; {blocks}")).unwrap_or_default();
            self.progress
                .notice(&format!("to try the report as it is, give --run and --input, or --code-block{overview}"));
            "a Reproducible Report Spec block: YAML that starts with `rrs: 0.1`".to_owned()
        };
        match (self.report.block(), self.model) {
            (Ok(block), _) => Ok((block, BlockSource::Reporter)),
            (Err(BlockError::Broken(question)), _) => Err(question),
            (Err(BlockError::Absent), _) if self.fields.has_steps() || !self.code_blocks.is_empty() => {
                Ok((Block::new(), BlockSource::Maintainer))
            }
            (Err(BlockError::Absent), None) => Err(ask_for_a_block()),
            (Err(BlockError::Absent), Some(model)) => {
                match proposed_block::propose(model, self.report, self.progress) {
                    Ok(block) => Ok((block, BlockSource::Model(model.to_string()))),
                    Err(failure) => {
                        self.progress.notice(&format!("{model} proposed no block: {failure}"));
                        Err(ask_for_a_block())
                    }
                }
            }
        }
    }

    fn apply_flags(&self, block: &mut Block, snippets: &Snippets) {
        if block.steps.is_empty() && !snippets.steps.is_empty() {
            block.steps = Step::after_the_build(snippets.steps.iter().cloned());
        }
        self.fields.apply_to(block);
        block.inputs.extend(snippets.files.iter().map(|(path, _)| Input { path: path.clone(), ..Input::default() }));
    }

    fn flags(&self) -> Vec<String> {
        let code_blocks = self.code_blocks.iter().map(|choice| format!("--code-block={choice}"));
        code_blocks.chain(self.fields.as_arguments()).collect()
    }

    fn conclude(&self, case: &mut Case, compare: Option<Revision>, writer: &RunWriter) -> Result<Document> {
        let Self { project, report, .. } = self;
        let duplicate = |case: &Case| Digests::of(report, case, project).duplicate(&Ledger::open(self.ledger)?, case);
        case.facts.duplicate = duplicate(case)?;
        if case.source == BlockSource::Maintainer {
            case.read_the_prose(&report.text);
        }
        case.run_trials(project, compare, self.progress)?;
        if case.source == BlockSource::Maintainer {
            completion::complete(case, &project.recipe);
            case.ask_for_an_oracle();
        }
        case.read_oracles(&project.recipe);
        case.facts.duplicate = duplicate(case)?;

        let document = Document { run_id: Some(writer.run_id().to_owned()), ..Document::of(case, project, report) };
        let bundled = self
            .bundle
            .map(|directory| Bundle { document: &document, case, project, report }.write(directory))
            .transpose();
        writer.record(&ledger_events::result(&document, bundled.as_ref().ok().and_then(Option::as_deref)));
        if let Some((manifest, directory)) = bundled?.zip(self.bundle) {
            self.progress.notice(&format!(
                "wrote the bundle {}, whose manifest has the SHA-256 {manifest}",
                directory.display()
            ));
        }
        Ok(document)
    }
}
