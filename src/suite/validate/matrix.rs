//! Validates the `matrix` block.

use indexmap::IndexMap;
use serde_json::Value;

use crate::api::{Location, Parameter, Piece, pieces};
use crate::suite::credential::is_credential_like;
use crate::suite::declaration::{Identities, Matrix, PLACEHOLDER, Parameters, Specimen};
use crate::suite::file::{self, Text};
use crate::suite::json_template::{Leaf, json_leaves};
use crate::suite::scalars;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::{CAPTURE_PREFIX, TemplateScope};
use crate::suite::url::{encode_path_segment, is_sendable_path};
use crate::syntax::{ConfigError, ConfigResult, Entries, Spanned, quoted};
use crate::text::Name;

pub fn matrix(
    written: &file::Matrix,
    identities: &Identities,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Matrix> {
    extractor.scope = TemplateScope { allows_caller: true, ..TemplateScope::default() };
    written.marker_owner.iter().try_for_each(|owner| scalars::declared(owner, "identity", identities).map(drop))?;
    let routes = written.specimens.0.iter().map(|(route, _)| route);
    if let Some(text) = routes.chain(&written.ignore).find(|text| extractor.holds_a_known_secret(text)) {
        return Err(ConfigError::new(
            text.at,
            "this path holds a marker or a credential",
            "write it as the description does, with `{name}`",
        ));
    }
    let specimens_of_route = |(route, listed): &(Text, Vec<Spanned<file::Specimen>>)| {
        Ok((route.trim().to_owned(), specimens(listed, identities, extractor)?))
    };
    let peer_group = |(group, members): &(Text, Vec<Text>)| {
        if members.len() < 2 {
            return Err(ConfigError::new(
                group.at,
                "a peer group of fewer than two compares nothing",
                "add an identity",
            ));
        }
        Ok((scalars::name(group, "the group's name")?, distinct_identities(members, identities)?))
    };
    let pattern =
        |text: &Text| text.parse().map_err(|remedy| ConfigError::new(text.at, "this is not `METHOD /prefix`", remedy));
    Ok(Matrix {
        specimens: written.specimens.0.iter().map(specimens_of_route).collect::<ConfigResult<_>>()?,
        values: parameters(&written.values, identities, extractor)?,
        peer_groups: written.peer_groups.0.iter().map(peer_group).collect::<ConfigResult<_>>()?,
        privilege_order: distinct_identities(&written.privilege_order, identities)?,
        unauthenticated: written.unauthenticated.as_ref().map(|name| anonymous(name, identities)).transpose()?,
        ignore: written.ignore.iter().map(pattern).collect::<ConfigResult<_>>()?,
        bodies: bodies(&written.bodies)?,
    })
}

/// Fills each `{name}` in a check's path and headers from `matrix.values`. Where that has no value, a placeholder goes
/// into a generated check, and wherever nothing else would notice the gap.
pub fn fill_path(check: &mut file::Check, written: &file::Matrix) {
    let value_for = |parameter: Parameter<'_>, needs_one: bool| {
        let named = |is_it: &dyn Fn(&str) -> bool| written.values.0.iter().find(|(key, _)| is_it(parameter_name(key)));
        let value = named(&|name| name == parameter.name).or_else(|| named(&|name| parameter.is_named(name)));
        let value = value.map(|(_, value)| value.trim()).or(needs_one.then_some(PLACEHOLDER))?;
        Some(Matrix::spelled(value, parameter.location))
    };
    let (is_generated, request) = (check.generated_by.is_some(), &mut check.request.value);
    if let Some(path) = &mut request.path {
        path.value = filled(path, |parameter| {
            let value = value_for(parameter, is_generated || parameter.name != parameter.written)?;
            check.object_ids.push(value.clone());
            Some(value)
        });
    }
    for (header, text) in &mut request.headers.0 {
        let is_cookie = header.trim().eq_ignore_ascii_case("cookie");
        // Braces are common in a header's own text, so only one that repeats its name is known to be a parameter.
        text.value = filled(text, |Parameter { written: name, .. }| {
            let parameter = Parameter::new(name, if is_cookie { Location::Cookie } else { Location::Header });
            value_for(parameter, parameter.is_named(header.trim()) || text.contains(&format!("{name}={{{name}}}")))
        });
    }
}

/// Replaces each `{name}` for which there is a value. Neither `${NAME}` nor `{caller.NAME}` is one.
fn filled(text: &str, mut value_for: impl FnMut(Parameter<'_>) -> Option<String>) -> String {
    let mut filled = String::new();
    for piece in pieces(text) {
        match piece {
            Piece::Literal(text) => filled.push_str(text),
            Piece::Parameter(parameter) => {
                let is_reference = filled.ends_with('$') || parameter.written.starts_with("caller.");
                let value = if is_reference { None } else { value_for(parameter) };
                filled.push_str(&value.unwrap_or_else(|| format!("{{{}}}", parameter.written)));
            }
        }
    }
    filled
}

fn parameter_name(key: &str) -> &str {
    key.trim().trim_matches(['{', '}'])
}

/// Only `learn` sends these, so their variables are not looked up, and no other command demands them.
fn bodies(written: &Entries<Spanned<Value>>) -> ConfigResult<IndexMap<String, Value>> {
    let body = |(operation, body): &(Text, Spanned<Value>)| {
        for text in json_leaves(body).into_iter().filter_map(Leaf::template) {
            if scalars::template(text, body.at)?.variables().any(|name| name.starts_with(CAPTURE_PREFIX)) {
                let remedy = "use ${NAME} from the environment, ${marker}, ${unique} or ${uuid}";
                return Err(ConfigError::new(body.at, "this body is in no sequence, so it has no captures", remedy));
            }
        }
        Ok((scalars::operation(operation)?, body.value.clone()))
    };
    written.0.iter().map(body).collect()
}

fn specimens(
    written: &[Spanned<file::Specimen>],
    identities: &Identities,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Vec<Specimen>> {
    let mut specimens = IndexMap::new();
    for (position, specimen) in (1..).zip(written) {
        let label = specimen.label.clone().unwrap_or(Spanned::new(specimen.at, format!("{position}")));
        let name: Name = extractor.mask(&scalars::name(&label, "the label")?).into();
        if specimens.insert(name, parameters(&specimen.values, identities, extractor)?).is_some() {
            return Err(ConfigError::new(
                label.at,
                format!("two specimens of this route are labelled {}", quoted(&label)),
                "give each its own label: history is kept under it",
            ));
        }
    }
    Ok(specimens.into_iter().map(|(label, values)| Specimen { label, values }).collect())
}

fn parameters(
    written: &Entries<Text>,
    identities: &Identities,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Parameters> {
    let parameter = |(name, value): &(Text, Text)| {
        let (name, text) = (parameter_name(name), value.trim());
        if text.contains(PLACEHOLDER) {
            return Ok((name.to_owned(), None));
        }
        let secret_name = SecretName { owner: "matrix", what: name, at: value.at };
        let template = extractor.field(text, is_credential_like(name), secret_name)?;
        if text.is_empty()
            || !is_sendable_path(&format!("/{}", encode_path_segment(extractor.values().fill(&template).expose())))
        {
            return Err(ConfigError::new(
                value.at,
                "this value is empty, too long or has a dot segment, so another route would be reached",
                "write the value, or remove the key to skip the routes that need it",
            ));
        }
        for (caller, identity) in identities {
            super::request::reject_missing_caller_values(template.parts(), caller, identity, value.at)?;
        }
        Ok((name.to_owned(), Some(template)))
    };
    written.0.iter().map(parameter).collect()
}

fn distinct_identities(written: &[Text], identities: &Identities) -> ConfigResult<Vec<Name>> {
    let mut names = Vec::new();
    for text in written {
        let (name, _) = scalars::declared(text, "identity", identities)?;
        if names.contains(name) {
            return Err(ConfigError::new(text.at, format!("{} is listed twice", quoted(name)), "keep one of the two"));
        }
        names.push(name.clone());
    }
    Ok(names)
}

fn anonymous(written: &Text, identities: &Identities) -> ConfigResult<Name> {
    match scalars::declared(written, "identity", identities)? {
        (name, identity) if identity.has_credentials() => Err(ConfigError::new(
            written.at,
            format!("{} has credentials, so it is not the unauthenticated caller", quoted(name)),
            "name an identity with `headers: {}`; if its headers are no credentials, give it `credential_headers: []`",
        )),
        (name, _) => Ok(name.clone()),
    }
}
