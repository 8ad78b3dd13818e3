//! The `values` of objects and of `matrix`. They are copied into requests, so the secrets among them are hidden first.

use serde_json::Value;

use crate::suite::declaration::PLACEHOLDER;
use crate::suite::file::File;
use crate::suite::secret_extractor::{SecretExtractor, SecretName, TemplateScope};
use crate::suite::secret_text::is_secret_by_name;
use crate::suite::url::in_a_path;
use crate::syntax::{ConfigResult, Position};

pub fn conceal_secret_values(file: &mut File, secrets: &mut SecretExtractor<'_>) -> ConfigResult<()> {
    secrets.scope = TemplateScope { caller: true, ..TemplateScope::default() };
    for (name, value) in &mut file.matrix.values.0 {
        conceal("matrix", name, &mut value.value, value.at, secrets)?;
    }
    let objects = file.resources.0.iter_mut().flat_map(|(_, resource)| &mut resource.objects);
    for object in objects.flat_map(|objects| &mut objects.value) {
        let object = &mut object.value;
        for (name, value) in &mut object.values.0 {
            if let Value::String(text) = &mut value.value {
                conceal(&secrets.mask(&object.label), name, text, value.at, secrets)?;
            }
        }
    }
    Ok(())
}

fn conceal(
    owner: &str,
    name: &str,
    value: &mut String,
    at: Position,
    secrets: &mut SecretExtractor<'_>,
) -> ConfigResult<()> {
    let (what, written) = (name.trim(), value.trim());
    if !is_secret_by_name(what, written) || written.contains(PLACEHOLDER) {
        return Ok(());
    }
    // A reference goes into a path as it is, so a value that needs encoding is hidden only once it is in its places.
    if in_a_path(written) == written {
        *value = secrets.field(written, true, SecretName { owner, what, at })?.as_written().to_owned();
    } else {
        secrets.discover_however_short(written);
    }
    Ok(())
}
