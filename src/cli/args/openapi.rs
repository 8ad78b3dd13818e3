//! The arguments of every command that reads an API's description.

use std::path::Path;

use indexmap::IndexMap;

use crate::api::{self, Description, Placement};
use crate::cli::terminal;
use crate::error::Result;
use crate::output::OutputFile;
use crate::suite::{BaseUrl, Target};
use crate::text::{Name, listed};

/// The command declares `--openapi` itself, since not every one needs it.
#[derive(clap::Args)]
pub struct OpenApiArguments {
    /// The prefix of every path, in place of the description's basePath or servers
    #[arg(long, value_name = "PREFIX", requires = "openapi")]
    base_path: Option<String>,
}

impl OpenApiArguments {
    pub fn read(&self, path: &Path, base_url: Option<&BaseUrl>) -> Result<Description> {
        let api = api::read(path, self.placement(base_url))?;
        if !api.unread_entries.is_empty() {
            terminal::notice(&format!("not read as operations, though they may be: {}", listed(&api.unread_entries)));
        }
        Ok(api)
    }

    /// Like `read`, for a suite whose origins may stand for the servers of single operations. `urls` has the origins
    /// whose variables are set.
    pub fn read_for_target(
        &self,
        path: &Path,
        base_url: Option<&BaseUrl>,
        target: &Target,
        urls: &IndexMap<Name, BaseUrl>,
    ) -> Result<Description> {
        let mut api = self.read(path, base_url)?;
        let origins: Vec<_> = target.origins.keys().map(|name| (name, urls.get(name).map(BaseUrl::url))).collect();
        self.placement(base_url).assign_origins(&mut api.operations, &origins);
        Ok(api)
    }

    fn placement<'p>(&'p self, base_url: Option<&'p BaseUrl>) -> Placement<'p> {
        Placement { base_url: base_url.map(BaseUrl::url), base_path: self.base_path.as_deref() }
    }

    /// Returns these arguments as they would be typed for another command.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        self.base_path.iter().flat_map(|prefix| ["--base-path".to_owned(), prefix.clone()])
    }
}

pub fn description_files(api: &Description) -> impl Iterator<Item = OutputFile> {
    OutputFile::each("the description", &api.files)
}
