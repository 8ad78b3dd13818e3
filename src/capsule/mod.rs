//! One finding as a file that someone else can run. See docs/capsules.md.

mod admit;
mod claim;
mod credentials;
mod project;
mod traffic;
mod variables;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use admit::{Admitted, variables_of};
pub use claim::{Claim, Reproduction};
pub use project::{FindingSelector, project};

use variables::Variable;

const FORMAT: &str = "veridor-capsule";
const VERSION: u32 = 1;

/// The last four keys are those of a configuration.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Capsule {
    format: String,
    schema_version: u32,
    #[serde(default)]
    how_to_run: String,
    pub claim: Claim,
    /// The run that it came from. Nothing depends on it.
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
