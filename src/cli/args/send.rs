//! The arguments of every command that sends, and the files that none of them may overwrite.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::value_parser;

use super::{LedgerArguments, non_empty, seconds};
use crate::error::{Error, Result};
use crate::execute::{Pace, RunContext};
use crate::git::Provenance;
use crate::output::OutputFile;
use crate::progress::Progress;
use crate::suite::{BaseUrl, ConfigPath, Overrides, Suite, Variables};
use crate::text::normalised;

#[derive(clap::Args)]
pub struct SuiteArguments {
    /// The configuration [default: veridor.json, veridor.yaml or veridor.yml]
    #[arg(long, short, value_name = "PATH")]
    config: Option<PathBuf>,
    /// The target, in place of target.base_url; the origins that are a part of it move along
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// One of target.origins, in place of its URL; repeatable
    #[arg(long, value_name = "NAME=URL")]
    origin: Vec<String>,
    /// A file of NAME=VALUE lines, for the variables that the environment does not set; repeatable
    #[arg(long, value_name = "PATH")]
    env_file: Vec<PathBuf>,
}

impl SuiteArguments {
    pub fn base_url(&self) -> Result<Option<BaseUrl>> {
        Ok(self.base_url.as_deref().map(BaseUrl::parse).transpose()?)
    }

    /// Returns the suite's name if `--config` was given, for a command that works without a suite.
    pub fn name_if_given(&self) -> Result<Option<String>> {
        let name = |path| Ok(crate::suite::load_offline(&ConfigPath::find(Some(path))?, &Overrides::default())?.name);
        self.config.as_deref().map(name).transpose()
    }

    pub fn find(&self, environment: Option<String>) -> Result<(ConfigPath, Overrides)> {
        let overrides = self.overrides(environment)?;
        Ok((ConfigPath::find(self.config.as_deref())?, overrides))
    }

    pub fn overrides(&self, environment: Option<String>) -> Result<Overrides> {
        let origin = |written: &String| {
            let (name, url) = written.split_once('=').ok_or_else(|| {
                Error::new("--origin takes a name and a URL", "write it like --origin acme=http://acme.localhost:3000")
            })?;
            Ok((normalised(name), BaseUrl::parse(url)?))
        };
        let origins = self.origin.iter().map(origin).collect::<Result<_>>()?;
        Ok(Overrides {
            base_url: self.base_url()?,
            origins,
            environment: non_empty(environment),
            variables: Variables::read(&self.env_file)?,
        })
    }
}

#[derive(clap::Args)]
pub struct SendArguments {
    /// How often an unanswered read is tried again, in each of two rounds; 0 also leaves out the second round.
    /// Each retry also waits out 429s for up to 20 s
    #[arg(long, help_heading = "Sending", value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(0..=100))]
    retries: u32,
    /// Let the configuration run the commands that it gets tokens from
    #[arg(long, help_heading = "Sending")]
    allow_commands: bool,
    /// Send no fabricated credentials and no liveness probes; a dead token then passes for a refused outsider
    #[arg(long, help_heading = "Sending")]
    pub no_prove_liveness: bool,
    /// Wait up to this long for the target to come up
    #[arg(long, help_heading = "Sending", value_name = "SECONDS", value_parser = seconds)]
    wait_for_target: Option<Duration>,
    /// The target's name in history, in place of target.environment
    #[arg(long, help_heading = "Recording", value_name = "NAME")]
    pub env: Option<String>,
    /// The commit of the build under test [default: from the CI system, else git]
    #[arg(long, help_heading = "Recording")]
    commit: Option<String>,
    /// The branch of the build under test [default: from the CI system, else git]
    #[arg(long, help_heading = "Recording")]
    branch: Option<String>,
    /// A note to keep with the run
    #[arg(long, help_heading = "Recording", value_name = "TEXT")]
    label: Option<String>,
    #[command(flatten)]
    pub location: LedgerArguments,
}

impl SendArguments {
    /// `prepare` should call `LedgerArguments::prepare_directories` with the command's outputs.
    pub fn context<'l>(
        &self,
        provenance: Provenance,
        jobs: usize,
        interval: Option<Duration>,
        progress: &'l dyn Progress,
        prepare: &'l dyn Fn() -> Result<()>,
    ) -> RunContext<'l> {
        RunContext {
            ledger: self.location.ledger(),
            provenance,
            label: non_empty(self.label.clone()),
            allow_commands: self.allow_commands,
            prove_liveness: !self.no_prove_liveness,
            pace: Pace { jobs, retries: self.retries, interval, wait_for_target: self.wait_for_target },
            progress,
            prepare,
        }
    }

    /// Returns the commit and the branch that the command line gives, without asking git or the CI system.
    pub fn provenance(&self) -> Provenance {
        Provenance { commit: non_empty(self.commit.clone()), branch: non_empty(self.branch.clone()) }
    }

    pub fn kept_files(&self, config_path: &ConfigPath, suite: &Suite, baseline: Option<&Path>) -> Vec<OutputFile> {
        let mut kept = self.location.ledger_files();
        kept.extend(OutputFile::each("the configuration", [&config_path.path]));
        kept.extend(OutputFile::each("a file that the configuration reads", suite.files_read()));
        kept.extend(OutputFile::each("the baseline", baseline));
        kept
    }
}
