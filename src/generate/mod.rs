//! Suites that Veridor writes for a person to review. Every check in one is marked as a guess.

mod accounts_starter;
mod credentials;
mod generated_suite;
mod ids;
mod next_steps;
mod promoted;
mod starter;

pub use accounts_starter::accounts_starter;
pub use generated_suite::{GENERATED_BY, GeneratedSuite, expecting, request, write_for_path};
pub use ids::Ids;
pub use next_steps::{NextSteps, write_steps_to_learn};
pub use promoted::{before_running, promoted, reject_promoting_over_edits, relocation};
pub use starter::{Purpose, Starter};
