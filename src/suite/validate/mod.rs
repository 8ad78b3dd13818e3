//! Turns the file as written into a declaration that is safe to send and to store.

mod answer_rule;
mod capture;
mod check;
mod context;
mod coverage;
mod credentials;
mod each;
mod echo;
mod expectation;
mod headers;
mod identity;
mod leftovers;
mod list;
mod login;
mod markers;
mod matrix;
mod multipart;
mod path;
mod payload;
mod request;
mod sequence;
mod shared_step;
mod step_markers;
mod target;
mod values;
mod waiver;
mod witness;

use indexmap::IndexMap;

use super::declaration::{Check, Declaration, Request};
use super::expand::expand;
use super::file::File;
use super::known_secrets::KnownSecrets;
use super::scalars::name;
use super::secret::{Secret, Values};
use super::secret_extractor::{ExtractedSecrets, SecretExtractor};
use super::template::Part;
use super::url::BaseUrl;
use super::{ConfigPath, Overrides, WrittenAddress};
use crate::syntax::{ConfigError, ConfigResult};
use crate::text::Name;
use context::FileContext;

const MAX_IDENTITIES: usize = 1_000;
const MAX_PROBES: usize = 1_000_000;

pub struct Validated {
    pub name: String,
    pub declaration: Declaration,
    pub values: Values,
    pub known: KnownSecrets,
    /// The secrets that were recognised along the way. Text earlier in the file may still repeat them.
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

pub fn validate(
    mut file: File,
    config_path: &ConfigPath,
    overrides: &Overrides,
    sends: bool,
    mut extractor: SecretExtractor<'_>,
) -> ConfigResult<Validated> {
    check_version_and_size(&file)?;
    let origins = target::origins(&file.target, overrides, &mut extractor)?;
    let context = FileContext { directory: &config_path.directory, origins: &origins, sends };
    let mut identities = identity::identities(&file.identities, &context, &mut extractor)?;
    let address = target::address(&file.target, overrides, sends, &mut extractor)?;
    let written_address = target::written_address(&file.target, overrides);
    let target = target::target(std::mem::take(&mut file.target), &context, &mut extractor)?;
    values::conceal_secret_values(&mut file, &mut extractor)?;
    let expanded = expand(&file.resources, &identities)?;

    step_markers::declare(&file.sequences, &mut identities, &mut extractor)?;
    let mut validator = check::CheckValidator::new(&identities, &target, &context, &extractor);
    let sequences = file.sequences.iter().chain(&expanded.sequences);
    let sequences: Vec<_> =
        sequences.map(|sequence| validator.sequence(sequence, &mut extractor)).collect::<ConfigResult<_>>()?;
    let matrix = matrix::matrix(&file.matrix, &identities, &mut extractor)?;
    let mut listed = file.checks.unwrap_or_default();
    listed.iter_mut().for_each(|check| matrix::fill_path(check, &file.matrix));
    let checks = validator.checks(listed, file.allows_one_identity, expanded.checks, &sequences, &mut extractor)?;
    extractor.scope = Default::default();
    let waivers = file
        .waivers
        .iter()
        .map(|written| waiver::waiver(written, &validator, &extractor))
        .collect::<ConfigResult<_>>()?;
    identity::conceal_values_by_use(&mut identities, &mut extractor);
    let name = match &file.name {
        Some(written) => extractor.mask(&name(written, "the suite's name")?),
        None => config_path.default_suite_name(),
    };
    let coverage = coverage::rules(&file.coverage, &extractor)?;
    let ExtractedSecrets { values, concealed, known, discovered } = extractor.finish(context.sends)?;
    let mut declaration = Declaration {
        file: config_path.file.clone(),
        target,
        identities,
        checks,
        sequences,
        waivers,
        matrix,
        denial_statuses: coverage::denial_statuses(&file.coverage)?,
        coverage,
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
    for part in checks.flat_map(Check::requests).flat_map(Request::parts) {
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
    let in_checks = file.checks.iter().flatten().map(|check| (check.id.at, check.expect.0.len()));
    let in_sequences = file.sequences.iter().map(|sequence| {
        let senders = if sequence.owner.is_some() { file.identities.0.len() } else { 1 };
        (sequence.id.at, sequence.steps.len().saturating_mul(senders))
    });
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
