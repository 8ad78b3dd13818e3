use std::path::PathBuf;

use super::args::{OpenApiArguments, SuiteArguments, description_files};
use super::terminal;
use crate::coverage::Coverage;
use crate::error::Result;
use crate::exit::Exit;
use crate::output::{self, OutputFile};
use crate::{report, suite};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  veridor coverage --openapi openapi.yaml --badge badge.json")]
pub struct Arguments {
    #[command(flatten)]
    suite: SuiteArguments,
    /// The API's description: Swagger 2.0 or OpenAPI 3.x, as JSON or YAML
    #[arg(long, value_name = "PATH")]
    openapi: PathBuf,
    #[command(flatten)]
    description: OpenApiArguments,
    #[command(flatten)]
    outputs: CoverageOutputs,
}

#[derive(clap::Args)]
pub struct CoverageOutputs {
    /// Write the coverage as JSON
    #[arg(long, value_name = "PATH", requires = "openapi")]
    coverage: Option<PathBuf>,
    /// Write a shields.io endpoint badge
    #[arg(long, value_name = "PATH", requires = "openapi")]
    badge: Option<PathBuf>,
    /// Accept a configuration that shares no route with the description
    #[arg(long, requires = "openapi")]
    allow_no_matches: bool,
}

impl CoverageOutputs {
    pub fn named(&self) -> Vec<OutputFile> {
        OutputFile::given([("--coverage", &self.coverage), ("--badge", &self.badge)])
    }

    /// An undefined coverage is written before it is rejected, so that an old badge does not stay up.
    pub fn write(&self, coverage: &Coverage) -> Result<()> {
        self.named().iter().try_for_each(|file| output::prepare_directories(&file.path))?;
        self.coverage.iter().try_for_each(|path| output::write(path, |out| report::json::write(out, coverage)))?;
        self.badge.iter().try_for_each(|path| output::write(path, |out| report::coverage::badge(out, coverage)))?;
        if self.allow_no_matches { Ok(()) } else { coverage.reject_undefined() }
    }
}

pub fn main(arguments: &Arguments) -> Result<Exit> {
    let (config_path, overrides) = arguments.suite.find(None)?;
    let offline = suite::load_offline(&config_path, &overrides)?;
    let api = arguments.description.read_for_target(
        &arguments.openapi,
        offline.base_url.as_ref(),
        &offline.declaration.target,
        &offline.origins,
    )?;
    let kept: Vec<OutputFile> =
        OutputFile::each("the configuration", [&config_path.path]).chain(description_files(&api)).collect();
    let written = arguments.outputs.named();
    output::guard(&written, &kept)?;
    let coverage = Coverage::of(&offline.declaration, &offline.values, &api.operations, offline.base_url.is_some());
    arguments.outputs.write(&coverage)?;
    terminal::print(|out| report::coverage::write(out, &coverage))?;
    Ok(coverage.requirement.exit())
}
