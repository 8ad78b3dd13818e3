//! Validates the `capture` entries of a step or a login.

use serde_json_path::JsonPath;

use crate::suite::declaration::{Capture, Captures};
use crate::suite::secret::UNFILLED;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::template::{Template, is_variable_name};
use crate::suite::{file, scalars};
use crate::syntax::{ConfigError, ConfigResult, Entries, Spanned, quoted};

const SOURCES: [&str; 7] = ["cookie", "header", "html_meta", "html_input", "json_pointer", "unique", "uuid"];

/// Validates the captures and adds them to the scope, so that later templates may refer to them.
pub fn captures(
    written: &Entries<Spanned<file::Capture>>,
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Captures> {
    let mut captures = Captures::new();
    for (name, source) in &written.0 {
        if !is_variable_name(name) {
            return Err(ConfigError::new(name.at, "a capture's name has only letters, digits and `_`", "rename it"));
        }
        captures.insert(name.value.clone(), capture(source, owner, extractor)?);
        if !extractor.scope.assigned.insert(name.value.clone()) {
            return Err(ConfigError::new(
                name.at,
                format!("the capture {} is assigned twice", quoted(name)),
                "give each its own name",
            ));
        }
    }
    Ok(captures)
}

pub fn capture(
    written: &Spanned<file::Capture>,
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Capture> {
    let source = written.from.as_ref().map(|from| scalars::keyword::<String>(from, "source", &SOURCES)).transpose()?;
    let name = written.name.as_ref().map(|name| name.trim().to_owned());
    let is_of_a_step = extractor.scope.is_of_a_sequence;
    let whole = match (&written.json_path, source.as_deref(), name, &written.pointer) {
        (Some(path), None, None, None) if written.as_json => {
            Capture::Json(json_path(path, is_of_a_step, owner, extractor)?)
        }
        _ if written.as_json => {
            return Err(ConfigError::new(
                written.at,
                "`as_json` needs a `json_path` and no other source",
                "write {json_path: $.settings, as_json: true}",
            ));
        }
        (None, Some("unique"), None, None) => Capture::Unique,
        (None, Some("uuid"), None, None) => Capture::Uuid,
        (Some(path), None, None, None) => Capture::JsonPath(json_path(path, is_of_a_step, owner, extractor)?),
        (None, Some("json_pointer"), None, Some(pointer)) => Capture::JsonPointer(scalars::json_pointer(pointer)?),
        (None, Some("cookie"), Some(name), None) => Capture::Cookie(name),
        (None, Some("header"), Some(name), None) => Capture::Header(name),
        (None, Some("html_meta"), Some(name), None) => Capture::HtmlMeta(name),
        (None, Some("html_input"), Some(name), None) => Capture::HtmlInput(name),
        _ => {
            return Err(ConfigError::new(
                written.at,
                "this capture does not say where its value is",
                "write a JSONPath such as $.id, {from: header, name: Location} or {from: json_pointer, pointer: /id}",
            ));
        }
    };
    match (&written.query, &written.segment) {
        (None, None) => Ok(whole),
        (Some(name), None) => Ok(Capture::QueryOf(whole.into(), name.trim().to_owned())),
        (None, Some(which)) => {
            scalars::keyword::<String>(which, "segment", &["last"]).map(|_| Capture::LastSegmentOf(whole.into()))
        }
        (Some(_), Some(_)) => {
            Err(ConfigError::new(written.at, "a capture has only one of `query` and `segment`", "keep one"))
        }
    }
}

pub fn json_path(
    written: &file::Text,
    may_use_captures: bool,
    owner: &str,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Template> {
    let hidden = (!may_use_captures).then(|| std::mem::take(&mut extractor.scope));
    let template = extractor.template(written.trim(), written.at);
    hidden.into_iter().for_each(|scope| extractor.scope = scope);
    let template = extractor.conceal_recognised(template?, SecretName { owner, what: "capture", at: written.at });
    // A value that is known only later may stand for a number as well as inside a string.
    if extractor.resolve(&template).is_some_and(|path| JsonPath::parse(&path.expose().replace(UNFILLED, "0")).is_err())
    {
        return Err(ConfigError::new(
            written.at,
            "this is not a JSONPath (RFC 9535)",
            "write one such as $.id, $.items[0].id or $[?@.name == 'test'].id",
        ));
    }
    Ok(template)
}
