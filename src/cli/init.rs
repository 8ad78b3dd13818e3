use std::path::PathBuf;

use super::args::{OpenApiArguments, description_files};
use super::terminal;
use crate::api::Pattern;
use crate::error::Result;
use crate::exit::Exit;
use crate::generate::{NextSteps, Purpose, Starter};
use crate::output::{self, OutputFile};
use crate::suite::BaseUrl;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  veridor init --openapi openapi.yaml --for drift\n  veridor init --openapi openapi.yaml --include /invoices"
)]
pub struct Arguments {
    /// The API's description: Swagger 2.0 or OpenAPI 3.x, as JSON or YAML
    #[arg(long, value_name = "PATH")]
    openapi: PathBuf,
    #[command(flatten)]
    description: OpenApiArguments,
    /// What the starter is for
    #[arg(long = "for", value_name = "WHAT", default_value = "run", ignore_case = true)]
    purpose: Purpose,
    /// The file to write: JSON if it is named so, else commented YAML
    #[arg(long, short, value_name = "PATH", default_value = "veridor.yaml")]
    output: PathBuf,
    /// The target [default: read from BASE_URL on each run]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Only the operations that match "METHOD /prefix"; repeatable
    #[arg(long, value_name = "PATTERN")]
    include: Vec<Pattern>,
    /// Guess checks for writes too, which `run` will then send
    #[arg(long)]
    include_writes: bool,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let Arguments { output: path, purpose, .. } = arguments;
    let base_url = arguments.base_url.as_deref().map(BaseUrl::parse).transpose()?;
    let api = arguments.description.read(&arguments.openapi, base_url.as_ref())?;
    let written: Vec<OutputFile> = OutputFile::each("--output", [path]).collect();
    output::reject_overwrites(&written, &description_files(&api).collect::<Vec<_>>())?;
    output::reject_existing(path, arguments.force)?;
    let starter = Starter {
        api: &api,
        purpose: *purpose,
        base_url: base_url.as_ref(),
        include: &arguments.include,
        with_writes: arguments.include_writes,
    };
    let mut generated = starter.generate()?;
    output::prepare_directories(path)?;
    output::write(path, |out| generated.write(out, path))?;

    starter.notices().iter().for_each(|notice| terminal::notice(notice));
    let mut description_flags = vec!["--openapi".to_owned(), arguments.openapi.display().to_string()];
    description_flags.extend(arguments.description.flags());
    let (checks, variables) = (generated.check_count(), generated.variables());
    terminal::print(|out| NextSteps { checks, variables, purpose: *purpose, path, description_flags }.write(out))?;
    Ok(Exit::Passed)
}
