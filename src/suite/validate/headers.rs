//! Validates headers, and replaces the secrets in their values with references.

use crate::suite::credential::{is_harmless_header, split_credential};
use crate::suite::declaration::Fields;
use crate::suite::file::Text;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::{Part, Template};
use crate::syntax::{ConfigError, ConfigResult, Entries, quoted};

const SET_BY_THE_CLIENT: [&str; 3] = ["host", "content-length", "transfer-encoding"];

/// Validates the headers of the target or of a request, which all identities share.
pub fn shared(written: &Entries<Text>, owner: &str, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Fields> {
    check_names(written)?;
    let header = |(name, value): &(Text, Text)| {
        let template = value_of(name, value, owner, !is_harmless_header(name), extractor)?;
        Ok((name.trim().to_owned(), template))
    };
    written.0.iter().map(header).collect()
}

pub fn check_names(written: &Entries<Text>) -> ConfigResult<()> {
    let mut seen = std::collections::HashSet::new();
    for (name, _) in &written.0 {
        check_name(name)?;
        if !seen.insert(name.trim().to_ascii_lowercase()) {
            return Err(ConfigError::new(
                name.at,
                format!("duplicate header {}: letter case makes no difference in header names", quoted(name)),
                "keep one of the two",
            ));
        }
    }
    Ok(())
}

pub fn check_name(name: &Text) -> ConfigResult<()> {
    let lower = name.trim().to_ascii_lowercase();
    if reqwest::header::HeaderName::from_bytes(lower.as_bytes()).is_err() {
        return Err(ConfigError::new(
            name.at,
            "this is not a valid header name",
            "write each header as `Name: value`, with no space or control character in the name",
        ));
    }
    if SET_BY_THE_CLIENT.contains(&lower.as_str()) {
        return Err(ConfigError::new(
            name.at,
            format!("the {} header cannot be set: it follows from the URL and the body", quoted(name)),
            "remove it; to reach another host, name it in `target.origins`",
        ));
    }
    Ok(())
}

pub fn value_of(
    name: &str,
    value: &Text,
    owner: &str,
    is_secret: bool,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Template> {
    let written = value.trim_matches(' ');
    let template = extractor.template(written, value.at)?;
    reject_invisible(&template, value, &format!("the header {}", quoted(name)), extractor)?;
    let secret_name = SecretName { owner, what: name, at: value.at };
    if !is_secret {
        return Ok(extractor.conceal_recognised(template, secret_name));
    }
    let mut concealed = Template::default();
    for (public, secret) in split_credential(name.trim(), written) {
        let secret = extractor.template(secret, value.at)?;
        let secret = extractor.conceal(&secret, secret_name);
        Template::parts_of(public).chain(secret.parts()).for_each(|part| concealed.push(part));
    }
    Ok(concealed)
}

pub fn reject_invisible(
    template: &Template,
    written: &Text,
    what: &str,
    extractor: &SecretExtractor<'_>,
) -> ConfigResult<()> {
    for part in template.parts() {
        let (text, source) = match part {
            Part::Literal(text) => (text, String::new()),
            Part::Caller(_) => continue,
            Part::Variable(name) => {
                let value = extractor.values().get(name).map_or("", |value| value.expose());
                (value, format!(", from ${{{name}}}"))
            }
        };
        let found = if text.contains(char::is_control) {
            "a control character, such as a line break"
        } else if text.contains('\u{a0}') {
            "a no-break space"
        } else {
            continue;
        };
        return Err(ConfigError::new(
            written.at,
            format!("{what} holds {found}{source}"),
            "remove it; a value copied from a file or a page often brings one along",
        ));
    }
    Ok(())
}
