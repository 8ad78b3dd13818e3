//! Finds an application's endpoints in its source, and the leads among them. See docs/scan.md.
//!
//! `js` reads the source and returns an `Analysis`, which has a `Trace` for each endpoint. `inventory` and `leads`
//! turn that into the `Document`, which `review`, `gate`, `record`, `render` and `outputs` then work on.
//!
//! - A *key* is a value that the caller chooses, such as `params.id`.
//! - A key is *tied* once an *ownership check*, in the code or in a query's condition, has shown that the caller may
//!   use the row that it names.
//! - An *access* is a read or write by a key. It is *exposed* if the key is untied, and then it is a *lead*.
//! - A *store* is a database or its client, and a *model* is one of its tables.
//! - A *gap* is something that could not be followed.

mod analysis;
mod conventions;
mod document;
mod files;
mod gate;
mod inventory;
mod js;
mod leads;
mod name_heuristics;
pub mod outputs;
mod ownership;
pub mod record;
pub mod render;
pub mod review;
mod trace;

use std::path::Path;

pub use document::Document;
pub use files::root_of;
pub use gate::{FailOn, Gate};

use crate::error::Result;

pub fn scan(root: &Path) -> Result<Document> {
    js::analyze(root).map(inventory::document)
}
