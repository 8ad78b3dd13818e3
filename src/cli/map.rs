use std::path::{Path, PathBuf};

use clap::value_parser;

use super::args::{OpenApiArguments, SendArguments, SuiteArguments, description_files, rate};
use super::terminal;
use crate::api::Pattern;
use crate::baseline::BaselineSource;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::history::BaselineFile;
use crate::history::drift::{DriftFlags, FailOnDrift};
use crate::ledger::RunState;
use crate::map::{self, MAX_REQUESTS, MapDocument, MapPlan, Options, RouteFilter, SendLimits};
use crate::output::{self, OutputFile};
use crate::report::rows::Format;
use crate::suite::{self, ConfigPath, Overrides, Suite};
use crate::text::counted;
use crate::{generate, report};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor map --openapi openapi.yaml --matrix veridor.baseline.json\n  \
    veridor map --openapi openapi.yaml --baseline veridor.baseline.json --fail-on-drift")]
pub struct Arguments {
    #[command(flatten)]
    suite: SuiteArguments,
    /// The API's description: Swagger 2.0 or OpenAPI 3.x, as JSON or YAML
    #[arg(long, value_name = "PATH")]
    openapi: PathBuf,
    #[command(flatten)]
    description: OpenApiArguments,
    /// Map only the operations that match "METHOD /prefix"; repeatable
    #[arg(long, value_name = "PATTERN")]
    include: Vec<Pattern>,
    /// Skip the operations that match "METHOD /prefix"; repeatable
    #[arg(long, value_name = "PATTERN")]
    ignore: Vec<Pattern>,
    /// Print the plan and its duration; sends nothing and needs no credentials
    #[arg(long)]
    dry_run: bool,
    /// Write the map as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    /// Write the candidates as a suite of check stubs
    #[arg(long, value_name = "PATH")]
    promote: Option<PathBuf>,
    /// Write the matrix as a baseline file to commit
    #[arg(long, value_name = "PATH")]
    matrix: Option<PathBuf>,
    #[command(flatten)]
    gate: GateArguments,
    #[command(flatten)]
    limits: LimitArguments,
    #[command(flatten)]
    sending: SendArguments,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Gate")]
struct GateArguments {
    /// Show the drift since a map: its baseline file, its id, a baseline's name, git:COMMIT or branch:NAME
    #[arg(long, value_name = "FILE|REF")]
    baseline: Option<String>,
    /// Write that drift as JSON
    #[arg(long, value_name = "PATH")]
    drift: Option<PathBuf>,
    /// Which changes exit 1 [default: none; without a value: opened]
    #[arg(long, value_name = "WHICH", num_args = 0..=1, default_missing_value = "opened", ignore_case = true)]
    fail_on_drift: Option<FailOnDrift>,
    /// Pass although a cell that matters could not be compared
    #[arg(long, conflicts_with = "require_complete")]
    allow_unmeasured: bool,
    /// Exit 3 if a cell that was not skipped went unmeasured
    #[arg(long)]
    require_complete: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sending")]
struct LimitArguments {
    /// Requests a second; 10 at most, except on loopback
    #[arg(long, value_name = "N", default_value = "2", value_parser = rate)]
    rate: f64,
    /// Refuse a larger plan unsent
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = value_parser!(u32).range(1..=MAX_REQUESTS.into()))]
    max_requests: u32,
    /// Send this method too, without a body; needs --acknowledge-mutating; repeatable
    #[arg(long, value_name = "METHOD", value_delimiter = ',')]
    allow_mutating_method: Vec<String>,
    /// Accept that those methods may change or delete the target's data
    #[arg(long)]
    acknowledge_mutating: bool,
    /// "I am authorized to test HOST", for a host that is not loopback or a private address; repeatable
    #[arg(long, value_name = "SENTENCE")]
    acknowledge_target: Vec<String>,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let Arguments { sending, limits, .. } = arguments;
    let gate = arguments.gate.flags()?;
    let filter =
        RouteFilter { include: arguments.include.clone(), ignore: arguments.ignore.clone(), writes: limits.writes()? };
    let limits = SendLimits {
        rate: limits.rate,
        max_requests: limits.max_requests,
        acknowledgements: limits.acknowledge_target.clone(),
    };
    let (config_path, overrides) = arguments.suite.find(sending.env.clone())?;
    if arguments.dry_run {
        return dry_run(arguments, &config_path, &overrides, &filter, &limits);
    }
    let suite = suite::load(&config_path, &overrides)?;
    let api = arguments.description.read_for_target(
        &arguments.openapi,
        Some(&suite.base_url),
        &suite.declaration.target,
        &suite.origins,
    )?;
    let map_plan = MapPlan::new(&suite.declaration, &suite.values, &api.operations, &filter)?;
    map_plan.notices.iter().for_each(|notice| terminal::notice(notice));

    let baseline = arguments.gate.baseline.as_deref().map(BaselineSource::parse);
    let results = OutputFile::given([
        ("--json", &arguments.json),
        ("--matrix", &arguments.matrix),
        ("--drift", &arguments.gate.drift),
    ]);
    let written = [results.clone(), OutputFile::given([("--promote", &arguments.promote)])].concat();
    let mut kept = sending.kept_files(&config_path, &suite, baseline.as_ref().and_then(BaselineSource::file));
    kept.extend(
        description_files(&api).chain(OutputFile::each("the latest run's document", [sending.location.latest()])),
    );
    output::reject_overwrites(&written, &kept)?;
    arguments.promote.iter().try_for_each(|path| generate::reject_promoting_over_edits(path))?;
    output::guard(&results, &[])?;

    let (ledger, run) = {
        let (progress, prepare_directories) =
            (terminal::ProgressBar::new(), || sending.location.prepare_directories(&written));
        let context = sending.context(
            sending.provenance().complete(config_path.repository.as_deref()),
            1,
            Some(limits.interval()),
            &progress,
            &prepare_directories,
        );
        map::map(
            &suite,
            &map_plan,
            &Options { operations: &api.operations, limits: &limits, baseline: baseline.as_ref(), gate },
            &context,
        )?
    };
    let document = MapDocument::read(&ledger, run.clone())?;
    let printed = terminal::print(|out| report::map::write(out, &document));
    write_files(arguments, &document, &suite, &map_plan, || BaselineFile::of(&ledger, &run))?;
    printed.map(|()| document.conclusion.gate.exit_code)
}

fn write_files(
    arguments: &Arguments,
    map: &MapDocument,
    suite: &Suite,
    map_plan: &MapPlan<'_>,
    as_baseline: impl FnOnce() -> Result<BaselineFile>,
) -> Result<()> {
    let gate = &map.conclusion.gate;
    arguments.json.iter().try_for_each(|path| output::write(path, |out| report::json::write(out, map)))?;
    if let Some((path, drift)) = arguments.gate.drift.as_ref().zip(map.conclusion.drift.as_ref()) {
        output::write(path, |out| report::drift::write(out, drift, &gate.for_drift(), Format::Json))?;
    }
    if map.state != RunState::Finished {
        return Ok(());
    }
    if arguments.matrix.is_some() || map.may_be_taken_for_a_baseline() {
        map.warnings.iter().for_each(|warning| terminal::notice(&format!("this map is a poor baseline: {warning}")));
    }
    match &arguments.matrix {
        Some(path) if path.is_file() && !map.may_replace_a_baseline() => {
            terminal::notice(&format!("{} is left as it was, because this map was not measured", path.display()))
        }
        Some(path) => {
            let file = as_baseline()?;
            output::write(path, |out| report::baseline::write(out, &file))?
        }
        None => {}
    }
    arguments.promote.iter().try_for_each(|path| promote(path, map, suite, map_plan))
}

fn promote(path: &Path, map: &MapDocument, suite: &Suite, map_plan: &MapPlan<'_>) -> Result<()> {
    let mut generated = generate::promoted(map, suite, path);
    output::write(path, |out| generated.write(out, path))?;
    let shown = path.display();
    terminal::notice(&match generated.check_count() {
        0 => format!("there is no candidate, so {shown} has no checks"),
        stubs => format!("wrote {}; review them, then: veridor run --config {shown}", counted(stubs, "check stub")),
    });
    generate::before_running(&generated.variables(), &suite.declaration, &map_plan.variables)
        .iter()
        .for_each(|step| terminal::notice(step));
    Ok(())
}

fn dry_run(
    arguments: &Arguments,
    config_path: &ConfigPath,
    overrides: &Overrides,
    filter: &RouteFilter,
    limits: &SendLimits,
) -> Result<Exit> {
    let suite::OfflineSuite { base_url, origins, declaration, values, .. } =
        suite::load_offline(config_path, overrides)?;
    let api =
        arguments.description.read_for_target(&arguments.openapi, base_url.as_ref(), &declaration.target, &origins)?;
    let map_plan = MapPlan::new(&declaration, &values, &api.operations, filter)?;
    map_plan.notices.iter().for_each(|notice| terminal::notice(notice));
    let cost = limits.cost(&map_plan.to_execution_plan(!arguments.sending.no_prove_liveness), &declaration);
    terminal::print(|out| report::map::plan(out, &declaration, &map_plan.routes, &cost, limits.rate))?;
    limits.reject_target(base_url.as_ref(), &origins, &map_plan)?;
    limits.reject_excess(&cost).map(|()| Exit::Passed)
}

impl GateArguments {
    fn flags(&self) -> Result<DriftFlags> {
        let fail_on_drift = self.fail_on_drift.unwrap_or(FailOnDrift::None);
        if self.baseline.is_none() && (fail_on_drift != FailOnDrift::None || self.drift.is_some()) {
            return Err(Error::new(
                "--fail-on-drift and --drift need a --baseline to compare with",
                "write one with `veridor map --matrix FILE`, review and commit it, then pass --baseline FILE",
            ));
        }
        Ok(DriftFlags {
            fail_on_drift,
            allow_unmeasured: self.allow_unmeasured,
            require_complete: self.require_complete,
        })
    }
}

impl LimitArguments {
    fn writes(&self) -> Result<Vec<String>> {
        let methods: Vec<String> =
            self.allow_mutating_method.iter().map(|method| method.trim().to_ascii_uppercase()).collect();
        if !methods.is_empty() && !self.acknowledge_mutating {
            return Err(Error::new(
                format!(
                    "every identity would send {}, which may change or delete the target's data",
                    methods.join(" and ")
                ),
                "if that data can be lost, add --acknowledge-mutating",
            ));
        }
        Ok(methods)
    }
}
