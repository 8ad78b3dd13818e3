//! From an application's source to its endpoints, and to the leads among them. See docs/scan.md.
//!
//! `source` parses. The `Interpreter` runs what was parsed, once for each endpoint, and leaves a `Trace`; `frameworks` and
//! `stores` add to it what packages do. `inventory` and `leads` turn the traces into the `Document`.
//!
//! - A *key* is a value that the caller chooses, such as `params.id`.
//! - A key is *tied* where a check or a query's condition has shown that it names something of the caller's.
//! - An *access* is a read or write by a key. It is *exposed* if the key is untied, and then it is a *lead*.
//! - A *gap* is something that could not be followed.

mod conventions;
mod document;
mod frameworks;
mod gate;
mod interpreter;
mod inventory;
mod leads;
mod name_heuristics;
mod ownership;
pub mod record;
pub mod render;
pub mod review;
mod source;
mod stores;
mod trace;

use std::path::Path;

pub use document::Document;
pub use gate::{FailOn, Gate};
pub use source::root_of;

use crate::error::{Error, Result};
use interpreter::Interpreter;
use source::Sources;

/// The parser recurses once for each level of nesting, and a file can have as many levels as bytes. Only the part of
/// the stack that is used takes memory.
const STACK_BYTES: usize = 2_047 * source::MAX_FILE_BYTES as usize;

pub fn scan(root: &Path) -> Result<Document> {
    let read = || {
        let sources = Sources::read(root);
        let mut interpreter = Interpreter::new(&sources);
        let traced = interpreter.endpoints();
        let document = inventory::document(&interpreter, &traced);
        // The interpreter's values hold reference cycles, and the process is about to end, so freeing them is wasted
        // time.
        std::mem::forget(interpreter);
        document
    };
    std::thread::scope(|scope| {
        let reader = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, read);
        let reader = reader.map_err(|error| {
            Error::new(
                format!("cannot reserve the parser's stack: {error}"),
                "lift the limit on address space (`ulimit -v`)",
            )
        })?;
        Ok(reader.join().expect("a panic ends the process"))
    })
}
