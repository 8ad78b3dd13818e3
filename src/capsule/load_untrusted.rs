//! Loads a capsule for `veridor verify`. A capsule comes from a stranger, so it is rejected before anything is sent if
//! it could do more than send requests to its target.

use std::cell::RefCell;
use std::path::Path;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::traffic::{leaves_its_target, possible_writes, reject_excess};
use super::{Capsule, Claim, FORMAT, VERSION, variables};
use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::judge::Verdict;
use crate::suite::{
    BaseUrl, Check, ConfigPath, Declaration, EmbeddedSuite, FABRICATED, Login, Overrides, Suite, Template, is_loopback,
};
use crate::text::{self, listed, shortened};

const MAX_BYTES: u64 = MIB;
const UNTRUSTED: &str = "a capsule that `veridor capsule` wrote has none; read this one, and ask its sender";

pub struct LoadedCapsule {
    pub config_path: ConfigPath,
    pub suite: Suite,
    pub claim: Claim,
}

impl LoadedCapsule {
    /// Reads and checks a capsule. `given` and `ca_file` come from the user's command line, so they are trusted.
    pub fn read(path: &Path, given: Overrides, ca_file: Option<&Path>) -> Result<Self> {
        let load =
            || Capsule::parse(fs::read_file(path, MAX_BYTES))?.load(ConfigPath::find(Some(path))?, given, ca_file);
        load().map_err(|error: Error| {
            Error::new(format!("{}: {}", path.display(), shortened(&error.cause, 400)), shortened(&error.remedy, 1_000))
        })
    }
}

/// Returns the environment variables that a capsule needs, or an error if `verify` would reject it anyway.
pub fn variables_of(name: &str, content: &[u8]) -> Result<Vec<variables::Variable>> {
    let capsule = Capsule::parse(fs::read(content, &name, MAX_BYTES))?;
    capsule
        .check(&ConfigPath::find(Some(Path::new(name)))?)
        .map_err(|error| Error::new(shortened(&error.cause, 400), error.remedy))?;
    Ok(capsule.variables)
}

impl Capsule {
    /// Takes the result of reading the file, so that an unreadable file gets the same advice as a malformed one.
    fn parse(text: Result<String>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Kind {
            format: String,
            schema_version: u32,
        }
        const REMEDY: &str = "pass a whole file that `veridor capsule` wrote; a suite goes after --config";
        let mut text = text.map_err(|error| Error::new(error.cause, REMEDY))?;
        let _ = json_strip_comments::strip(&mut text);
        match serde_json::from_str(&text) {
            Ok(Kind { format, schema_version }) if format == FORMAT && schema_version > VERSION => {
                Err(Error::new("a newer veridor wrote this capsule", "upgrade veridor"))
            }
            Ok(Kind { format, .. }) if format == FORMAT => serde_json::from_str(&text)
                .map_err(|error| Error::new(format!("this capsule was edited: {error}"), REMEDY)),
            Err(error) if !error.is_data() => Err(Error::new(
                format!("line {} is not whole, plain JSON", error.line()),
                text::remedy_for_hidden_cause(&text, error.line()).unwrap_or(REMEDY),
            )),
            _ => Err(Error::new("this is not a capsule", REMEDY)),
        }
    }

    /// Applies the checks that do not depend on the user's flags or environment, and returns the declaration.
    pub(super) fn check(&self, config_path: &ConfigPath) -> Result<Declaration> {
        let forbidden = RefCell::new(IndexSet::new());
        let note = |name: &str| {
            forbidden.borrow_mut().extend((!variables::may_be_read(name)).then(|| name.to_owned()));
            None
        };
        let declaration = EmbeddedSuite {
            json: self.configuration(None),
            config_path,
            overrides: &Overrides::default(),
            environment: &note,
        }
        .declaration()?;
        let forbidden = listed(forbidden.take());
        let runs_or_reads =
            declaration.identities.values().any(|identity| matches!(identity.login, Some(Login::Token(_))));
        for (is_forbidden, what) in [
            (!forbidden.is_empty(), format!("reads environment variables other than VERIDOR_*: {forbidden}")),
            (
                runs_or_reads
                    || declaration.local_files().next().is_some()
                    || declaration.uploaded_files().next().is_some(),
                "reads a local file or runs a command".to_owned(),
            ),
            (leaves_its_target(&declaration), "sends to another origin than its target".to_owned()),
        ] {
            if is_forbidden {
                return Err(Error::new(format!("the capsule {what}"), UNTRUSTED));
            }
        }
        reject_excess(&declaration)?;
        let Claim { cell, verdict, .. } = &self.claim;
        let is_claimed = |check: &Check| {
            check.id == cell.subject && (check.expect.contains_key(&cell.identity) || &*cell.identity == FABRICATED)
        };
        if *verdict == Verdict::Inconclusive || !declaration.all_checks().any(is_claimed) {
            return Err(Error::new(
                "the claim is about nothing that the capsule sends",
                "ask its sender for the file as it was written",
            ));
        }
        Ok(declaration)
    }

    fn load(self, config_path: ConfigPath, given: Overrides, ca_file: Option<&Path>) -> Result<LoadedCapsule> {
        let declaration = self.check(&config_path)?;
        let base_url = given.base_url.map_or_else(|| self.own_target(&declaration), Ok)?;
        let overrides = Overrides { base_url: Some(base_url), ..given };
        let read = |name: &str| overrides.variables.get(name).filter(|_| variables::may_be_read(name));
        let unset: Vec<_> = self.variables.iter().filter(|variable| read(&variable.name).is_none()).collect();
        let suite = EmbeddedSuite {
            json: self.configuration(ca_file),
            config_path: &config_path,
            overrides: &overrides,
            environment: &read,
        }
        .suite();
        let suite = suite.map_err(|error| {
            let lines = unset.iter().map(|variable| format!("\n{}", variable.described()));
            Error { remedy: error.remedy + &lines.collect::<String>(), ..error }
        })?;
        // A login's address may be a variable, so only its value shows where the login goes.
        if leaves_its_target(&suite.declaration) {
            return Err(Error::new(
                "with these variables, the capsule logs in at another origin than its target",
                "set the login's address to a path on the target",
            ));
        }
        Ok(LoadedCapsule { config_path, suite, claim: self.claim })
    }

    /// Returns the target that the capsule names, for use without `--base-url`. A stranger chose that target, so it
    /// must be loopback and the capsule may send it no writes.
    fn own_target(&self, declaration: &Declaration) -> Result<BaseUrl> {
        const REMEDY: &str = "read the capsule, then name a target that you may test with --base-url";
        let written = self.target.get("base_url").and_then(Value::as_str).unwrap_or_default();
        let base_url = BaseUrl::parse(written).map_err(|_| Error::new("the capsule names no target", REMEDY))?;
        if !is_loopback(base_url.url()) {
            return Err(Error::new(
                format!("the capsule's own target, {}, is not loopback", base_url.as_str()),
                REMEDY,
            ));
        }
        match listed(possible_writes(declaration)) {
            none if none.is_empty() => Ok(base_url),
            writes => Err(Error::new(
                format!("the capsule would send writes to a target of its own choice: {writes}"),
                REMEDY,
            )),
        }
    }

    /// Returns the capsule as the JSON of a suite. The base URL and the environment's name are left out, because they
    /// are printed and stored, and a capsule could fill them from a secret variable.
    fn configuration(&self, ca_file: Option<&Path>) -> String {
        let mut target = self.target.clone();
        target.retain(|key, _| !matches!(&**key, "base_url" | "environment" | "<<"));
        let absolute = ca_file.map(|path| std::path::absolute(path).unwrap_or(path.to_owned()));
        target.extend(absolute.map(|path| ("ca_file".to_owned(), json!(Template::literal(&path.to_string_lossy())))));
        json!({"name": "capsule", "target": target, "identities": self.identities, "checks": self.checks, "sequences": self.sequences}).to_string()
    }
}
