//! The arguments that locate the ledger and the latest run document.

use std::path::PathBuf;

use crate::error::Result;
use crate::ledger::Ledger;
use crate::output::{self, OutputFile};

#[derive(clap::Args)]
#[command(next_help_heading = "Ledger")]
pub struct LedgerArguments {
    /// The directory of ledger.db and latest.json
    #[arg(long, value_name = "DIR", default_value = ".veridor")]
    pub output_dir: PathBuf,
    /// The ledger, if not OUTPUT_DIR/ledger.db [env: VERIDOR_LEDGER]
    #[arg(long, value_name = "PATH")]
    ledger: Option<PathBuf>,
}

impl LedgerArguments {
    pub fn ledger(&self) -> PathBuf {
        let from_environment = || std::env::var_os("VERIDOR_LEDGER").filter(|path| !path.is_empty()).map(PathBuf::from);
        self.ledger.clone().or_else(from_environment).unwrap_or_else(|| self.output_dir.join("ledger.db"))
    }

    pub fn ledger_files(&self) -> Vec<OutputFile> {
        OutputFile::each("the ledger", crate::ledger::files_of(&self.ledger())).collect()
    }

    pub fn prepare_directories(&self, written: &[OutputFile]) -> Result<()> {
        output::create_output_dir(&self.output_dir)?;
        written
            .iter()
            .map(|file| &file.path)
            .chain([&self.ledger()])
            .try_for_each(|path| output::prepare_directories(path))
    }

    pub fn latest(&self) -> PathBuf {
        self.output_dir.join("latest.json")
    }

    pub fn open(&self) -> Result<Ledger> {
        Ledger::open(&self.ledger())
    }
}
