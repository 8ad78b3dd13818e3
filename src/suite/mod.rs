//! From a file to a validated, typed declaration and, apart from it, its secrets.

mod config_path;
pub mod credential;
mod declaration;
mod error;
mod excerpt;
mod file;
mod known_secrets;
mod marker;
mod marker_rights;
mod parse;
mod ranks;
mod schema;
mod secret;
mod secret_extractor;
mod secret_text;
mod selection;
mod template;
mod url;
mod validate;

pub use config_path::{ConfigPath, repository_around};
pub use declaration::{
    AnswerRule, Capture, Captures, Check, ClientCert, CredentialShape, Declaration, Established, Expectation,
    FABRICATED, Fields, Grant, Identity, Injection, InjectionPlace, JsonTest, Login, Marker, Matrix, OAuth2, OwnProbe,
    PLACEHOLDER, Payload, Position, Request, Sequence, Session, Specimen, Step, StepRole, Target, Token, TokenSource,
    Waiver, is_success,
};
pub use error::{ConfigError, ConfigResult};
pub use known_secrets::KnownSecrets;
pub use marker::new_marker;
pub use marker_rights::MarkerRights;
pub use parse::{NonNull, Spanned};
pub use ranks::Ranks;
pub use schema::schema;
pub use secret::{Secret, Values};
pub use secret_extractor::reference_name;
pub use selection::{Group, Planned, Selection};
pub use template::{CAPTURE_PREFIX, MARKER_PREFIX, Part, Template, with_variables_renamed};
pub use url::{BaseUrl, IN_A_COMPONENT, in_a_path, is_loopback, is_sendable_path};

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::text::{self, MIB, Name};
use parse::Format;
use secret_extractor::SecretExtractor;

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
    /// Where the configuration file lies.
    pub directory: PathBuf,
}

/// The base URL and the environment's name as they were given, with any `${NAME}`.
pub struct WrittenAddress {
    pub base_url: Option<String>,
    pub environment: Option<String>,
}

impl Suite {
    pub fn base_url_for(&self, request: &Request, identity: Option<&Identity>) -> &BaseUrl {
        request.origin_for(identity).map_or(&self.base_url, |origin| &self.origins[origin])
    }
}

/// What the command line sets in place of the file.
#[derive(Default)]
pub struct Overrides {
    pub base_url: Option<BaseUrl>,
    pub origins: IndexMap<Name, BaseUrl>,
    pub environment: Option<String>,
}

/// A suite as the commands that send nothing see it. They need no credentials, so any value may be unset.
pub struct OfflineSuite {
    pub name: String,
    pub base_url: Option<BaseUrl>,
    /// Without those that read an unset name.
    pub origins: IndexMap<Name, BaseUrl>,
    pub declaration: Declaration,
    pub values: Values,
}

pub fn load(config_path: &ConfigPath, overrides: &Overrides) -> Result<Suite> {
    Ok(suite(read(config_path, overrides, true)?, config_path))
}

pub fn load_offline(config_path: &ConfigPath, overrides: &Overrides) -> Result<OfflineSuite> {
    let validate::Validated { name, declaration, values, address, origins, .. } = read(config_path, overrides, false)?;
    Ok(OfflineSuite { name, base_url: address.map(|(base_url, _)| base_url), origins, declaration, values })
}

/// A configuration that is a part of another file, and may read only some of the environment.
pub struct Embedded<'e> {
    pub json: String,
    pub config_path: &'e ConfigPath,
    pub overrides: &'e Overrides,
    pub environment: secret_extractor::Environment<'e>,
}

impl Embedded<'_> {
    /// It touches no file that the configuration names.
    pub fn declaration(&self) -> Result<Declaration> {
        Ok(self.read(false)?.declaration)
    }

    pub fn suite(&self) -> Result<Suite> {
        Ok(suite(self.read(true)?, self.config_path))
    }

    fn read(&self, sends: bool) -> Result<validate::Validated> {
        let mut text = self.json.clone();
        let file = file::File { is_generated: true, ..parse::parse(&mut text, Format::Json)? };
        Ok(validate::validate(
            file,
            self.config_path,
            self.overrides,
            sends,
            SecretExtractor::new(self.environment, &text, &[]),
        )?)
    }
}

fn suite(validated: validate::Validated, config_path: &ConfigPath) -> Suite {
    let validate::Validated { name, declaration, values, mut known, discovered, origins, address, written_address } =
        validated;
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
    }
}

fn read(config_path: &ConfigPath, overrides: &Overrides, sends: bool) -> Result<validate::Validated> {
    let mut text = text::read_file(&config_path.path, MAX_FILE_BYTES)?;
    let environment = |name: &str| std::env::var(name).ok();
    let mut read_knowing = |discovered: &[Secret]| {
        let file = parse::parse(&mut text, Format::of(&config_path.path))?;
        validate::validate(file, config_path, overrides, sends, SecretExtractor::new(&environment, &text, discovered))
    };
    // A secret may stand under its own name only late in the file, after an id or a path that repeats it.
    let first = read_knowing(&[]);
    let validated =
        first.and_then(|first| if first.repeats_a_secret() { read_knowing(&first.discovered) } else { Ok(first) });
    validated.map_err(|error| pointing_at(error, &config_path.path, &text))
}

/// Another kind of file, read as forgivingly as a suite and with the same errors.
pub fn read_other<F: DeserializeOwned, T>(
    path: &Path,
    text: &str,
    validate: impl FnOnce(F) -> ConfigResult<T>,
) -> Result<T> {
    parse::parse(&mut text.to_owned(), Format::of(path))
        .and_then(validate)
        .map_err(|error| pointing_at(error, path, text))
}

/// YAML that starts on some line of another document.
pub fn read_part<T: DeserializeOwned>(yaml: &str, first_line: usize) -> Result<T> {
    parse::parse(&mut ("\n".repeat(first_line.saturating_sub(1)) + yaml), Format::Yaml).map_err(|error| {
        let place = error.at.map(|at| format!("line {}: ", at.line)).unwrap_or_default();
        Error::new(place + &error.cause, error.remedy)
    })
}

fn pointing_at(error: ConfigError, path: &Path, text: &str) -> Error {
    let file = path.display().to_string();
    match error.at {
        Some(at) => Error { excerpt: excerpt::excerpt(&file, text, at), ..error.into() },
        None => Error::new(format!("{file}: {}", error.cause), error.remedy),
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::new(error.cause, error.remedy)
    }
}
