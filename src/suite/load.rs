//! Loads a suite from its file, or from the document that embeds it.

use std::path::PathBuf;

use indexmap::IndexMap;

use super::config_path::ConfigPath;
use super::declaration::{Declaration, Identity, Login, Request};
use super::file::File;
use super::known_secrets::KnownSecrets;
use super::overrides::{Overrides, WrittenAddress};
use super::secret::{Secret, Values};
use super::secret_extractor::{Environment, SecretExtractor};
use super::url::BaseUrl;
use super::validate::{Validated, validate};
use crate::error::Result;
use crate::fs::{self, MIB};
use crate::syntax::{self, Format};
use crate::text::Name;

const MAX_FILE_BYTES: u64 = 32 * MIB;

pub struct Suite {
    pub name: String,
    pub base_url: BaseUrl,
    pub environment: String,
    pub written_address: WrittenAddress,
    pub declaration: Declaration,
    pub values: Values,
    pub secrets: KnownSecrets,
    pub origins: IndexMap<Name, BaseUrl>,
    /// The directory of the configuration file.
    pub directory: PathBuf,
    pub env_files: Vec<PathBuf>,
}

impl Suite {
    pub fn base_url_for(&self, request: &Request, identity: Option<&Identity>) -> &BaseUrl {
        request.origin_for(identity).map_or(&self.base_url, |origin| &self.origins[origin])
    }

    pub fn base_urls(&self) -> impl Iterator<Item = &BaseUrl> {
        self.origins.values().chain([&self.base_url])
    }

    /// Returns the URLs of the identity providers that the identity's login names.
    pub fn providers_of(&self, identity: &Identity) -> impl Iterator<Item = url::Url> {
        let providers = identity.login.iter().flat_map(Login::providers);
        providers.filter_map(|url| self.values.fill(url).expose().parse().ok())
    }

    /// Returns every file that was read for the suite, apart from the configuration.
    pub fn files_read(&self) -> impl Iterator<Item = PathBuf> {
        let local = self.declaration.local_files().map(|path| PathBuf::from(self.values.fill(path).expose()));
        let uploaded = self.values.files.keys().map(|path| self.directory.join(path));
        local.chain(uploaded).chain(self.env_files.iter().cloned())
    }
}

/// A suite for the commands that send nothing. They need no credentials, so any variable may be unset.
pub struct OfflineSuite {
    pub name: String,
    pub base_url: Option<BaseUrl>,
    /// An origin whose URL uses an unset variable is left out.
    pub origins: IndexMap<Name, BaseUrl>,
    pub declaration: Declaration,
    pub values: Values,
}

pub fn load(config_path: &ConfigPath, overrides: &Overrides) -> Result<Suite> {
    Ok(suite(read(config_path, overrides, true)?, config_path, overrides))
}

pub fn load_offline(config_path: &ConfigPath, overrides: &Overrides) -> Result<OfflineSuite> {
    let Validated { name, declaration, values, address, origins, .. } = read(config_path, overrides, false)?;
    Ok(OfflineSuite { name, base_url: address.map(|(base_url, _)| base_url), origins, declaration, values })
}

/// A suite that is embedded in another file, such as a capsule. It sees only the variables that `environment` gives.
pub struct EmbeddedSuite<'e> {
    pub json: String,
    pub config_path: &'e ConfigPath,
    pub overrides: &'e Overrides,
    pub environment: Environment<'e>,
}

impl EmbeddedSuite<'_> {
    /// Validates the suite without touching any file that it names.
    pub fn declaration(&self) -> Result<Declaration> {
        Ok(self.read(false)?.declaration)
    }

    pub fn suite(&self) -> Result<Suite> {
        Ok(suite(self.read(true)?, self.config_path, self.overrides))
    }

    fn read(&self, sends: bool) -> Result<Validated> {
        let mut text = self.json.clone();
        let file = File { allows_one_identity: true, ..syntax::parse(&mut text, Format::Json)? };
        Ok(validate(file, self.config_path, self.overrides, sends, SecretExtractor::new(self.environment, &text, &[]))?)
    }
}

fn suite(validated: Validated, config_path: &ConfigPath, overrides: &Overrides) -> Suite {
    let Validated { name, declaration, values, mut known, discovered, origins, address, written_address } = validated;
    let (base_url, environment) = address.expect("only an unset name leaves the address unknown");
    discovered.into_iter().for_each(|secret| known.add(secret, None));
    Suite {
        name,
        base_url,
        environment: known.mask(&environment),
        written_address,
        declaration,
        values,
        secrets: known,
        origins,
        directory: config_path.directory.clone(),
        env_files: overrides.variables.files.clone(),
    }
}

fn read(config_path: &ConfigPath, overrides: &Overrides, sends: bool) -> Result<Validated> {
    let mut text = fs::read_file(&config_path.path, MAX_FILE_BYTES)?;
    let environment = |name: &str| overrides.variables.get(name);
    let mut read_pass = |discovered: &[Secret]| {
        let file = syntax::parse(&mut text, Format::of(&config_path.path))?;
        validate(file, config_path, overrides, sends, SecretExtractor::new(&environment, &text, discovered))
    };
    // An id or a path may repeat a secret that is recognised only later in the file. A second pass then masks it.
    let first = read_pass(&[]);
    let validated =
        first.and_then(|first| if first.repeats_a_secret() { read_pass(&first.discovered) } else { Ok(first) });
    validated.map_err(|error| syntax::with_excerpt(error, &config_path.path, &text))
}
