use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;

use super::args::{SendArguments, SuiteArguments, TrafficArguments, rate};
use super::terminal;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::learn::{self, Options};
use crate::map::{MAX_REMOTE_RATE, MAX_REQUESTS, SendLimits};
use crate::output::{self, OutputFile};
use crate::report;
use crate::suite::{self, ConfigPath, Suite, is_loopback};
use crate::text::{Name, listed, normalised};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  veridor learn --as alice --acknowledge-mutating -- pytest tests/api\n  \
                        veridor learn --as alice --acknowledge-mutating --har browsing.har")]
pub struct Arguments {
    #[command(flatten)]
    suite: SuiteArguments,
    /// The identity that replays the recording, and so owns what it creates
    #[arg(long = "as", value_name = "IDENTITY")]
    owner: String,
    /// The suite to write
    #[arg(long, short, value_name = "PATH", default_value = "veridor.learned.yaml")]
    output: PathBuf,
    /// Replace that file although it has been edited
    #[arg(long)]
    force: bool,
    /// Print what would be replayed; replays and writes nothing
    #[arg(long)]
    dry_run: bool,
    /// Write the report as JSON
    #[arg(long, value_name = "PATH")]
    json: Option<PathBuf>,
    #[command(flatten)]
    traffic: TrafficArguments,
    /// Accept that the recorded writes are sent, as every identity, to objects that the replay creates
    #[arg(long, help_heading = "Sending")]
    acknowledge_mutating: bool,
    /// "I am authorized to test HOST", for a host that is not loopback or a private address; repeatable
    #[arg(long, help_heading = "Sending", value_name = "SENTENCE")]
    acknowledge_target: Vec<String>,
    /// Requests a second [default: no limit on loopback; elsewhere 10, which is also the most]
    #[arg(long, help_heading = "Sending", value_name = "N", value_parser = rate)]
    rate: Option<f64>,
    /// Refuse a suite of which one run would send more
    #[arg(long, help_heading = "Sending", value_name = "N", default_value_t = 5_000, value_parser = value_parser!(u32).range(1..=MAX_REQUESTS.into()))]
    max_requests: u32,
    #[command(flatten)]
    sending: SendArguments,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let Arguments { sending, traffic, output: path, .. } = arguments;
    traffic.check()?;
    let (config_path, overrides) = arguments.suite.find(sending.env.clone())?;
    let suite = suite::load(&config_path, &overrides)?;
    let owner = owner(&suite, &arguments.owner)?;
    let interval = arguments.interval(&suite)?;

    let results = OutputFile::given([("--json", &arguments.json)]);
    let written = [results.clone(), vec![OutputFile { what: "--output", path: path.clone() }]].concat();
    let mut kept = sending.kept_files(&config_path, &suite, None);
    kept.extend(OutputFile::each("the recording", traffic.files()));
    output::reject_overwrites(&written, &kept)?;
    output::guard(&results, &[])?;
    let is_a_draft = std::fs::read_to_string(path).is_ok_and(|text| learn::is_unedited(&text));
    output::reject_existing(path, arguments.force || arguments.dry_run || is_a_draft)?;

    let recording = match traffic.record(&suite, arguments.acknowledge_mutating)? {
        ControlFlow::Continue(recording) => recording,
        ControlFlow::Break(exit) => return Ok(exit),
    };
    let options = Options {
        owner,
        output: &ConfigPath::find(Some(path))?,
        overrides: &overrides,
        max_requests: arguments.max_requests as usize,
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
            &options,
            &sending.context(provenance, 1, interval, &progress, &prepare_directories),
        )?
    };
    text.iter().try_for_each(|text| output::write(path, |out| out.write_all(text.as_bytes())))?;
    for file in &results {
        output::prepare_directories(&file.path)?;
        output::write(&file.path, |out| report::json::write(out, &document))?;
    }
    // The process is about to end, and freeing a large recording piece by piece would hold that up.
    std::mem::forget(recording);
    terminal::print(|out| learn::summary::write(out, &document)).map(|()| document.exit_code)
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
