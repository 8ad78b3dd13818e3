//! Typed projections of the ledger, over the SQL in `queries/`. Nothing here writes.

mod baseline;
mod baseline_file;
mod diff;
mod document;
pub mod drift;
mod events;
mod first_seen;
mod log;
mod matrix;
mod overview;
mod redeclared;
mod reference;
mod reports;
mod runs;
mod saved;
mod selector;
mod shade;
mod subjects;
mod when;

pub use baseline::{Acceptance, list_baselines, runs_of_baselines};
pub use baseline_file::BaselineFile;
pub use diff::RunDiff;
pub use document::{RunDocument, document, document_from, other_origins};
pub use events::{declaration, document_of, evidence, only_record, optional_document, records};
pub use first_seen::date_findings;
pub use log::log;
pub use matrix::{Matrix, MatrixCell};
pub use overview::{FindingPeriod, Lane, Moment, RunOutcome, finding_periods, lanes};
pub use reference::Reference;
pub use reports::Report;
pub use runs::{HistoryKey, Point, Run, RunFilter};
pub use saved::{SavedDrift, SavedRun};
pub use selector::Selector;
pub use shade::{FindingMark, Judged, Shade};
pub use when::When;
