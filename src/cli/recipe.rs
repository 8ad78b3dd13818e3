use std::path::PathBuf;

use super::terminal;
use crate::error::{Error, Result};
use crate::exit::Exit;
use crate::output;
use crate::text::printable;
use crate::triage::recipe::FILE_NAME;
use crate::triage::starter_recipe;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a commented veridor.triage.yaml, with a build guessed from the project's files
    #[command(after_help = "Example:\n  veridor recipe init --repo ./libfoo")]
    Init {
        /// The project's working tree
        #[arg(long, value_name = "DIR", default_value = ".")]
        repo: PathBuf,
        /// The file to write [default: veridor.triage.yaml in it]
        #[arg(long, short, value_name = "PATH")]
        output: Option<PathBuf>,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
    },
}

pub fn main(Command::Init { repo, output, force }: Command) -> Result<Exit> {
    if !repo.is_dir() {
        return Err(Error::new(
            format!("{} is not a directory", repo.display()),
            "point --repo at the project's working tree",
        ));
    }
    let path = output.unwrap_or_else(|| repo.join(FILE_NAME));
    output::reject_existing(&path, force)?;
    let (recipe, guess) = starter_recipe::recipe(&repo);
    output::prepare_directories(&path)?;
    output::write(&path, |out| out.write_all(recipe.as_bytes()))?;
    let build = guess.map_or("is only an example".to_owned(), |kind| format!("is a guess for {kind}"));
    terminal::print(|out| {
        writeln!(
            out,
            "Wrote {}. Its `build` {build}: correct it, then run `veridor doctor`.",
            printable(&path.to_string_lossy())
        )
    })?;
    Ok(Exit::Passed)
}
