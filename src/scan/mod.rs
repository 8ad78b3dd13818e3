//! Finds an application's endpoints in its source, and the leads among them. See docs/scan.md.
//!
//! `js` reads the source and returns an `Analysis`, which has a `Trace` for each endpoint. `inventory`, `leads` and
//! `groups` turn that into the `Document`, which `review`, `gate`, `record`, `render` and `outputs` then work on.
//!
//! - A *key* is a value that the caller chooses, such as `params.id`.
//! - A key is *tied* once an *ownership check*, in the code or in a query's condition, has shown that the caller may
//!   use the row that it names.
//! - An *access* is a read or write by a key. It is *exposed* if the key is untied, and then it is a *lead*.
//! - A *store* is a database or its client, and a *model* is one of its tables.
//! - A *gap* is something that could not be followed.

mod analysis;
mod conventions;
mod deployment;
mod document;
mod files;
mod gate;
mod groups;
mod ignored_names;
mod inventory;
mod js;
mod leads;
mod name_heuristics;
pub mod outputs;
mod ownership;
pub mod record;
pub mod render;
pub mod review;
mod since;
mod trace;
mod unread;

use std::path::Path;

pub use document::Document;
pub use files::root_of;
pub use gate::{FailOn, Gate};

use crate::error::Result;
use crate::git::{Selection, Snapshot};
use ignored_names::IgnoredNames;

pub struct Options<'o> {
    /// The commit to compare the source with.
    pub since: Option<&'o str>,
    /// The names of functions that the user declares to be guards.
    pub guards: &'o [String],
    pub ignored: &'o [String],
}

pub fn scan(root: &Path, options: &Options<'_>) -> Result<Document> {
    let ignored = IgnoredNames::new(options.ignored)?;
    let mut document = match options.since {
        Some(reference) => scan_change(root, reference, options.guards)?,
        None => inventory::document(js::analyze(root, options.guards)?, unread::find(root), None),
    };
    ignored.apply(&mut document);
    Ok(document)
}

fn scan_change(root: &Path, reference: &str, guards: &[String]) -> Result<Document> {
    // One byte past the limit shows that a file is too large.
    let selection = Selection { includes: js::may_be_read, max_bytes: files::MAX_FILE_BYTES + 1 };
    let snapshot = Snapshot::of(root, reference, selection)?;
    let (before, now) = std::thread::scope(|scope| {
        let before = scope.spawn(|| js::analyze(&snapshot.root, guards));
        let now = js::analyze(root, guards);
        (before.join().expect("a panic ends the process"), now)
    });
    Ok(inventory::change(before?, now?, unread::find(root), reference, &snapshot))
}
