//! Finds the run that `--baseline` names, and gives a reviewed run a name.

mod accept;
mod source;

pub use accept::{accept, finished_run};
pub use source::{BaselineSource, ResolvedBaseline};
