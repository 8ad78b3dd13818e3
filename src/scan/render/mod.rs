//! Renders a scan's document, with one file for each format.

mod checks;
mod markdown;
mod openapi;
mod phrases;
mod sarif;
mod text;

pub use checks::checks;
pub use markdown::markdown;
pub use openapi::{OPENAPI_TITLE, openapi};
pub use sarif::sarif;
pub use text::text;
