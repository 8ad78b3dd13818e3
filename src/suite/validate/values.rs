//! Conceals the secrets among the `values` of objects and of `matrix`, before those values are copied into requests.

use serde_json::Value;

use crate::suite::declaration::PLACEHOLDER;
use crate::suite::file::File;
use crate::suite::secret_extractor::{SecretExtractor, SecretName};
use crate::suite::secret_text::is_secret_by_name;
use crate::suite::template::TemplateScope;
use crate::suite::url::encode_path_segment;
use crate::syntax::{ConfigResult, Position};

pub fn conceal_secret_values(file: &mut File, extractor: &mut SecretExtractor<'_>) -> ConfigResult<()> {
    extractor.scope = TemplateScope { allows_caller: true, ..TemplateScope::default() };
    for (name, value) in &mut file.matrix.values.0 {
        conceal("matrix", name, &mut value.value, value.at, extractor)?;
    }
    let objects = file.resources.0.iter_mut().flat_map(|(_, resource)| &mut resource.objects);
    for object in objects.flat_map(|objects| &mut objects.value) {
        let object = &mut object.value;
        for (name, value) in &mut object.values.0 {
            if let Value::String(text) = &mut value.value {
                conceal(&extractor.mask(&object.label), name, text, value.at, extractor)?;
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
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<()> {
    let (what, written) = (name.trim(), value.trim());
    if !is_secret_by_name(what, written) || written.contains(PLACEHOLDER) {
        return Ok(());
    }
    // A reference is filled into a path without encoding. A value that needs encoding therefore stays literal here, and
    // is concealed later in each place that it is copied to.
    if encode_path_segment(written) == written {
        *value = extractor.field(written, true, SecretName { owner, what, at })?.as_written().to_owned();
    } else {
        extractor.discover_however_short(written);
    }
    Ok(())
}
