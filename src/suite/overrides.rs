//! Where a suite's target is, as the command line and the file give it.

use indexmap::IndexMap;

use super::env_file::Variables;
use super::url::BaseUrl;
use crate::text::Name;

/// The command-line options that override the file's target, and the variables that the file reads.
#[derive(Default)]
pub struct Overrides {
    pub base_url: Option<BaseUrl>,
    pub origins: IndexMap<Name, BaseUrl>,
    pub environment: Option<String>,
    pub variables: Variables,
}

/// The base URL and the environment's name as they were given, with any `${NAME}`.
pub struct WrittenAddress {
    pub base_url: Option<String>,
    pub environment: Option<String>,
}
