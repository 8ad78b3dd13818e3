//! `veridor preflight`: runs a reporter's steps as a maintainer will, and completes the block from what happened.

use super::case::Case;
use super::claim::{Component, Oracle};
use super::document::Document;
use super::oracle;
use super::recipe::Project;
use super::report_block::{Block, Input, Step};
use super::verdict::Verdict;
use super::vulnerability_report::{BlockError, VulnerabilityReport};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::progress::Progress;

/// Each takes the place of the draft's.
#[derive(clap::Args)]
#[command(next_help_heading = "The block")]
pub struct Fields {
    /// Such as CWE-122
    #[arg(long)]
    class: Option<String>,
    /// Such as src/hdr.c:parse_header [default: the top of the stack]
    #[arg(long, value_name = "FILE:FUNCTION")]
    component: Option<String>,
    /// What an attacker gains
    #[arg(long, value_name = "TEXT")]
    impact: Option<String>,
    /// A program of the project and its arguments; repeatable
    #[arg(long, value_name = "COMMAND")]
    run: Vec<String>,
    /// A file beside the draft, or in this directory; repeatable
    #[arg(long, value_name = "FILE")]
    input: Vec<String>,
    /// sanitizer, crash, exception, canary, output, property, differential or authorization [default: the one that fires]
    #[arg(long, value_name = "NAME")]
    oracle: Option<String>,
    /// Such as "heap-buffer-overflow in parse_header" [default: what happens]
    #[arg(long, value_name = "TEXT")]
    signature: Option<String>,
}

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

        let (mut case, can_compare) = (Case::open(project, block, draft.folder(), Some(revision))?, compare.is_some());
        project.sandbox.interruption.catch()?;
        case.run_trials(project, compare, self.progress)?;
        complete(&mut case);
        // If the steps showed no fault, the reporter is not asked for the fields that a fault would have filled in.
        if case.trial.is_none() || !needs_a_fault_to_complete(&case) {
            case.add_claim_questions(project, can_compare);
        }
        case.read_oracles(&project.recipe);
        let block = case.block.as_ref().map(Block::as_markdown).unwrap_or_default();
        let document = Document::of(&case, project, draft, None);
        let conclusion = Conclusion::of(&document, block);
        Ok((document, conclusion))
    }

    fn block(&self) -> Result<Block> {
        let Fields { class, component, impact, run, input, oracle, signature } = self.fields;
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
        let (claim, expect) = (&mut block.claim, &mut block.expect);
        for (field, given) in [
            (&mut claim.class, class),
            (&mut claim.component, component),
            (&mut claim.impact, impact),
            (&mut expect.oracle, oracle),
            (&mut expect.signature, signature),
        ] {
            given.iter().for_each(|given| *field = given.as_str().into());
        }
        if !run.is_empty() {
            let runs = run.iter().map(|line| Step { run: vec![line.clone()], ..Step::default() });
            block.steps = [Step { build: "default".into(), ..Step::default() }].into_iter().chain(runs).collect();
        }
        if !input.is_empty() {
            block.inputs = input.iter().map(|path| Input { path: path.clone(), ..Input::default() }).collect();
        }
        Ok(block)
    }
}

/// Fills in only what the reporter left open.
fn complete(case: &mut Case) {
    let seen = case.oracle_input().and_then(|input| oracle::expectation(&input, case.plan.oracle));
    let Some(block) = &mut case.block else { return };
    for input in &mut block.inputs {
        case.attachments.get(&input.path).iter().for_each(|file| input.sha256 = file.sha256.as_str().into());
    }
    let Some(seen) = seen else { return };
    if block.expect.oracle.is_blank() {
        (block.expect.oracle, case.plan.oracle) = (seen.oracle.to_string().as_str().into(), Some(seen.oracle));
    }
    if let Some(signature) = seen.signature.filter(|_| block.expect.signature.is_blank()) {
        (block.expect.signature, case.plan.signature) = (signature.as_str().into(), Some(signature));
    }
    if let Some(component) = seen.component.filter(|_| block.claim.component.is_blank()) {
        (block.claim.component, case.plan.component) =
            (component.as_str().into(), Component::parse(&component, &case.files));
    }
}

/// Whether the oracle or the signature is still open, and only a fault could have supplied it.
fn needs_a_fault_to_complete(case: &Case) -> bool {
    match case.plan.oracle {
        None => true,
        Some(Oracle::Sanitizer | Oracle::Exception) => case.plan.signature.is_none(),
        Some(_) => false,
    }
}
