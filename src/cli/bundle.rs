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
    let verification = bundle::verify(&directory)?;
    let summary = match verification.mismatches.len() {
        0 => format!(
            "{} match the manifest, whose own SHA-256 is {}",
            counted(verification.files, "file"),
            verification.manifest_digest
        ),
        count => format!("the bundle is not as it was written, in {}", counted(count, "file")),
    };
    terminal::print(|out| {
        let terminal = &mut Terminal(out);
        verification
            .mismatches
            .iter()
            .take(MAX_LISTED_FILES)
            .try_for_each(|(mismatch, file)| terminal.field(mismatch, file))?;
        terminal.outcome(verification.exit(), summary)
    })?;
    Ok(verification.exit())
}
