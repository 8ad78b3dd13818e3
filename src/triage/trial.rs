//! A trial exports one commit, builds it and runs the steps. It records what happened, and judges nothing.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::time::Instant;

use super::attachments::Attachments;
use super::attempt::{Attempt, BuiltTree};
use super::claim::Oracle;
use super::planner::ask_for_a_project_program;
use super::recipe::Project;
use super::report_block::Question;
use super::sandbox::{CommandResult, Job, Workspace};
use super::step_plan::{Program, StepPlan};
use super::untrusted_dir::{self, Snapshot};
use crate::error::Result;

pub const RUNS: usize = 3;

/// Everything that a trial needs, apart from the commit.
pub struct TrialInputs<'b> {
    pub project: &'b Project,
    pub plan: &'b StepPlan,
    pub attachments: &'b Attachments,
}

#[derive(Default)]
pub struct Trial {
    /// The commands of `fetch` and `build`, up to the first that failed.
    pub build: Vec<CommandResult>,
    pub unsafe_inputs: Vec<String>,
    pub questions: Vec<Question>,
    pub attempts: Vec<Attempt>,
    /// The working directory, as the programs saw it.
    pub root: String,
    /// The files of the export and the build, without the report's inputs.
    pub files: HashMap<String, Origin>,
    /// The path and the text of the claimed file.
    pub claimed_source: Option<(String, String)>,
    /// The symbol prefixes, such as `__asan_`, of the sanitizers that were built in. Only the oracle `sanitizer` needs
    /// them, so they are not looked for otherwise.
    pub sanitizers: Vec<&'static str>,
}

/// Where a file comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Commit,
    /// The build made the file, by copying a source or by compiling several into one.
    Build,
    /// A stack gave only the end of the path, and several files fit it.
    Ambiguous,
}

impl Trial {
    pub fn failed_build(&self) -> Option<&CommandResult> {
        self.build.last().filter(|command| !command.succeeded())
    }
}

impl TrialInputs<'_> {
    pub fn try_commit(&self, commit: &str, committed: &[String]) -> Result<Trial> {
        let Self { project, plan, .. } = self;
        let workspace = project.sandbox.workspace()?;
        project.repository.export(commit, &workspace.tree(), &workspace.host_only("index"))?;
        let mut trial =
            Trial { build: self.build(&workspace)?, root: workspace.inside.tree.clone(), ..Trial::default() };
        if trial.failed_build().is_some() {
            return Ok(trial);
        }
        trial.claimed_source = plan
            .component
            .file
            .as_ref()
            .and_then(|file| Some((file.clone(), project.repository.text_of(commit, file)?)));
        let Some(mut pristine) = self.add_inputs(&workspace, committed, &mut trial).map_err(Workspace::unusable)?
        else {
            return Ok(trial);
        };
        let copy = workspace.host_only("pristine");
        pristine.copy_to(&copy).map_err(Workspace::unusable)?;
        for number in 1..=RUNS {
            let (attempt, after) =
                BuiltTree { project, plan, workspace: &workspace, pristine: &pristine }.attempt(number)?;
            trial.attempts.push(attempt);
            match after {
                Some(after) if number < RUNS => pristine.restore(&after, &copy).map_err(Workspace::unusable)?,
                _ => break,
            }
        }
        if plan.oracle == Some(Oracle::Sanitizer) {
            trial.sanitizers = sanitizers_in(&copy.join(Workspace::TREE), &trial);
        }
        Ok(trial)
    }

    fn build(&self, workspace: &Workspace) -> Result<Vec<CommandResult>> {
        let Project { recipe, sandbox, .. } = self.project;
        let (deadline, mut done) = (Instant::now() + recipe.limits.build_time(), Vec::new());
        let fetches = recipe.fetch.iter().map(|script| (script, true));
        for (script, has_network) in fetches.chain(recipe.build.iter().map(|script| (script, false))) {
            let job = Job { has_network, ..Job::shell(script, deadline.saturating_duration_since(Instant::now())) };
            done.push(sandbox.run(workspace, job)?);
            if !done.iter().all(CommandResult::succeeded) {
                break;
            }
        }
        Ok(done)
    }

    /// Checks each step's program and copies the inputs in. Returns the state from which every run starts, or `None` if
    /// the steps must not run.
    fn add_inputs(
        &self,
        workspace: &Workspace,
        committed: &[String],
        trial: &mut Trial,
    ) -> io::Result<Option<Snapshot>> {
        let tree = workspace.tree();
        if tree.is_symlink() {
            return Err(io::Error::other("the build replaced its own directory with a link"));
        }
        for command in &self.plan.commands {
            if command.program.as_ref().is_some_and(|program| !is_project_program(&tree, program)) {
                trial.questions.push(ask_for_a_project_program(&command.written, &self.project.recipe));
            }
        }
        trial.unsafe_inputs = self.attachments.place(&tree)?;
        if !trial.unsafe_inputs.is_empty() || !trial.questions.is_empty() {
            return Ok(None);
        }
        let pristine = Snapshot::of(&workspace.writable())?;
        let files = pristine.files_in(Workspace::TREE).map(|(path, _)| path.to_string_lossy().into_owned());
        let committed: HashSet<&String> = committed.iter().collect();
        for path in files.filter(|path| self.attachments.get(path).is_none()) {
            let origin = if committed.contains(&path) { Origin::Commit } else { Origin::Build };
            trial.files.insert(path, origin);
        }
        Ok(Some(pristine))
    }
}

/// Links are resolved first, because a link to a program of the system is not the project's.
fn is_project_program(tree: &Path, program: &Program) -> bool {
    let real = tree.join(&program.path).canonicalize().ok().filter(|real| real.starts_with(tree));
    real.and_then(|real| real.metadata().ok())
        .is_some_and(|file| file.is_file() && (program.is_interpreted || untrusted_dir::is_executable(&file)))
}

fn sanitizers_in(tree: &Path, trial: &Trial) -> Vec<&'static str> {
    const SYMBOLS: [&str; 4] = ["__asan_", "__ubsan_", "__tsan_", "__msan_"];
    let finder = aho_corasick::AhoCorasick::new(SYMBOLS).expect("four words");
    let mut found = HashSet::new();
    for mut file in trial.files.keys().flat_map(|path| fs::File::open(tree.join(path))) {
        let mut magic = [0; 4];
        if file.read_exact(&mut magic).is_ok() && &magic == b"\x7fELF" {
            found.extend(finder.stream_find_iter(file).map_while(|symbol| Some(SYMBOLS[symbol.ok()?.pattern()])));
        }
    }
    found.into_iter().collect()
}
