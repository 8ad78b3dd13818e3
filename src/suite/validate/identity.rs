//! Validates the identities, with their values and their own probes.

use indexmap::IndexSet;
use serde_json::Value;

use super::context::FileContext;
use super::credentials::{identity_with_credentials, shape};
use super::echo::{Echo, SoughtMarker};
use super::{markers, payload, request};
use crate::suite::declaration::{CredentialShape, FABRICATED, Identities, Identity, OwnProbe, Request};
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::{Template, TemplateScope};
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Entries, Spanned, quoted};
use crate::text::Name;

pub fn identities(
    written: &Entries<file::Identity>,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Identities> {
    let mut identities = Identities::default();
    let mut shapes = IndexSet::new();
    let mut marker_positions = Vec::new();
    for (key, body) in &written.0 {
        let name = scalars::name(key, "an identity's name")?;
        if &*name == FABRICATED || identities.contains_key(&name) {
            return Err(ConfigError::new(
                key.at,
                format!("the name {} is taken", quoted(&name)),
                "rename this identity",
            ));
        }
        let mut identity = identity_with_credentials(&name, key.at, body, context, extractor)?;
        identity.shape = shape(&identity, extractor).map(|shape| CredentialShape(shapes.insert_full(shape).0));
        reject_misplaced_revocation(&name, &identity, body)?;
        identity.markers = markers::markers(&name, body, &mut marker_positions, extractor)?;
        identities.insert(name, identity);
    }
    markers::reject_overlapping_markers(&identities, &marker_positions, extractor)?;

    // This is a second loop because text can be checked for repeated secrets only once all of them are known.
    for (index, (_, body)) in written.0.iter().enumerate() {
        let (name, identity) = identities.get_index_mut(index).expect("one for each entry");
        let name = name.clone();
        conceal_headers_and_values(&name, identity, body, extractor)?;
        extractor.scope = TemplateScope { allows_caller: true, ..TemplateScope::default() };
        let mut probe = |kind, written| own_probe(kind, written, &name, &identities, context, extractor);
        let probes =
            (probe(OwnProbe::MarkerProbe, &body.marker_probe)?, probe(OwnProbe::LivenessProbe, &body.liveness_probe)?);
        extractor.scope = TemplateScope::default();
        let identity = &mut identities[index];
        (identity.marker_probe, identity.liveness_probe) = probes;
        for request in identity.requests() {
            request::reject_missing_caller_values(request.parts(), &name, identity, identity.at)?;
        }
    }
    Ok(identities)
}

fn reject_misplaced_revocation(name: &Name, identity: &Identity, written: &file::Identity) -> ConfigResult<()> {
    let own_probe = written.liveness_probe.as_ref().or(written.marker_probe.as_ref());
    match own_probe {
        _ if !identity.revoked => Ok(()),
        Some(probe) => Err(ConfigError::new(
            probe.at,
            format!("`{name}` is revoked, so no request of its own can be served"),
            "remove this probe, or `revoked`",
        )),
        None if identity.has_credentials() => Ok(()),
        None => Err(ConfigError::new(
            identity.at,
            format!("`{name}` is revoked, but has no credentials"),
            "give it the credential that must no longer work",
        )),
    }
}

fn conceal_headers_and_values(
    owner: &str,
    identity: &mut Identity,
    written: &file::Identity,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<()> {
    for (what, value) in &mut identity.headers {
        *value = extractor.conceal_recognised(std::mem::take(value), SecretName { owner, what, at: identity.at });
    }
    scalars::check_values(&written.values)?;
    for (what, value) in &written.values.0 {
        identity
            .values
            .insert(what.trim().to_owned(), payload::json(value, SecretName { owner, what, at: value.at }, extractor)?);
    }
    Ok(())
}

/// Conceals each of an identity's `values` that some request uses where a secret belongs, whatever its name. This must
/// run after all requests are validated.
pub fn conceal_values_by_use(identities: &mut Identities, extractor: &mut SecretExtractor<'_>) {
    for (owner, identity) in identities {
        for (what, value) in &mut identity.values {
            let secret_name = SecretName { owner, what, at: identity.at };
            let concealed = match &*value {
                _ if !extractor.is_secret_caller_value(what) => continue,
                Value::Number(number) => extractor.conceal_number(number, secret_name),
                text => extractor
                    .conceal(&Template::parse(text.as_str().unwrap_or_default()).unwrap_or_default(), secret_name),
            };
            *value = concealed.as_written().into();
        }
    }
}

pub fn plain_headers(identity: &Identity) -> impl Iterator<Item = &Template> + Clone {
    identity.headers.iter().filter(|(name, _)| !identity.is_credential_header(name)).map(|(_, value)| value)
}

fn own_probe(
    kind: OwnProbe,
    written: &Option<Spanned<file::Request>>,
    owner: &Name,
    identities: &Identities,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Option<Request>> {
    let Some(written) = written else { return Ok(None) };
    let identity = &identities[owner];
    if kind == OwnProbe::MarkerProbe && identity.markers.iter().all(|marker| marker.auto) {
        return Err(ConfigError::new(
            written.at,
            format!("`{owner}` has a `marker_probe` but no marker that is planted already"),
            "give it a `marker`, or make this its `liveness_probe`",
        ));
    }
    request::reject_credentials(written, identities, extractor.values())?;
    let request = request::request(written, owner, context, extractor)?;
    let sought = identity.markers.iter().filter(|_| kind == OwnProbe::MarkerProbe);
    let sought = Vec::from_iter(sought.map(|marker| SoughtMarker::new(marker, extractor)));
    Echo::of(&request, written.at).reject(plain_headers(identity), sought.iter(), extractor.values())?;
    if !written.each.is_empty() {
        return Err(ConfigError::new(written.at, format!("a `{kind}` tests no rows"), "move `each` to a check"));
    }
    if !request.is_read() {
        return Err(ConfigError::new(
            written.at,
            format!("a `{kind}` is sent more than once, so it must be a read"),
            "use a GET, or add `safe: true` if this request changes nothing",
        ));
    }
    Ok(Some(request))
}
