//! From the file as written to a declaration that is safe to send and to store.

mod answer_rule;
mod capture;
mod check;
mod credentials;
mod expectation;
mod headers;
mod identity;
mod login;
mod markers;
mod matrix;
mod path;
mod payload;
mod request;
mod resources;
mod sequence;
mod target;
mod values;
mod waiver;
mod witness;

use std::path::Path;
use std::str::FromStr;

use indexmap::IndexMap;
use serde_json::Value;

use super::declaration::Declaration;
use super::file::{File, Text};
use super::known_secrets::KnownSecrets;
use super::secret::{Secret, Values};
use super::secret_extractor::{ExtractedSecrets, SecretExtractor};
use super::template::{Part, Template};
use super::url::BaseUrl;
use super::{ConfigPath, Overrides, WrittenAddress};
use crate::syntax::{ConfigError, ConfigResult, Entries, Spanned};
use crate::text::{Name, normalised};

const MAX_IDENTITIES: usize = 1_000;
const MAX_PROBES: usize = 1_000_000;
const MAX_SECONDS: f64 = 86_400.0;

pub struct Validated {
    pub name: String,
    pub declaration: Declaration,
    pub values: Values,
    pub known: KnownSecrets,
    /// The secrets that were met outside the identities, and that earlier text may repeat.
    pub discovered: Vec<Secret>,
    pub origins: IndexMap<Name, BaseUrl>,
    /// The base URL and the environment's name. They may be unknown only when nothing is to be sent.
    pub address: Option<(BaseUrl, String)>,
    pub written_address: WrittenAddress,
}

impl Validated {
    pub fn repeats_a_secret(&self) -> bool {
        let unknown = self.discovered.iter().filter(|secret| !self.known.occur_in(secret.expose()));
        let mut late = KnownSecrets::default();
        let count = unknown.map(|secret| late.add(secret.clone(), None)).count();
        count > 0 && late.occur_in(&serde_json::to_string(&(&self.name, &self.declaration)).expect("it is plain data"))
    }
}

/// What every part of the file is read against.
struct FileContext<'s> {
    directory: &'s Path,
    origins: &'s IndexMap<Name, Option<BaseUrl>>,
    /// A command that sends nothing needs neither variables nor key files.
    sends: bool,
}

pub fn validate(
    mut file: File,
    config_path: &ConfigPath,
    overrides: &Overrides,
    sends: bool,
    mut secrets: SecretExtractor<'_>,
) -> ConfigResult<Validated> {
    check_version_and_size(&file)?;
    let origins = target::origins(&file.target, overrides, &mut secrets)?;
    let context = FileContext { directory: &config_path.directory, origins: &origins, sends };
    let mut identities = identity::identities(&file.identities, &context, &mut secrets)?;
    let address = target::address(&file.target, overrides, sends, &mut secrets)?;
    let written_address = target::written_address(&file.target, overrides);
    let target = target::target(std::mem::take(&mut file.target), &context, &mut secrets)?;
    values::conceal_secret_values(&mut file, &mut secrets)?;
    let expanded = resources::expand(&file.resources, &identities)?;

    let mut scope = check::CheckValidator::new(&identities, &target, &context);
    let sequences = file.sequences.iter().chain(&expanded.sequences);
    let sequences: Vec<_> =
        sequences.map(|sequence| scope.sequence(sequence, &mut secrets)).collect::<ConfigResult<_>>()?;
    let matrix = matrix::matrix(&file.matrix, &identities, &mut secrets)?;
    file.checks.iter_mut().for_each(|check| matrix::fill_path(check, &file.matrix));
    let checks = scope.checks(file.checks, file.is_generated, expanded.checks, &sequences, &mut secrets)?;
    secrets.scope = Default::default();
    let waivers =
        file.waivers.iter().map(|written| waiver::waiver(written, &scope, &secrets)).collect::<ConfigResult<_>>()?;
    identity::conceal_values_by_use(&mut identities, &mut secrets);
    let name = match &file.name {
        Some(written) => secrets.mask(&name(written, "the suite's name")?),
        None => config_path.default_suite_name(),
    };
    let ExtractedSecrets { values, concealed, known, discovered } = secrets.finish(context.sends)?;
    let mut declaration = Declaration {
        file: config_path.file.clone(),
        target,
        identities,
        checks,
        sequences,
        waivers,
        matrix,
        denial_statuses: matrix::denial_statuses(&file.coverage)?,
        concealed,
        aliases: IndexMap::new(),
    };
    declaration.aliases = aliases(&declaration, &values);
    let origins = origins.into_iter().filter_map(|(name, url)| Some((name, url?))).collect();
    Ok(Validated { name, declaration, values, known, discovered, origins, address, written_address })
}

fn aliases(declaration: &Declaration, values: &Values) -> IndexMap<String, String> {
    let (mut first_names, mut aliases) = (IndexMap::new(), IndexMap::new());
    let checks = declaration.checks_and_teardowns().filter(|_| declaration.concealed.len() > 1);
    for part in checks.flat_map(|check| check.request.parts()) {
        if let Part::Variable(name) = part
            && let Some(value) = values.get(name).filter(|_| declaration.concealed.contains_key(name))
        {
            let first = *first_names.entry(value.expose()).or_insert(name);
            aliases.extend((first != name).then(|| (name.to_owned(), first.to_owned())));
        }
    }
    aliases
}

fn check_version_and_size(file: &File) -> ConfigResult<()> {
    if let Some(version) = file.version.as_ref().filter(|version| !matches!(version.value, 1 | 2)) {
        return Err(ConfigError::new(
            version.at,
            format!("version {} is not one this veridor reads", version.value),
            "write `version: 1`, or upgrade veridor",
        ));
    }
    let too_many =
        |at, what| ConfigError::new(at, format!("there are more {what}"), "split the suite into several files");
    if let Some((first_too_many, _)) = file.identities.0.get(MAX_IDENTITIES) {
        return Err(too_many(first_too_many.at, "identities than the limit of 1,000"));
    }
    let in_checks = file.checks.iter().map(|check| (check.id.at, check.expect.0.len()));
    let in_sequences = file.sequences.iter().map(|sequence| (sequence.id.at, sequence.steps.len()));
    let in_resources = file.resources.0.iter().map(|(name, resource)| {
        let objects = resource.objects.as_ref().map_or(1, |objects| objects.len());
        (name.at, objects.saturating_mul(resource.operations.0.len()).saturating_mul(file.identities.0.len()))
    });
    let mut probes = 0usize;
    for (at, count) in in_checks.chain(in_sequences).chain(in_resources) {
        probes = probes.saturating_add(count);
        if probes > MAX_PROBES {
            return Err(too_many(at, "probes than the limit of 1,000,000"));
        }
    }
    Ok(())
}

fn name(written: &Text, what: &str) -> ConfigResult<Name> {
    match written.trim() {
        "" => Err(ConfigError::new(written.at, format!("{what} is empty"), "give it a name")),
        name => Ok(normalised(name)),
    }
}

/// One of the declared identities or origins.
fn declared<'d, T>(written: &Text, what: &str, known: &'d IndexMap<Name, T>) -> ConfigResult<(&'d Name, &'d T)> {
    let found = known.get_key_value(&name(written, &format!("the {what}'s name"))?);
    found.ok_or_else(|| ConfigError::unknown(written.at, what, written, known.keys().map(|name| &**name)))
}

/// A word from a closed set, in any letter case.
fn keyword<T: FromStr>(written: &Text, what: &str, words: &[&'static str]) -> ConfigResult<T> {
    let word = written.trim().to_lowercase();
    let parsed = word.parse().ok().filter(|_| words.contains(&word.as_str()));
    parsed.ok_or_else(|| ConfigError::unknown(written.at, what, written, words.iter().copied()))
}

fn statuses(written: &[Spanned<u64>]) -> ConfigResult<Vec<u16>> {
    let mut statuses = Vec::with_capacity(written.len());
    for status in written {
        let code = u16::try_from(status.value).ok().filter(|code| (100..600).contains(code));
        let code = code.ok_or_else(|| {
            ConfigError::new(status.at, "this is not an HTTP status", "write a number from 100 to 599")
        })?;
        if !statuses.contains(&code) {
            statuses.push(code);
        }
    }
    Ok(statuses)
}

fn seconds(written: &Option<Spanned<f64>>) -> ConfigResult<Option<f64>> {
    match written {
        Some(seconds) if !(seconds.value > 0.0 && seconds.value <= MAX_SECONDS) => Err(ConfigError::new(
            seconds.at,
            "this time is out of range",
            format!("write a number of seconds above 0 and at most {MAX_SECONDS}"),
        )),
        _ => Ok(written.as_ref().map(|seconds| seconds.value)),
    }
}

fn json_pointer(written: &Text) -> ConfigResult<String> {
    let pointer = written.trim();
    if pointer.is_empty() || pointer.starts_with('/') {
        return Ok(pointer.to_owned());
    }
    Err(ConfigError::new(
        written.at,
        "a JSON pointer starts with `/`",
        r#"write /errors/0/code for errors[0].code, or "" for the whole body"#,
    ))
}

/// An identity's or an object's `values`.
fn check_values(written: &Entries<Spanned<Value>>) -> ConfigResult<()> {
    let is_fit =
        |value: &Value| value.is_i64() || value.is_u64() || value.as_str().is_some_and(|text| !text.trim().is_empty());
    match written.0.iter().find(|(_, value)| !is_fit(value)) {
        Some((_, value)) => {
            Err(ConfigError::new(value.at, "a value is text or a whole number, and is not empty", "write it in quotes"))
        }
        None => Ok(()),
    }
}

/// A relative path starts at the configuration file.
fn local_file(written: &Text, context: &FileContext<'_>, secrets: &mut SecretExtractor<'_>) -> ConfigResult<Template> {
    let template = secrets.template(written.trim(), written.at)?;
    let Some(path) = secrets.resolve(&template) else {
        return Ok(template);
    };
    if context.sends && !context.directory.join(path.expose()).is_file() {
        return Err(ConfigError::new(
            written.at,
            format!("there is no file {}", crate::syntax::quoted(template.as_written())),
            "correct the path; a relative one starts at the configuration file's directory",
        ));
    }
    let mut located = Template::default();
    if Path::new(path.expose()).is_relative() {
        located.push(Part::Literal(&context.directory.join("").to_string_lossy()));
    }
    located.append(&template);
    Ok(located)
}
