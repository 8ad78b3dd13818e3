//! The arguments of every command that reads an API's description.

use std::path::Path;

use indexmap::IndexMap;

use crate::api::{self, Description, Detail, Placement};
use crate::cli::terminal;
use crate::error::Result;
use crate::output::OutputFile;
use crate::suite::{BaseUrl, Suite, Target};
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
        self.read_in(Detail::Routes, path, base_url)
    }

    /// Reads the schemas too.
    pub fn read_in_full(&self, path: &Path, suite: &Suite) -> Result<Description> {
        let api = self.read_in(Detail::Contracts, path, Some(&suite.base_url))?;
        Ok(self.with_origins(api, Some(&suite.base_url), &suite.declaration.target, &suite.origins))
    }

    fn read_in(&self, detail: Detail, path: &Path, base_url: Option<&BaseUrl>) -> Result<Description> {
        let api = api::read(path, self.placement(base_url), detail)?;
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
        Ok(self.with_origins(self.read(path, base_url)?, base_url, target, urls))
    }

    fn with_origins(
        &self,
        mut api: Description,
        base_url: Option<&BaseUrl>,
        target: &Target,
        urls: &IndexMap<Name, BaseUrl>,
    ) -> Description {
        let origins: Vec<_> = target.origins.keys().map(|name| (name, urls.get(name).map(BaseUrl::url))).collect();
        self.placement(base_url).assign_origins(&mut api.operations, &origins);
        api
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
