//! Validates a request's `json`, `form`, `body` or `multipart`, and replaces the secrets in it with references.

use serde_json::Value;

use super::context::FileContext;
use super::multipart::form_part;
use crate::suite::credential::{is_credential_like, is_password_like, names_a_credential};
use crate::suite::declaration::{Fields, Payload};
use crate::suite::file;
use crate::suite::json_template::{Leaf, try_map_json};
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::secret_text::is_secret_by_name;
use crate::syntax::{ConfigError, ConfigResult, Spanned};

pub fn payload(
    written: &Spanned<file::Request>,
    is_secret: bool,
    owner: &str,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Option<Payload>> {
    let secret_name = |what, at| SecretName { owner, what, at };
    let is_secret_field =
        |name: &str, value: &str| is_secret || is_credential_like(name) || is_secret_by_name(name, value);
    let payload = match (&written.json, &written.form, &written.body, &written.multipart) {
        (None, None, None, None) => return Ok(None),
        (Some(value), None, None, None)
            if value.as_str().is_some_and(|text| {
                text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<Value>(text).is_ok()
            }) =>
        {
            return Err(ConfigError::new(
                value.at,
                "`json` holds a document inside quotes, which would be sent as one JSON string",
                "remove the outer quotes, or send the text as it is with `body`",
            ));
        }
        (Some(value), None, None, None) => {
            Payload::Json(json_under(value, is_secret, secret_name("json", value.at), extractor)?)
        }
        (None, Some(form), None, None) => {
            let mut fields = Fields::new();
            for (name, value) in &form.0 {
                let value = extractor.field(value, is_secret_field(name, value), secret_name(name, value.at))?;
                fields.insert(name.value.clone(), value);
            }
            Payload::Form(fields)
        }
        (None, None, None, Some(form)) => {
            let parts = form.0.iter().flat_map(|(name, parts)| parts.items.iter().map(move |part| (name, part)));
            let parts = parts.map(|(name, part): (&file::Text, &Spanned<file::FormPart>)| {
                let is_secret = is_secret_field(name, part.text.as_ref().map_or("", |text| text));
                form_part(part, is_secret, SecretName { owner, what: name, at: part.at }, context, extractor)
            });
            Payload::Multipart(parts.collect::<ConfigResult<_>>()?)
        }
        (None, None, Some(body), None) => {
            Payload::Body(extractor.field(body, is_secret || names_a_credential(body), secret_name("body", body.at))?)
        }
        _ => {
            return Err(ConfigError::new(
                written.at,
                "a request has only one of `json`, `form`, `body` and `multipart`",
                "keep the one that the endpoint reads",
            ));
        }
    };
    Ok(Some(payload))
}

/// Conceals the secrets in a JSON value. `secret_name.what` is the key under which the value is written.
pub fn json(written: &Value, secret_name: SecretName<'_>, extractor: &mut SecretExtractor<'_>) -> ConfigResult<Value> {
    json_under(written, is_credential_like(secret_name.what), secret_name, extractor)
}

fn json_under(
    written: &Value,
    is_secret: bool,
    secret_name: SecretName<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Value> {
    try_map_json(written, |leaf, keys| {
        let secret_name = SecretName { what: keys.last().map_or(secret_name.what, |key| key), ..secret_name };
        let template = match leaf {
            Leaf::Key(key) => extractor.field(key, false, secret_name)?,
            Leaf::Text(text) | Leaf::GraphQl(text) => {
                let is_below_a_credential = is_secret || keys.iter().any(|key| is_credential_like(key));
                extractor.field(
                    text,
                    is_below_a_credential || is_secret_by_name(secret_name.what, text),
                    secret_name,
                )?
            }
            Leaf::Number(number) if is_password_like(secret_name.what) => extractor.conceal_number(number, secret_name),
            Leaf::Number(_) => return Ok(leaf.unchanged()),
        };
        Ok(template.as_written().into())
    })
}
