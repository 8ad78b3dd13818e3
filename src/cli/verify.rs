use std::path::{Path, PathBuf};

use super::terminal::{self, ProgressBar};
use crate::capsule::{Claim, LoadedCapsule};
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output::{self, OutputFile};
use crate::progress::Progress;
use crate::report;
use crate::run::{self, Options};
use crate::text::shortened;

const ONLY_WITHOUT_A_CAPSULE: [&str; 12] = [
    "config",
    "origin",
    "allow_unmeasured",
    "only",
    "openapi",
    "baseline",
    "fail_on",
    "fail_on_loosened",
    "require_complete",
    "require_clean_teardown",
    "allow_commands",
    "no_prove_liveness",
];

#[derive(clap::Args)]
#[group(id = "verification")]
pub struct Arguments {
    /// A file from `veridor capsule`. It refuses the flags that choose a suite or a gate, which are for `verify`
    /// without a capsule: another name for `veridor run`
    #[arg(conflicts_with_all = ONLY_WITHOUT_A_CAPSULE)]
    capsule: Option<PathBuf>,
    /// PEM certificates to trust for the capsule's target, besides the system's
    #[arg(long, value_name = "PATH", requires = "capsule")]
    ca_file: Option<PathBuf>,
    #[command(flatten)]
    run: super::run::Arguments,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    match &arguments.capsule {
        Some(capsule) => verify(capsule, arguments.ca_file.as_deref(), &arguments.run)
            .map_err(|error| Error { cause: shortened(&error.cause, 600).into_owned(), ..error }),
        None => super::run::main(&arguments.run),
    }
}

fn verify(path: &Path, ca_file: Option<&Path>, arguments: &super::run::Arguments) -> Result<Exit> {
    let given = arguments.suite.overrides(arguments.sending.env.clone())?;
    let LoadedCapsule { config_path, suite, claim } = LoadedCapsule::read(path, given, ca_file)?;
    let (sending, reports) = (&arguments.sending, arguments.reports.named());
    let written: Vec<OutputFile> = reports.iter().map(|(_, file)| file.clone()).collect();
    let mut kept = sending.kept_files(&config_path, &suite, None);
    kept.extend(OutputFile::each("the latest run's document", [sending.location.latest()]));
    output::guard(&written, &kept)?;

    let options = Options {
        only: Vec::new(),
        read_only: arguments.read_only,
        gate: Claim::FLAGS,
        baseline: None,
        described: None,
        claim: Some(claim.clone()),
    };
    let document = {
        let (progress, prepare_directories) =
            (ShortenedProgress(ProgressBar::new()), || sending.location.prepare_directories(&written));
        // Git is not asked for the commit, because the repository around the capsule says nothing about the target.
        run::run(
            suite,
            options,
            &sending.context(
                sending.provenance(),
                arguments.jobs.into(),
                arguments.interval(),
                &progress,
                &prepare_directories,
            ),
        )?
    };
    let printed = terminal::print(|out| report::capsule::write(out, &claim, &document));
    for (format, file) in reports {
        output::write(&file.path, |out| match format {
            report::RunFormat::Json => report::capsule::json(out, &claim, &document),
            _ => format.write(out, &document),
        })?;
    }
    printed.map(|()| document.gate.exit_code)
}

/// Shortens notices, which may quote a stranger's text from the capsule.
struct ShortenedProgress(ProgressBar);

impl Progress for ShortenedProgress {
    fn notice(&self, message: &str) {
        self.0.notice(&shortened(message, 400));
    }

    fn starting(&self, requests: usize) {
        self.0.starting(requests);
    }

    fn request_done(&self) {
        self.0.request_done();
    }
}
