use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use super::args::{OpenApiArguments, SendArguments, SuiteArguments, TrafficArguments, description_files, rate};
use super::terminal;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::learn::{self, Options};
use crate::map::{MAX_REMOTE_RATE, MAX_REQUESTS, SendLimits};
use crate::output::{self, OutputFile};
use crate::report;
use crate::suite::{self, ConfigPath, OfflineSuite, Overrides, Suite, is_loopback};
use crate::text::{Name, listed, normalised};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor learn --as alice --acknowledge-mutating --openapi openapi.yaml\n  \
                        veridor learn --as alice --acknowledge-mutating -- pytest tests/api\n  \
                        veridor learn --as alice --acknowledge-mutating --har browsing.har")]
pub struct Arguments {
    #[command(flatten)]
    suite: SuiteArguments,
    /// The identity that sends each request first, and so owns what is created
    #[arg(long = "as", value_name = "IDENTITY")]
    owner: String,
    /// The suite to write
    #[arg(long, short, value_name = "PATH", default_value = "veridor.learned.yaml")]
    output: PathBuf,
    /// Add only what that suite lacks, and leave its other lines as they are
    #[arg(long, conflicts_with = "force")]
    update: bool,
    /// Replace that file although it has been edited
    #[arg(long)]
    force: bool,
    /// Print what would be replayed; replays and writes nothing
    #[arg(long)]
    dry_run: bool,
    /// Write the report as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    /// The API's description: Swagger 2.0 or OpenAPI 3.x, as JSON or YAML
    #[arg(long, value_name = "PATH")]
    openapi: Option<PathBuf>,
    #[command(flatten)]
    description: OpenApiArguments,
    #[command(flatten)]
    traffic: TrafficArguments,
    /// Accept that objects are created, and that every identity sends writes to them
    #[arg(long, help_heading = "Sending")]
    acknowledge_mutating: bool,
    /// "I am authorized to test HOST", for a host that is not loopback or a private address; repeatable
    #[arg(long, help_heading = "Sending", value_name = "SENTENCE")]
    acknowledge_target: Vec<String>,
    /// Requests a second [default: no limit on loopback; elsewhere 10, which is also the most]
    #[arg(long, help_heading = "Sending", value_name = "N", value_parser = rate)]
    rate: Option<f64>,
    /// How many requests may be under way when the sequences are tried side by side; 1 marks none as concurrent
    #[arg(long, short, help_heading = "Sending", value_name = "N", default_value_t = 8, value_parser = value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Refuse a suite of which one run would send more
    #[arg(long, help_heading = "Sending", value_name = "N", default_value_t = 5_000, value_parser = value_parser!(u32).range(1..=MAX_REQUESTS.into()))]
    max_requests: u32,
    #[command(flatten)]
    sending: SendArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let Arguments { sending, traffic, output: path, .. } = arguments;
    traffic.check(arguments.openapi.is_some())?;
    let (config_path, overrides) = arguments.suite.find(sending.env.clone())?;
    let suite = suite::load(&config_path, &overrides)?;
    let owner = owner(&suite, &arguments.owner)?;
    let interval = arguments.interval(&suite)?;

    let results = OutputFile::given([("--json", &arguments.json)]);
    let written = [results.clone(), vec![OutputFile { what: "--output", path: path.clone() }]].concat();
    let mut kept = sending.kept_files(&config_path, &suite, None);
    kept.extend(OutputFile::each("the recording", traffic.files()));
    let api = arguments.openapi.as_ref().map(|it| arguments.description.read_in_full(it, &suite)).transpose()?;
    kept.extend(api.iter().flat_map(description_files));
    output::reject_overwrites(&results, &kept)?;
    // The suite that is updated may itself be the configuration.
    kept.retain(|it| !(arguments.update && output::is_same_file(&it.path, &config_path.path)));
    output::reject_overwrites(&written, &kept)?;
    output::guard(&results, &[])?;
    let is_a_draft = std::fs::read_to_string(path).is_ok_and(|text| learn::is_unedited(&text));
    output::reject_existing(path, arguments.force || arguments.dry_run || arguments.update || is_a_draft)?;
    let output = &ConfigPath::find(Some(path))?;
    let existing = arguments.update.then(|| suite_to_update(output, &overrides)).transpose()?;

    let recording = match traffic.record(&suite, arguments.acknowledge_mutating)? {
        ControlFlow::Continue(recording) => recording,
        ControlFlow::Break(exit) => return Ok(exit),
    };
    let options = Options {
        owner,
        output,
        existing: existing.as_ref().map(|(suite, text)| (suite, &**text)),
        is_described: api.is_some(),
        overrides: &overrides,
        max_requests: arguments.max_requests as usize,
        jobs: arguments.jobs.into(),
        dry_run: arguments.dry_run,
        may_write: arguments.acknowledge_mutating,
    };
    let (document, text) = {
        let (progress, prepare_directories) =
            (terminal::ProgressBar::new(), || sending.location.prepare_directories(&written));
        let provenance = sending.provenance().complete(config_path.repository.as_deref());
        learn::learn(
            &suite,
            &recording,
            api.as_ref(),
            &options,
            &sending.context(provenance, 1, interval, &progress, &prepare_directories),
        )?
    };
    let text = text.filter(|text| existing.as_ref().is_none_or(|(_, before)| text != before));
    text.iter().try_for_each(|text| output::write(path, |out| out.write_all(text.as_bytes())))?;
    for file in &results {
        output::prepare_directories(&file.path)?;
        output::write(&file.path, |out| report::json::write(out, &document))?;
    }
    // The process is about to end, and freeing a large recording piece by piece would hold that up.
    std::mem::forget(recording);
    terminal::print(|out| learn::summary::write(out, &document)).map(|()| document.exit_code)
}

/// The text is read as it is on disk, since its byte order mark and its line ends are kept.
fn suite_to_update(output: &ConfigPath, overrides: &Overrides) -> Result<(OfflineSuite, String)> {
    let shown = output.path.display();
    if !output.path.exists() {
        let remedy = "name the suite with --output, or leave out --update to write a new one";
        return Err(Error::new(format!("there is no {shown} to update"), remedy));
    }
    let suite = suite::load_offline(output, overrides)?;
    let unreadable = |error| Error::new(format!("{shown} cannot be edited: {error}"), "save it as UTF-8");
    Ok((suite, std::fs::read_to_string(&output.path).map_err(unreadable)?))
}

fn owner<'s>(suite: &'s Suite, written: &str) -> Result<&'s Name> {
    let identities = &suite.declaration.identities;
    let signed_in = || identities.iter().filter(|(_, identity)| identity.is_signed_in()).map(|(name, _)| name);
    let Some(owner) = signed_in().find(|name| **name == normalised(written)) else {
        return Err(Error::new(
            "--as names no identity that has credentials",
            format!("write one of: {}", listed(signed_in())),
        ));
    };
    if identities.len() < 2 {
        return Err(Error::new(
            format!("{owner} is the only identity, so there is nobody to refuse"),
            "add a second account to `identities`",
        ));
    }
    Ok(owner)
}

impl Arguments {
    /// Also applies a map's rule on targets, since nobody has reviewed these requests either.
    fn interval(&self, suite: &Suite) -> Result<Option<Duration>> {
        let is_local = suite.base_urls().all(|url| is_loopback(url.url()));
        let rate = self.rate.or((!is_local).then_some(MAX_REMOTE_RATE));
        let limits = rate.map(|rate| SendLimits {
            rate,
            max_requests: self.max_requests,
            acknowledgements: self.acknowledge_target.clone(),
        });
        limits.map(|limits| limits.reject_targets(suite.base_urls()).map(|()| limits.interval())).transpose()
    }
}
