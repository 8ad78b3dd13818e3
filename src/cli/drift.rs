use super::args::LedgerArguments;
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::history::drift::{self, DriftFlags, DriftGate, DriftRequest, FailOnDrift};
use crate::history::{Selector, TimeSpec};
use crate::ledger::Verb;
use crate::report;
use crate::report::rows::Format;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  veridor drift --since 7d\n  veridor drift --since branch:main --fail-on-drift opened"
)]
pub struct Arguments {
    /// The start: 7d, a date, an RFC 3339 time, a run id, latest~N, git:COMMIT or branch:NAME
    #[arg(long, value_name = "WHEN")]
    since: String,
    /// The end, in the same forms [default: now]
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// Only this suite
    #[arg(long)]
    suite: Option<String>,
    /// Only this environment
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    /// This branch [default: that of the newest run]
    #[arg(long)]
    branch: Option<String>,
    /// Which changes exit 1 (without a value: opened); what could not be compared then exits 3
    #[arg(long, value_name = "WHICH", num_args = 0..=1, default_missing_value = "opened", default_value = "none", ignore_case = true)]
    fail_on_drift: FailOnDrift,
    /// Pass although a cell that matters could not be compared
    #[arg(long, conflicts_with = "require_complete")]
    allow_unmeasured: bool,
    /// Exit 3 if any cell is blind
    #[arg(long)]
    require_complete: bool,
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    location: LedgerArguments,
}

pub fn main(arguments: Arguments) -> Result<Exit> {
    let ledger = arguments.location.open()?;
    let histories = Selector {
        suite: arguments.suite,
        environment: arguments.env,
        branch: arguments.branch,
        ..Selector::default()
    };
    let request = DriftRequest {
        since: TimeSpec::parse(&arguments.since),
        until: arguments.until.as_deref().map(TimeSpec::parse),
        among: histories.filter(&ledger, Verb::PROBING)?,
    };
    let drift = drift::drift(&ledger, &request)?;
    let Arguments { fail_on_drift, allow_unmeasured, require_complete, .. } = arguments;
    let gate = DriftGate::decide(&drift, DriftFlags { fail_on_drift, allow_unmeasured, require_complete });
    if matches!(arguments.format, Format::Csv | Format::Jsonl) {
        report::drift::caveats(&drift, &gate).iter().for_each(|caveat| terminal::notice(caveat));
    }
    terminal::print_as(arguments.format, |out| report::drift::write(out, &drift, &gate, arguments.format))?;
    Ok(gate.exit_code)
}
