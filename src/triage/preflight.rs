//! `veridor preflight`: runs a reporter's steps as a maintainer will, and completes the block from what happened.

use super::attachments::Attachments;
use super::case::Case;
use super::completion::complete;
use super::document::Document;
use super::given_fields::Fields;
use super::recipe::Project;
use super::report_block::Block;
use super::verdict::Verdict;
use super::vulnerability_report::{BlockError, VulnerabilityReport};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::progress::Progress;

pub struct Preflight<'p> {
    pub project: &'p Project,
    pub draft: &'p VulnerabilityReport,
    pub fields: &'p Fields,
    pub reference: Option<&'p str>,
    pub compare: Option<&'p str>,
    pub progress: &'p dyn Progress,
}

pub enum Conclusion {
    /// The flaw reproduced. This holds the completed block, as Markdown.
    Completed(String),
    /// A maintainer would not reproduce the flaw either, so no block is handed out.
    Withheld(Exit),
    Interrupted(Exit),
}

impl Conclusion {
    fn of(document: &Document, block: String) -> Self {
        match (document.verdict, document.exit_code) {
            (_, signalled @ (Exit::Sigint | Exit::Sigterm)) => Self::Interrupted(signalled),
            (verdict, _) if verdict.has_reproduced() => Self::Completed(block),
            // This verdict is good news for a maintainer, but a failure for a reporter.
            (Verdict::NotReproduced, _) => Self::Withheld(Exit::Failed),
            (_, exit) => Self::Withheld(exit),
        }
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Completed(_) => Exit::Passed,
            Self::Withheld(exit) | Self::Interrupted(exit) => *exit,
        }
    }
}

impl Preflight<'_> {
    pub fn run(&self) -> Result<(Document, Conclusion)> {
        let Self { project, draft, .. } = self;
        let mut block = self.block()?;
        let revision = project.repository.resolve(self.reference.or(block.target.reference.get()).unwrap_or("HEAD"))?;
        let compare = self.compare.map(|reference| project.repository.resolve(reference)).transpose()?;
        // Only a tag is kept by name, because a branch moves and the maintainer has a different HEAD.
        let is_a_tag = project.repository.resolve(&format!("refs/tags/{}", revision.reference)).is_ok();
        block.target.reference = if is_a_tag { &*revision.reference } else { &*revision.commit }.into();

        let attachments = Attachments::read(draft.folder(), &block.inputs, &[], project.recipe.limits.input_mib);
        let (mut case, can_compare) = (Case::open(project, block, attachments, Some(revision))?, compare.is_some());
        project.sandbox.interruption.catch()?;
        case.run_trials(project, compare, self.progress)?;
        complete(&mut case, &project.recipe);
        // If the steps showed no fault, the reporter is not asked for the fields that a fault would have filled in.
        if case.trial.is_none() || !needs_a_fault_to_complete(&case) {
            case.add_claim_questions(project, can_compare);
        }
        case.read_oracles(&project.recipe);
        let block = case.block.as_ref().map(Block::as_markdown).unwrap_or_default();
        let document = Document::of(&case, project, draft);
        let conclusion = Conclusion::of(&document, block);
        Ok((document, conclusion))
    }

    fn block(&self) -> Result<Block> {
        let mut block = match self.draft.block() {
            Ok(block) => block,
            Err(BlockError::Absent) => Block::new(),
            Err(BlockError::Broken(wanted)) => {
                return Err(Error::new(
                    format!("{} lacks {wanted}", self.draft.path.display()),
                    "correct the block, or remove it",
                ));
            }
        };
        self.fields.apply_to(&mut block);
        Ok(block)
    }
}

/// Whether the oracle or the signature is still open, and only a fault could have supplied it.
fn needs_a_fault_to_complete(case: &Case) -> bool {
    case.plan.oracle.is_none_or(|oracle| oracle.needs_signature() && case.plan.signature.is_none())
}
