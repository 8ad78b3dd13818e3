//! What reading and tracing the source hands to the rest of the scan. Nothing in it depends on a syntax tree.

use super::conventions::Conventions;
use super::files::{SkippedFile, SourceFile};
use super::trace::TracedEndpoint;

pub struct Analysis {
    /// A `Site` refers to one of these by its index.
    pub files: Vec<SourceFile>,
    pub endpoints: Vec<TracedEndpoint>,
    pub conventions: Conventions,
    pub skipped_files: Vec<SkippedFile>,
    /// Sentences about what may have been missed, such as a link that was not followed.
    pub notes: Vec<String>,
    pub uses_superjson: bool,
}
