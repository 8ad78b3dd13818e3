//! A trial runs the steps on the build of one commit. It records what happened, and judges nothing.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::attachments::Attachments;
use super::attempt::{Attempt, BuiltTree, RUNS};
use super::build::Build;
use super::claim::Oracle;
use super::commit_tree::CommitTree;
use super::planner::ask_for_a_project_program;
use super::recipe::Project;
use super::report_block::Question;
use super::sandbox::{CommandResult, Job, Workspace};
use super::stack::trace::{self, Place};
use super::stack::{BuiltFiles, Located, Locator, Origin};
use super::step_plan::{Program, StepPlan};
use super::untrusted_dir::{self, Snapshot};
use super::watch::{self, Reach};
use crate::error::Result;

/// A step can print any number of frames, and each that is located may take reading a file.
const MAX_PLACES: usize = 1_000;

/// Everything that a trial needs, apart from the commit.
pub struct TrialInputs<'b> {
    pub project: &'b Project,
    pub plan: &'b StepPlan,
    pub attachments: &'b Attachments,
}

#[derive(Default)]
pub struct Trial {
    pub build: Build,
    /// The recipe's `compile` for each of the reporter's source files, up to the first that failed.
    pub compilations: Vec<CommandResult>,
    pub lacks_submodules: bool,
    pub unsafe_inputs: Vec<String>,
    pub questions: Vec<Question>,
    pub attempts: Vec<Attempt>,
    /// The working directory, as the programs saw it.
    pub root: String,
    /// The files of the export and the build, without the report's inputs.
    pub files: HashMap<String, Origin>,
    /// Whose code each frame is that the steps printed in a trace, or that the watched run logged.
    pub places: HashMap<Place, Located>,
    /// Whether only a reporter's scripts ran, and read no file of the project nor a copy of one.
    pub has_left_the_project_unread: bool,
    /// Whether the steps started a program of the project whose calls are not watched.
    pub has_run_a_program: bool,
    /// The log of the watched run. It is empty if that run was not needed.
    pub watched: watch::Log,
    pub reach: Reach,
    /// The text of the claimed file.
    pub claimed_source: Option<String>,
    /// The symbol prefixes, such as `__asan_`, of the sanitizers that were built in. Only the oracle `sanitizer` needs
    /// them, so they are not looked for if another is named.
    pub sanitizers: Vec<&'static str>,
}

impl Trial {
    pub fn failed_compilation(&self) -> Option<&CommandResult> {
        self.compilations.last().filter(|command| !command.succeeded())
    }
}

impl TrialInputs<'_> {
    pub fn try_build(&self, tree: &CommitTree, workspace: &Workspace, build: Build) -> Result<Trial> {
        let Self { project, plan, .. } = self;
        let mut trial = Trial {
            build,
            lacks_submodules: !tree.missing_submodules.is_empty(),
            root: workspace.inside.tree.clone(),
            claimed_source: plan.component.file.as_ref().and_then(|file| tree.text_of(file)),
            ..Trial::default()
        };
        if trial.build.failed_command().is_some() {
            return Ok(trial);
        }
        let Some(mut pristine) = self.add_inputs(workspace, tree, &mut trial).map_err(Workspace::unusable)? else {
            return Ok(trial);
        };
        trial.compilations = self.compile(workspace)?;
        if trial.failed_compilation().is_some() {
            return Ok(trial);
        } else if !trial.compilations.is_empty() {
            pristine = Snapshot::of(&workspace.writable()).map_err(Workspace::unusable)?;
        }
        let copy = workspace.host_only("pristine");
        pristine.copy_to(&copy).map_err(Workspace::unusable)?;
        let attachments = self.attachments;
        for number in 1..=RUNS + usize::from(watch::is_needed(plan)) {
            let built = BuiltTree { project, plan, attachments, workspace, pristine: &pristine };
            if number > RUNS {
                trial.watched = watch::run(&built, &trial.attempts[0])?;
                break;
            }
            let (attempt, after) = built.attempt(number, &[])?;
            trial.attempts.push(attempt);
            match after {
                Some(after) if number < RUNS || watch::is_needed(plan) => {
                    pristine.restore(&after, &copy).map_err(Workspace::unusable)?;
                }
                _ => break,
            }
        }
        let files = BuiltFiles { copy: &copy, origins: &trial.files };
        let locator = Locator::new(&files, &workspace.inside, self.attachments);
        trial.places = locate_places(&locator, &trial);
        trial.reach = watch::reach(&trial.watched, &locator, &plan.claimed_place());
        let reads = || trial.attempts.iter().flat_map(|attempt| attempt.reads.iter().flatten());
        trial.has_run_a_program = reads().any(|file| is_an_unwatched_program(&files, file));
        trial.has_left_the_project_unread =
            plan.runs_only_scripts() && !reads().any(|file| locator.is_of_the_project(file));
        if matches!(plan.oracle, None | Some(Oracle::Sanitizer)) {
            trial.sanitizers = self.sanitizers(&files, &trial);
        }
        Ok(trial)
    }

    /// Checks each step's program and copies the inputs in. Returns the state of the files then, or `None` if the steps
    /// must not run.
    fn add_inputs(
        &self,
        workspace: &Workspace,
        commit: &CommitTree,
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
        let committed = commit.file_set();
        for path in files.filter(|path| self.attachments.get(path).is_none()) {
            let is_as_committed = committed.contains(&*path) && !trial.build.rewritten.contains(&path);
            trial.files.insert(path, if is_as_committed { Origin::Commit } else { Origin::Build });
        }
        Ok(Some(pristine))
    }

    /// The compiler reads a stranger's file, so it runs like a step: without the network, and never cached.
    fn compile(&self, workspace: &Workspace) -> Result<Vec<CommandResult>> {
        let Project { recipe, sandbox, .. } = self.project;
        let mut done = Vec::new();
        for ((source, program), script) in self.plan.compiled().into_iter().zip(recipe.compile.iter().cycle()) {
            let environment = [("VERIDOR_SOURCE", format!("./{source}")), ("VERIDOR_PROGRAM", program.to_owned())];
            let environment = environment.map(|(name, value)| (name.to_owned(), value)).into();
            let result = sandbox.run(workspace, Job { environment, ..Job::shell(script, recipe.limits.run_time()) })?;
            done.push(CommandResult { command: format!("compile {source}"), ..result });
            if !done.iter().all(CommandResult::succeeded) {
                break;
            }
        }
        Ok(done)
    }

    /// A reporter's program counts only if the build made no machine code, as for a library of headers. Otherwise its
    /// sanitizer would hide that the library has none.
    fn sanitizers(&self, files: &BuiltFiles<'_>, trial: &Trial) -> Vec<&'static str> {
        let tree = files.copy.join(Workspace::TREE);
        let built = trial.files.iter().filter(|(_, origin)| trial.compilations.is_empty() || **origin == Origin::Build);
        let programs = || self.plan.compiled().into_values().filter_map(|program| files.on_the_host(program.as_ref()));
        sanitizers_in(built.map(|(path, _)| tree.join(path))).or_else(|| sanitizers_in(programs())).unwrap_or_default()
    }
}

fn locate_places(locator: &Locator<'_>, trial: &Trial) -> HashMap<Place, Located> {
    let traces = trial.attempts.iter().flat_map(|attempt| &attempt.steps).flat_map(trace::uncaught);
    let mut places = HashMap::new();
    let watched = trial.watched.raised.iter().flat_map(|raised| raised.places.clone());
    for place in traces.flat_map(|trace| trace.places).chain(watched) {
        if places.len() < MAX_PLACES {
            places.entry(place).or_insert_with_key(|place| locator.locate(place));
        }
    }
    places
}

/// An executable file of the project that is neither a module of Python or Node nor a shared library.
fn is_an_unwatched_program(files: &BuiltFiles<'_>, path: &str) -> bool {
    let is_a_program = path.ends_with(".sh") || Path::new(path).extension().is_none();
    let file = files.on_the_host(path.as_ref()).filter(|_| is_a_program && files.origins.contains_key(path));
    file.and_then(|file| file.metadata().ok()).is_some_and(|file| untrusted_dir::is_executable(&file))
}

/// Links are resolved first, because a link to a program of the system is not the project's.
fn is_project_program(tree: &Path, program: &Program) -> bool {
    let real = tree.join(&program.path).canonicalize().ok().filter(|real| real.starts_with(tree));
    real.and_then(|real| real.metadata().ok())
        .is_some_and(|file| file.is_file() && (program.is_interpreted || untrusted_dir::is_executable(&file)))
}

/// Returns `None` if none of the files holds machine code.
fn sanitizers_in(files: impl Iterator<Item = PathBuf>) -> Option<Vec<&'static str>> {
    const SYMBOLS: [&str; 4] = ["__asan_", "__ubsan_", "__tsan_", "__msan_"];
    let finder = aho_corasick::AhoCorasick::new(SYMBOLS).expect("four words");
    let mut found: Option<HashSet<_>> = None;
    for mut file in files.flat_map(fs::File::open) {
        let mut magic = [0; 4];
        if file.read_exact(&mut magic).is_ok() && [b"\x7fELF", b"!<ar"].contains(&&magic) {
            let symbols = finder.stream_find_iter(file).map_while(|symbol| Some(SYMBOLS[symbol.ok()?.pattern()]));
            found.get_or_insert_default().extend(symbols);
        }
    }
    found.map(Vec::from_iter)
}
