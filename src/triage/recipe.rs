//! The maintainer's project and its recipe, which says how it is built, what may run, and what is in scope. A report
//! can never supply a recipe.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::fetch_environment;
use super::policy::Policy;
use super::repository::Repository;
use super::sandbox::{self, Limits, Sandbox, SandboxKind};
use super::untrusted_dir::inner_path;
use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::suite::{KnownSecrets, Secret, Template};
use crate::syntax::{ConfigError, ConfigResult, NonNull, Spanned};

pub const FILE_NAME: &str = "veridor.triage.yaml";
/// Shorter values, such as an object's id, would mask half of every log.
const MIN_MASKED_LENGTH: usize = 6;

/// Everything that the maintainer supplies for a triage. Nothing in it comes from a report.
pub struct Project {
    pub repository: Repository,
    pub recipe: Recipe,
    pub sandbox: Sandbox,
    /// Whether to build even what the cache has.
    pub rebuilds: bool,
}

impl Project {
    pub fn open(directory: &Path, recipe: Option<&Path>, kind: SandboxKind) -> Result<Self> {
        sandbox::require_support()?;
        let repository = Repository::open(directory)?;
        let recipe = Recipe::find(recipe, &repository.root)?;
        let sandbox = Sandbox::new(kind, &recipe.toolchains, recipe.limits)?;
        Ok(Self { repository, recipe, sandbox, rebuilds: false })
    }
}

#[derive(Deserialize)]
struct File {
    build: NonNull<Vec<String>>,
    #[serde(default)]
    toolchains: Vec<Spanned<String>>,
    #[serde(default)]
    fetch: Vec<String>,
    #[serde(default)]
    fetch_variables: Vec<Spanned<String>>,
    compile: Option<String>,
    #[serde(default)]
    interpreters: Vec<String>,
    serve: Option<Spanned<Serve>>,
    property: Option<String>,
    limits: Option<Spanned<Limits>>,
    #[serde(default)]
    policy: Policy,
}

#[derive(Deserialize)]
pub struct Serve {
    pub command: String,
    pub port: u64,
    /// The environment of both the application and the capsule. The values are literal.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

pub struct Property {
    /// A shell command, or the name of the script.
    pub written: String,
    /// The text of the script. It is read from beside the recipe, since older commits may lack it.
    pub script: Option<String>,
}

pub struct Recipe {
    pub path: PathBuf,
    pub text: String,
    pub build: Vec<String>,
    pub toolchains: Vec<PathBuf>,
    pub fetch: Vec<String>,
    pub fetch_environment: Vec<(String, String)>,
    /// The shell command that makes `$VERIDOR_PROGRAM` of a reporter's `$VERIDOR_SOURCE`.
    pub compile: Option<String>,
    pub interpreters: Vec<String>,
    pub serve: Option<Serve>,
    pub property: Option<Property>,
    pub limits: Limits,
    pub policy: Policy,
}

impl Recipe {
    pub fn find(named: Option<&Path>, repository: &Path) -> Result<Self> {
        let usual = repository.join(FILE_NAME);
        if named.is_none() && !usual.exists() {
            return Err(Error::new(
                format!("there is no recipe {}, so it is not known how to build the project", usual.display()),
                "write one with `veridor recipe init`, or name one with --recipe",
            ));
        }
        let path = named.unwrap_or(&usual);
        let text = fs::read_file(path, MIB)?;
        let mut recipe = crate::syntax::read_document(path, &text, |file: File| Self::validate(file, path, &text))?;
        if let Some(property) = &mut recipe.property {
            let script = inner_path(&property.written)
                .map(|script| path.with_file_name(script))
                .filter(|script| script.is_file());
            property.script = script.map(|script| fs::read_file(&script, MIB)).transpose()?;
        }
        Ok(recipe)
    }

    fn validate(file: File, path: &Path, text: &str) -> ConfigResult<Self> {
        if let Some(limits) = file.limits.as_ref().filter(|limits| !limits.are_in_range()) {
            return Err(ConfigError::new(
                limits.at,
                "a limit is zero or huge",
                "write a number above 0 and up to ten million",
            ));
        }
        if let Some(serve) = file.serve.as_ref().filter(|serve| !(1..=65_535).contains(&serve.port)) {
            return Err(ConfigError::new(serve.at, "`port` is no port", "write the one on which `command` listens"));
        }
        file.policy.validate()?;
        Ok(Self {
            path: path.to_owned(),
            text: text.to_owned(),
            build: file.build.0,
            toolchains: file.toolchains.iter().map(toolchain).collect::<ConfigResult<_>>()?,
            fetch: file.fetch,
            fetch_environment: fetch_environment::read(&file.fetch_variables)?,
            compile: file.compile,
            interpreters: file.interpreters.iter().map(|name| name.trim().to_owned()).collect(),
            serve: file.serve.map(|serve| serve.value),
            property: file.property.map(|written| Property { written: written.trim().to_owned(), script: None }),
            limits: file.limits.map_or_else(Limits::default, |limits| limits.value),
            policy: file.policy,
        })
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.serve.iter().flat_map(|serve| &serve.variables)
    }

    /// Masks the values of `serve.variables`. They are credentials and markers, even if the application is a throwaway.
    pub fn masked(&self, text: &str) -> String {
        let mut secrets = KnownSecrets::default();
        for (name, value) in self.variables().filter(|(_, value)| value.len() >= MIN_MASKED_LENGTH) {
            secrets.add(Secret::new(value.clone()), Some(Template::variable(name)));
        }
        secrets.mask_known(text)
    }
}

fn toolchain(written: &Spanned<String>) -> ConfigResult<PathBuf> {
    const PREFIX: &str = "name the directory in which the real programs' `bin` lies, \
        such as what `pyenv prefix` or `rustc --print sysroot` prints";
    let home = std::env::home_dir().unwrap_or_default();
    let prefix = written.trim().strip_prefix("~/").map_or_else(|| written.trim().into(), |below| home.join(below));
    let real = prefix.canonicalize().unwrap_or_default();
    let cause = if !prefix.is_absolute() || !prefix.join("bin").is_dir() {
        "this toolchain is no absolute path of a directory with a `bin`"
    } else if home.canonicalize().is_ok_and(|home| home.starts_with(&real)) || real.parent().is_none() {
        "this toolchain holds your home directory, which a report's steps could then read"
    } else if real.join("shims").is_dir() || real.join("bin/rustup").exists() {
        "this toolchain holds shims, which do not work without your home directory"
    } else {
        return Ok(prefix);
    };
    Err(ConfigError::new(written.at, cause, PREFIX))
}
