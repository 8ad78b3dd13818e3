//! The context that validation needs throughout a file, and the lookup of local files that a suite names.

use std::path::Path;

use indexmap::IndexMap;

use crate::suite::file::Text;
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::template::{Part, Template};
use crate::suite::url::BaseUrl;
use crate::syntax::{ConfigError, ConfigResult, quoted};
use crate::text::Name;

/// The facts that every part of the file is validated against.
pub struct FileContext<'s> {
    pub directory: &'s Path,
    pub origins: &'s IndexMap<Name, Option<BaseUrl>>,
    /// Whether the command sends requests. One that does not needs neither variables nor key files.
    pub sends: bool,
}

/// Validates the path of a local file. A relative path starts at the configuration file's directory.
pub fn local_file(
    written: &Text,
    context: &FileContext<'_>,
    extractor: &mut SecretExtractor<'_>,
) -> ConfigResult<Template> {
    let template = extractor.template(written.trim(), written.at)?;
    let Some(path) = extractor.resolve(&template) else {
        return Ok(template);
    };
    if context.sends && !context.directory.join(path.expose()).is_file() {
        return Err(ConfigError::new(
            written.at,
            format!("there is no file {}", quoted(template.as_written())),
            "correct the path; a relative one starts at the configuration file's directory",
        ));
    }
    let mut located = Template::default();
    if Path::new(path.expose()).is_relative() {
        located.push(Part::Literal(&context.directory.join("").to_string_lossy()));
    }
    located.append(&template);
    Ok(located)
}
