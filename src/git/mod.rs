//! Asks git, or the CI system, which commit is under test, and reads the files of another.

mod command;
mod provenance;
mod snapshot;

pub use command::{git, output, repository_around};
pub use provenance::{Provenance, is_in_a_public_repository};
pub use snapshot::{Selection, Snapshot};
