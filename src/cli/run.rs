use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use super::args::{OpenApiArguments, SendArguments, SuiteArguments, description_files, rate};
use super::coverage::CoverageOutputs;
use super::report::ReportOutputs;
use super::terminal;
use crate::baseline::BaselineSource;
use crate::coverage::Coverage;
use crate::error::Result;
use crate::exit::Exit;
use crate::judge::{FailOn, GateFlags};
use crate::output::{self, OutputFile};
use crate::report::{self, RunFormat};
use crate::run::{self, Options};
use crate::suite;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor run\n  veridor run --baseline branch:main --sarif veridor.sarif")]
pub struct Arguments {
    #[command(flatten)]
    pub suite: SuiteArguments,
    /// Run only the checks and sequences whose id matches, with * and ?; repeatable
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,
    #[command(flatten)]
    pub reports: ReportOutputs,
    /// Add the coverage of this API description, and apply coverage.require
    #[arg(long, value_name = "PATH")]
    openapi: Option<PathBuf>,
    #[command(flatten)]
    description: OpenApiArguments,
    #[command(flatten)]
    coverage: CoverageOutputs,
    #[command(flatten)]
    gate: GateArguments,
    /// How many requests may be under way at a time
    #[arg(long, short, help_heading = "Sending", value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: u16,
    /// Requests a second [default: as fast as the target answers, and slower after a 429]
    #[arg(long, help_heading = "Sending", value_name = "N", value_parser = rate)]
    rate: Option<f64>,
    /// Refuse a suite that would send a write
    #[arg(long, help_heading = "Sending")]
    pub read_only: bool,
    #[command(flatten)]
    pub sending: SendArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
struct GateArguments {
    /// Compare findings with a run: its document or export, its id, a baseline's name, git:COMMIT or branch:NAME
    #[arg(long, value_name = "FILE|REF")]
    baseline: Option<String>,
    /// Which findings exit 1
    #[arg(long, value_name = "WHICH", default_value = "new+confirmed", ignore_case = true)]
    fail_on: FailOn,
    /// Exit 1 if the declaration asks for less than the baseline's did
    #[arg(long, requires = "baseline")]
    fail_on_loosened: bool,
    /// Pass although a boundary probe is inconclusive or unproven
    #[arg(long, conflicts_with = "require_complete")]
    allow_unmeasured: bool,
    /// Exit 3 on any inconclusive probe, boundary or not, and on an expectation that asserts nothing
    #[arg(long)]
    require_complete: bool,
    /// Exit 3 if a teardown failed, or could not be sent for something that may exist
    #[arg(long)]
    require_clean_teardown: bool,
}

impl Arguments {
    pub fn interval(&self) -> Option<Duration> {
        self.rate.map(|rate| Duration::from_secs_f64(rate.recip()))
    }
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let Arguments { gate, sending, .. } = arguments;
    let (config_path, overrides) = arguments.suite.find(sending.env.clone())?;
    let suite = suite::load(&config_path, &overrides)?;
    let read = |path: &PathBuf| {
        arguments.description.read_for_target(path, Some(&suite.base_url), &suite.declaration.target, &suite.origins)
    };
    let api = arguments.openapi.as_ref().map(read).transpose()?;
    let baseline = gate.baseline.as_deref().map(BaselineSource::parse);
    let (baseline_file, latest) = (baseline.as_ref().and_then(BaselineSource::file), sending.location.latest());
    baseline.iter().try_for_each(|source| source.reject_latest_document(&latest))?;
    let mut reports = arguments.reports.named();
    reports.retain(|(format, file)| *format != RunFormat::Json || !output::is_same_file(&file.path, &latest));
    reports.insert(0, (RunFormat::Json, OutputFile { what: "the run document", path: latest }));
    let written: Vec<OutputFile> = reports.iter().map(|(_, file)| file.clone()).collect();
    let mut kept = sending.kept_files(&config_path, &suite, baseline_file);
    kept.extend(api.iter().flat_map(description_files));
    // The run document skips the rest of `guard`. It is Veridor's own file, and too large to parse on every run just to
    // see that it is not a suite.
    output::reject_overwrites(&written[..1], &kept)?;
    kept.push(written[0].clone());
    output::guard(&[&written[1..], &arguments.coverage.named()].concat(), &kept)?;

    let described = api.map(|api| {
        let coverage = Coverage::of(&suite.declaration, &suite.values, &api.operations, true);
        arguments.coverage.write(&coverage).map(|()| (api.operations, coverage))
    });
    let options = Options {
        baseline,
        only: arguments.only.clone(),
        read_only: arguments.read_only,
        described: described.transpose()?,
        claim: None,
        gate: GateFlags {
            fail_on: gate.fail_on,
            fail_on_loosened: gate.fail_on_loosened,
            allow_unmeasured: gate.allow_unmeasured,
            require_complete: gate.require_complete,
            require_clean_teardown: gate.require_clean_teardown,
        },
    };
    let document = {
        let (progress, prepare_directories) =
            (terminal::ProgressBar::new(), || sending.location.prepare_directories(&written));
        run::run(
            suite,
            options,
            &sending.context(
                sending.provenance().complete(config_path.repository.as_deref()),
                arguments.jobs.into(),
                arguments.interval(),
                &progress,
                &prepare_directories,
            ),
        )?
    };

    for unclean in &document.unclean_teardowns {
        terminal::notice(&unclean.teardown_warning());
    }
    if arguments.jobs > 1 && report::may_be_due_to_overlap(&document) {
        terminal::notice("a concurrent sequence went wrong; if it holds with --jobs 1, remove its `concurrent: true`");
    }
    let printed = terminal::print(|out| report::summary::write(out, &document));
    for (format, file) in reports {
        output::write(&file.path, |out| format.write(out, &document))?;
    }
    let exit = document.gate.exit_code;
    // The process is about to end, and freeing a large document piece by piece would hold that up.
    std::mem::forget(document);
    printed.map(|()| exit)
}
