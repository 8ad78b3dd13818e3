//! The groups of flags that several commands share.

mod ledger;
mod llm;
mod openapi;
mod period;
mod send;
mod traffic;
mod triage;
mod values;

pub use ledger::LedgerArguments;
pub use llm::ModelArguments;
pub use openapi::{OpenApiArguments, description_files};
pub use period::PeriodArguments;
pub use send::{SendArguments, SuiteArguments};
pub use traffic::TrafficArguments;
pub use triage::{BuildArguments, ProjectArguments};
pub use values::{non_empty, note, rate, seconds};
