//! Exports a commit and runs the recipe's `fetch` and `build`, unless the cache has the result. No input of a report is
//! present yet.

mod cache;
mod key;

use std::collections::BTreeSet;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::attachments::Attachments;
use super::commit_tree::CommitTree;
use super::recipe::{FILE_NAME, Project};
use super::sandbox::{CommandResult, Job, SandboxKind, Workspace};
use super::step_plan::StepPlan;
use super::untrusted_dir::Snapshot;
use crate::error::Result;
use crate::progress::Progress;
use cache::Cache;

#[derive(Default, Serialize, Deserialize)]
pub struct Build {
    /// The commands of `fetch` and `build`, up to the first that failed.
    pub commands: Vec<CommandResult>,
    /// The committed files that the build wrote anew, such as a bundle that is kept in git.
    pub rewritten: BTreeSet<String>,
    /// The random name of the directory in which it was built. Programs and scripts have that path written into them.
    work_name: String,
    #[serde(skip)]
    pub is_reused: bool,
}

impl Build {
    pub fn failed_command(&self) -> Option<&CommandResult> {
        self.commands.last().filter(|command| !command.succeeded())
    }
}

pub struct Builder<'b> {
    pub project: &'b Project,
    pub tree: &'b CommitTree,
    /// How the progress names the version, such as `v2.3.1 (commit 5c1d0e9a77b2)`.
    pub version: &'b str,
    pub progress: &'b dyn Progress,
}

impl Builder<'_> {
    /// The report is only searched for the name of a cached build's directory. It has no effect on what is built.
    pub fn obtain(&self, plan: &StepPlan, attachments: &Attachments) -> Result<(Workspace, Build)> {
        let Self { project, tree, version, progress } = self;
        let cached = self.cache().map(|cache| (cache, key::of(project, tree)));
        if let Some((cache, key)) = cached.as_ref().filter(|_| !project.rebuilds) {
            let mut workspace = project.sandbox.workspace()?;
            // A report that spells the directory's name could pass a trace of its own for evidence.
            let is_usable = |build: &Build| !plan.contains(attachments, &build.work_name);
            if let Some(build) = cache.restore(key, &workspace.writable()).filter(is_usable) {
                progress.notice(&format!("reusing the build of {version} and running the steps"));
                workspace.rename_work(&build.work_name);
                return Ok((workspace, Build { is_reused: true, ..build }));
            }
        }
        progress.notice(&format!("building {version} and running the steps"));
        let workspace = project.sandbox.workspace()?;
        let build = self.build(&workspace)?;
        if let Some((cache, key)) = cached.filter(|_| build.failed_command().is_none())
            && let Err(error) = cache.store(&key, &workspace.writable(), &build)
        {
            progress.notice(&format!("the build is not kept in {}: {error}", cache.directory.display()));
        }
        Ok((workspace, build))
    }

    fn has_commands(&self) -> bool {
        !self.project.recipe.fetch.is_empty() || !self.project.recipe.build.is_empty()
    }

    /// A build without a sandbox could have read anything, and its paths are gone with its workspace.
    fn cache(&self) -> Option<Cache> {
        Cache::of_the_user().filter(|_| self.has_commands() && self.project.sandbox.kind() == SandboxKind::Bubblewrap)
    }

    fn build(&self, workspace: &Workspace) -> Result<Build> {
        let recipe = &self.project.recipe;
        self.tree.export(&workspace.tree(), &workspace.host_only("index"))?;
        // The commit may hold the recipe, whose variables are credentials that must not reach the cache.
        if recipe.variables().next().is_some() {
            let _ = std::fs::remove_file(workspace.tree().join(FILE_NAME));
        }
        let mut build = Build { work_name: workspace.work_name().to_owned(), ..Build::default() };
        if !self.has_commands() {
            return Ok(build);
        }
        let snapshot = || Snapshot::of(&workspace.writable()).map_err(Workspace::unusable);
        let exported = snapshot()?;
        build.commands = self.run_commands(workspace)?;
        if build.failed_command().is_none() {
            let (changes, committed) = (snapshot()?.changes_since(&exported), self.tree.file_set());
            let changed = changes.keys().filter_map(|path| path.strip_prefix(Workspace::TREE).ok()?.to_str());
            build.rewritten = changed.filter(|path| committed.contains(path)).map(str::to_owned).collect();
        }
        Ok(build)
    }

    fn run_commands(&self, workspace: &Workspace) -> Result<Vec<CommandResult>> {
        let Project { recipe, sandbox, .. } = self.project;
        let (deadline, mut done) = (Instant::now() + recipe.limits.build_time(), Vec::new());
        let fetches = recipe.fetch.iter().map(|script| (script, true));
        for (script, has_network) in fetches.chain(recipe.build.iter().map(|script| (script, false))) {
            let time = deadline.saturating_duration_since(Instant::now());
            let mut job = Job { has_network, ..Job::shell(script, time) };
            // A build runs some of the programs that it makes, and must not fail because one of them leaks.
            job.environment.push(("ASAN_OPTIONS".to_owned(), "detect_leaks=0".to_owned()));
            job.environment.extend(recipe.fetch_environment.iter().filter(|_| has_network).cloned());
            let result = sandbox.run(workspace, job)?;
            let [command, stdout, stderr] =
                [&result.command, &result.stdout, &result.stderr].map(|text| recipe.masked(text));
            done.push(CommandResult { command, stdout, stderr, ..result });
            if !done.iter().all(CommandResult::succeeded) {
                break;
            }
        }
        Ok(done)
    }
}
