use std::path::PathBuf;

use super::terminal;
use crate::error::Result;
use crate::exit::Exit;
use crate::report::terminal::Terminal;
use crate::text::counted;
use crate::triage::bundle;

const MAX_LISTED_FILES: usize = 50;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check a bundle against its manifest: exit 1 for a changed, missing or added file
    #[command(after_help = "Example:\n  veridor bundle verify case-17")]
    Verify {
        /// What `veridor triage --bundle-out` wrote
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
}

pub fn main(Command::Verify { directory }: Command) -> Result<Exit> {
    let found = bundle::verify(&directory)?;
    let (exit, summary) = match found.mismatches.len() {
        0 => (
            Exit::Passed,
            format!(
                "{} match the manifest, whose own SHA-256 is {}",
                counted(found.files, "file"),
                found.manifest_digest
            ),
        ),
        mismatches => {
            (Exit::Failed, format!("the bundle is not as it was written, in {}", counted(mismatches, "file")))
        }
    };
    terminal::print(|out| {
        let terminal = &mut Terminal(out);
        found
            .mismatches
            .iter()
            .take(MAX_LISTED_FILES)
            .try_for_each(|(mismatch, file)| terminal.field(mismatch, file))?;
        terminal.outcome(exit, summary)
    })?;
    Ok(exit)
}
