//! Where the file lies, and whether its requests are to be sent.

use std::path::Path;

use indexmap::IndexMap;

use crate::suite::file::Text;
use crate::suite::secret_extractor::SecretExtractor;
use crate::suite::template::{Part, Template};
use crate::suite::url::BaseUrl;
use crate::syntax::{ConfigError, ConfigResult, quoted};
use crate::text::Name;

/// What every part of the file is read against.
pub struct FileContext<'s> {
    pub directory: &'s Path,
    pub origins: &'s IndexMap<Name, Option<BaseUrl>>,
    /// A command that sends nothing needs neither variables nor key files.
    pub sends: bool,
}

/// A relative path starts at the configuration file.
pub fn local_file(
    written: &Text,
    context: &FileContext<'_>,
    secrets: &mut SecretExtractor<'_>,
) -> ConfigResult<Template> {
    let template = secrets.template(written.trim(), written.at)?;
    let Some(path) = secrets.resolve(&template) else {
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
