//! Markdown for a CI job summary. The outcome comes first, and the text stays within GitHub's limit of 1 MiB.

mod drift;
mod page;
mod run;

pub use drift::{drift, map};
pub use page::Page;
pub use run::run;
