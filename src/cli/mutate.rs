use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use super::args::{SendArguments, SuiteArguments, seconds};
use super::terminal;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::git::Provenance;
use crate::history::{Reference, RunFilter};
use crate::ledger::Verb;
use crate::mutate::{self, Hook, MutationDocument, Operator, Options};
use crate::output::{self, OutputFile};
use crate::{report, suite};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  veridor mutate\n  veridor mutate --from-run latest",
    mut_arg("no_prove_liveness", |argument| argument.hide(true))
)]
pub struct Arguments {
    #[command(flatten)]
    suite: SuiteArguments,
    /// Only the checks and sequences whose id matches, with * and ?; repeatable
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    /// Only this operator; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',', conflicts_with = "hooks")]
    operator: Vec<Operator>,
    /// Use this run's answers, and only the operators that need no request; sends nothing
    #[arg(long, value_name = "REF", conflicts_with = "hooks")]
    from_run: Option<String>,
    /// Exit 3 if no mutant applies to some check
    #[arg(long)]
    require_evaluable: bool,
    /// Write the mutants as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    /// 1 perturbs the checks and the requests; 2 weakens the target with --hooks
    #[arg(long, help_heading = "Tier 2", value_name = "N", default_value_t = 1, value_parser = value_parser!(u8).range(1..=2))]
    tier: u8,
    /// The commands that weaken the target and restore it
    #[arg(long, help_heading = "Tier 2", value_name = "FILE")]
    hooks: Option<PathBuf>,
    /// Let it run them
    #[arg(long = "i-understand-tier-2-runs-my-commands", help_heading = "Tier 2")]
    understood: bool,
    /// The least time between two requests
    #[arg(long, help_heading = "Sending", value_name = "SECONDS", default_value = "0.5", value_parser = seconds)]
    min_interval: Duration,
    /// Refuse a larger plan unsent
    #[arg(long, help_heading = "Sending", value_name = "N", default_value_t = 5_000)]
    max_requests: usize,
    /// Refuse a suite that would send a write
    #[arg(long, help_heading = "Sending")]
    read_only: bool,
    #[command(flatten)]
    sending: SendArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let (hooks, options) = (arguments.hooks()?, arguments.options()?);
    let document = observe(arguments, hooks, &options)?;
    let printed = terminal::print(|out| report::mutation::write(out, &document));
    arguments.json.iter().try_for_each(|path| output::write(path, |out| report::json::write(out, &document)))?;
    printed.map(|()| document.conclusion.exit_code)
}

fn observe(arguments: &Arguments, hooks: Option<Vec<Hook>>, options: &Options) -> Result<MutationDocument> {
    let (sending, written) = (&arguments.sending, OutputFile::given([("--json", &arguments.json)]));
    let mut kept = OutputFile::given([
        ("the hooks", &arguments.hooks),
        ("the latest run's document", &Some(sending.location.latest())),
    ]);
    let (progress, prepare_directories) =
        (terminal::ProgressBar::new(), || sending.location.prepare_directories(&written));
    let context =
        |provenance| sending.context(provenance, 1, Some(arguments.min_interval), &progress, &prepare_directories);
    if let Some(reference) = &arguments.from_run {
        let ledger = sending.location.open()?;
        let suite = arguments.suite.name_if_given()?;
        let scope =
            RunFilter { suite: suite.as_deref(), environment: sending.env.as_deref(), ..RunFilter::of(&[Verb::Run]) };
        let run = Reference::parse(reference).resolve(&ledger, &scope)?;
        terminal::notice("--from-run sends nothing, so it tries no worse credential and no id that cannot exist");
        kept.extend(sending.location.ledger_files());
        output::guard(&written, &kept)?;
        return mutate::from_run(
            ledger,
            &run,
            options,
            &context(Provenance { commit: run.git_commit.clone(), branch: run.history.branch.clone() }),
        );
    }
    let (config_path, overrides) = arguments.suite.find(sending.env.clone())?;
    let suite = suite::load(&config_path, &overrides)?;
    kept.extend(sending.kept_files(&config_path, &suite, None));
    output::guard(&written, &kept)?;
    let context = context(sending.provenance().complete(config_path.repository.as_deref()));
    match hooks {
        Some(hooks) => mutate::with_hooks(&suite, &hooks, options, &context),
        None => mutate::mutate(&suite, options, &context),
    }
}

impl Arguments {
    fn hooks(&self) -> Result<Option<Vec<Hook>>> {
        match (self.tier, &self.hooks, self.understood) {
            (1, None, _) => Ok(None),
            (2, Some(path), true) => Hook::read_all(path).map(Some),
            _ => Err(Error::new(
                "tier 2 runs your own commands against the target, and needs all three of its flags",
                "read the hooks, then pass --tier 2 --hooks FILE --i-understand-tier-2-runs-my-commands",
            )),
        }
    }

    fn options(&self) -> Result<Options> {
        if self.sending.no_prove_liveness {
            return Err(Error::new(
                "the proofs of life are a part of what `mutate` tests",
                "leave out --no-prove-liveness, or use --from-run",
            ));
        }
        Ok(Options {
            only: self.only.clone(),
            operators: Operator::chosen(&self.operator, self.from_run.is_none())?,
            read_only: self.read_only,
            max_requests: self.max_requests,
            require_evaluable: self.require_evaluable,
        })
    }
}
