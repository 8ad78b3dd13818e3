//! Asks git, or the CI system, which commit is under test.

mod command;
mod provenance;

pub use command::{git, output, repository_around};
pub use provenance::{Provenance, is_in_a_public_repository};
