//! A request's `json`, `form` or `body`, with the secrets in it moved to the vault.

use serde_json::Value;

use crate::config::credential::{is_credential_like, is_password_like};
use crate::config::declaration::{Fields, Payload};
use crate::config::file;
use crate::config::parse::At;
use crate::config::problem::{Checked, Problem};
use crate::config::secret_text::is_secret_by_name;
use crate::config::vault::{Label, Vault};

pub fn payload(
    written: &At<file::Request>,
    is_secret: bool,
    owner: &str,
    vault: &mut Vault<'_>,
) -> Checked<Option<Payload>> {
    let label = |what, at| Label { owner, what, at };
    let payload = match (&written.json, &written.form, &written.body) {
        (None, None, None) => return Ok(None),
        (Some(value), None, None)
            if value.as_str().is_some_and(|text| {
                text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<Value>(text).is_ok()
            }) =>
        {
            return Err(Problem::new(
                value.at,
                "`json` holds a document inside quotes, which would be sent as one JSON string",
                "remove the outer quotes, or send the text as it is with `body`",
            ));
        }
        (Some(value), None, None) => Payload::Json(json_under(value, is_secret, label("json", value.at), vault)?),
        (None, Some(form), None) => {
            let mut fields = Fields::new();
            for (name, value) in &form.0 {
                let is_secret = is_secret || is_credential_like(name) || is_secret_by_name(name, value);
                let value = vault.field(value, is_secret, label(name, value.at))?;
                fields.insert(name.value.clone(), value);
            }
            Payload::Form(fields)
        }
        (None, None, Some(body)) => {
            Payload::Body(vault.field(body, is_secret || names_a_credential(body), label("body", body.at))?)
        }
        _ => {
            return Err(Problem::new(
                written.at,
                "a request has only one of `json`, `form` and `body`",
                "keep the one that the endpoint reads",
            ));
        }
    };
    Ok(Some(payload))
}

/// Text whose format is unknown is kept secret as a whole if any `name=` or `name:` in it looks like a credential's.
fn names_a_credential(text: &str) -> bool {
    let named = text.split_inclusive(['=', ':', '>']).filter(|piece| piece.ends_with(['=', ':', '>']));
    let mut names = named
        .filter_map(|piece| piece.rsplit(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty()));
    names.any(is_credential_like)
}

/// `label.what` is the name that the value stands under.
pub fn json(written: &Value, label: Label<'_>, vault: &mut Vault<'_>) -> Checked<Value> {
    json_under(written, is_credential_like(label.what), label, vault)
}

fn json_under(written: &Value, is_secret: bool, label: Label<'_>, vault: &mut Vault<'_>) -> Checked<Value> {
    match written {
        Value::String(text) => {
            Ok(vault.field(text, is_secret || is_secret_by_name(label.what, text), label)?.as_written().into())
        }
        Value::Array(items) => items.iter().map(|item| json_under(item, is_secret, label, vault)).collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(key, value)| {
                let key = vault.field(key, false, label)?;
                let what = key.as_written();
                let value = json_under(value, is_secret || is_credential_like(what), Label { what, ..label }, vault)?;
                Ok((what.to_owned(), value))
            })
            .collect(),
        Value::Number(number) if is_password_like(label.what) => {
            Ok(vault.conceal_number(number, label).as_written().into())
        }
        scalar => Ok(scalar.clone()),
    }
}
