//! Where and when a run or a map was made.

use crate::history::{Run, RunDocument};
use crate::map::MapDocument;

pub struct ReportHeader<'s> {
    pub started_at: &'s str,
    pub target: &'s str,
    /// The origins other than the target that received requests.
    pub origins: &'s [String],
    pub suite: &'s str,
    pub environment: &'s str,
    pub branch: Option<&'s str>,
    pub commit: Option<&'s str>,
    pub partial: bool,
}

impl<'s> From<&'s Run> for ReportHeader<'s> {
    fn from(run: &'s Run) -> Self {
        Self {
            started_at: &run.started_at,
            target: &run.base_url,
            origins: &[],
            suite: &run.history.suite,
            environment: &run.history.environment,
            branch: run.history.branch.as_deref(),
            commit: run.git_commit.as_deref(),
            partial: run.partial,
        }
    }
}

impl<'s> From<&'s RunDocument> for ReportHeader<'s> {
    fn from(run: &'s RunDocument) -> Self {
        Self {
            started_at: &run.started_at,
            target: &run.target,
            origins: &run.origins,
            suite: &run.suite,
            environment: &run.environment,
            branch: run.git_branch.as_deref(),
            commit: run.git_commit.as_deref(),
            partial: run.partial,
        }
    }
}

impl<'s> From<&'s MapDocument> for ReportHeader<'s> {
    fn from(map: &'s MapDocument) -> Self {
        Self {
            started_at: &map.started_at,
            target: &map.target,
            origins: &map.origins,
            suite: &map.suite,
            environment: &map.environment,
            branch: map.git_branch.as_deref(),
            commit: map.git_commit.as_deref(),
            partial: map.partial,
        }
    }
}
