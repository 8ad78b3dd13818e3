//! What the CI system or git says of the build under test: its commit, its branch, and whether it is public.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;

use super::{git, output, repository_around};

#[derive(Default, Clone)]
pub struct Provenance {
    pub commit: Option<String>,
    pub branch: Option<String>,
}

impl Provenance {
    /// Fills in what the command line did not give: from the CI system, or else from the suite's repository, or else
    /// from the repository around the working directory.
    pub fn complete(self, repository_of_suite: Option<&Path>) -> Self {
        let around_working_directory = || repository_around(&std::env::current_dir().ok()?);
        self.complete_in(repository_of_suite.map(Path::to_owned).or_else(around_working_directory).as_deref())
    }

    pub fn complete_in(self, repository: Option<&Path>) -> Self {
        if self.commit.is_some() && self.branch.is_some() {
            return self;
        }
        // A CI system that names a commit and no branch means that there is none, whatever is checked out.
        let in_ci = [github(), gitlab()].into_iter().find(|found| found.commit.is_some() || found.branch.is_some());
        let found = match in_ci {
            Some(found) if found.commit.is_some() => found,
            found => found.unwrap_or_default().or(repository.and_then(checked_out).unwrap_or_default()),
        };
        self.or(found)
    }

    fn or(self, other: Self) -> Self {
        Self { commit: self.commit.or(other.commit), branch: self.branch.or(other.branch) }
    }
}

/// Whether this is a CI job whose caches and artifacts anybody may read.
pub fn is_in_a_public_repository() -> bool {
    github_event()["repository"]["private"] == false
        || variable("CI_PROJECT_VISIBILITY").is_some_and(|it| it == "public")
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn github_event() -> &'static Value {
    static EVENT: LazyLock<Value> = LazyLock::new(|| {
        let event = variable("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
        event.and_then(|event| serde_json::from_slice(&event).ok()).unwrap_or_default()
    });
    &EVENT
}

/// Prefers the event's commit to `GITHUB_SHA`. On a pull request that variable names a temporary merge commit, and
/// under `workflow_run` the default branch's newest commit. A fork's branch is prefixed with its owner, so that its
/// `main` cannot pass for this repository's.
fn github() -> Provenance {
    let event = github_event();
    let text = |value: &Value| value.as_str().map(str::to_owned);
    if let Some(trigger) = event.get("workflow_run").filter(|trigger| trigger.is_object()) {
        let (head, base) = (&trigger["head_repository"]["full_name"], &trigger["repository"]["full_name"]);
        let is_own = head == base || *head == event["repository"]["full_name"];
        let fork = head.as_str().filter(|_| !is_own).and_then(|name| name.split('/').next());
        let branch = text(&trigger["head_branch"]).filter(|_| trigger["event"] != "release");
        return Provenance { commit: text(&trigger["head_sha"]), branch: with_fork_prefix(fork, branch) };
    }
    let (head, base) = (&event["pull_request"]["head"], &event["pull_request"]["base"]);
    let fork_branch = text(&head["label"]).filter(|_| head["repo"]["full_name"] != base["repo"]["full_name"]);
    let is_a_tag = variable("GITHUB_REF_TYPE").is_some_and(|kind| kind == "tag")
        || variable("GITHUB_REF").is_some_and(|name| name.starts_with("refs/tags/"));
    let pushed_branch = variable("GITHUB_REF_NAME").filter(|_| !is_a_tag);
    Provenance {
        commit: text(&head["sha"]).or_else(|| variable("GITHUB_SHA")),
        branch: fork_branch.or_else(|| variable("GITHUB_HEAD_REF")).or(pushed_branch),
    }
}

fn gitlab() -> Provenance {
    let fork = variable("CI_MERGE_REQUEST_SOURCE_PROJECT_PATH")
        .filter(|source| Some(source) != variable("CI_MERGE_REQUEST_PROJECT_PATH").as_ref());
    let branch = ["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"]
        .into_iter()
        .find_map(variable);
    Provenance {
        commit: variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").or_else(|| variable("CI_COMMIT_SHA")),
        branch: with_fork_prefix(fork.as_deref(), branch.filter(|_| variable("CI_COMMIT_TAG").is_none())),
    }
}

fn with_fork_prefix(fork: Option<&str>, branch: Option<String>) -> Option<String> {
    branch.map(|branch| fork.map_or(branch.clone(), |fork| format!("{fork}:{branch}")))
}

fn checked_out(repository: &Path) -> Option<Provenance> {
    let output =
        output(git().args(["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"]).current_dir(repository)).ok()?;
    let (commit, reference) = output.trim().split_once('\n')?;
    Some(Provenance {
        commit: Some(commit.to_owned()),
        branch: reference.strip_prefix("refs/heads/").map(str::to_owned),
    })
}
