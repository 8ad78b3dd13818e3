//! Validates a request's path, and replaces the secrets in it with references.

use percent_encoding::percent_decode_str;

use crate::suite::credential::is_credential_like;
use crate::suite::expand::placeholders;
use crate::suite::file::Text;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::secret_text::{is_secret_by_name, secrets_in};
use crate::suite::template::{Part, Template};
use crate::suite::url::{check_path, check_whole_url};
use crate::syntax::{ConfigError, ConfigResult, quoted};

pub fn path(
    written: &Text,
    is_whole_url: bool,
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Template> {
    let text = written.trim_matches(' ');
    if text.is_empty() {
        return Err(ConfigError::new(written.at, "the path is empty", "write / for the base URL itself"));
    }
    let template = extractor.template(text, written.at)?;
    let mut path = Template::default();
    if let Some(filled) = extractor.resolve(&template) {
        let check = if is_whole_url { check_whole_url } else { check_path };
        check(filled.expose()).map_err(|error| error.or_at(written.at))?;
        let starts_with_a_capture = template
            .parts()
            .next()
            .is_some_and(|part| extractor.scope.assigned.iter().any(|name| part.refers_to(name)));
        if !is_whole_url && !starts_with_a_capture && !filled.expose().starts_with('/') {
            path.push(Part::Literal("/"));
        }
    }
    let secret_name = SecretName { owner, what: "path", at: written.at };
    let (route, query) = text.split_once('?').map_or((text, None), |(route, query)| (route, Some(query)));
    if let Some(placeholder) = placeholders(route).next() {
        return Err(ConfigError::new(
            written.at,
            format!("nothing fills {} in this path", quoted(placeholder.written)),
            "write the value itself, or give it in the resource's object or, for a check, in `matrix.values`; a literal brace is %7B",
        ));
    }
    for piece in route.split_inclusive(['/', ';']) {
        // A segment may carry a credential as a parameter, such as `;jsessionid=…`.
        let secret_from =
            piece.find('=').filter(|equals| is_credential_like(&piece[..*equals])).map(|equals| equals + 1);
        let (public, rest) = piece.split_at(secret_from.unwrap_or(piece.len()));
        let (secret, separator) = rest.split_at(rest.trim_end_matches(['/', ';']).len());
        for (text, is_secret) in [(public, false), (secret, true), (separator, false)] {
            if !text.is_empty() {
                path.append(&extractor.field(text, is_secret, secret_name)?);
            }
        }
    }
    for (index, parameter) in query.iter().flat_map(|query| query.split('&')).enumerate() {
        let (name, value) = parameter.split_at(parameter.find('=').map_or(parameter.len(), |equals| equals + 1));
        let secret_name = SecretName { what: name, ..secret_name };
        let value = extractor.field(value, is_secret_parameter(name, value), secret_name)?;
        let name = extractor.field(name, false, SecretName { what: "path", ..secret_name })?;
        path.push(Part::Literal(if index == 0 { "?" } else { "&" }));
        path.append(&name);
        path.append(&value);
    }
    Ok(path)
}

/// An encoded value, such as a URL to return to or a GraphQL query, may hold a secret under a name of its own.
fn is_secret_parameter(name: &str, value: &str) -> bool {
    is_credential_like(name)
        || is_secret_by_name(name.trim_end_matches('='), value)
        || (value.contains('%') && !secrets_in(&percent_decode_str(value).decode_utf8_lossy()).is_empty())
}
