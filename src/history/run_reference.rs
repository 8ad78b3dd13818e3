//! Parses and resolves the references that name a run, such as `latest~2` or `branch:main`.

use std::fmt;

use super::baseline;
use super::runs::{Run, RunFilter};
use crate::error::{Error, Result};
use crate::ledger::{Ledger, RunState, Verb};

#[derive(Clone, Debug)]
pub enum Reference {
    /// The run that lies this many runs before the newest.
    Latest(usize),
    Commit(String),
    Branch(String),
    Environment(String),
    IdPrefix(String),
    Baseline(String),
}

/// A shorter prefix of a commit or a run id is not accepted as an abbreviation.
const MIN_ABBREVIATION_LENGTH: usize = 4;

impl Reference {
    pub fn parse(written: &str) -> Self {
        let written = written.trim();
        let back = written.strip_prefix("latest~").and_then(|count| count.parse().ok());
        match (written.split_once(':'), back) {
            _ if written == "latest" => Self::Latest(0),
            (_, Some(back)) => Self::Latest(back),
            (Some(("git", commit)), _) => Self::Commit(commit.to_owned()),
            (Some(("branch", branch)), _) => Self::Branch(branch.to_owned()),
            (Some(("env", environment)), _) => Self::Environment(environment.to_owned()),
            _ if could_be_run_id(written) => Self::IdPrefix(written.to_owned()),
            _ => Self::Baseline(written.to_owned()),
        }
    }

    pub fn resolve(&self, ledger: &Ledger, scope: &RunFilter<'_>) -> Result<Run> {
        self.find(ledger, scope, |_| true)?.ok_or_else(|| {
            Error::new(
                format!("no run in the ledger matches `{self}`"),
                "`veridor log` lists the runs; name one by its id, latest, latest~N, git:COMMIT, branch:NAME, env:NAME or a baseline's name",
            )
        })
    }

    /// If the reference fits several runs, prefers another run with the verb, suite and environment of `other`.
    pub fn resolve_like(&self, other: &Run, ledger: &Ledger, scope: &RunFilter<'_>) -> Result<Run> {
        let (verbs, key) = ([other.verb], &other.history);
        let of_suite = RunFilter { verbs: &verbs, suite: Some(&key.suite), ..scope.clone() };
        for alike in [RunFilter { environment: Some(&key.environment), ..of_suite.clone() }, of_suite] {
            if !matches!(self, Self::Latest(_) | Self::IdPrefix(_))
                && let Some(run) = self.find(ledger, &alike, |run| run.run_id != other.run_id)?
            {
                return Ok(run);
            }
        }
        self.resolve(ledger, scope)
    }

    /// `eligible` narrows what `git:`, `branch:` and `env:` choose from.
    pub fn find(&self, ledger: &Ledger, scope: &RunFilter<'_>, eligible: impl Fn(&Run) -> bool) -> Result<Option<Run>> {
        // Other verbs record a commit and a branch too, but only runs and maps are part of a target's history.
        let eligible = |run: &Run| Verb::PROBING.contains(&run.verb) && eligible(run);
        match self {
            Self::Latest(back) => Ok(scope.find(ledger, back.saturating_add(1), |_| true)?.into_iter().nth(*back)),
            Self::Branch(branch) => {
                let on_branch = RunFilter { branch: Some(Some(branch)), ..scope.clone() };
                on_branch.newest(ledger, |run| run.is_whole_and_finished() && eligible(run))
            }
            Self::Environment(environment) => {
                let there = RunFilter { environment: Some(environment), ..scope.clone() };
                there.newest(ledger, |run| run.is_whole_and_finished() && eligible(run))
            }
            Self::Commit(commit) => {
                let mut runs = scope.find(ledger, usize::MAX, |run| run.is_of_commit(Some(commit)) && eligible(run))?;
                if runs.iter().any(|run| !run.is_of_commit(runs[0].git_commit.as_deref())) {
                    return Err(self.ambiguous());
                }
                runs.sort_by_key(|run| (run.state != RunState::Finished, run.partial));
                Ok(runs.into_iter().next())
            }
            Self::Baseline(name) => match baseline::accepted_as(ledger, name, scope.suite)? {
                Some(run_id) => {
                    RunFilter { id_prefix: Some(&run_id), ..RunFilter::of(scope.verbs) }.newest(ledger, |_| true)
                }
                None => Ok(None),
            },
            Self::IdPrefix(prefix) => {
                let by_id = RunFilter { id_prefix: Some(prefix), ..RunFilter::of(scope.verbs) };
                match by_id.find(ledger, 2, |_| true)? {
                    runs if runs.len() > 1 => Err(self.ambiguous()),
                    mut runs => Ok(runs.pop()),
                }
            }
        }
    }

    fn ambiguous(&self) -> Error {
        Error::new(format!("`{self}` is ambiguous in this ledger"), "write more of it; `veridor log` lists the runs")
    }
}

fn could_be_run_id(prefix: &str) -> bool {
    prefix.len() >= MIN_ABBREVIATION_LENGTH && prefix.bytes().take(8).all(|byte| byte.is_ascii_digit())
}

impl Run {
    /// Either commit may be abbreviated. Two unknown commits count as the same.
    pub fn is_of_commit(&self, commit: Option<&str>) -> bool {
        let abbreviates = |short: &str, long: &str| {
            let is_hash = short.len() >= MIN_ABBREVIATION_LENGTH && long.bytes().all(|byte| byte.is_ascii_hexdigit());
            short == long || (is_hash && long.to_ascii_lowercase().starts_with(&short.to_ascii_lowercase()))
        };
        match (self.git_commit.as_deref(), commit) {
            (Some(own), Some(other)) => abbreviates(own, other) || abbreviates(other, own),
            (own, other) => own == other,
        }
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest(0) => write!(f, "latest"),
            Self::Latest(back) => write!(f, "latest~{back}"),
            Self::Commit(commit) => write!(f, "git:{commit}"),
            Self::Branch(branch) => write!(f, "branch:{branch}"),
            Self::Environment(environment) => write!(f, "env:{environment}"),
            Self::IdPrefix(word) | Self::Baseline(word) => write!(f, "{word}"),
        }
    }
}
