//! Reads the traces of Python and Node, and finds the place in the project's source for each of their frames.

mod built_files;
mod bundle;
mod frame;
mod js_functions;
mod locator;
mod source_map;
pub mod trace;

pub use built_files::BuiltFiles;
pub use frame::{Frame, Origin};
pub use locator::{Located, Locator};
