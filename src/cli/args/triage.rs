//! The flags that name a project, its recipe and its sandbox.

use std::path::PathBuf;

use crate::cli::terminal;
use crate::error::Result;
use crate::triage::Project;
use crate::triage::sandbox::SandboxKind;

#[derive(clap::Args)]
pub struct ProjectArguments {
    /// A clone of the project
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
    /// How to build it [default: veridor.triage.yaml in the clone's working tree]
    #[arg(long, value_name = "PATH")]
    pub recipe: Option<PathBuf>,
    /// Where the build and the steps run
    #[arg(long, value_name = "KIND", default_value = "bubblewrap", ignore_case = true)]
    pub sandbox: SandboxKind,
}

#[derive(clap::Args)]
pub struct BuildArguments {
    /// Fetch and build again, even if the cache has this build
    #[arg(long)]
    rebuild: bool,
}

impl ProjectArguments {
    pub fn open(&self, BuildArguments { rebuild }: &BuildArguments) -> Result<Project> {
        let project = Project::open(&self.repo, self.recipe.as_deref(), self.sandbox)?;
        if self.sandbox == SandboxKind::Local {
            terminal::notice("--sandbox local is no boundary: the steps can reach your files and the network");
        }
        Ok(Project { rebuilds: *rebuild, ..project })
    }
}
