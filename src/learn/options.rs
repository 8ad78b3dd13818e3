//! What the command line tells `learn`.

use crate::suite::{ConfigPath, OfflineSuite, Overrides};
use crate::text::Name;

pub struct Options<'o> {
    pub owner: &'o Name,
    pub output: &'o ConfigPath,
    pub overrides: &'o Overrides,
    pub max_requests: usize,
    /// The jobs of the run that tries the sequences side by side. Every other replay has one.
    pub jobs: usize,
    pub is_described: bool,
    pub dry_run: bool,
    pub may_write: bool,
    /// The suite that `--update` adds to, and its text.
    pub existing: Option<(&'o OfflineSuite, &'o str)>,
}
