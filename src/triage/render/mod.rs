//! The output formats of a triage. Much of their text comes from a reporter, and must never act as markup.

mod card;
mod markdown;
mod reply;
mod sarif;
mod wording;

pub use card::card;
pub use markdown::markdown;
pub use reply::reply;
pub use sarif::sarif;
