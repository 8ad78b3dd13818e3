//! Validates the `target` block, and applies the command line's overrides to it.

use indexmap::IndexMap;

use super::context::{FileContext, local_file};
use super::{answer_rule, headers};
use crate::suite::declaration::Target;
use crate::suite::file::{self, Text};
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::url::BaseUrl;
use crate::suite::{Overrides, Template, WrittenAddress, scalars};
use crate::syntax::{ConfigError, ConfigResult, Position};
use crate::text::Name;

const MAX_PAGES: u64 = 100_000;

/// Returns each origin's URL for this run, or `None` for one that uses an unset variable.
pub fn origins(
    written: &file::Target,
    overrides: &Overrides,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<IndexMap<Name, Option<BaseUrl>>> {
    let written_base = written.base_url.as_ref().and_then(|text| BaseUrl::parse(&extractor.peek(text)?).ok());
    let mut origins = IndexMap::new();
    for (name, text) in &written.origins.0 {
        let name = scalars::name(name, "the origin's name")?;
        let url = match (overrides.origins.get(&name), written_base.as_ref().zip(overrides.base_url.as_ref())) {
            (Some(given), _) => Some(given.clone()),
            (None, None) => url_of(text, extractor)?,
            (None, Some((from, to))) => {
                let cannot_move = || {
                    let cause =
                        format!("the origin `{name}` cannot follow --base-url, since an address has no subdomains");
                    ConfigError::new(text.at, cause, format!("pass --origin {name}=URL too"))
                };
                url_of(text, extractor)?.map(|url| url.moved(from, to).ok_or_else(cannot_move)).transpose()?
            }
        };
        origins.insert(name, url);
    }
    if let Some(unknown) = overrides.origins.keys().find(|name| !origins.contains_key(*name)) {
        let error = ConfigError::unknown(Position::default(), "origin", unknown, origins.keys().map(|name| &**name));
        return Err(ConfigError::unplaced(format!("--origin names an {}", error.cause), error.remedy));
    }
    Ok(origins)
}

fn url_of(text: &Text, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Option<BaseUrl>> {
    public_value(text, extractor)?.map(|url| BaseUrl::parse(&url).map_err(|error| error.or_at(text.at))).transpose()
}

/// Returns the base URL and the environment's name, or `None` if either is unknown, as when a variable is unset.
pub fn address(
    written: &file::Target,
    overrides: &Overrides,
    sends: bool,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Option<(BaseUrl, String)>> {
    let base_url = match (&overrides.base_url, &written.base_url) {
        (Some(base_url), _) => Some(base_url.clone()),
        (None, Some(text)) => url_of(text, extractor)?,
        (None, None) if !sends => None,
        (None, None) => {
            return Err(ConfigError::unplaced(
                "there is no `target.base_url`",
                "add `target: {base_url: …}`, or pass --base-url",
            ));
        }
    };
    let environment = match (&overrides.environment, &written.environment) {
        (Some(environment), _) => Some(environment.clone()),
        (None, Some(text)) => {
            scalars::name(text, "the environment's name")?;
            public_value(text, extractor)?.map(|name| name.trim().to_owned())
        }
        (None, None) => base_url.as_ref().map(|url| url.as_str().to_owned()),
    };
    Ok(base_url.zip(environment))
}

pub fn written_address(written: &file::Target, overrides: &Overrides) -> WrittenAddress {
    let either = |given: Option<&str>, text: &Option<Text>| {
        given
            .map(|given| Template::literal(given).as_written().to_owned())
            .or(text.as_ref().map(|text| text.value.clone()))
    };
    WrittenAddress {
        base_url: either(overrides.base_url.as_ref().map(BaseUrl::as_str), &written.base_url),
        environment: either(overrides.environment.as_deref(), &written.environment),
    }
}

/// A target's URLs and its environment's name are the only values from the environment that are shown and stored.
fn public_value(text: &Text, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Option<String>> {
    let template = extractor.template(text, text.at)?;
    Ok(extractor.resolve(&template).map(|value| value.expose().to_owned()))
}

pub fn target(
    written: file::Target,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Target> {
    if let Some(cap) = written.max_pages.as_ref().filter(|cap| !(1..=MAX_PAGES).contains(&cap.value)) {
        return Err(ConfigError::new(
            cap.at,
            "`max_pages` is out of range",
            format!("write a number from 1 to {MAX_PAGES}"),
        ));
    }
    if let Some(cap) = written.max_body_bytes.as_ref().filter(|cap| cap.value == 0) {
        return Err(ConfigError::new(
            cap.at,
            "with `max_body_bytes` at 0, no body could be scanned",
            "write a number of bytes above 0, or remove the key",
        ));
    }
    let headers = headers::shared(&written.headers, "target", extractor)?;
    let shown = |((name, url), (_, text)): ((&Name, &Option<BaseUrl>), &(Text, Text))| {
        (name.clone(), extractor.mask(url.as_ref().map_or(text, BaseUrl::as_str)))
    };
    Ok(Target {
        headers,
        origins: context.origins.iter().zip(&written.origins.0).map(shown).collect(),
        timeout_seconds: scalars::seconds(&written.timeout_seconds)?.unwrap_or(Target::DEFAULT_TIMEOUT_SECONDS),
        teardown_timeout_seconds: scalars::seconds(&written.teardown_timeout_seconds)?,
        max_body_bytes: written.max_body_bytes.map_or(Target::DEFAULT_MAX_BODY_BYTES, |cap| cap.value),
        max_pages: written.max_pages.map(|cap| cap.value),
        ca_file: written.ca_file.map(|path| local_file(&path, context, extractor)).transpose()?,
        bypass_cache: written.bypass_cache.unwrap_or(true),
        digests: written.digests.unwrap_or(true),
        denied_when: answer_rule::rules(&written.denied_when, "target", extractor)?,
        served_when: answer_rule::rules(&written.served_when, "target", extractor)?,
    })
}
