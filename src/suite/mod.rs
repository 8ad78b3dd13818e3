//! From a file to a validated, typed declaration and, apart from it, its secrets.

mod address;
mod config_path;
pub mod credential;
mod declaration;
mod expand;
pub mod file;
mod json_template;
mod known_secrets;
mod marker;
mod marker_rights;
mod ranks;
mod scalars;
mod schema;
mod secret;
mod secret_extractor;
mod secret_text;
mod selection;
mod template;
mod url;
mod validate;
mod write;

use std::path::PathBuf;

use indexmap::IndexMap;

pub use address::{Overrides, WrittenAddress};
pub use config_path::ConfigPath;
pub use declaration::{
    AnswerRule, Capture, Captures, Check, ClientCert, CredentialShape, Declaration, Established, Expectation,
    FABRICATED, Fields, Grant, Identity, InjectionPlace, JsonTest, Login, Marker, Matrix, OAuth2, OwnProbe,
    PLACEHOLDER, Payload, Request, Sequence, Session, Specimen, Step, StepRole, Target, Token, TokenSource, Waiver,
    is_reading_method, is_success,
};
pub use json_template::{Leaf, try_map_json, with_variables_renamed};
pub use known_secrets::KnownSecrets;
pub use marker::new_marker;
pub use marker_rights::MarkerRights;
pub use ranks::Ranks;
pub use schema::schema;
pub use secret::{Secret, Values};
pub use secret_extractor::reference_name;
pub use selection::{Planned, Selection, Unit};
pub use template::{CAPTURE_PREFIX, MARKER_PREFIX, Part, Template, is_variable_name};
pub use url::{BaseUrl, IN_A_COMPONENT, in_a_path, is_loopback, is_sendable_path};

use crate::error::Result;
use crate::fs::{self, MIB};
use crate::syntax::{self, Format};
use crate::text::Name;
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

impl Suite {
    pub fn base_url_for(&self, request: &Request, identity: Option<&Identity>) -> &BaseUrl {
        request.origin_for(identity).map_or(&self.base_url, |origin| &self.origins[origin])
    }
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
        let file = file::File { allows_one_identity: true, ..syntax::parse(&mut text, Format::Json)? };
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
    let mut text = fs::read_file(&config_path.path, MAX_FILE_BYTES)?;
    let environment = |name: &str| std::env::var(name).ok();
    let mut read_knowing = |discovered: &[Secret]| {
        let file = syntax::parse(&mut text, Format::of(&config_path.path))?;
        validate::validate(file, config_path, overrides, sends, SecretExtractor::new(&environment, &text, discovered))
    };
    // A secret may stand under its own name only late in the file, after an id or a path that repeats it.
    let first = read_knowing(&[]);
    let validated =
        first.and_then(|first| if first.repeats_a_secret() { read_knowing(&first.discovered) } else { Ok(first) });
    validated.map_err(|error| syntax::pointing_at(error, &config_path.path, &text))
}
