//! The shell commands that repeat a finding with `curl`, with each secret as a shell variable.

mod captures;
mod command;
mod jq;
mod multipart;
mod script;
mod sendings;
mod shell_values;
mod step_values;
mod word;

pub use script::Script;
pub use word::quoted;
