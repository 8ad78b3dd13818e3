use std::path::{Path, PathBuf};

use super::args::{OpenApiArguments, description_files};
use super::terminal;
use crate::api::Pattern;
use crate::error::Result;
use crate::exit::Exit;
use crate::generate::{GeneratedSuite, NextSteps, Purpose, Starter, accounts_starter, write_steps_to_learn};
use crate::output::{self, OutputFile};
use crate::suite::BaseUrl;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  veridor init\n  veridor init --openapi openapi.yaml --for drift\n  veridor init --openapi openapi.yaml --include /invoices"
)]
pub struct Arguments {
    /// The API's description: Swagger 2.0 or OpenAPI 3.x, as JSON or YAML. Without one, the starter has only the target
    /// and the accounts, for `veridor learn`
    #[arg(long, value_name = "PATH")]
    openapi: Option<PathBuf>,
    #[command(flatten)]
    description: OpenApiArguments,
    /// What the starter is for
    #[arg(long = "for", value_name = "WHAT", default_value = "run", ignore_case = true, requires = "openapi")]
    purpose: Purpose,
    /// The file to write: JSON if it is named so, else commented YAML
    #[arg(long, short, value_name = "PATH", default_value = "veridor.yaml")]
    output: PathBuf,
    /// The target [default: read from BASE_URL on each run]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Only the operations that match "METHOD /prefix"; repeatable
    #[arg(long, value_name = "PATTERN", requires = "openapi")]
    include: Vec<Pattern>,
    /// Guess checks for writes too, which `run` will then send
    #[arg(long, requires = "openapi")]
    include_writes: bool,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let base_url = arguments.base_url.as_deref().map(BaseUrl::parse).transpose()?;
    match &arguments.openapi {
        Some(openapi) => from_description(arguments, openapi, base_url.as_ref())?,
        None => accounts_only(arguments, base_url.as_ref())?,
    }
    Ok(Exit::Passed)
}

fn accounts_only(arguments: &Arguments, base_url: Option<&BaseUrl>) -> Result<()> {
    let mut generated = accounts_starter(base_url);
    write(arguments, &generated, &[])?;
    terminal::print(|out| write_steps_to_learn(out, &arguments.output, &generated.variables()))
}

fn from_description(arguments: &Arguments, openapi: &Path, base_url: Option<&BaseUrl>) -> Result<()> {
    let Arguments { output: path, purpose, .. } = arguments;
    let api = arguments.description.read(openapi, base_url)?;
    let starter = Starter {
        api: &api,
        purpose: *purpose,
        base_url,
        include: &arguments.include,
        with_writes: arguments.include_writes,
    };
    let mut generated = starter.generate()?;
    write(arguments, &generated, &description_files(&api).collect::<Vec<_>>())?;

    starter.notices().iter().for_each(|notice| terminal::notice(notice));
    let mut description_flags = vec!["--openapi".to_owned(), openapi.display().to_string()];
    description_flags.extend(arguments.description.flags());
    let (checks, variables) = (generated.check_count(), generated.variables());
    terminal::print(|out| NextSteps { checks, variables, purpose: *purpose, path, description_flags }.write(out))
}

fn write(arguments: &Arguments, generated: &GeneratedSuite, inputs: &[OutputFile]) -> Result<()> {
    let path = &arguments.output;
    output::reject_overwrites(&OutputFile::each("--output", [path]).collect::<Vec<_>>(), inputs)?;
    output::reject_existing(path, arguments.force)?;
    output::prepare_directories(path)?;
    output::write(path, |out| generated.write(out, path))
}
