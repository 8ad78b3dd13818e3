use std::io::{BufWriter, Write};
use std::path::PathBuf;

use super::args::{LedgerArguments, PeriodArguments};
use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::ledger::{self, Imported, Ledger, Verification};
use crate::output::{self, OutputFile};
use crate::text::{counted, printable};
use crate::{fs, history};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check each run's hash chain, that no row is missing, and SQLite's integrity
    #[command(after_help = "Example:\n  veridor ledger verify --ledger history.db")]
    Verify(LedgerArguments),
    /// Write whole runs as JSON Lines; accepted baselines always come along
    #[command(after_help = "Example:\n  veridor ledger export --since 90d --output recent.jsonl")]
    Export {
        /// [default: standard output]
        #[arg(long, short, value_name = "PATH")]
        output: Option<PathBuf>,
        #[command(flatten)]
        period: PeriodArguments,
        #[command(flatten)]
        location: LedgerArguments,
    },
    /// Add the runs of exports or other ledgers, after verifying them; all or nothing
    #[command(after_help = "Example:\n  veridor ledger import runner-1.jsonl runner-2/ledger.db")]
    Import {
        /// An export, a ledger.db, or - for an export on standard input
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        location: LedgerArguments,
    },
}

pub fn main(command: &Command) -> Result<Exit> {
    match command {
        Command::Verify(location) => verify(location),
        Command::Export { output: path, period, location } => export(path, period, location),
        Command::Import { files, location } => import(files, location),
    }
}

fn verify(location: &LedgerArguments) -> Result<Exit> {
    let (exit, message) = match Ledger::verify(&location.ledger())? {
        Verification::Sound(tally) => (Exit::Passed, format!("ok: {tally}, each chained to the one before")),
        Verification::Damaged(fault) => (Exit::Failed, format!("damaged: {fault}")),
    };
    terminal::print(|out| writeln!(out, "{}", printable(&message)))?;
    Ok(exit)
}

fn export(path: &Option<PathBuf>, period: &PeriodArguments, location: &LedgerArguments) -> Result<Exit> {
    let ledger = location.open()?;
    let wanted = history::runs_to_export(&ledger, &period.selector())?;
    // A ledger error must also fail the write, or a partial export would replace the file.
    let mut outcome = Ok(None);
    let render = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(256 * 1024, out);
        match ledger.export(&|run_id| wanted.contains(run_id), &mut out) {
            Ok(written) => outcome = Ok(Some(written?)),
            Err(error) => {
                outcome = Err(error);
                return Err(std::io::ErrorKind::InvalidData.into());
            }
        }
        out.flush()
    };
    let (destination, kept) = (OutputFile::given([("--output", path)]), location.ledger_files());
    let written = output::write_or_print_with(&mut fs::private_options(), destination.first(), &kept, render);
    let tally = outcome?;
    written?;
    tally.inspect(|tally| terminal::notice(&format!("exported {tally}")));
    Ok(Exit::Passed)
}

fn import(files: &[PathBuf], location: &LedgerArguments) -> Result<Exit> {
    let path = location.ledger();
    let prepare_directories = || {
        let is_in_output_dir = path.parent() == Some(&location.output_dir);
        is_in_output_dir.then(|| output::create_output_dir(&location.output_dir)).transpose()?;
        output::prepare_directories(&path)
    };
    let Imported { new_runs, extended_runs, known_runs, events } = ledger::import(&path, files, prepare_directories)?;
    let extended = if extended_runs > 0 { format!(" and the rest of {extended_runs} more") } else { String::new() };
    let message = format!(
        "imported {}{extended} ({}); skipped {known_runs} already here",
        counted(new_runs, "run"),
        counted(events, "event")
    );
    terminal::print(|out| writeln!(out, "{message}"))?;
    Ok(Exit::Passed)
}
