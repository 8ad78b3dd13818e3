//! Runs the steps once on a built tree, and collects every trace of that run that an oracle may read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::attachments::{Attachments, is_named_like_code};
use super::claim::{Oracle, cwe};
use super::read_watch::ReadWatch;
use super::recipe::{Project, Property};
use super::sandbox::{CommandResult, Job, Server, Workspace};
use super::step_plan::{Command, StepPlan};
use super::untrusted_dir::{self, Change, Snapshot, inner_path};
use crate::error::Result;
use crate::fs::{MIB, tidy_path};
use crate::report::quoted;

pub const RUNS: usize = 3;
/// The path of the canary file, relative to the working directory of the steps.
pub const CANARY: &str = "../canary.txt";
const CANARY_ON_THE_HOST: &str = "work/canary.txt";
/// The limit on the bytes read from sanitizer logs, and from changed files when they are searched for the canary.
const MAX_BYTES_READ: u64 = 64 * MIB;

#[derive(Default)]
pub struct Attempt {
    pub steps: Vec<CommandResult>,
    /// For each step, the files that it read in the directories that were watched, by their paths from the tree.
    pub reads: Vec<BTreeSet<String>>,
    /// The results of the recipe's property: one from before the steps, and one from after them.
    pub property: Vec<CommandResult>,
    pub sanitizer_log: String,
    pub canary: Vec<CanaryAccess>,
    /// The files that the steps changed, by their paths from the working directory.
    pub changes: BTreeMap<String, Change>,
    /// A program that the steps changed and that ran later. It may no longer have been the project's own.
    pub changed_program: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CanaryAccess {
    FileRead,
    FileWritten,
    VariableRead,
}

impl Attempt {
    fn commands(&self) -> impl Iterator<Item = &CommandResult> {
        self.property.first().into_iter().chain(&self.steps).chain(self.property.get(1))
    }

    /// The command that could not run, or that a limit stopped.
    pub fn cut_short_command(&self) -> Option<&CommandResult> {
        self.commands().find(|command| command.was_cut_short())
    }

    pub fn printed(&self, text: &str) -> bool {
        self.steps.iter().any(|step| step.printed(text))
    }

    pub fn log(&self) -> String {
        let sanitizer =
            (!self.sanitizer_log.is_empty()).then(|| format!("--- the sanitizer's own log\n{}", self.sanitizer_log));
        self.commands().map(CommandResult::log).chain(sanitizer).collect()
    }
}

/// A built tree with the inputs in it.
pub struct BuiltTree<'s> {
    pub project: &'s Project,
    pub plan: &'s StepPlan,
    pub attachments: &'s Attachments,
    pub workspace: &'s Workspace,
    pub pristine: &'s Snapshot,
}

/// Random values that are new for each run, so that a report cannot contain them.
struct Nonces {
    /// The name of the directory to which the sanitizers log.
    logs: String,
    /// The content of the canary file.
    in_file: String,
    /// The value of `VERIDOR_CANARY`.
    in_variable: String,
}

impl BuiltTree<'_> {
    /// Also returns the state in which the run left the tree. That is `None` if the run was cut short, and then no
    /// further run should follow. `variables` are set after the usual ones.
    pub fn attempt(&self, number: usize, variables: &[(String, String)]) -> Result<(Attempt, Option<Snapshot>)> {
        let Project { recipe, sandbox, .. } = self.project;
        let nonces = self.place_nonces().map_err(Workspace::unusable)?;
        let property = recipe.property.as_ref().filter(|_| self.plan.oracle == Some(Oracle::Property));
        let mut attempt = Attempt::default();
        attempt.property.extend(property.map(|property| self.check_property(property, &[])).transpose()?);

        let watch = ReadWatch::on(&self.workspace.tree(), self.directories_to_watch());
        let deadline = Instant::now() + recipe.limits.run_time();
        for mut job in self.jobs() {
            if attempt.cut_short_command().is_none() {
                job.environment.extend(self.environment(number, &nonces).into_iter().chain(variables.to_vec()));
                job.time = deadline.saturating_duration_since(Instant::now());
                attempt.steps.push(sandbox.run(self.workspace, job)?);
                attempt.reads.push(watch.take_reads().iter().map(|file| tidy_path(&file.to_string_lossy())).collect());
            }
        }
        if attempt.cut_short_command().is_none() {
            attempt
                .property
                .extend(property.map(|property| self.check_property(property, &attempt.steps)).transpose()?);
        }
        if attempt.cut_short_command().is_some() {
            return Ok((attempt, None));
        }
        let after = Snapshot::of(&self.workspace.writable()).map_err(Workspace::unusable)?;
        self.collect(&mut attempt, &after, &nonces);
        attempt.changed_program = self.later_programs(property).find(|program| attempt.changes.contains_key(program));
        Ok((attempt, Some(after)))
    }

    /// Those of the inputs, and for a reporter's script all of them. The shallowest come first, in case the kernel
    /// refuses some.
    fn directories_to_watch(&self) -> Vec<PathBuf> {
        let from_the_tree = |path: &Path| {
            path.strip_prefix(Workspace::TREE).map_or_else(|_| Path::new("../..").join(path), Path::to_owned)
        };
        let all = self.pristine.directories().filter(|_| self.plan.runs_only_scripts()).map(from_the_tree);
        let of_inputs =
            self.attachments.files.iter().filter_map(|file| Some(Path::new(&file.path).parent()?.to_owned()));
        let mut directories: Vec<PathBuf> = of_inputs.chain(all).collect();
        directories.sort_by_key(|directory| directory.iter().count());
        directories
    }

    fn has_canary(&self) -> bool {
        matches!(self.plan.oracle, None | Some(Oracle::Canary))
    }

    fn place_nonces(&self) -> io::Result<Nonces> {
        let random = || hex::encode(rand::random::<[u8; 12]>());
        let nonces = Nonces { logs: random(), in_file: random(), in_variable: random() };
        let writable = self.workspace.writable();
        fs::create_dir(writable.join(Workspace::SCRATCH).join(&nonces.logs))?;
        if self.has_canary() {
            fs::File::create_new(writable.join(CANARY_ON_THE_HOST))?.write_all(nonces.in_file.as_bytes())?;
        }
        Ok(nonces)
    }

    fn jobs(&self) -> Vec<Job> {
        let (plan, recipe) = (self.plan, &self.project.recipe);
        let Some((capsule, serve)) = plan.capsule.as_ref().zip(recipe.serve.as_ref()) else {
            let job = |command: &Command| Job {
                arguments: command.arguments.clone(),
                stdin: command.stdin.clone(),
                ..Job::default()
            };
            return plan.commands.iter().map(job).collect();
        };
        let inside = &self.workspace.inside;
        vec![Job {
            arguments: vec![
                inside.veridor.clone(),
                "verify".into(),
                format!("./{capsule}"),
                format!("--base-url=http://localhost:{}", serve.port),
                format!("--output-dir={}/verify", inside.scratch),
            ],
            environment: serve.variables.clone().into_iter().collect(),
            server: Some(Server { command: serve.command.clone(), port: serve.port as u16 }),
            ..Job::default()
        }]
    }

    fn environment(&self, number: usize, nonces: &Nonces) -> Vec<(String, String)> {
        let plan = self.plan;
        // Most programs leak as they exit, and a report of that would be mistaken for a different fault.
        let seeks_leaks = plan.class.as_deref().and_then(cwe) == Some(401)
            || plan.signature.iter().any(|signature| signature.to_lowercase().contains("leak"));
        let logged = format!("log_path='{}/{}/log':color=never", self.workspace.inside.scratch, nonces.logs);
        let mut environment = vec![
            ("ASAN_OPTIONS", format!("{logged}:handle_abort=1:handle_sigill=1:detect_leaks={}", u8::from(seeks_leaks))),
            ("UBSAN_OPTIONS", format!("{logged}:print_stacktrace=1:print_summary=1:report_error_type=1")),
            ("TSAN_OPTIONS", logged.clone()),
            ("MSAN_OPTIONS", logged),
            ("PYTHONDONTWRITEBYTECODE", "1".to_owned()),
            // Node keeps ten frames, which a dependency alone may fill.
            ("NODE_OPTIONS", "--stack-trace-limit=100".to_owned()),
            ("VERIDOR_RUN", number.to_string()),
        ];
        environment.extend(self.has_canary().then(|| ("VERIDOR_CANARY", nonces.in_variable.clone())));
        environment.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    fn check_property(&self, property: &Property, steps: &[CommandResult]) -> Result<CommandResult> {
        let (given, inside) = (self.workspace.given(), &self.workspace.inside.given);
        let give = || {
            fs::write(given.join("stdout"), steps.iter().map(|step| step.stdout.as_str()).collect::<String>())?;
            property.script.iter().try_for_each(|script| {
                fs::write(given.join("property"), script)
                    .and_then(|()| untrusted_dir::make_executable(&given.join("property")))
            })
        };
        give().map_err(Workspace::unusable)?;
        let command =
            if property.script.is_some() { quoted(&format!("{inside}/property")) } else { property.written.clone() };
        let environment = [("VERIDOR_STDOUT", format!("{inside}/stdout")), ("PYTHONDONTWRITEBYTECODE", "1".to_owned())];
        let job = Job {
            environment: environment.map(|(name, value)| (name.to_owned(), value)).into(),
            ..Job::shell(&command, self.project.recipe.limits.run_time())
        };
        Ok(CommandResult { command: property.written.clone(), ..self.project.sandbox.run(self.workspace, job)? })
    }

    fn collect(&self, attempt: &mut Attempt, after: &Snapshot, nonces: &Nonces) {
        let logs = Path::new(Workspace::SCRATCH).join(&nonces.logs);
        let (in_logs, mut changes): (BTreeMap<_, _>, BTreeMap<_, _>) =
            after.changes_since(self.pristine).into_iter().partition(|(path, _)| path.starts_with(&logs));
        changes.remove(Path::new(CANARY_ON_THE_HOST));
        attempt.sanitizer_log =
            contents(after, in_logs.keys()).map(|log| String::from_utf8_lossy(&log).into_owned()).collect();

        if self.has_canary() {
            let written: Vec<Vec<u8>> = contents(after, changes.keys()).collect();
            let is_out = |value: &str| {
                attempt.printed(value)
                    || written.iter().any(|file| memchr::memmem::find(file, value.as_bytes()).is_some())
            };
            let is_intact =
                after.read(CANARY_ON_THE_HOST.as_ref(), MIB).is_some_and(|now| now == nonces.in_file.as_bytes());
            let accesses = [
                (CanaryAccess::FileRead, is_out(&nonces.in_file)),
                (CanaryAccess::FileWritten, !is_intact),
                (CanaryAccess::VariableRead, is_out(&nonces.in_variable)),
            ];
            attempt.canary = accesses.into_iter().filter(|(_, happened)| *happened).map(|(access, _)| access).collect();
        }
        attempt.changes = changes.into_iter().map(|(path, change)| (path_seen_by_steps(&path), change)).collect();
    }

    /// The project's programs that run after the first step, which an earlier step could therefore have changed.
    fn later_programs(&self, property: Option<&Property>) -> impl Iterator<Item = String> {
        let programs =
            self.plan.commands.iter().skip(1).filter_map(|command| Some(command.program.as_ref()?.path.clone()));
        let of_the_property = property
            .into_iter()
            .filter(|property| property.script.is_none())
            .flat_map(|property| property.written.split_whitespace().take(2));
        programs.chain(of_the_property.filter_map(inner_path).filter(|path| holds_code(self.pristine, path)))
    }
}

/// Tells a program from a data file, since a word of the property's command may name either.
fn holds_code(pristine: &Snapshot, path: &str) -> bool {
    let starts_as_a_program = |file: Vec<u8>| file.starts_with(b"#!") || file.starts_with(b"\x7fELF");
    is_named_like_code(path)
        || pristine.read(&Path::new(Workspace::TREE).join(path), MAX_BYTES_READ).is_some_and(starts_as_a_program)
}

fn contents<'s>(snapshot: &'s Snapshot, paths: impl Iterator<Item = &'s PathBuf>) -> impl Iterator<Item = Vec<u8>> {
    let mut room = MAX_BYTES_READ;
    paths
        .filter_map(move |path| snapshot.read(path, room).inspect(|file| room = room.saturating_sub(file.len() as u64)))
}

fn path_seen_by_steps(path: &Path) -> String {
    let places = [(Workspace::TREE, ""), (Workspace::WORK, "../"), (Workspace::SCRATCH, "$TMPDIR/")];
    let named =
        places.iter().find_map(|(place, name)| Some(format!("{name}{}", path.strip_prefix(place).ok()?.display())));
    named.unwrap_or_else(|| path.display().to_string())
}
