//! SARIF 2.1.0, for code scanning.

mod log;
pub mod run;

pub use log::{Alert, Level, Location, Log, Region, Rule};
