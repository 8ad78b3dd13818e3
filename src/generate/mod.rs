//! Suites that Veridor writes for a person to review. Every check in one is marked as a guess.

mod credentials;
mod generated_suite;
mod ids;
mod next_steps;
mod promoted;
mod starter;

pub use generated_suite::{GENERATED_BY, GeneratedSuite, expecting, request, write_for_path};
pub use ids::Ids;
pub use next_steps::NextSteps;
pub use promoted::{BY_PROMOTE, before_running, promoted};
pub use starter::{Purpose, Starter};
