//! One finding as a file that someone else can run. See docs/capsules.md.

mod claim;
mod credentials;
mod from_run;
mod load_untrusted;
mod traffic;
mod uploads;
mod variables;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use claim::{Claim, Reproduction};
pub use from_run::{FindingSelector, from_run};
pub use load_untrusted::{LoadedCapsule, variables_of};

use variables::Variable;

const FORMAT: &str = "veridor-capsule";
const VERSION: u32 = 1;

/// The file's content. `target`, `identities`, `checks` and `sequences` have the same form as in a suite.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capsule {
    format: String,
    schema_version: u32,
    #[serde(default)]
    how_to_run: String,
    pub claim: Claim,
    /// Describes the run that the capsule came from, for its reader. Veridor never uses it.
    #[serde(default)]
    recorded: Value,
    pub variables: Vec<Variable>,
    target: serde_json::Map<String, Value>,
    identities: Value,
    #[serde(default)]
    checks: Vec<Value>,
    #[serde(default)]
    sequences: Vec<Value>,
}
