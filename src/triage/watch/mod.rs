//! The watched run is one more run of the steps, in which Python, Node and instrumented C log what they do. Watching
//! changes a program's speed and stack, so this run never shows a flaw. It only tells whether the other runs count.

mod log;

use std::fs;
use std::path::Path;

use serde_json::json;

pub use log::{Log, Raised};

use super::attempt::{Attempt, BuiltTree, RUNS};
use super::claim::{Component, Fit};
use super::interpreter::Language;
use super::sandbox::{Job, Workspace};
use super::stack::Locator;
use super::step_plan::{Command, StepPlan};
use crate::error::Result;
use crate::fs::MIB;
use crate::report::quoted;

const WATCHERS: [(&str, &str); 3] = [
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("node.cjs", include_str!("node.cjs")),
    ("calls.c", include_str!("calls.c")),
];
const LOG: &str = "veridor-watch.log";
const MAX_LOG_BYTES: u64 = 16 * MIB;
/// Locating a call may take reading a source map.
const MAX_LOCATED_CALLS: usize = 200;

/// How far the steps are known to have got.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reach {
    #[default]
    Nowhere,
    /// They called the project, but not the claimed function.
    Project,
    /// They called the claimed function, or the project if the claim names no function.
    Claim,
}

/// Whether the command runs a reporter's own code in a language whose calls can be watched.
pub fn follows(command: &Command) -> bool {
    command.program.is_none() && (command.source.is_some() || Language::of(&command.arguments[0]).is_some())
}

pub fn is_needed(plan: &StepPlan) -> bool {
    plan.commands.iter().any(follows) || !plan.claimed_exceptions().is_empty()
}

/// The log is whole only if the steps ended as they did in the `unwatched` run.
pub fn run(tree: &BuiltTree<'_>, unwatched: &Attempt) -> Result<Log> {
    let BuiltTree { project, plan, attachments, workspace, .. } = tree;
    let (directory, inside) = (workspace.given().join("watch"), &workspace.inside);
    let give = || {
        fs::create_dir_all(&directory)?;
        WATCHERS.iter().try_for_each(|(name, text)| fs::write(directory.join(name), text))
    };
    give().map_err(Workspace::unusable)?;
    let (given, preloaded) = (format!("{}/watch", inside.given), format!("{}/veridor-calls.so", inside.scratch));
    let inputs: Vec<String> = attachments.files.iter().map(|file| format!("{}/{}", inside.tree, file.path)).collect();
    let mut environment: Vec<(String, String)> = [
        ("VERIDOR_WATCH", json!({"exceptions": plan.claimed_exceptions(), "inputs": inputs}).to_string()),
        ("VERIDOR_WATCH_LOG", format!("{}/{LOG}", inside.scratch)),
        ("NODE_OPTIONS", format!("--require \"{given}/node.cjs\"")),
        ("PYTHONPATH", given.clone()),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    let shell = |script: &str, environment| {
        project.sandbox.run(workspace, Job { environment, ..Job::shell(script, project.recipe.limits.run_time()) })
    };
    let compile = format!("cc -shared -fPIC -o {} {}/calls.c -ldl", quoted(&preloaded), quoted(&given));
    let has_machine_code = !plan.compiled().is_empty() && shell(&compile, Vec::new())?.succeeded();
    environment.extend(has_machine_code.then(|| ("LD_PRELOAD".to_owned(), preloaded)));

    let (attempt, Some(after)) = tree.attempt(RUNS + 1, &environment)? else { return Ok(Log::default()) };
    let written = after.read(&Path::new(Workspace::SCRATCH).join(LOG), MAX_LOG_BYTES).unwrap_or_default();
    let named = has_machine_code.then(|| shell(include_str!("names.sh"), environment)).transpose()?;
    let mut log = Log::parse(&String::from_utf8_lossy(&written), named.as_ref().map_or("", |named| &named.stdout));
    log.is_whole &= attempt.steps.iter().map(|step| &step.ending).eq(unwatched.steps.iter().map(|step| &step.ending));
    Ok(log)
}

pub fn reach(log: &Log, locator: &Locator<'_>, claimed: &Component) -> Reach {
    let mut calls: Vec<_> = log.called.iter().collect();
    calls.sort_by_key(|call| !claimed.function.last().is_some_and(|name| call.function.contains(name)));
    let mut frames = locator.project_frames(calls).take(MAX_LOCATED_CALLS).peekable();
    if frames.peek().is_none() {
        Reach::Nowhere
    } else if claimed.function.is_empty() || frames.any(|frame| frame.is_in(claimed) == Fit::Yes) {
        Reach::Claim
    } else {
        Reach::Project
    }
}
