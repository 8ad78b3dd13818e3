//! The `values` of objects and of `matrix`. They are copied into requests, so the secrets among them are hidden first.

use serde_json::Value;

use crate::config::declaration::{PLACEHOLDER, Position};
use crate::config::file::File;
use crate::config::problem::Checked;
use crate::config::secret_text::is_secret_by_name;
use crate::config::url::in_a_path;
use crate::config::vault::{Label, Reach, Vault};

pub fn conceal_secret_values(file: &mut File, vault: &mut Vault<'_>) -> Checked<()> {
    vault.reach = Reach { caller: true, ..Reach::default() };
    for (name, value) in &mut file.matrix.values.0 {
        conceal("matrix", name, &mut value.value, value.at, vault)?;
    }
    let objects = file.resources.0.iter_mut().flat_map(|(_, resource)| &mut resource.objects);
    for object in objects.flat_map(|objects| &mut objects.value) {
        let object = &mut object.value;
        for (name, value) in &mut object.values.0 {
            if let Value::String(text) = &mut value.value {
                conceal(&vault.mask(&object.label), name, text, value.at, vault)?;
            }
        }
    }
    Ok(())
}

fn conceal(owner: &str, name: &str, value: &mut String, at: Position, vault: &mut Vault<'_>) -> Checked<()> {
    let (what, written) = (name.trim(), value.trim());
    if !is_secret_by_name(what, written) || written.contains(PLACEHOLDER) {
        return Ok(());
    }
    // A reference goes into a path as it is, so a value that needs encoding is hidden only once it is in its places.
    if in_a_path(written) == written {
        *value = vault.field(written, true, Label { owner, what, at })?.as_written().to_owned();
    } else {
        vault.discover_however_short(written);
    }
    Ok(())
}
