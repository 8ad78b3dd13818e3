//! What the command line tells `learn`.

use crate::suite::{ConfigPath, Overrides};
use crate::text::Name;

pub struct Options<'o> {
    pub owner: &'o Name,
    pub output: &'o ConfigPath,
    pub overrides: &'o Overrides,
    pub max_requests: usize,
    pub dry_run: bool,
    pub may_write: bool,
}
