//! Answers questions about recorded runs, using the SQL in `queries/`. Nothing here writes to the ledger.

mod baseline;
mod baseline_file;
mod cell_state;
mod diff;
mod document;
pub mod drift;
mod events;
mod files;
mod first_seen;
mod matrix;
mod named_queries;
mod overview;
mod read_document;
mod reference;
mod runs;
mod selector;
mod subjects;
mod suite_diff;
mod time_spec;

pub use baseline::{Acceptance, list_baselines, runs_of_baselines};
pub use baseline_file::BaselineFile;
pub use cell_state::{CellState, FindingMark, RunVerdicts};
pub use diff::RunDiff;
pub use document::RunDocument;
pub use events::{attachment, declaration, evidence, only_record, optional_attachment, records};
pub use files::{SavedDrift, SavedRun};
pub use first_seen::date_findings;
pub use matrix::{Matrix, MatrixCell};
pub use named_queries::NamedQuery;
pub use overview::{FindingPeriod, HistoryOverview, RunOutcome, RunRef, finding_periods, histories};
pub use read_document::{document, document_from, other_origins};
pub use reference::Reference;
pub use runs::{HistoryKey, Point, Run, RunFilter};
pub use selector::{Selector, log};
pub use time_spec::TimeSpec;
