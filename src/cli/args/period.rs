//! The arguments that choose runs.

use crate::history::{Selector, TimeSpec};

#[derive(clap::Args)]
pub struct PeriodArguments {
    /// Only runs after this: 7d, a date, an RFC 3339 time or a run
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only runs up to this
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// Only this suite
    #[arg(long)]
    suite: Option<String>,
    /// Only this environment
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    /// Only this branch
    #[arg(long)]
    branch: Option<String>,
}

impl PeriodArguments {
    pub fn selector(&self) -> Selector {
        Selector {
            since: self.since.as_deref().map(TimeSpec::parse),
            until: self.until.as_deref().map(TimeSpec::parse),
            suite: self.suite.clone(),
            environment: self.env.clone(),
            branch: self.branch.clone(),
        }
    }
}
