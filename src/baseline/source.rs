//! Finds what `--baseline` names. A gate never compares with the previous run by default or by accident,
//! because that would turn any re-run green.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::history::{Reference, Run, RunFilter, SavedRun};
use crate::ledger::{Ledger, RunState, Verb};
use crate::output::is_same_file;
use crate::suite::Suite;

pub enum BaselineSource {
    File(PathBuf),
    Run(Reference),
}

pub enum ResolvedBaseline {
    File(PathBuf, SavedRun),
    Run(Ledger, Box<Run>),
}

impl BaselineSource {
    /// Decides whether the text is a path or a reference. A baseline's name has no slash and no `.json`, so text that
    /// has either is a path even if the file is missing.
    pub fn parse(written: &str) -> Self {
        let path = Path::new(written);
        let is_path = (path.exists() && !path.is_dir()) || !Reference::could_name_a_baseline(written);
        match Reference::parse(written) {
            Reference::Baseline(_) if is_path => Self::File(path.into()),
            Reference::IdPrefix(_) if path.exists() || written.contains(['/', '\\', '.']) => Self::File(path.into()),
            reference => Self::Run(reference),
        }
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Run(_) => None,
        }
    }

    pub fn reject_latest(&self) -> Result<()> {
        match self {
            Self::Run(latest @ Reference::Latest(_)) => Err(Self::moves_with_every_run(&latest.to_string())),
            _ => Ok(()),
        }
    }

    /// The latest run's document moves with every run, as `latest` does.
    pub fn reject_latest_document(&self, latest: &Path) -> Result<()> {
        let same = self.file().filter(|path| is_same_file(path, latest));
        same.map_or(Ok(()), |path| Err(Self::moves_with_every_run(&path.to_string_lossy())))
    }

    fn moves_with_every_run(written: &str) -> Error {
        Error::new(
            format!("--baseline {written} moves with every run, so running again would turn a red gate green"),
            "name a run that was reviewed: its id, branch:main, git:COMMIT, an accepted baseline, or a committed file",
        )
    }

    /// Reads the file or looks up the run. A run in the suite's environment is preferred to one in another.
    pub fn find(
        &self,
        verb: Verb,
        suite: &Suite,
        ledger: &Path,
        commit_under_test: Option<&str>,
    ) -> Result<ResolvedBaseline> {
        let reference = match self {
            Self::File(path) => return Ok(ResolvedBaseline::File(path.clone(), SavedRun::read(path)?)),
            Self::Run(reference) => reference,
        };
        let (ledger, verbs) = (Ledger::open(ledger)?, [verb]);
        let is_another_commit = |run: &Run| !run.is_of_commit(commit_under_test);
        for environment in [Some(&*suite.environment), None] {
            let scope = RunFilter { suite: Some(&suite.name), environment, ..RunFilter::of(&verbs) };
            if let Some(run) = reference.find(&ledger, &scope, is_another_commit)? {
                Self::reject_unfit(&run.run_id, &run.history.suite, run.state, suite)?;
                return Ok(ResolvedBaseline::Run(ledger, run.into()));
            }
        }
        let of_either_verb = RunFilter { suite: Some(&suite.name), ..RunFilter::of(Verb::PROBING) };
        if let Some(other) = reference.find(&ledger, &of_either_verb, is_another_commit)?.filter(|run| run.verb != verb)
        {
            return Err(Error::new(
                format!("--baseline {reference} names a {}, and a {verb} is compared only with a {verb}", other.verb),
                format!("`veridor log --verb {verb}` lists those; `veridor baseline accept ID --name NAME` names one"),
            ));
        }
        let skips_own_commit =
            matches!(reference, Reference::Branch(_) | Reference::Commit(_) | Reference::Environment(_));
        Err(Error::new(
            format!(
                "--baseline {reference} matches no finished {verb} of the suite `{}`{}",
                suite.name,
                if skips_own_commit { " from another commit than the one under test" } else { "" }
            ),
            "`veridor log` lists the runs, and `veridor baseline list` their names",
        ))
    }

    /// Rejects a baseline that belongs to another suite or did not finish.
    pub fn reject_unfit(name: &str, baseline_suite: &str, state: RunState, suite: &Suite) -> Result<()> {
        if baseline_suite != suite.name {
            return Err(Error::new(
                format!("the baseline {name} is a run of the suite `{baseline_suite}`, not of `{}`", suite.name),
                "name a run of this suite; if the file was moved or renamed, keep its history with `name`",
            ));
        }
        match state {
            RunState::Finished => Ok(()),
            state => Err(Error::new(format!("the baseline {name} is {state}"), "name a run that finished")),
        }
    }
}
